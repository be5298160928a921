"""The search, in this process: it aims at a pattern, and finds faults that need a rare module."""

from dataclasses import replace

import pytest

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.smt.solver import Solver
from hloeval.evaluator.fuzz.search import Search
from hloeval.evaluator.fuzz.trials import targets_of
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.task.job import Job, Method
from hloeval.passes import registry
from hloeval.programs.find import find
from hloeval.programs.ref import ProgramRef

PLUGIN = """
from hloeval import define_pass, pattern, rule

@pattern("stablehlo.slice")
def slice_slice(op, rewriter):
    if (inner := op.operands[0].made_by("stablehlo.slice")) and set(op["strides"]) == {1} and 0 not in op.result.shape:
        # The fault: the outer start is not scaled by the inner stride.
        starts = [a + b for a, b in zip(inner["start_indices"], op["start_indices"])]
        limits = [a + (n - 1) * k + 1 for a, n, k in zip(starts, op.result.shape, inner["strides"])]
        rewriter.replace(op, rewriter.create("stablehlo.slice", inner.operands[0], shape=op.result.shape,
            start_indices=starts, limit_indices=limits, strides=inner["strides"]))

@pattern("stablehlo.negate")
def common(op, rewriter):
    if inner := op.operands[0].made_by("stablehlo.negate"):
        rewriter.replace(op, inner.operands[0])

@pattern("stablehlo.abs")
def rare(op, rewriter):
    rewriter.decline("never")

@pattern("stablehlo.abs")
def drop_abs(op, rewriter):
    if op.operands[0].op is None and op.operands[0].type == op.result.type:
        rewriter.replace(op, op.operands[0])

@rule(assumes="finite")
def cancel(x):
    return x - x, 0

define_pass("both", [common, rare])
"""
SEED = b"""
func.func @main(%x: tensor<9xi32>) -> tensor<3xi32> {
  %a = stablehlo.slice %x [1:9] : (tensor<9xi32>) -> tensor<8xi32>
  %b = stablehlo.slice %a [1:4] : (tensor<8xi32>) -> tensor<3xi32>
  return %b : tensor<3xi32>
}
"""
ABS = """
func.func @main(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %a = stablehlo.abs %y : tensor<3xf32>
  %b = stablehlo.add %x, %a : tensor<3xf32>
  return %b : tensor<3xf32>
}
"""


class Here:
    """Stands in for both the executor and its worker. With `order` -1, answers come late first."""

    def __init__(self, order=1):
        self.order = order

    def map(self, task, items):
        return ((item, task(self, item)) for item in items[:: self.order])

    def call(self, function, *arguments):
        return function(*arguments)


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    (plugin := tmp_path_factory.mktemp("plugin") / "aimed.py").write_text(PLUGIN)

    def make(pipeline, examples, proof_only=False):
        optimizer = Passes(pipeline, plugins=(plugin,))
        method = Method(check=CheckOptions(proof_only=proof_only))
        return Search(optimizer, method, targets_of(optimizer), examples=examples)

    with registry.scope():
        yield make


@pytest.mark.parametrize("is_seeded", [True, False], ids=["from_a_seed", "from_nothing"])
def test_a_fault_that_needs_a_stride_is_found_with_few_runs(search, is_seeded):
    made = search("slice_slice", 600)
    seed = Job(ProgramRef("seed", "module", data=SEED), made.optimizer, made.method)
    *before, last = replace(made, seeds=[seed] * is_seeded).run(Here())
    assert last.result.equivalence == "different"
    assert all(trial.result.passed for trial in before)
    assert sum(trial.was_run for trial in before) <= 1 + len(before) / 20


def test_the_pattern_that_fires_least_gets_the_most_modules(search):
    trials = list(search("both", 150, proof_only=True).run(Here()))
    assert len(trials) == 150
    aimed = [trial.fuzz_input.text for trial in trials if trial.kind == "aimed"]
    assert sum("abs" in text for text in aimed) > sum("negate" in text for text in aimed) > 0
    assert any(trial.result.fired for trial in trials)


def test_the_order_of_the_answers_does_not_change_the_search(search):
    first, second = (
        sorted(trial.fuzz_input.text for trial in search("both", 40, True).run(Here(order)))
        for order in (1, -1)
    )
    assert first == second


def test_a_rule_is_instantiated_and_judged_under_what_it_assumes(search):
    trials = search("cancel", 12).run(Here())
    results = [trial.result for trial in trials if trial.kind == "rule_instances"]
    assert len(results) > 5
    assert all(r.fired == {"cancel": 1} and r.passed and r.assumed == ("finite",) for r in results)


@pytest.mark.parametrize("argument", ["%y", "*"])
def test_mutants_keep_the_domains_of_their_seed(search, tmp_path, monkeypatch, argument):
    """Dropping `abs` is right only where the operand is positive."""
    monkeypatch.setattr(Solver, "hints", lambda *_: [])  # slow, and drawn inputs are enough here
    (path := tmp_path / "seed.mlir").write_text(f"// hloeval: domain {argument} positive{ABS}")
    made = search("drop_abs", 40)
    seed = Job(find([str(path)])[0], made.optimizer, made.method)
    trials = list(replace(made, seeds=[seed], findings=40).run(Here()))
    rewritten = [trial for trial in trials if trial.kind == "mutants" and trial.result.fired]
    assert len(rewritten) > 10
    assert sum(trial.result.passed for trial in rewritten) > 0.8 * len(rewritten)
    assert any("positive" in trial.result.domains.values() for trial in rewritten)
