"""Every command gives one faulty optimizer the same ruling and the same blame."""

import json
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from command_line import EVALUATE, MY_OPT, chain, wait_for

import hloeval
from hloeval.evaluator.explain import symptoms
from hloeval.evaluator.fuzz import findings
from hloeval.evaluator.fuzz.tally import Tally
from hloeval.passes import registry

FAULTS = {
    "wrong": ("stablehlo.sine", "different", None),
    "crashing": ("CRASH", "error", "crash"),
    "hanging": ("HANG", "error", "timeout"),
    "foreign": ("mine.tanh", "error", "other dialect"),
}
OWN_FLAGS = {
    "run": "--no-timing --json -",
    "gate": "--no-timing --json -",
    "fuzz": "--examples 1 --json -",
    "shrink": "--seconds 0.5",
    "audit": "--json -",
}


@pytest.mark.parametrize("command", OWN_FLAGS)
@pytest.mark.parametrize("fault", FAULTS)
def test_the_ruling_and_the_blame_are_the_same(cli, monkeypatch, command, fault):
    monkeypatch.setattr(findings, "_SHRINK_SECONDS", 0.5)
    monkeypatch.setattr(symptoms, "_HANG_SECONDS", 1.0)
    new, equivalence, kind = FAULTS[fault]
    flags = f"--cosine=sine --stablehlo.tanh={new}"
    Path("a.mlir").write_text(f"// RUN: my-opt {flags} %s\n{chain('abs', 'tanh')}")
    optimizer = f"--tool=my-opt={MY_OPT}" if command == "audit" else f"--opt-cmd={MY_OPT} {flags}"
    timeout = "--timeout 2" if fault == "hanging" else ""
    done = cli(f"{command} a.mlir -j1 {OWN_FLAGS[command]} {timeout}", optimizer)
    if command == "shrink":
        assert (done.status, "Patterns to blame: stablehlo.tanh" in done.err) == (1, True)
    elif (command, fault) == ("audit", "foreign"):
        assert (done.status, done.results["a"]["skipped"]) == (3, "other dialect in the output")
    else:
        found = done.results["a"]
        assert (done.status, found["equivalence"]) == (1, equivalence)
        assert (found["failure"] and found["failure"]["kind"]) == kind
        assert found["blamed"] == ["stablehlo.tanh"]


@pytest.mark.parametrize(("fault", "status"), [("wrong", 1), ("foreign", 2)])
def test_diff_rules_alike_on_that_optimizers_output(cli, fault, status):
    """Both files are the user's own, so one that does not load is bad input."""
    new, equivalence, _ = FAULTS[fault]
    Path("a.mlir").write_text(text := chain("abs", "tanh"))
    Path("b.mlir").write_text(text.replace("stablehlo.tanh", new))
    done = cli("diff a.mlir b.mlir --no-timing --json -")
    (found,) = done.results.values()
    assert (done.status, found["equivalence"]) == (status, equivalence)


@pytest.mark.parametrize("body", ["rewriter.replace(op, op.operands[0])", "1 / 0"])
def test_the_api_rules_and_blames_as_run_does(cli, body):
    plugin = "import hloeval\n@hloeval.pattern('stablehlo.tanh')\ndef faulty(op, rewriter): "
    Path("mine.py").write_text(plugin + body)
    Path("a.mlir").write_text(text := chain("abs", "tanh"))
    ran = cli("a.mlir -j1 --no-timing --json - --plugin mine.py --pass faulty").results["a"]

    with registry.scope():
        called = hloeval.evaluate(text, runpy.run_path("mine.py")["faulty"])
    assert not called.passed
    assert (called.equivalence, list(called.blamed)) == (ran["equivalence"], ["faulty"])
    assert (called.failure and called.failure.kind) == (ran["failure"] and ran["failure"]["kind"])
    assert ran["blamed"] == ["faulty"]


@pytest.mark.parametrize("script", ["#!/no/such/shell\n", "#!/bin/sh\nno-such-program\n"])
@pytest.mark.parametrize("command", ["run --no-timing", "fuzz", "gate --no-timing"])
def test_a_command_that_cannot_start_is_one_usage_error(cli, command, script):
    for name in "ab":
        Path(f"{name}.mlir").write_text(chain("abs"))
    Path("tool").write_text(script)
    Path("tool").chmod(0o755)
    done = cli(f"{command} a.mlir b.mlir -j1 --opt-cmd ./tool")
    assert (done.status, done.err.count("cannot run"), done.out) == (2, 1, "")


def test_the_memory_limit_bounds_an_outside_optimizer(cli):
    Path("a.mlir").write_text(chain("abs"))
    greedy = f"{sys.executable} -c 'import time; held = b\"x\" * 2**30; time.sleep(30)'"
    done = cli("a.mlir -j1 --no-timing --max-memory 900M --json - --opt-cmd", greedy)
    assert (done.status, done.results["a"]["failure"]) == (
        1,
        {"kind": "memory", "stage": "rewriting"},
    )


def test_a_hangup_keeps_the_fuzzers_findings(tmp_path):
    """The optimizer counts its runs, so that the signal comes after the first finding."""
    (tmp_path / "a.mlir").write_text(chain("tanh"))
    tool = "sh -c 'echo >> runs; sed s/stablehlo.tanh/stablehlo.sine/'"
    line = "fuzz a.mlir -j1 --findings 999 --minutes 1 --json r.json --opt-cmd"
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup the child would ignore it
    with subprocess.Popen([*EVALUATE, *line.split(), tool], cwd=tmp_path) as process:
        signal.signal(signal.SIGHUP, before)
        wait_for(lambda: (tmp_path / "runs").exists() and (tmp_path / "runs").stat().st_size > 2)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 128 + signal.SIGHUP
    found = json.loads((tmp_path / "r.json").read_text())["results"][0]
    assert (tmp_path / found["counterexample"]["folder"] / "inputs.npz").exists()


def test_a_fuzzer_that_cannot_judge_another_formula_is_undecided(cli, monkeypatch):
    monkeypatch.setattr(Tally, "is_mostly_undecided", False)
    Path("nan.mlir").write_text(chain("cosine", "exponential", "negate", "log", "sine"))
    done = cli("fuzz nan.mlir -j1 --examples 1 --opt-cmd", "sed s/o.sine/o.tanh/")
    assert (done.status, "changes the formula" in done.out) == (3, True)
