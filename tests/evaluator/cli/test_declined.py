"""`run` also evaluates the rewrites that a named pass declines."""

import json
from dataclasses import replace
from pathlib import Path

from command_line import chain, write
from stored_results import result

from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.results.records import Failure, Status
from hloeval.evaluator.task.job import Job, Method
from hloeval.programs.ref import ProgramRef

THRIFTY = """
from hloeval import ops, pattern

@pattern("stablehlo.subtract", "stablehlo.add")
def thrifty(op, rewriter):
    x = op.operands[0]
    make = lambda: ops.multiply(x, rewriter.constant(2, like=x))
    rewriter.replace(op, *rewriter.choose(op, {"other": make}))
"""
LINE = "--plugin thrifty.py --pass thrifty -j 1"


def test_a_declined_rewrite_is_timed_in_a_field_of_its_own(cli):
    write(twice=chain("add"), other=chain("abs"))
    Path("thrifty.py").write_text(THRIFTY)
    done = cli(f". {LINE} --time-budget 0.01 --json -")
    twice, trial = done.results["twice"], done.results["twice"]["forced"]
    assert (done.status, done.results["other"]["forced"]) == (0, None)
    assert (twice["rewrites"], twice["declined"], twice["speedup"]) == (0, True, None)
    assert (trial["rewrites"], trial["equivalence"]) == (1, "identical")
    assert len(trial["baseline"]["samples"]) > len(trial["baseline"]["compile_samples"]) == 1
    assert "1 declined rewrite, tried with --force" in done.err
    for line in (f"twice.mlir {LINE} --no-declined", f"gate twice.mlir {LINE}"):
        assert cli(f"{line} --no-timing --json -").results["twice"]["forced"] is None


def test_a_declined_rewrite_that_is_wrong_is_a_finding_in_every_report(cli):
    write(minus=chain("subtract"))
    Path("thrifty.py").write_text(THRIFTY)
    done = cli(f"minus.mlir {LINE} --no-timing --json out.json")
    (minus,) = json.loads(Path("out.json").read_text())["results"]
    found = minus["forced"]["counterexample"]
    assert (done.status, minus["equivalence"], found["pattern"]) == (1, "identical", "thrifty")
    reports = [
        cli(f"report out.json --format {each}").out for each in ("markdown", "html", "junit")
    ]
    for report in (done.out, *reports):
        assert "the rewrite that was declined" in report
        assert found["folder"] in report


def test_a_declined_rewrite_that_meets_a_limit_is_no_finding():
    hung = result("a", "error", fault="pass", failure=Failure("timeout", "rewriting"))
    crashed = replace(hung, failure=Failure("crash", "rewriting"))
    assert result("a", forced=hung).status == Status.OK
    assert result("a", forced=crashed).status == Status.FINDING


def test_the_default_pipeline_and_tuning_are_not_overruled():
    job = Job(ProgramRef("a", "registered"), Passes("unroll"), Method(tries_declined=True))
    assert job.forced.optimizer.settings.force
    assert replace(job, optimizer=Passes()).forced is None
    assert replace(job, method=replace(job.method, tune=1.0)).forced is None
