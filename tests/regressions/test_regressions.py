"""Modules that a pass or the checker once got wrong. The first line of each says how."""

from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

from hloeval.testing import assert_pass_preserves

MODULES = sorted(Path(__file__).parent.glob("*.mlir"))


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_the_default_pipeline_keeps_the_results(path):
    assert_pass_preserves("default", path.read_text())


def test_plain_xla_survives_calls_that_fold_to_a_constant_tuple():
    def loss(matrices):
        logs = jax.lax.map(lambda a: jnp.linalg.slogdet(a @ a.T + jnp.eye(4))[1], matrices)
        return (logs**2).sum()

    assert_pass_preserves("default", jax.jit(jax.grad(loss)).lower(jnp.ones((3, 4, 4))).as_text())


@pytest.mark.parametrize("combine", [jnp.maximum, jnp.minimum, jnp.bitwise_and, jnp.bitwise_or])
def test_a_start_survives_a_reduce_that_xla_splits(combine):
    def folded(a, b):
        rows = jnp.stack([a, b])
        return jax.lax.fori_loop(0, 2, lambda i, s: combine(s, rows[i]), jnp.full_like(a, 5))

    text = jax.jit(folded).lower(jnp.arange(8), jnp.arange(8)).as_text()
    assert assert_pass_preserves("default", text)["batch_loop"]


def test_a_sum_that_starts_from_three_is_not_batched_into_one_that_xla_splits():
    def products(x):
        sums = [jax.lax.reduce(x[i : i + 2], 3.0, jax.lax.add, [0]) * x for i in range(3)]
        return jnp.stack([sums[0] * sums[1], sums[1] * sums[2]], 1)

    assert_pass_preserves("default", jax.jit(products).lower(jnp.ones(4)).as_text())
