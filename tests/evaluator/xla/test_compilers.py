"""`evaluate xla` and `evaluate gate` with --option, --against and --ablate."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
from command_line import chain, write

FAST_MATH = "xla_cpu_enable_fast_math=true"
CANCELS = """func.func @main(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.add %x, %y : tensor<8xf32>
  %1 = stablehlo.subtract %0, %x : tensor<8xf32>
  return %1 : tensor<8xf32>
}"""
"""Fast math makes this `y`."""
FIBONACCI = """func.func @main(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %five = stablehlo.constant dense<5> : tensor<i32>
  %0:3 = stablehlo.while(%i = %zero, %a = %x, %b = %y) : tensor<i32>, tensor<8xi32>, tensor<8xi32>
  cond {
    %go = stablehlo.compare LT, %i, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %sum = stablehlo.add %a, %b : tensor<8xi32>
    stablehlo.return %next, %b, %sum : tensor<i32>, tensor<8xi32>, tensor<8xi32>
  }
  return %0#2 : tensor<8xi32>
}"""
"""Without copies, what the loop carries shares one buffer."""


def python_with(flags):
    """Another environment, whose XLA is set otherwise."""
    path = Path("other-python").absolute()
    path.write_text(f'#!/bin/sh\nXLA_FLAGS={flags} exec {shlex.quote(sys.executable)} "$@"\n')
    path.chmod(0o755)
    return path


def test_an_option_that_changes_results_is_a_finding_that_replays(cli):
    write(cancels=CANCELS)
    done = cli(f"xla cancels.mlir --option --{FAST_MATH} --json - -j1")
    result = done.results["cancels"]
    assert (done.status, result["equivalence"], result["speedup"]) == (1, "different", None)
    x, y = np.load(Path(result["counterexample"]["folder"], "inputs.npz")).values()
    assert not np.array_equal((x + y) - x, y)
    _, *words = shlex.split(result["counterexample"]["command"])
    assert cli("", *words).status == 1


def test_an_option_that_cures_the_baseline_passes(cli):
    write(cancels=CANCELS)
    other = python_with(f"--{FAST_MATH}")
    done = cli(f"xla cancels.mlir --against {other} --no-timing --json - -j1")
    result, versions = done.results["cancels"], json.loads(done.out)["context"]["versions"]
    assert (done.status, result["equivalence"], result["proof"]) == (0, "equivalent", None)
    assert "the baseline is wrong" in result["notices"][0]
    assert versions["baseline jaxlib"] == versions["jaxlib"]
    assert f"baseline: jaxlib {versions['jaxlib']}" in done.err


def test_a_fault_of_both_sides_does_not_fail_the_gate(cli):
    write(cancels=CANCELS)
    other = python_with(f"--{FAST_MATH}")
    done = cli(f"gate cancels.mlir --against {other} --option {FAST_MATH} --no-timing --json - -j1")
    assert done.status == 0
    assert "both sides alike" in done.results["cancels"]["notices"][0]


def test_the_gate_fails_on_an_option_that_changes_results(cli):
    write(cancels=CANCELS)
    assert cli(f"gate cancels.mlir --option {FAST_MATH} --no-timing -j1").status == 1


def test_an_option_that_only_xla_flags_can_set_is_checked_and_timed(cli):
    write(abs=chain("abs"))
    option = "xla_backend_extra_options=xla_cpu_disable_loop_unrolling"
    done = cli(f"xla abs.mlir --option {option} --time-budget 0.01 --json - -j1")
    result = done.results["abs"]
    assert (done.status, result["equivalence"]) == (0, "identical")
    assert len(result["baseline"]["samples"]) == len(result["candidate"]["samples"]) >= 4


def test_what_xla_or_the_machine_lacks_is_bad_usage(cli):
    write(abs=chain("abs"))
    for flags, words in {
        "--option xla_cpu_enable_fast_maths=true": "no such option",
        "--against nowhere/python": "not an executable",
        "--against false": "environment with jax",
        "--ablate --no-timing": "--no-timing",
    }.items():
        done = cli(f"xla abs.mlir -j1 {flags}")
        assert (done.status, done.out) == (2, "") and words in done.err


def test_a_pass_without_which_xla_goes_wrong_is_needed_and_not_timed(cli):
    write(fibonacci=FIBONACCI)
    done = cli("xla fibonacci.mlir --ablate --time-budget 0.01 --json - -j1")
    result = done.results["fibonacci"]
    assert done.status == 0
    assert result["ablated"]["copy-insertion"]["verdict"] == "needed"
    assert result["ablation"]["copy-insertion"] is None
    assert result["ablation"].keys() == result["ablated"].keys()
    assert "copy-insertion" in done.err
