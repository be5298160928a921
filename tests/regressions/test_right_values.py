"""Programs whose rewrite once gave wrong values, each on an input that showed it.

The default pipeline's output is compiled by default XLA, and held against NumPy.
"""

import math
from functools import reduce
from pathlib import Path

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered

from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

F32 = np.float32
MAGIC = F32(1.5 * 2**23)


def uniform(low, high, *shape):
    return np.random.default_rng(0).uniform(low, high, shape).astype(F32)


def with_nan(array, *place):
    array[place] = np.nan
    return array


def looped(trips, step, start):
    return lax.fori_loop(0, trips, step, start)


def written_out(trips, step, start):
    return reduce(lambda carried, i: step(i, carried), range(trips), start)


def assert_right(program, inputs, expected, fires=None, rtol=0, strict_fp=False):
    """By default and under --force. `fires` names a pattern that one of the two must apply."""
    text = program if isinstance(program, str) else lowered(program, *inputs)
    settings = (Settings(force=force, strict_fp=strict_fp) for force in (False, True))
    outcomes = [run_pipeline(text, "default", each) for each in settings]
    assert fires is None or any(outcome.fired[fires] for outcome in outcomes)
    for rewritten in {outcome.text for outcome in outcomes}:
        found = Executable(rewritten)([np.asarray(each) for each in inputs])
        for got, wanted in zip(found, expected, strict=True):
            np.testing.assert_allclose(got.astype(float), wanted, rtol=rtol)


def test_wallis_product():
    def step(i, p):
        square = 4 * (i + 1).astype(F32) ** 2
        return p * square / (square - 1)

    assert_right(lambda p: looped(4096, step, p), [F32(1)], [np.pi / 2], "batch_loop", 5e-4)


def test_binomial_coefficient():
    def binomial(n):
        return looped(60, lambda i, c: c * (n - i.astype(F32)) / (i + 1).astype(F32), F32(1))

    assert_right(binomial, [F32(100)], [float(math.comb(100, 60))], "batch_loop", 1e-5)


@pytest.mark.parametrize(
    ("fold", "trips", "fires"),
    [(looped, 4096, "batch_loop"), (written_out, 48, "fuse_mapped_slices")],
)
def test_a_large_factor_stays_with_its_small_one(fold, trips, fires):
    large = uniform(9, 11, trips)
    small = uniform(0.999, 1.001, trips) / large
    expected = np.prod(large.astype(float) * small)

    def product(a, b):
        return fold(trips, lambda i, p: p * a[i] * b[i], F32(1))

    assert_right(product, [large, small], [expected], fires, 1e-4)


def test_a_running_balance_in_f16():
    amounts = np.round(uniform(20, 40, 4096)).astype(np.float16)

    def balance(a, b):
        return looped(4096, lambda i, s: s + a[i] - b[i], np.float16(0))

    assert_right(balance, [amounts, amounts], [0], "batch_loop")


@pytest.mark.parametrize("fold", [looped, written_out])
@pytest.mark.parametrize(
    "step",
    [
        lambda s, x, i: s + x[2 * i + 1] - x[2 * i],
        lambda s, x, i: s - x[2 * i] + x[2 * i + 1],
        lambda s, x, i: s + (x[2 * i + 1] - x[2 * i]),
        lambda s, x, i: s + jnp.abs(x[2 * i + 1]) - x[2 * i],
    ],
    ids=["alternating", "subtracted_first", "durations", "unlike_terms"],
)
def test_time_stamps_cancel_trip_by_trip(fold, step):
    stamps = 4e6 + np.cumsum(np.round(uniform(1, 3, 48)))
    expected = (stamps[1::2] - stamps[::2]).sum()
    fires = "batch_loop" if fold is looped else "fuse_mapped_slices"
    assert_right(
        lambda x: fold(24, lambda i, s: step(s, x, i), F32(0)), [stamps], [expected], fires
    )


def test_opposite_updates_of_a_buffer_take_turns():
    places, stamps = np.arange(64, dtype=np.int32) % 3, np.round(uniform(4e6, 5e6, 64))

    def flows(j, a, b):
        return looped(64, lambda i, x: x.at[j[i]].add(a[i]).at[j[i]].add(-b[i]), jnp.zeros(3, F32))

    assert_right(flows, [places, stamps + 1, stamps], [np.bincount(places)], "batch_loop")


