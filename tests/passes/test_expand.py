"""What `expand` writes out keeps NaN, ties, pivots and accuracy, and is chosen where it pays."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

ODD = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, 1, 2])


def expanded(function, pattern, *arrays):
    """The texts before and after."""
    text = lowered(function, *arrays)
    outcome = run_pipeline(text, "expand", Settings(force=True))
    assert outcome.fired[pattern]
    return text, outcome.text


def assert_same(texts, *arrays, tolerance=0.0):
    for found, wanted in zip(texts[1](arrays), texts[0](arrays), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)


def without_lapack(text):
    """The module with the fallback spoiled, so that a result shows which branch has run."""
    spoiled, count = re.subn(
        r"(\s+)(%\S+ = stablehlo.custom_call @lapack\w+\()(%\w+)(\).* : \((\S+)\) ->)",
        r"\1%zeros = stablehlo.constant dense<0.0> : \5\1\2%zeros\4",
        text,
    )
    assert count == 1
    return Executable(spoiled)


@pytest.mark.parametrize(
    "factorize",
    [lax.linalg.lu, lambda a: lax.linalg.cholesky(a, symmetrize_input=False)],
    ids=["lu", "cholesky"],
)
def test_a_factorization_leaves_just_the_irregular_matrices_to_lapack(factorize):
    random = np.random.default_rng(0)
    root = random.normal(size=(40, 3, 3)).astype("f")
    a = root @ root.swapaxes(1, 2) + np.eye(3, dtype="f") / 4
    texts = expanded(factorize, "expand_lapack", a)
    before, after = map(Executable, texts)
    assert_same((before, without_lapack(texts[1])), a, tolerance=1e-4)
    singular = np.float32([[1, 2, -1], [2, -2, 1], [0, -2, 1]]), np.ones((3, 3))
    for odd in (*singular, *random.choice(ODD, (30, 3, 3))):
        assert_same((before, after), np.concatenate([a[1:], [odd]], dtype="f"), tolerance=1e-4)


@pytest.mark.parametrize(
    "factorize",
    [lax.linalg.lu, lambda a: lax.linalg.cholesky(a, symmetrize_input=False)],
    ids=["lu", "cholesky"],
)
def test_a_pivot_near_underflow_is_left_to_lapack(factorize):
    """Its terms may be flushed to zero, which LAPACK and XLA do not do alike."""
    a = np.tile(np.float32([[2, 1], [1, 2]]), (80, 1, 1))
    before, after = expanded(factorize, "expand_lapack", a)
    before, spoiled = Executable(before), without_lapack(after)
    for scale, is_written_out in ((1e-28, True), (1e-34, False)):
        found, wanted = (each([a * np.float32(scale)])[0] for each in (spoiled, before))
        assert np.allclose(found, wanted, rtol=1e-4, atol=0) == is_written_out


def test_a_triangular_solve_keeps_nan_and_ignores_the_other_triangle():
    random = np.random.default_rng(0)
    a, b = (random.choice([*ODD, *[3] * 20], (200, 3, n)).astype("f") for n in (3, 2))
    solve = lambda a, b: lax.linalg.triangular_solve(a, b, left_side=True, transpose_a=True)
    texts = expanded(solve, "expand_lapack", a, b)
    assert_same([*map(Executable, texts)], a, b, tolerance=1e-5)


@pytest.mark.parametrize("best", [lax.argmax, lax.argmin])
def test_an_argmax_keeps_the_first_of_ties_and_of_nan(best):
    x = np.random.default_rng(0).choice(ODD, (2000, 3))  # enough for XLA's library
    texts = expanded(lambda x: best(x, 1, "int32"), "expand_argmax", x)
    assert_same([*map(Executable, texts)], x)


def test_a_long_cumulative_sum_does_not_drift():
    x = np.full((40_000, 2), 0.1, "f")
    (found,) = Executable(expanded(lambda x: jnp.cumsum(x, 0), "expand_scan", x)[1])([x])
    np.testing.assert_allclose(found, np.cumsum(x, 0, "d"), rtol=1e-5)  # in one sum it is 4e-4


def test_many_floats_are_not_scattered_into_one_sum():
    def fired(count):
        total = lambda i, x: jnp.where(i == jnp.arange(10, dtype="i")[:, None], x, 0).sum(1)
        text = lowered(total, of(count, dtype="i"), of(count))
        return run_pipeline(text, "expand", Settings(force=True)).fired["expand_one_hot"]

    assert (fired(200), fired(2000)) == (1, 0)


def forces(x):
    gaps = x[:, None] - x
    return (gaps / (1 + (gaps * gaps).sum(-1, keepdims=True))).sum(1)


def neighbours(board):
    places = (jnp.arange(100, dtype="i")[:, None] + np.int32([-10, -1, 1, 10])) % 100
    return jax.vmap(lambda row, at: row[at].max(-1))(board, jnp.broadcast_to(places, (200, 100, 4)))


@pytest.mark.parametrize(
    ("function", "types", "pattern"),
    [
        (lambda x: lax.cummax(x, 0), [of(1000, 256)], "expand_scan"),
        (forces, [of(400, 2)], "move_batch_last"),
        (neighbours, [of(200, 100, dtype="i")], "split_short_rows"),
        (jnp.linalg.cholesky, [of(5000, 4, 4)], "expand_lapack"),
        (
            jax.vmap(lambda i: jnp.bincount(i, length=3)),
            [of(30_000, 3, dtype="i")],
            "expand_scatter",
        ),
        (jnp.convolve, [of(50_000), of(40)], "expand_convolution"),
        (lambda x, w: x * jnp.cos(w), [of(500, 128), of(128)], "store_repeated"),
    ],
)
def test_the_cost_model_takes_what_clearly_pays(function, types, pattern):
    assert run_pipeline(lowered(function, *types), "default").fired[pattern]


@pytest.mark.parametrize(
    ("function", "types"),
    [
        (jnp.linalg.cholesky, [of(12, 12)]),
        (lambda x, i: x[i], [of(8, 4096), of(3, dtype="i")]),
    ],
)
def test_the_cost_model_leaves_what_does_not(function, types):
    assert not run_pipeline(lowered(function, *types), "expand").rewrites


def test_a_written_out_convolution_is_stored_before_the_next():
    twice = lambda x, w: jnp.convolve(jnp.convolve(x, w, "valid"), w, "valid")
    text = run_pipeline(lowered(twice, of(50_000), of(5)), "expand").text
    kernels = Executable(text).hlo.split("\n\n")
    assert max(kernel.count(" multiply(") for kernel in kernels) == 5


def test_written_out_products_keep_their_precision_and_are_still_fused():
    def function(x, w):
        return [jnp.convolve(x, w, "valid", precision=each) for each in ("default", "highest")]

    before, after = expanded(function, "expand_convolution", of(50), of(3))
    assert prove(before, after).holds
    assert " dot(" not in Executable(after).hlo


@pytest.mark.parametrize("pipeline", ["expand", "expand,loop_to_kernel"])
def test_both_reduces_of_an_argmax_read_one_stored_value(pipeline):
    def walk(x):
        step = lambda h, row: (h + 1, lax.argmax(jnp.sin(h * row), 0, "int32"))
        return lax.scan(step, x[0], x)[1]

    x = np.random.default_rng(0).normal(size=(9, 40)).astype("f")
    outcome = run_pipeline(text := lowered(walk, x), pipeline, Settings(force=True))
    after = Executable(outcome.text)
    assert outcome.fired["expand_argmax"]
    assert after.hlo.count(" sine(") == 1
    assert_same((Executable(text), after), x)


def into_zeros(places):
    return lambda u: 1 / jnp.zeros(3, "f").at[places(u)].add(u[0])


def in_a_loop(step):
    return lambda u: lax.fori_loop(0, 2, lambda _, c: (-c[0], step(c[0])), (-u, u[0]))[1]


@pytest.mark.parametrize(
    ("function", "pipeline"),
    [
        (into_zeros(lambda u: u[0].astype("i") + np.int32([0, 1, 2])), "expand"),
        (in_a_loop(into_zeros(lambda _: jnp.arange(3, dtype="i") // 2)), "loop_to_kernel"),
        (lambda u: 1 / lax.conv(u[None], np.float32([[[2]], [[3]]]), [1], "VALID"), "expand"),
    ],
    ids=["scatter", "scatter in a kernel", "pointwise convolution"],
)
def test_a_sum_from_zero_is_never_the_negative_zero(function, pipeline):
    u = np.full((1, 3), -0.0, "f")
    outcome = run_pipeline(lowered(function, u), pipeline, Settings(force=True))
    assert outcome.rewrites
    assert (Executable(outcome.text)([u])[0] == np.inf).all()


def test_a_sum_of_stacked_columns_counts_its_init_once():
    def function(x):
        return (x * x).sum(1), lax.reduce(x * x, np.float32(2), lambda a, b: lax.add(a, b), [1])

    x = np.ones((4, 3), "f")
    assert_same([*map(Executable, expanded(function, "split_short_rows", x))], x)
