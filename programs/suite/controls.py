"""Programs that no pass should touch. A change in their time is noise."""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program

control = partial(program, family="controls")


@control(Input(192, 256), Input(256, 160))
def plain_matmul(a: Array, b: Array) -> Array:
    """One matrix product."""
    return a @ b


@control(Input(300, 500))
def plain_reduce(x: Array) -> Array:
    """A reduction that is written as one."""
    return jnp.sum(lax.exp(lax.neg(lax.abs(x))), axis=1)


@control(Input(2000), passes="loop_to_batch", modes=("primal", "forward"))
def iterate_to_rest(x: Array) -> Array:
    """A contraction that runs until it settles: no trip count, nothing to batch."""

    def step(state: tuple[Array, Array]) -> tuple[Array, Array]:
        value, weight = state
        return jnp.cos(value), weight * 0.75

    return lax.while_loop(lambda state: state[1] > 1e-3, step, (x, jnp.float32(1)))[0]
