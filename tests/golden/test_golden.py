"""Each case of the .mlir files here is rewritten as its RUN line says, and held to its comments.

FIRES and NEVER name patterns, DECLINES gives words of a refusal, GONE names an op that must not be
left, and CHECK lines are FileCheck's. Every rewritten module must also be equivalent and at rest.
"""

import re
from pathlib import Path

import pytest
from filecheck.finput import FInput
from filecheck.matcher import Matcher
from filecheck.options import Options
from filecheck.parser import Parser

from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.ir import traits
from hloeval.passes import registry
from hloeval.passes.batching.rules import RULES
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text

HERE = Path(__file__).parent
CASES = {
    f"{path.relative_to(HERE).with_suffix('')}: {case.strip().splitlines()[0][3:]}": case
    for path in sorted(HERE.rglob("*.mlir"))
    for case in path.read_text().split("// -----\n")
}


def directives(name, text):
    return re.findall(rf"^// {name}: (.*)$", text, re.MULTILINE)


def matches_check_lines(case, output, folder):
    (folder / "case.mlir").write_text(case)
    options = Options(str(folder / "case.mlir"))
    return Matcher(options, FInput("output", output), Parser.from_opts(options)).run() == 0


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(case, tmp_path):
    spec, *flags = directives("RUN", case)[0].split()
    settings = Settings(force="--force" in flags, strict_fp="--strict-fp" in flags, explain=True)
    outcome = run_pipeline(case, spec, settings)
    assert set(directives("FIRES", case)) <= set(outcome.fired)
    assert not set(directives("NEVER", case)) & set(outcome.fired)
    for words in directives("DECLINES", case):
        assert any(
            words in remark.message for remark in outcome.remarks if remark.kind == "declined"
        )
    assert bool(outcome.rewrites) == bool(directives("CHECK-LABEL", case))
    if outcome.rewrites:
        assert matches_check_lines(case, outcome.text, tmp_path), outcome.text
        assert not [name for name in directives("GONE", case) if name in outcome.text]
        assert not run_pipeline(outcome.text, spec, settings).rewrites
        verdict = check(load_text(case, "case"), outcome.text, CheckOptions())
        assert verdict.passed, verdict.message


def test_a_check_line_can_fail(tmp_path):
    assert not matches_check_lines("// CHECK: stablehlo.reduce\n", "stablehlo.add\n", tmp_path)


def test_every_pattern_has_a_case():
    shipped = {found.name for own in registry.shipped() for found in own.patterns}
    assert shipped == {name for case in CASES.values() for name in directives("FIRES", case)}


def test_every_rule_has_a_case():
    """The elementwise ops share one rule, which tests/passes/test_elementwise.py takes op by op."""
    used = set(
        re.findall(r"(?:stablehlo|chlo)\.\w+", (HERE / "loop_to_batch/rules.mlir").read_text())
    )
    assert RULES.keys() - traits.ELEMENTWISE - traits.BROADCASTING - used == set()
