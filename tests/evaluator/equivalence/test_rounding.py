"""Rewrites that differ by rounding only, beside faults that are as small or smaller."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import folded, of, summed, verdict

from hloeval.evaluator.equivalence.check import check
from hloeval.programs.load import load_text

BF16, F16, F64 = jnp.bfloat16, np.float16, np.float64
PAIRS = sorted((Path(__file__).parents[4] / "shared/cases/pairs").glob("*.a.mlir"))


def product(rows):
    return folded(jnp.multiply, 1, rows)


def squashed_product(*order):
    """No factor is near the end of f16's range, and the tanh hides how far the product moves."""

    def run(x):
        factors = (jnp.tanh(x) / 64 + 1) * F16([[0.02]] * 5 + [[100]] * 4)
        return jnp.tanh(1 + lax.reduce(factors[np.array(order)], F16(1), lax.mul, (0,)))

    return run


def faint(x):
    """Subnormal in f16."""
    return jnp.sin(x * 1e-5)


def best_index(beats):
    def run(x):
        def step(state, value):
            i, index, best = state
            wins = beats(jnp.tanh(value), best)
            return (i + 1, jnp.where(wins, i, index), jnp.where(wins, jnp.tanh(value), best)), None

        return lax.scan(step, (0, 0, np.float32(-2)), x)[0][1]

    return run


def logistic_map(step):
    return lambda x: lax.fori_loop(0, 300, lambda _, v: step(v), jnp.sin(x) * 0.4 + 0.5)


ROUNDING = {
    "bf16 sum": (summed, lambda x: x.sum(0), of(200, 8, dtype=BF16)),
    "f64 sum": (summed, lambda x: summed(x[::-1]), of(200, 8, dtype=F64)),
    "complex sum": (summed, lambda x: summed(x[::-1]), of(50, 4, dtype=np.complex64)),
    "a reduce becomes a long loop": (lambda x: jnp.concatenate([x, -x]).sum(), lambda x: summed(jnp.concatenate([x, -x])), of(20_000)),
    "partial products overflow": (product, lambda x: product(x[::-1]), of(16, 8, dtype=F16)),
    "subnormal factors vanish": (lambda x: faint(x[0]) * (faint(x[1]) * x[2]), lambda x: faint(x[0]) * faint(x[1]) * x[2], of(3, 256, dtype=F16)),
    "a partial product vanishes in a reduce": (squashed_product(0, 5, 1, 6, 2, 7, 3, 8, 4), squashed_product(*range(9)), of(9, 4, dtype=F16)),
    "they overflow in f64 too": (product, lambda x: product(x[::-1]), of(3000, 2)),
    "one order hits a pole": (lambda x: 1 / (1 + x[0] + x[1] + x[2]), lambda x: 1 / (x[2] + x[1] + x[0] + 1), of(3, 64, dtype=F64)),
    "rounding decides a sort": (lambda x: jnp.argsort(summed(x * 0.1)), lambda x: jnp.argsort(summed(x[::-1] * 0.1)), of(8, 256)),
    "a folded constant": (lambda x: (x[0] + x[1] + x[2]) / 3, lambda x: (x[2] + x[1] + x[0]) * (1 / 3), of(3, 64)),
    "no arguments": (lambda: summed(jnp.sin(jnp.arange(999, dtype="f"))), lambda: jnp.sin(jnp.arange(999, dtype="f")).sum()),
    "a more accurate function": (lambda x: jnp.exp(x * 1e-30) - 1, lambda x: jnp.expm1(x * 1e-30), of(8)),
    "the sign of zero": (lambda x: x * 0, lambda x: abs(x * 0), of(8)),
}  # fmt: skip
FAULTS = {
    "1e-5 in a long dot": (lambda x: x @ x.T, lambda x: x @ x.T * (1 + 1e-5), of(8, 2048)),
    "1e-10 in f64": (lambda x: x.sum(0), lambda x: x.sum(0) * (1 + 1e-10), of(64, 4, dtype=F64)),
    "2e-4 behind LAPACK": (jnp.linalg.cholesky, lambda a: jnp.linalg.cholesky(a) * 1.0002, of(8, 8)),
    "one bf16 term of 200": (summed, lambda x: x[1:].sum(0), of(200, 8, dtype=BF16)),
    "one factor of 3000": (product, lambda x: product(x[1:]), of(3000, 2, dtype=np.complex64)),
    "a small element beside large ones": (lambda x: x * np.float32([1e9, 1e-9]), lambda x: x * np.float32([1e9, 2e-9]), of(2)),
    "a downcast that XLA leaves out": (lambda x: x * 2, lambda x: x.astype(BF16).astype(x.dtype) * 2, of(64)),
    "terms that cancelled exactly absorb another": (lambda x: x[0] - x[0] + jnp.tanh(x[1]), lambda x: x[0] + jnp.tanh(x[1]) - x[0], of(2, 64)),
    "an unstable formula": (jnp.log1p, lambda x: jnp.log(1 + x), of(16)),
    "a one-pass variance": (jnp.var, lambda x: (x * x).mean() - x.mean() ** 2, of(64)),
    "an exponential overflows": (jax.nn.softmax, lambda x: jnp.exp(x) / jnp.exp(x).sum(), of(16)),
    "it overflows in f16": (jax.nn.softmax, lambda x: jnp.exp(x) / jnp.exp(x).sum(), of(16, dtype=F16)),
    "subnormals of f16 are lost": (lambda x: faint(x) * 6e4, lambda x: jnp.where(abs(faint(x)) < 6e-5, 0, faint(x)) * 6e4, of(16, dtype=F16)),
    "ties go to the last": (best_index(jnp.greater), best_index(jnp.greater_equal), of(16)),
    "an exact sum at a threshold": (lambda x: x[0] + x[1] > 1, lambda x: x[0] + x[1] >= 1, of(2, 16)),
    "a sum of zeros changes sign": (lambda x: 1 / (x * 0), lambda x: 1 / abs(x * 0), of(8)),
    "a mask as a factor": (lambda x: jnp.where(jnp.arange(900) < 9, x, 0) * 2, lambda x: x * (jnp.arange(900) < 9).astype("f") * 2, of(900)),
}  # fmt: skip


