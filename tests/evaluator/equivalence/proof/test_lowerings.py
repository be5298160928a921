"""What lets the prover follow the lowering passes: a right pair is proved, and a near miss is not."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.prover import Prover
from hloeval.evaluator.equivalence.proof.sweep import matching

I32, F32 = np.int32, np.float32


def swept(baseline, candidate, *types):
    return Prover().prove(lowered(baseline, *types), lowered(candidate, *types), 5, 0).holds


def argmax(is_best=lax.eq, is_nan=lambda x: x != x):
    def run(x):
        place = lax.broadcasted_iota(F32, x.shape, 1)
        rank = jnp.where(is_best(x, jnp.broadcast_to(x.max(1)[:, None], x.shape)), place, 4)
        least = jnp.min(jnp.where(is_nan(x), place - 4, rank), 1)
        return jnp.where(least < 0, least + 4, least).astype(I32)

    return run


@pytest.mark.parametrize(
    ("candidate", "holds"),
    [
        (argmax(), True),
        (argmax(is_nan=lambda x: x < x), False),
        (argmax(is_best=lax.gt), False),
        (lambda x: 3 - argmax()(x[:, ::-1]), False),
    ],
    ids=["right", "NaN is ignored", "no tie", "the last of ties"],
)
def test_an_argmax_as_two_reduces(candidate, holds):
    assert swept(lambda x: lax.argmax(x, 1, I32), candidate, of(2, 4)) == holds


def scattered(shift=0):
    numbers = lax.ScatterDimensionNumbers((), (0,), (0,))
    add = lambda x, i, u: lax.scatter_add(x, (i + shift)[:, None], u, numbers, mode="drop")
    return jax.vmap(add)


def compared(place):
    def run(x, i, u):
        hits = place(i)[:, :, None] == jnp.arange(x.shape[1], dtype=i.dtype)
        return x + jnp.where(hits, u[:, :, None], 0).sum(1, dtype=I32)

    return run


@pytest.mark.parametrize(
    ("place", "holds"),
    [
        (lambda i: i, True),
        (lambda i: jnp.clip(i, 0, 3), False),
        (lambda i: jnp.where(i < 0, i + 4, i), False),
        (lambda i: i[::-1], False),
    ],
    ids=["right", "clamped", "wrapped", "in other rows"],
)
def test_a_scatter_into_each_row_of_a_batch(place, holds):
    types = [of(600, n, dtype=I32) for n in (4, 2, 2)]
    assert swept(scattered(), compared(place), *types) == holds


@pytest.mark.parametrize(
    ("dtype", "length", "shift", "first", "holds"),
    [(I32, 4, -1, 1, True), (I32, 4, -1, 2, False), (np.int8, 100, -100, 100, False)],
    ids=["right", "off by one", "wraps into the range"],
)
def test_a_start_that_is_shifted(dtype, length, shift, first, holds):
    def candidate(x, i, u):
        wide = I32 if dtype is I32 else np.int64
        hits = i.astype(wide)[:, :, None] == np.arange(first, first + length, dtype=wide)
        return x + jnp.where(hits, u[:, :, None], 0).sum(1, dtype=I32)

    types = of(8, length, dtype=I32), of(8, 2, dtype=dtype), of(8, 2, dtype=I32)
    assert swept(scattered(shift), candidate, *types) == holds


def by_columns(order, axis=1):
    def run(x, y):
        return jnp.stack([(x[:, None, k] * (y[:, k] * y[:, k])).sum(axis) for k in order], 1)

    return run


@pytest.mark.parametrize(
    ("candidate", "holds"),
    [(by_columns([0, 1]), True), (by_columns([1, 0]), False), (by_columns([0, 1], 0), False)],
    ids=["right", "columns swapped", "another axis"],
)
def test_a_concatenation_of_sums_is_proved_piece_by_piece(candidate, holds):
    size = 20_000 if holds else 300
    whole = lambda x, y: (x[:, None] * y * y).sum(1)
    assert swept(whole, candidate, of(size, 2), of(size, 2)) == holds


@pytest.mark.parametrize(
    ("padding", "holds"),
    [((1, -1, 0), True), ((-1, 1, 0), False), ((0, 0, 0), False)],
)
def test_a_pad_merges_dimensions_in_the_order_of_memory(padding, holds):
    turned = lambda x: lax.pad(x.T, F32(0), [(0, 0, 0), (0, 0, 0), (1, -1, 0)]).T
    flat = lambda x: lax.pad(x.reshape(-1), F32(0), [tuple(12 * n for n in padding)])
    assert swept(turned, lambda x: flat(x).reshape(x.shape), of(5, 3, 4)) == holds


def total(x, init):
    return lax.reduce(x, F32(init), lambda a, b: lax.add(a, b), [0])


@pytest.mark.parametrize("splits", [False, True])
@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        (lambda x: 1 / (x * jnp.where(x == 0, 0, x)), lambda x: 1 / (x * x)),
        (lambda x: 1 / total(x * x[0] * x, -0.0), lambda x: 1 / total(x * x * x[0], 0.0)),
    ],
    ids=["square", "sum"],
)
def test_that_only_the_candidate_forgets_the_sign_of_zero_is_a_difference(
    baseline, candidate, splits, monkeypatch
):
    if splits:
        monkeypatch.setattr(matching, "_LEAST_SPLIT", 0)
    assert not swept(baseline, candidate, of(2, 2))


def in_the_other_layout(function):
    return lambda x, i: function(-x.T, i).T


@pytest.mark.parametrize(
    ("baseline", "right", "wrong"),
    [
        (
            lambda x, i: jnp.concatenate([x[:, 1:], x * x], 1),
            lambda x, i: jnp.concatenate([x[1:], x * x]),
            lambda x, i: jnp.concatenate([x * x, x[1:]]),
        ),
        (lambda x, i: x[:, i], lambda x, i: x[i], lambda x, i: x[i[::-1]]),
        (
            lambda x, i: x.at[:, i].add(x * x),
            lambda x, i: x.at[i].add(x * x),
            lambda x, i: x.at[i].add((x * x).reshape(-1, 3).T),
        ),
        (
            lambda x, i: (x[:, :, None] * x[:, None]).sum(2),
            lambda x, i: sum(x * x[k] for k in range(3)),
            lambda x, i: sum(x * x[k // 2] for k in range(3)),
        ),
    ],
    ids=["concatenate", "gather", "scatter", "sum"],
)
def test_an_op_on_transposed_operands(baseline, right, wrong):
    types = of(300, 3), of(3, dtype=I32)
    for candidate, holds in ((right, True), (wrong, False)):
        turned = in_the_other_layout(lambda x, i, f=candidate: jnp.sin(f(x, i)))
        assert swept(lambda x, i: jnp.sin(baseline(-x, i)), turned, *types) == holds
