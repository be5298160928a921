"""Loops in which a trip needs the one before: prefixes and true recurrences."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program

prefix = partial(program, family="scans", passes="loop_to_batch")
recurrence = partial(program, family="recurrences", passes="loop_to_batch")


def states(step: Callable[[Array, Any], Array], start: Array, inputs: Any) -> Array:
    """Every state that a recurrence goes through."""
    return jnp.asarray(lax.scan(lambda state, x: (step(state, x),) * 2, start, inputs)[1])


@prefix(Input(40000, dtype="int32"), modes="primal")
def running_count(x: Array) -> Array:
    """A scalar prefix sum of integers."""
    return states(lambda count, value: count + (value > 0), jnp.int32(0), x)


@prefix(Input(1500, 72))
def running_peak(x: Array) -> Array:
    """A prefix maximum of rows."""
    return states(jnp.maximum, jnp.full(72, -jnp.inf), x)


@prefix(Input(800, 100, positive=True))
def cumulative_log_return(x: Array) -> Array:
    """A prefix sum of a costly function of rows."""
    return states(lambda total, row: total + jnp.log1p(row), jnp.zeros(100), x)


@recurrence(Input(20000))
def smoothed_loudness(x: Array) -> Array:
    """A moving average of scalars, whose costly term does not depend on the state."""
    return states(lambda mean, v: 0.9 * mean + 0.1 * jnp.log1p(v * v), jnp.float32(0), x)


@recurrence(Input(350, 200), Input(200, 48), Input(200, 48))
def gated_recurrence(x: Array, gate_weights: Array, value_weights: Array) -> Array:
    """A linear recurrence whose gates depend on the input alone."""

    def step(state: Array, row: Array) -> Array:
        gate = jax.nn.sigmoid(row @ gate_weights / 16)
        return gate * state + (1 - gate) * (row @ value_weights)

    return states(step, jnp.zeros(48), x)


@recurrence(Input(128, 20), Input(20, 600))
def decoder_readout(x: Array, readout: Array) -> Array:
    """A cheap recurrence with a costly output on each trip."""

    def step(state: Array, row: Array) -> tuple[Array, Array]:
        state = jnp.tanh(0.5 * state + row)
        return state, state @ readout

    return lax.scan(step, jnp.zeros(20), x)[1]