@pytest.mark.parametrize(("fold", "trips"), [(looped, 4096), (written_out, 24)])
def test_a_magic_number_rounds_the_running_sum(fold, trips):
    def rounded(x, m):
        return fold(trips, lambda i, s: s + x[i] + m - m, F32(0))

    inputs = [uniform(0, 1, trips), MAGIC]
    assert_right(rounded, inputs, [written_out(trips, lambda i, s: np.round(s + inputs[0][i]), 0)])


def two_sum(s, x, t):
    return (s - (t - (t - s))) + (x - (t - s))


def neumaier(s, x, t):
    return jnp.where(abs(s) >= abs(x), (s - t) + x, (x - t) + s)


@pytest.mark.parametrize("error", [two_sum, neumaier])
def test_a_compensated_sum_keeps_what_it_loses(error):
    def total(x):
        def step(i, carried):
            s, lost = carried
            return s + x[i], lost + error(s, x[i], s + x[i])

        return sum(looped(512, step, (F32(0), F32(0))))

    assert_right(total, [F32([2**24, *[0.9] * 510, -(2**24)])], [459], rtol=1e-5)


@pytest.mark.parametrize("fold", [looped, written_out])
@pytest.mark.parametrize("sign", [-1, 1])
def test_cody_waite(fold, sign):
    pieces, k = F32([6.25, 2**-5, 2**-10, 2**-14, 2**-19, 2**-22]), np.round(uniform(2e4, 5e4, 64))
    x = (k * pieces.astype(float).sum() + 1).astype(F32)
    combine = jnp.subtract if sign < 0 else jnp.add

    def reduced(x, k, c):
        return fold(6, lambda i, r: combine(r, k * c[i]), x)

    assert_right(reduced, [x, k, -sign * pieces], [x - k * pieces.astype(float).sum()], rtol=1e-6)


def test_two_steps_on_an_element_keep_their_order():
    def reduced(x, a, b):
        return looped(
            64, lambda i, x: lax.dynamic_update_slice(x, (x[i] - a[i] - b[i])[None], [i]), x
        )

    large, small = np.full(64, 2**24, F32), uniform(0, 1, 64)
    assert_right(reduced, [large, large, small], [-small], "batch_loop")


@pytest.mark.parametrize("strict_fp", [False, True])
def test_unrolled_trips_still_round_by_a_magic_number(strict_fp):
    def rounded(x):
        return looped(2, lambda _, pair: (pair[1] - MAGIC, pair[0] + MAGIC), (x, x))[0]

    x = uniform(-20, 20, 4096)
    assert_right(rounded, [x], [np.round(x)], "unroll_loop", strict_fp=strict_fp)


@pytest.mark.parametrize(
    "step", [lambda x, _: x * F32(1e10), lambda x, y: x / y], ids=["constant", "divisor"]
)
def test_unrolled_factors_are_not_merged(step):
    x = np.resize(F32([0, 1e-30]), 4096)
    inputs = [x, np.full(4096, 1e-10, F32)]
    expected = x.astype(float) * 1e40
    assert_right(lambda x, y: looped(4, lambda _, x: step(x, y), x), inputs, [expected], rtol=1e-6)


def test_a_shifted_copy_of_rows():
    def shifted(h):
        t = h / 2
        return looped(399, lambda i, out: out.at[i + 1].set(t[i]), t)[None]

    h = uniform(-4, 4, 400, 8)
    assert_right(shifted, [h], [h[None, [0, *range(399)]] / 2], "batch_loop")


@pytest.mark.parametrize(
    "program",
    [
        lambda x: lax.map(lambda row: jax.nn.relu(row).sum(), x),
        lambda x: lax.map(jax.nn.relu, x).sum(1),
        lambda x: lax.map(lambda row: jnp.minimum(row, 2).sum(), x),
    ],
    ids=["inside", "outside", "minimum"],
)
def test_a_sum_of_clipped_rows_keeps_its_nan(program):
    x = with_nan(np.ones((256, 96), F32), 3, 5)
    assert_right(program, [x], [x.sum(1)], "batch_loop")


def test_a_large_maximum_of_clipped_rows_keeps_its_nan():
    x = with_nan(np.ones((256, 96), F32), 3, 5)
    assert_right(lambda x: lax.map(jax.nn.relu, x).max(1), [x], [x.max(1)], "batch_loop")


