import json
import re
from pathlib import Path

import pytest

from hloeval.evaluator.cli.main import evaluate
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.fuzz.cases import SEEDS, FuzzCase
from hloeval.evaluator.fuzz.search import Search
from hloeval.evaluator.fuzz.tally import Tally
from hloeval.evaluator.fuzz.targets import targets_of
from hloeval.evaluator.fuzz.trials import attempt
from hloeval.evaluator.optimizers.command import Command
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job
from hloeval.passes.settings import Settings
from hloeval.programs.ref import ProgramRef

PLUGIN = """
import os
from hloeval import define_pass, pattern

@pattern("stablehlo.multiply")
def raises(op, rewriter):
    raise KeyError("oops")

@pattern("stablehlo.multiply")
def crashes(op, rewriter):
    os.abort()

@pattern("stablehlo.negate")
def negate_by_subtracting(op, rewriter):
    if op.result.dtype.kind in "iu":
        zero = rewriter.zeros_like(op.result)
        rewriter.replace(op, rewriter.create("stablehlo.subtract", zero, op.operands[0]))

@pattern("stablehlo.infeed")
def idle(op, rewriter):
    pass

define_pass("sound", [negate_by_subtracting, idle])
"""
NEGATION = """
func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
  %y = stablehlo.negate %x : tensor<2xi32>
  return %y : tensor<2xi32>
}
"""


@pytest.fixture
def fuzz(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(PLUGIN)
    fixed = ["fuzz", "--plugin", "mine.py", "--kind", "expressions", "--jobs", "1"]
    return lambda *arguments: evaluate([*fixed, *arguments])


def test_a_clean_run_counts_the_firings_and_names_what_never_fired(fuzz, capsys):
    assert fuzz("--pass", "sound", "--examples", "40", "--json", "-") == 0
    records, printed = capsys.readouterr()
    (result,) = json.loads(records)["results"]
    fired = result["fired"]["negate_by_subtracting"]
    assert (result["equivalence"], result["rewrites"]) == ("equivalent", fired)
    assert re.search(rf"negate_by_subtracting +{fired} ", printed)
    assert "Never fired, so not tested: idle." in printed
    assert not Path("hloeval-failures").exists()


def test_a_run_that_exercised_nothing_says_so_when_its_time_is_up(fuzz, capsys):
    assert fuzz("--pass", "idle", "--minutes", "0.005") == 3
    assert "No pattern fired" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "cause"), [("raises", "KeyError"), ("crashes", "crashed")])
def test_a_failing_pass_is_a_finding_with_a_small_module(fuzz, capsys, name, cause):
    assert fuzz("--pass", name) == 1
    assert cause in capsys.readouterr().out
    (saved,) = Path("hloeval-failures").glob("*/baseline.mlir")
    assert re.findall(r"stablehlo\.(\w+)", saved.read_text()) == ["multiply"]


def test_an_outside_optimizer_is_fuzzed_too(fuzz, capsys):
    assert fuzz("--opt-cmd", "sed s/stablehlo.maximum/stablehlo.minimum/", "--json", "r.json") == 1
    found = json.loads(Path("r.json").read_text())["results"][0]
    assert found["equivalence"] == "different"
    assert "stablehlo.maximum" in found["counterexample"]["module"]
    assert found["baseline"]["ops"] <= 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kind", "counted_lops"], "counted_loops"),
        (["--pass", "sond"], "sound"),
        (["missing.mlir"], "missing.mlir"),
        (["--tool", "a=b", "--pass", "sound"], "RUN line"),
        (["--minutes", "0"], "--minutes"),
        (["--inputs", "mine.py"], "--inputs"),
    ],
)
def test_bad_usage_is_refused(fuzz, capsys, arguments, message):
    assert fuzz(*arguments) == 2
    assert message in capsys.readouterr().err


def test_require_fired_fails_a_run_in_which_a_pattern_was_idle(fuzz, capsys):
    Path("seed.mlir").write_text(NEGATION)
    assert fuzz("seed.mlir", "--pass", "sound", "--examples", "2", "--require-fired") == 3
    printed = capsys.readouterr().out
    assert re.search(r"seeds +1 +1 +1", printed)
    assert "Never fired, so not tested: idle." in printed


def test_an_undecided_module_is_saved(fuzz, capsys):
    Path("seed.mlir").write_text("""
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %nan = stablehlo.constant dense<0x7FC00000> : tensor<2xf32>
      %sum = stablehlo.add %x, %nan : tensor<2xf32>
      %y = stablehlo.sine %sum : tensor<2xf32>
      return %y : tensor<2xf32>
    }""")
    assert fuzz("seed.mlir", "--opt-cmd", "sed s/sine/cosine/", "--examples", "1") == 3
    (saved,) = Path("hloeval-failures").glob("*/baseline.mlir")
    assert "stablehlo.sine" in saved.read_text()
    assert f"the module is in {saved}" in capsys.readouterr().out


