"""`evaluate xla` on modules that XLA gets right, and on its bugs that every jaxlib so far has."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hloeval
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.xla import runs
from hloeval.evaluator.xla.dump import compilations_in, dump_options
from hloeval.programs.load import load_text

KNOWN_BUGS = Path(__file__).parents[2] / "passes" / "known_bugs"
SCALED = """
func.func @main(%x: tensor<6xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {
  %one = stablehlo.constant dense<1.0> : tensor<6xf32>
  %0 = stablehlo.multiply %x, %one : tensor<6xf32>
  %1 = stablehlo.tanh %0 : tensor<6xf32>
  %2 = stablehlo.subtract %1, %y : tensor<6xf32>
  return %2 : tensor<6xf32>
}
"""


def test_a_wrong_pass_is_blamed_cured_shrunk_and_shown_by_a_script(cli):
    done = cli("xla --json -", str(KNOWN_BUGS / "split_reduce_miscounts_init.mlir"))
    (result,) = done.results.values()
    found = result["counterexample"]
    assert (done.status, result["equivalence"], result["needs"]) == (1, "different", [])
    assert result["blamed"] == ["algsimp"]
    assert "xla_disable_hlo_passes=algsimp" in result["cures"]
    assert "concatenate(" in found["before"] and "concatenate(" not in found["after"]
    assert "XLA_FLAGS=--xla_disable_hlo_passes=algsimp" in done.err
    assert 'compiler_options={"xla_disable_hlo_passes": "algsimp"}' in done.err
    assert "tensor<1x8xi32>" not in found["module"]
    assert "hloeval" not in Path(found["script"]).read_text()

    def status_of_script(flags):
        environment = os.environ | {"XLA_FLAGS": flags}
        return subprocess.run([sys.executable, found["script"]], env=environment).returncode

    assert status_of_script("") == 1
    assert status_of_script(f"--{result['cures'][0]}") == 0


def test_the_command_of_a_finding_replays_it(cli):
    done = cli("xla --json -", str(KNOWN_BUGS / "boolean_sum_folded_wrongly.mlir"))
    (result,) = done.results.values()
    assert (result["blamed"], result["cures"]) == (["import"], [])
    assert "stablehlo.add" in result["counterexample"]["before"]
    assert cli("", *shlex.split(result["counterexample"]["command"])[1:]).status == 1


def test_a_clean_result_counts_its_steps(cli):
    Path("scaled.mlir").write_text(SCALED)
    done = cli("xla scaled.mlir --json results.json")
    assert done.status == 0
    assert "steps proved" in done.out
    assert not Path("hloeval-failures").exists()
    assert cli("report results.json -o report.html").status == 0
    assert "steps proved" in Path("report.html").read_text()


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x * y - x * x,  # a fused multiply-add
        lambda x, y: jnp.floor(x / 49) + y,  # a product with 1/49, which is below 1 at 49
        lambda x, y: x * y - x[::-1][::-1] * (y + 0),  # only one of two equal products is fused
        lambda x, y: jax.lax.optimization_barrier(jnp.sum(x - y * 0.9999)),
    ],
)
def test_what_xla_changes_on_purpose_passes(function):
    x = np.arange(1, 65, dtype="f4") * 49
    result = hloeval.check_xla(function, args=(x, x * 1.0001), assume="finite")
    assert result, result


def test_a_fault_that_needs_a_nan_says_so_and_passes_without_one():
    path = KNOWN_BUGS / "depthwise_spreads_nan.mlir"
    result = hloeval.check_xla(path)
    assert (result.needs, result.blamed) == (("finite",), ("convolution-group-converter",))
    assert hloeval.check_xla(path, assume="finite")


def test_an_output_that_is_never_a_number_is_undecided():
    result = hloeval.check_xla(lambda x: jnp.log(-1 - x * x), args=(np.ones(3, "f4"),))
    assert result.equivalence == "inconclusive"


def test_a_crash_of_the_compiler_is_a_finding(cli):
    done = cli("xla --json -", str(KNOWN_BUGS / "complex_to_integer_crashes.mlir"))
    (result,) = done.results.values()
    assert (done.status, result["fault"], result["failure"]["kind"]) == (1, "pass", "crash")
    assert len(result["blamed"]) == 1


def test_a_dump_is_validated_as_it_is_and_a_step_that_was_spoilt_is_blamed(cli):
    Executable(SCALED, **dump_options(Path("dump").absolute()))
    assert cli("xla dump").status == 0
    (steps,) = compilations_in(Path("dump")).values()
    guilty = next(step for step in steps if step.name == "fusion")
    for path in Path("dump").glob("*.txt"):
        if path.name >= guilty.path.name and "before_optimizations" not in path.name:
            path.write_text(path.read_text().replace(" subtract(", " add("))
    done = cli("xla dump --json -")
    (result,) = done.results.values()
    assert (done.status, result["blamed"]) == (1, ["fusion"])
    for path in Path("dump").glob("*pipeline-start*"):  # as in a dump of chosen passes
        path.unlink()
    (result,) = cli("xla dump --json -").results.values()
    assert (result["equivalence"], result["blamed"]) == ("different", [])
    for path in Path("dump").glob("*after*"):
        path.unlink()
    assert cli("xla dump").status == 3


def test_a_miscompile_that_run_meets_points_to_the_command(cli):
    done = cli("--pass inline --no-timing", str(KNOWN_BUGS / "boolean_sum_folded_wrongly.mlir"))
    assert "`evaluate xla`" in done.out


def test_the_search_groups_what_it_finds_by_the_step_to_blame(cli):
    seed = KNOWN_BUGS / "split_reduce_miscounts_init.mlir"
    done = cli("fuzz --xla --examples 4 -j 1 --json -", str(seed))
    assert done.status == 1
    assert "step to blame" in done.err
    assert any(result["blamed"] == ["algsimp"] for result in done.results.values())
    assert cli("fuzz --xla --force").status == 2


def test_the_search_for_an_input_that_the_assumptions_admit_ends(monkeypatch):
    text = jax.jit(lambda x: jnp.exp(jnp.log(x * 0))).lower(jnp.ones(3)).as_text()
    options = CheckOptions(assume=frozenset({"finite"}))
    check = runs.RunCheck(load_text(text, "m"), options, Executable(text), work=-1e9)
    monkeypatch.setattr(runs, "_SECONDS_FOR_AN_INPUT", np.inf)
    patient = check.verdict()
    monkeypatch.setattr(runs, "_SECONDS_FOR_AN_INPUT", -np.inf)
    late = check.verdict()
    assert patient.equivalence == late.equivalence == "inconclusive"
    assert late.dropped == 1 < patient.dropped
