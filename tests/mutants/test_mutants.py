"""Planted faults, on the reproducers that scripts/mutants.py found for them.

That script takes minutes, and checks every mutant from search to blame.
"""

from pathlib import Path

import pytest
from mutants import MUTANTS
from planting import planted

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.testing import assert_pass_preserves


def case(name):
    return *MUTANTS[name], (Path(__file__).parent / "reproducers" / f"{name}.mlir").read_text()


@pytest.mark.parametrize("name", MUTANTS)
def test_the_fault_changes_what_the_pass_makes_and_is_not_proved(name):
    pass_name, mutant, module = case(name)
    right = run_pipeline(module, pass_name, Settings(force=True)).text
    with planted(pass_name, mutant):
        wrong = run_pipeline(module, pass_name, Settings(force=True)).text
    assert wrong != right
    assert not prove(module, wrong).holds


@pytest.mark.parametrize("name", list(MUTANTS)[::2])  # half of them fit the suite's time
def test_the_fault_is_caught_and_its_pattern_named(name):
    pass_name, mutant, module = case(name)
    blamed = f"(?s)differ: .*\npattern: {mutant.pattern}\n"
    with planted(pass_name, mutant), pytest.raises(AssertionError, match=blamed):
        assert_pass_preserves(pass_name, module)
