"""XLA's own faults. They differ between versions, so most are planted."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of, summed, verdict

from hloeval.evaluator.equivalence.backend import compiled
from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.load import load_text

CASES = Path(__file__).parents[4] / "shared/cases"


def plant_fault(monkeypatch, op, fault=lambda output: output * 2):
    """XLA spoils the results of any module that holds `op`."""

    class Faulty(Executable):
        def __init__(self, text, backend, **options):
            super().__init__(text, backend, **options)
            self.spoil = fault if op in text and not options else np.asarray

        def outputs(self, buffers):
            return [np.asarray(self.spoil(output)) for output in super().outputs(buffers)]

    monkeypatch.setattr(compiled, "Executable", Faulty)


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint32", "complex64"])
def test_the_side_that_xla_gets_wrong_decides(monkeypatch, dtype):
    plant_fault(monkeypatch, "stablehlo.negate")
    pair = lambda x: -x, lambda x: jnp.zeros_like(x) - lax.optimization_barrier(x[::-1])[::-1]
    wrong_baseline = verdict(*pair, of(8, dtype=dtype))
    assert wrong_baseline.passed
    assert wrong_baseline.notices[0].startswith("XLA miscompiles the baseline: output 0 at [")
    wrong_candidate = verdict(*reversed(pair), of(8, dtype=dtype))
    assert wrong_candidate.equivalence == "inconclusive"
    assert wrong_candidate.message.startswith("XLA miscompiles the candidate: output 0 at [")


def test_a_fault_of_xla_in_both_modules_is_not_the_rewrites(monkeypatch):
    plant_fault(monkeypatch, "stablehlo.sine")
    found = verdict(jnp.sin, lambda x: jnp.sin(x[::-1])[::-1], of(8))
    assert found.passed
    assert found.notices[0].startswith("XLA miscompiles both modules alike")


def test_a_fault_of_xla_in_a_module_that_no_pass_changed_gets_a_notice(monkeypatch):
    plant_fault(monkeypatch, "stablehlo.sine")
    found = verdict(jnp.sin, jnp.sin, of(8))
    assert found.equivalence == "identical"
    assert found.notices[0].startswith("XLA miscompiles the module")


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64", "complex64"])
@pytest.mark.parametrize(
    "fault",
    [
        lambda y: np.where(np.isnan(y), np.ones_like(y), y),
        lambda y: y if np.isfinite(y).all() else np.full_like(y, np.nan),
    ],
    ids=["drops NaN", "spreads NaN"],
)
def test_a_fault_of_xla_that_only_special_values_show(monkeypatch, fault, dtype):
    plant_fault(monkeypatch, "stablehlo.negate", fault=fault)
    found = verdict(lambda x: x - x[::-1], lambda x: x + -x[::-1], of(8, dtype=dtype))
    assert found.equivalence == "inconclusive"
    assert found.message.startswith("XLA miscompiles the candidate")


def test_xla_may_overflow_near_the_end_of_the_range(monkeypatch):
    plant_fault(monkeypatch, "stablehlo.negate", fault=lambda y: np.where(y > 1e28, np.inf, y))
    found = verdict(lambda x: x * x * x - x, lambda x: x * x * x + -x, of(8), proves=False)
    assert found.passed


def test_a_pass_that_shares_xlas_fault_is_caught(monkeypatch):
    plant_fault(monkeypatch, "stablehlo.while")
    assert verdict(summed, lambda x: 2 * x.sum(0), of(4, 4, dtype="i")).equivalence == "different"


def filters(x, kernels):
    return lax.map(lambda pair: jnp.correlate(*pair), (x, kernels))


def depthwise(x, kernels):
    operands = x[None], kernels[:, None]
    return lax.conv_general_dilated(*operands, (1,), "VALID", feature_group_count=len(x))[0]


def test_a_depthwise_convolution_spreads_no_nan():
    types = of(6, 12_000), of(6, 129)
    assert verdict(filters, depthwise, *types, proves=False).passed
    off = verdict(filters, lambda *both: depthwise(*both) * 1.0001, *types, proves=False)
    assert off.equivalence == "different"


def test_the_nan_that_xla_spreads_between_features_of_f64_is_not_the_passs():
    found = verdict(filters, depthwise, of(6, 12_000, dtype="d"), of(6, 9, dtype="d"))
    assert found.equivalence == "inconclusive"
    assert found.message.startswith("XLA miscompiles the candidate")


def test_singular_systems_excuse_no_wrong_solve():
    text = (Path(__file__).parents[2] / "regressions/singular_solves.mlir").read_text()
    wrong = text.replace("lower = false", "lower = true", 1)
    assert check(load_text(text, "solves"), wrong).equivalence == "different"


def test_a_constant_unsigned_start_is_not_negative():
    baseline = """func.func @main(%x: tensor<4xi32>) -> tensor<1xi32> {
      %i = stablehlo.constant dense<200> : tensor<ui8>
      %0 = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<4xi32>, tensor<ui8>) -> tensor<1xi32>
      return %0 : tensor<1xi32>
    }"""
    assert check(load_text(baseline, "start"), lowered(lambda x: x[3:], of(4, dtype="i"))).passed


@pytest.mark.parametrize(("folded", "passes"), [("true", True), ("false", False)])
def test_a_sum_of_boolean_constants_is_their_or(folded, passes):
    module = """func.func @main(%x: tensor<4xui8>) -> (tensor<4xui8>, tensor<i1>) {{
      %t = stablehlo.constant dense<true> : tensor<i1>
      %r = stablehlo.{} : tensor<i1>
      return %x, %r : tensor<4xui8>, tensor<i1>
    }}"""
    baseline = load_text(module.format("add %t, %t"), "sum")
    assert check(baseline, module.format(f"constant dense<{folded}>")).passed == passes


@pytest.mark.skipif(not CASES.exists(), reason="needs the cases beside the repository")
def test_a_loop_that_xla_miscounts():
    subject = load_text((CASES / "traps/loop_zero_trips_inclusive.mlir").read_text(), "trap")
    types = of(12, 4), of(12, 4)
    assert check(subject, lowered(lambda x, y: y, *types)).passed
    one_trip = lowered(lambda x, y: y.at[5].set(jnp.tanh(x[5])), *types)
    assert check(subject, one_trip).equivalence == "different"


def test_another_signature_is_different():
    found = verdict(lambda x: x, lambda x: x[:1], of(2))
    assert found.equivalence == "different"
    assert found.message.endswith("became (tensor<2xf32>) -> (tensor<1xf32>)")


def test_a_candidate_that_does_not_compile_is_the_passs_fault():
    found = check(load_text(lowered(abs, of(2)), "program"), "module {}")
    assert (found.equivalence, found.fault) == ("error", "pass")
