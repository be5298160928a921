"""Files of openxla/stablehlo's `testdata`, where a copy lies beside the repository."""

from pathlib import Path

import pytest

from hloeval.evaluator.equivalence.backend.compiled import Device
from hloeval.evaluator.equivalence.expected import worst_miss
from hloeval.evaluator.equivalence.reference.graph import read_graph
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.find import find
from hloeval.programs.load import load

FILES = sorted((Path(__file__).parents[3] / "shared/cases/stablehlo").glob("*.mlir"))


@pytest.mark.parametrize("path", FILES, ids=[path.stem for path in FILES])
def test_expected_values_hold_before_and_after_the_default_pipeline(path):
    subject = load(*find([str(path)]))
    assert subject.arguments
    assert subject.expected
    examples = [argument.example for argument in subject.arguments]
    interpreted = Interpreter(read_graph(subject.text), Device("cpu").run_alone).run(examples)
    assert worst_miss(subject.expected, interpreted.outputs) is None
    for text in {subject.text, run_pipeline(subject.text, "default", Settings(force=True)).text}:
        assert worst_miss(subject.expected, Executable(text)(examples)) is None
