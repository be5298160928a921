"""The two ways in which the suite writes a counted loop."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

State = TypeVar("State")


def fold(trips: int, start: State | float, step: Callable[[Array, State], State]) -> State:
    """`state = step(i, state)` for each i below `trips`."""
    first: Any = jnp.float32(start) if isinstance(start, float) else start
    last: State = lax.fori_loop(0, trips, step, first)
    return last


def tabulate(trips: int, element: Callable[[Array], Array]) -> Array:
    """`out[i] = element(i)` for each i below `trips`."""
    one = jax.eval_shape(element, jax.ShapeDtypeStruct((), "int32"))
    out = jnp.zeros((trips, *one.shape), one.dtype)
    return fold(trips, out, lambda i, out: out.at[i].set(element(i)))
