"""Straight chains of `size` ops, to show how each phase grows. Their values stay finite."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from hloeval.programs.declare import Input, program

scalable = partial(program, sizes=(4, 12, 32, 96), size=12, passes="simplify")


@scalable(Input(200_000), Input(200_000, between=(0.5, 1)))
def binary_chain(x: Array, y: Array, *, size: int) -> Array:
    """Binary elementwise ops in turn."""
    steps = (jnp.multiply, jnp.add, jnp.maximum, jnp.subtract)
    for k in range(size):
        x = steps[k % 4](x, y)
    return x


@scalable(Input(20_000))
def unary_chain(x: Array, *, size: int) -> Array:
    """Unary elementwise ops in turn."""
    steps = (jnp.tanh, jnp.expm1, jnp.negative, jnp.sin)  # slope ±1 at 0, so the input still shows
    for k in range(size):
        x = steps[k % 4](x)
    return x


@scalable(Input(160, 200), sizes=(2, 6, 12, 24))  # XLA's compile time grows faster than the chain
def reduction_chain(x: Array, *, size: int) -> Array:
    """Reductions along alternating axes, each mixed back into its operand."""
    for k in range(size):
        x = 0.9 * x + 0.1 * jnp.mean(x, axis=k % 2, keepdims=True)
    return x