def test_force_reaches_the_lowering_patterns_of_the_default_pipeline():
    optimizer = Passes(settings=Settings(force=True))
    targets = [target for target in targets_of(optimizer) if target.name == "expand_dot"]
    with LocalExecutor(1) as executor:
        trials = list(Search(optimizer, targets=targets, examples=12).run(executor))
    assert any(trial.result.fired.get("expand_dot") for trial in trials)


def test_a_lit_test_is_a_seed_for_the_optimizer_of_its_run_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    script = r"s/stablehlo.negate \(%[a-z0-9]*\)/stablehlo.multiply \1, \1/"
    Path("t.mlir").write_text(f"// RUN: my-opt '/i32/!{script}' %s | FileCheck %s\n{NEGATION}")
    arguments = ["t.mlir", "--tool", "my-opt=sed", "--jobs", "1", "--json", "-"]
    assert evaluate(["fuzz", *arguments]) == 1
    found = json.loads(capsys.readouterr().out)["results"][0]
    assert (found["equivalence"], found["family"]) == ("different", "mutants")


def test_ctrl_c_keeps_the_findings_so_far(fuzz, capsys, monkeypatch):
    add = Tally.add

    def add_until_two_are_found(tally, trial):
        add(tally, trial)
        if len(tally.findings) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Tally, "add", add_until_two_are_found)
    with pytest.raises(KeyboardInterrupt):
        fuzz("--opt-cmd", "sed s/o.subtract/o.add/", "--findings", "9", "--json", "r.json")
    assert "2 findings" in capsys.readouterr().out
    for found in json.loads(Path("r.json").read_text())["results"][:2]:
        assert Path(found["counterexample"]["folder"], "inputs.npz").exists()


TRUE_PLUS_TRUE = """
func.func @main() -> tensor<2048xi1> {
  %true = stablehlo.constant dense<true> : tensor<2048xi1>
  %start = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r:2 = stablehlo.while(%i = %start, %p = %true) : tensor<i32>, tensor<2048xi1> cond {
    %c = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  } do {
    %j = stablehlo.add %i, %one : tensor<i32>
    %q = stablehlo.add %p, %true : tensor<2048xi1>
    stablehlo.return %j, %q : tensor<i32>, tensor<2048xi1>
  }
  return %r#1 : tensor<2048xi1>
}
"""


@pytest.mark.parametrize(("plugins", "status"), [([], 1), (["--plugin", "mine.py"], 3)])
def test_a_rewrite_that_xla_miscompiles_is_shown_and_saved(fuzz, capsys, plugins, status):
    """XLA gets the sum wrong once the loop is gone. Only the shipped passes are blamed for it."""
    Path("seed.mlir").write_text(TRUE_PLUS_TRUE)
    cures = ("boolean_sum", "fold_constants", "absorbing_operand", "neutral_operand")
    flags = ["--pass", "while_noop", *(word for name in cures for word in ("--disable", name))]
    assert evaluate(["fuzz", "seed.mlir", *plugins, *flags, "--examples", "1", "-j1"]) == status
    (saved,) = Path("hloeval-failures").glob("*/baseline.mlir")
    printed = capsys.readouterr().out
    assert "miscompiled by XLA" in printed
    assert f"the module is in {saved}" in printed


def test_a_proof_of_another_order_does_not_spare_the_run(tmp_path):
    """`(1e8 - 1e8) + x` keeps the digits of `x`, which `(1e8 + x) - 1e8` loses."""
    head = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %c = stablehlo.constant dense<1.0e8> : tensor<4xf32>
      %d = stablehlo.negate %c : tensor<4xf32>"""

    def module(first, second):
        return f"""{head}
          %s = stablehlo.add {first} : tensor<4xf32>
          %r = stablehlo.add {second} : tensor<4xf32>
          return %r : tensor<4xf32>
        }}"""

    before, after = module("%c, %d", "%s, %x"), module("%c, %x", "%s, %d")
    assert prove(before, after).grade == "reordered"
    (worse := tmp_path / "worse.mlir").write_text(after)
    job = Job(ProgramRef("seed", "module", data=before.encode()), Command.parse(f"cat {worse}"))
    with Worker() as worker:
        trial = attempt(worker, FuzzCase("seed", SEEDS, job.optimizer, job.method, seed=job))
    assert trial.was_run
    assert trial.result.equivalence == "different"
