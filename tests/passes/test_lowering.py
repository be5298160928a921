"""The passes that run last in the default pipeline."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.core.choice import UNPROFITABLE
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

FORCE = Settings(force=True, explain=True)


def remainder(divisor, size=8):
    text = lowered(lambda x: lax.rem(x, np.float32(divisor)), of(size))
    return text, run_pipeline(text, "expand", FORCE).text


@pytest.mark.parametrize("divisor", [6, -0.1, 2 * np.pi, 1, 2**24 - 1, 3e-10, 1e30])
def test_a_remainder_keeps_every_bit(divisor):
    random, divisor = np.random.default_rng(0), np.float32(divisor)
    with np.errstate(all="ignore"):
        multiples = divisor * np.float32(2.0 ** random.integers(0, 90, 2**15) * random.integers(99))
        beside = [np.nextafter(multiples, np.float32(way)) for way in (0, np.inf)]
        any_bits = random.integers(2**32, size=2**17, dtype=np.uint32).view(np.float32)
        x = np.concatenate(
            [multiples, -multiples, *beside, any_bits, np.float32([0, -0.0, np.inf])]
        )
        expected = np.fmod(x, divisor)
    text, expanded = remainder(divisor, len(x))
    assert "remainder" not in expanded
    (found,) = Executable(expanded)([x])
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected))[expected == 0].all()
    assert prove(text, expanded).grade == "exact"


@pytest.mark.parametrize("change", [("_UPWARDS", 1.0), ("_UPWARDS", 1.001), ("_DIGIT_BITS", 31)])
def test_a_long_division_that_is_not_exact_is_not_proved(monkeypatch, change):
    monkeypatch.setattr(f"hloeval.passes.expand.remainder.{change[0]}", change[1])
    assert not prove(*remainder(49), seconds=1).holds


def test_a_pool_gradient_keeps_ties_and_nan():
    def gradient(x):
        pool = lambda x: lax.reduce_window(x, -np.float32(np.inf), lax.max, (2, 2), (2, 2), "VALID")
        return jax.vjp(pool, x)[1](jnp.arange(1, 81, dtype="f").reshape(8, 10))[0]

    x = np.random.default_rng(0).choice(np.float32([0, -0.0, 1, np.nan, -np.inf]), (17, 20))
    text = lowered(gradient, x)
    outcome = run_pipeline(text, "expand", FORCE)
    assert outcome.fired["expand_pool_gradient"]
    np.testing.assert_array_equal(Executable(outcome.text)([x])[0], Executable(text)([x])[0])


def test_an_expanded_sum_of_negative_zeros_is_positive():
    text = run_pipeline(lowered(lambda x: 1 / x.sum(1), of(4, 3)), "expand", FORCE).text
    assert "stablehlo.reduce" not in text
    assert (Executable(text)([np.full((4, 3), -0.0, "f")])[0] == np.inf).all()


def test_force_does_not_undo_the_reduce_that_it_made():
    text = lowered(lambda x: x.sum(1), of(50_000, 3))
    assert "stablehlo.reduce" not in run_pipeline(text, "default").text
    assert "stablehlo.reduce" in run_pipeline(text, "default", FORCE).text


@pytest.mark.parametrize(
    "function",
    [
        lambda u: lax.fori_loop(0, 4, lambda _, u: jnp.roll(u, 1) + jnp.roll(u, -1) - u, u),
        lambda u: jnp.searchsorted(u[:100], u),
    ],
    ids=["stencil", "binary search"],
)
def test_trips_that_xla_would_repeat_are_unrolled_only_by_force(function):
    text = lowered(function, of(4096))
    outcome = run_pipeline(text, "unroll", Settings(explain=True))
    assert not outcome.rewrites
    assert any(UNPROFITABLE in remark.message for remark in outcome.remarks)
    assert run_pipeline(text, "unroll", FORCE).fired["unroll_loop"] == 1


def test_the_rounds_of_a_random_generator_are_unrolled_by_default():
    def walk(keys):
        return lax.scan(
            lambda s, key: (s / 2 + jax.random.bits(key, (256,), "uint32"), None),
            jnp.zeros(256, "f"),
            keys,
        )

    outcome = run_pipeline(lowered(walk, of(64, 2, dtype="uint32")), "unroll")
    assert outcome.fired["unroll_loop"] == 1


def test_the_chain_of_one_random_key_is_not_compiled_into_the_next():
    def drawn(seed):
        key = jax.random.key(seed)
        for _ in range(3):
            key = jax.random.split(key)[1]
        return jax.random.key_data(key)

    text = lowered(drawn, of(dtype="u4"))
    unrolled = run_pipeline(text, "unroll", Settings(force=True)).text
    kernels = Executable(unrolled).hlo.split("\n\n")
    assert max(kernel.count(" shift-left(") for kernel in kernels) == 20  # Threefry's rounds