@pytest.mark.parametrize("case", ROUNDING)
def test_rounding_is_no_fault(case):
    found = verdict(*ROUNDING[case], proves=False)
    assert found.equivalence == "equivalent", found.message


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_not_taken_for_rounding(case):
    found = verdict(*FAULTS[case])
    assert found.equivalence == "different"
    assert found.witness.baseline != found.witness.candidate


def test_chaos_is_inconclusive():
    steps = lambda v: 3.9 * v * (1 - v), lambda v: 3.9 * (v - v * v)
    found = verdict(*map(logistic_map, steps), of(16, dtype=F64))
    assert found.equivalence == "inconclusive"
    assert "chaotic" in found.message


def test_a_program_that_is_chaotic_on_some_inputs_is_judged_on_the_others():
    def iterated(step):
        return lambda r: logistic_map(lambda v: step(jnp.clip(3 + r * r * 9, 0, 3.9) - (abs(r) < 0.01), v))(r)  # fmt: skip

    steps = lambda r, v: r * v * (1 - v), lambda r, v: r * (v - v * v)
    found = verdict(*map(iterated, steps), of(16, dtype=F64))
    assert found.equivalence == "equivalent"
    assert "tamer" in found.notices[0]


@pytest.mark.parametrize(
    ("tolerance", "expected"),
    [
        ({"rtol": 2e-4}, "equivalent"),
        ({"rtol": 5e-5}, "different"),
        ({"ulp": 2000}, "equivalent"),
        ({"ulp": 500}, "different"),
        ({"atol": 2e-4}, "equivalent"),
        ({"atol": 5e-5}, "different"),
    ],
)
def test_a_given_tolerance_takes_the_place_of_the_measured_one(tolerance, expected):
    found = verdict(lambda x: jnp.cos(x) * 1.0001, jnp.cos, of(64), **tolerance)
    assert found.equivalence == expected


def test_a_tolerance_never_applies_to_integers():
    assert (
        verdict(lambda n: n, lambda n: n | 1, of(4, dtype="i"), atol=9).equivalence == "different"
    )


@pytest.mark.parametrize("candidate", [lambda x: x[0] + (x[1] + x[2]), lambda x: x[::-1].sum(0)])
def test_strict_fp_forbids_another_order(candidate):
    found = verdict(lambda x: x[0] + x[1] + x[2], candidate, of(3, 8), strict_fp=True)
    assert found.equivalence == "different"
    assert "--strict-fp" in found.message


def test_strict_fp_allows_batching():
    def row(x):
        return (x * x + x).sum(-1)

    assert verdict(lambda x: lax.map(row, x), row, of(8, 100), strict_fp=True).passed


@pytest.mark.parametrize("path", PAIRS, ids=[path.name for path in PAIRS])
def test_outside_pairs(path):
    other = path.with_name(path.name.replace(".a.", ".b."))
    found = check(load_text(path.read_text(), path.name), other.read_text())
    assert found.passed if path.name.startswith("same") else found.equivalence == "different"
