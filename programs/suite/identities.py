"""What a first pass looks for: expressions that algebra simplifies, rightly or not.

Each is a result of its own, so that no other term hides a wrong rewrite.
"""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program

identities = partial(program, family="identities", passes="simplify")


@identities(Input(30_000), Input(30_000))
def float_identities(x: Array, y: Array) -> list[Array]:
    """x - x, x * 0, x / x and their like."""
    with_itself = [x - x, x / x, x + x, lax.max(x, x), lax.min(x, x), x == x]
    with_constants = [x + 0, x - 0, 0 - x, x * 0, x * 1, x * 2, x / 1, x / 3, x**2.0]
    inverses = [lax.neg(-x), (x + y) - y, (x * y) / y, jnp.log(jnp.exp(x)), jnp.sqrt(x * x)]
    regrouped = [
        x + -y,
        x * y + x * x,
        abs(abs(x)),
        jnp.exp(x) * jnp.exp(y),
        lax.select(x > y, x, y),
    ]
    return with_itself + with_constants + inverses + regrouped


@identities(Input(30_000, dtype="int32"), Input(30_000, dtype="int32"), modes="primal")
def integer_identities(x: Array, y: Array) -> list[Array]:
    """The same for integers, which wrap around and round towards zero."""
    with_itself = [x - x, x ^ x, x & x, x | x, lax.div(x, x), lax.bitwise_not(~x)]
    with_constants = [x + 0, x * 0, x * 1, x * 8, lax.div(x, 4), lax.rem(x, 8), x + 1 > x]
    inverses = [(x + y) - y, lax.div(x * 2, 2), (x << 3) >> 3, x.astype("int8").astype("int32")]
    return with_itself + with_constants + inverses + [abs(x) >= 0]


@identities(Input(180, 180))
def layout_identities(x: Array) -> list[Array]:
    """Shape ops that undo or absorb each other."""
    return [
        x.T.T,
        x.T @ x.T,
        x.reshape(90, 360).reshape(180, 180),
        lax.rev(lax.rev(x, [0]), [0]),
        jnp.concatenate([x[:60], x[60:]]),
        lax.pad(x, 0.0, [(1, 1, 0), (0, 0, 0)])[1:-1],
        x[10:170][::2],
        jnp.broadcast_to(x[0], (180, 180)).sum(0),
        x.astype("bfloat16").astype("float32"),
    ]
