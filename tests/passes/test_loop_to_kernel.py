"""Loops that become one kernel, and the ops that are written in others for that."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

import hloeval
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

FORCE = Settings(force=True, explain=True)
INDICES = np.int32([[3, -(2**31)], [7, 8], [3, 2**31 - 1], [-9, 3]])
"""Of a dimension of 8: repeated, at its end, and outside on both sides."""


def recurrence(step, *types):
    return lowered(
        lambda x, *rest: lax.scan(lambda h, row: (step(h, *rest) + row,) * 2, x[0], x)[1], *types
    )


def whole_numbers(*types):
    """Their sums are exact in any order."""
    random = np.random.default_rng(0)
    return [random.integers(-1, 2, each.shape).astype(each.dtype) for each in types]


@pytest.mark.parametrize(
    ("step", "types", "fits"),
    [
        (lambda h, w: w @ h, [of(2, 128), of(128, 128)], True),
        (lambda h, w: h @ w, [of(2, 128), of(128, 128)], True),
        (lambda h: h - h.max(), [of(2, 4095)], True),
        (lambda h: h - h.max(), [of(2, 4096)], False),
        (lambda h, w: h @ w, [of(2, 7, 7), of(7, 7)], True),
        (lambda h, w: h @ w, [of(2, 2, 8), of(8, 8)], True),
        (lambda h, w: h @ w, [of(2, 3, 8, 32), of(3, 32, 32)], True),
        (lambda h, w: jnp.einsum("bij,bj->bi", w, h), [of(2, 4, 64), of(4, 64, 64)], True),
        (lambda h, w: jnp.einsum("bj,bji->bi", h, w), [of(2, 4, 64), of(4, 64, 64)], True),
        (lambda h, w: h @ w, [of(2, 2, 256), of(256, 256)], False),
        (lambda h, w: h @ w, [of(2, 2, 8, dtype="float16"), of(8, 8, dtype="float16")], False),
        (lambda h, w: w @ h, [of(2, 8, dtype="complex64"), of(8, 8, dtype="complex64")], True),
        (jnp.cumsum, [of(2, 40)], True),
        (jnp.sort, [of(2, 8)], False),
    ],
)
def test_a_kernel_holds_only_what_xla_can_compile_in_one(step, types, fits):
    text, inputs = recurrence(step, *types), whole_numbers(*types)
    outcome = run_pipeline(text, "loop_to_kernel", FORCE)
    assert bool(outcome.rewrites) == fits
    assert not run_pipeline(outcome.text, "default", FORCE).fired["batch_loop"]
    if fits:
        kernel = Executable(outcome.text)
        assert "xla_cpu_small_call" in kernel.hlo
        np.testing.assert_array_equal(kernel(inputs), Executable(text)(inputs))


@pytest.mark.parametrize(
    "write",
    [
        lambda h, at, u: h.at[at[0]].set(u[0]),
        lambda h, at, u: h.at[at].add(u),
        lambda h, at, u: h.at[at, 1].max(u[:, 0]),
        lambda h, at, u: jax.vmap(lambda column, i: column.at[i].add(2), (1, 0), 1)(h, at),
        lambda h, at, u: h.at[np.int32([5, 9, 0, 5, 2, 7])].add(jnp.tile(u, (3, 1))),
    ],
    ids=["one window", "rows", "elements", "batched", "known places"],
)
def test_a_scatter_in_a_kernel_drops_what_is_out_of_range(write):
    def function(start, indices, update):
        return lax.scan(lambda h, at: (write(h, at, update),) * 2, start, indices)[1]

    start = np.arange(16, dtype="f").reshape(8, 2)
    inputs = [start, INDICES, np.float32([[np.inf, -0.0], [np.nan, 20]])]
    text = lowered(function, *inputs)
    outcome = run_pipeline(text, "loop_to_kernel", FORCE)
    assert "stablehlo.scatter" not in outcome.text
    np.testing.assert_array_equal(Executable(outcome.text)(inputs), Executable(text)(inputs))
    assert prove(text, outcome.text).holds


def test_a_barrier_holds_inside_a_kernel():
    step = lambda h: jnp.pad(jnp.tanh(h * h + h)[1:] * 2 + 1, (1, 0))
    text, inputs = recurrence(step, of(3, 16)), whole_numbers(of(3, 16))
    outcome = run_pipeline(text, "store_chains,loop_to_kernel", FORCE)
    assert outcome.fired["outline_loop"]
    assert "barrier" in outcome.text.partition("func.func private")[2]
    np.testing.assert_allclose(Executable(outcome.text)(inputs), Executable(text)(inputs), 1e-6)


def test_a_loop_of_tiny_products_becomes_a_kernel_by_cost_and_one_of_larger_ones_does_not():
    def kernels(size, dtype):
        matrices = of(200, size, size, dtype=dtype), of(size, size, dtype=dtype)
        return run_pipeline(recurrence(jnp.dot, *matrices), "default").fired["outline_loop"]

    assert kernels(8, "float32") == 1
    assert kernels(14, "complex64") == kernels(64, "float32") == 0


def test_strict_fp_keeps_a_dot_that_would_have_to_be_rewritten():
    text = recurrence(jnp.dot, of(9, 2, 8), of(8, 8))
    assert not run_pipeline(text, "loop_to_kernel", Settings(force=True, strict_fp=True)).rewrites


def test_no_kernel_is_made_for_another_backend_or_several_devices():
    text = recurrence(jnp.tanh, of(9, 128))
    assert not run_pipeline(text, "loop_to_kernel", Settings(force=True, backend="cuda")).rewrites
    sharded = text.replace("mhlo.num_partitions = 1", "mhlo.num_partitions = 2")
    assert "sharded" in run_pipeline(sharded, "loop_to_kernel", FORCE).remarks[0].message


def test_a_kernel_runs_under_optimize():
    walk = lambda x: lax.scan(lambda h, row: (jnp.tanh(h) + row,) * 2, x[0], x)[1]
    x = jnp.ones((9, 128))
    optimized = hloeval.optimize(walk, "loop_to_kernel", force=True)
    assert "xla_cpu_small_call" in optimized.lower(x).as_text()
    np.testing.assert_allclose(optimized(x), walk(x), rtol=1e-6)
