"""Loops that do work which changes nothing."""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program
from hloeval.programs.suite.loops import fold

noop = partial(program, family="loop_noops", passes="while_noop")


@noop(Input(5000, 24))
def guarded_index(x: Array) -> Array:
    """An index is wrapped and clamped although it never leaves its range."""

    def safe(i: Array) -> Array:
        return jnp.minimum(jnp.maximum(i % 8192, 0), 4999)

    return fold(5000, jnp.zeros(24), lambda i, state: 0.75 * state + x[safe(i)])


@noop(Input(1000, 160))
def decided_branch(x: Array) -> Array:
    """A branch on the counter that always goes the same way."""

    def step(i: Array, state: Array) -> Array:
        return jnp.asarray(lax.cond(i >= 0, lambda: 0.5 * state + x[i], lambda: jnp.exp(state)))

    return fold(1000, jnp.zeros(160), step)


@noop(Input(4500, 50), Input(4500, 50))
def decided_select(x: Array, fallback: Array) -> Array:
    """A costly fallback for trips that never happen."""

    def step(i: Array, state: Array) -> Array:
        return 0.5 * state + jnp.where(i < 4500, x[i], jnp.sin(fallback[i]))

    return fold(4500, jnp.zeros(50), step)


@noop(Input(1800, 70))
def write_back(x: Array) -> Array:
    """Each row is written back to its own place."""
    return 2 * fold(1800, x, lambda i, x: lax.dynamic_update_index_in_dim(x, x[i], i, 0))


@noop(Input(900, 100), Input(900, 100))
def overwritten_draft(draft: Array, final: Array) -> Array:
    """A write that the next one wholly overwrites."""

    def step(i: Array, out: Array) -> Array:
        return out.at[i].set(jnp.cos(draft[i])).at[i].set(final[i] + 1)

    return fold(900, jnp.zeros((900, 100)), step)


@noop(Input(1500, 36))
def read_after_write(x: Array) -> Array:
    """A scratch buffer that is read only where it was just written."""

    def step(i: Array, carried: tuple[Array, Array]) -> tuple[Array, Array]:
        scratch = carried[0].at[i].set(x[i] * x[i])
        return scratch, 0.5 * carried[1] + scratch[i]

    return fold(1500, (jnp.zeros_like(x), jnp.zeros(36)), step)[1]


@noop(Input(1600, 80))
def redundant_carries(x: Array) -> tuple[Array, ...]:
    """Two carried values that are always equal, and one with a closed form."""

    def step(i: Array, carried: tuple[Array, ...]) -> tuple[Array, ...]:
        first, second, offset = carried
        return jnp.tanh(first / 2 + x[i]), jnp.tanh(second / 2 + x[i]), offset + 3

    zeros = jnp.zeros(80)
    return fold(1600, (zeros, zeros, jnp.int32(5)), step)