@pytest.mark.parametrize("side", [8, 4])
def test_pooling_keeps_its_nan(side):
    def pooled(image):
        return lax.reduce_window(image, -np.inf, lax.max, (side, side), (side, side), "VALID")

    x = with_nan(uniform(-1, 1, 256, 8, 8), 3, 2, 5)
    expected = x.reshape(256, 8 // side, side, -1, side).max((2, 4))
    assert_right(lambda x: lax.map(pooled, x), [x], [expected], "batch_loop")


def test_the_weights_of_a_softmax_keep_their_nan():
    def weights(row):
        powers = jnp.exp(row - row.max())
        return powers, powers.sum()

    x = with_nan(uniform(-1, 1, 256, 64), 3, 5)
    expected = np.exp(x - x.max(1, keepdims=True))
    assert_right(
        lambda x: lax.map(weights, x), [x], [expected, expected.sum(1)], "batch_loop", 1e-5
    )


@pytest.mark.parametrize("softmax", [jax.nn.softmax, jax.nn.log_softmax])
def test_a_whole_softmax_needs_no_repair(softmax):
    x = with_nan(uniform(-1, 1, 256, 64), 3, 5)
    text = lowered(lambda x: lax.map(softmax, x), x)
    assert "stablehlo.abs" not in run_pipeline(text, "default", Settings(force=True)).text
    assert_right(text, [x], [np.stack([softmax(row) for row in x])], "batch_loop", 1e-5)


def test_norms_of_a_few_long_products():
    def norms(matrix, points):
        return (
            lax.map(lambda row: lax.dot_general(row, points, (((0,), (1,)), ((), ()))), matrix) ** 2
        ).sum(0)

    matrix, points = np.round(uniform(-3, 3, 3, 3)), np.round(uniform(-3, 3, 40_000, 3))
    assert_right(norms, [matrix, points], [((matrix @ points.T) ** 2).sum(0)], "batch_loop")


@pytest.mark.parametrize("length", [4095, 4096])
def test_a_kernel_with_a_long_dot_compiles(length):
    text = lowered(lambda w, x: looped(20, lambda _, x: x - w @ x, x), *[np.ones(length, F32)] * 2)
    outcome = run_pipeline(text, "loop_to_kernel", Settings(force=True))
    assert outcome.fired["outline_loop"] == (length < 4096)
    x = np.arange(1, length + 1, dtype=F32)
    np.testing.assert_array_equal(
        Executable(outcome.text)([np.eye(1, length, dtype=F32)[0], x])[0], x - 1
    )


def test_a_remainder_keeps_a_subnormal():
    x = np.resize(F32([1e-40, -1e-40, 7]), 8192)

    def bits(x):
        return lax.bitcast_convert_type(lax.rem(x, F32(6)), np.int32)

    assert_right(bits, [x], [np.fmod(x, 6).view(np.int32)], "expand_remainder")


@pytest.mark.parametrize("is_masked", [True, False], ids=["masked_lanes", "spare_lanes"])
def test_a_lane_that_has_ended_runs_no_long_loop(is_masked):
    def mixed(i, x):
        return looped(i, lambda j, x: x * 3 ^ j, x)

    def lane(start):
        step = mixed if is_masked else lambda i, total: total + mixed(i, np.int32(1))
        return lax.fori_loop(jnp.maximum(start, 0), np.int32(8), step, np.int32(1))

    starts = np.int32([6, 2, 2**31 - 9, 0])
    text = lowered(lambda starts: lax.map(lane, starts), starts)
    outcome = run_pipeline(text, "default", Settings(force=True, explain=True))
    assert "batch_loop" not in outcome.fired
    assert_right(text, [starts], [[int(lane(start)) for start in starts]])


def module(name):
    return (Path(__file__).parent / f"{name}.mlir").read_text()


def test_zeros_of_two_signs_are_not_merged():
    inputs, infinities = [np.full(4, -1, F32)], np.full(4, np.inf)
    assert_right(module("constant_like_zero_divide"), inputs, [-infinities, infinities, 1])


def test_a_constant_is_not_its_layout():
    assert_right(module("layout_constant"), [np.ones(4, ml_dtypes.bfloat16)], [[1, 4, 9, 16]])
