"""What Python loops leave behind when JAX unrolls them: chains and siblings of slices."""

from functools import partial, reduce
from operator import add, mul, or_, xor

import jax.numpy as jnp
from jax import Array

from hloeval.programs.declare import Input, program

chain = partial(program, family="slice_chains", passes="reduce_slice_fusion")
siblings = partial(program, family="sibling_slices", passes="slice_to_batch")


@chain(lambda n: [Input(3000, n)], sizes=(8, 32, 96, 256), size=96)
def column_sum(x: Array) -> Array:
    """Add the columns of a matrix, one by one."""
    return reduce(add, [x[:, k] for k in range(x.shape[1])])


@chain(Input(6000, 64))
def strided_column_max(x: Array) -> Array:
    """The largest of every second column."""
    return reduce(jnp.maximum, [x[:, k] for k in range(1, 64, 2)])


@chain(Input(3000, 80), Input(80))
def weighted_columns(x: Array, weights: Array) -> Array:
    """A matrix-vector product, written out column by column."""
    return reduce(add, [weights[k] * x[:, k] for k in range(80)])


@chain(Input(192, 48), Input(48, 192))
def rank_one_updates(a: Array, b: Array) -> Array:
    """A matrix product as a sum of outer products."""
    return reduce(add, [a[:, k : k + 1] * b[k : k + 1] for k in range(48)])


@chain(Input(24, 16, 32), Input(24, 32, 32))
def head_sum(x: Array, weights: Array) -> Array:
    """Project each head, and add them up."""
    return reduce(add, [x[k] @ weights[k] for k in range(24)])


@chain(Input(40, 1000))
def sum_of_row_sums(x: Array) -> Array:
    """Terms that are reductions already."""
    return reduce(add, [x[k].sum() for k in range(40)])


@chain(Input(32, 500), Input(32, 500))
def layer_penalty(x: Array, y: Array) -> Array:
    """The squared distance of each pair of rows, added up."""
    return reduce(add, [((x[k] - y[k]) ** 2).sum() for k in range(32)])


@chain(Input(4000, 48))
def partition_sum(x: Array) -> Array:
    """The sum of a costly function of each column."""
    return reduce(add, [jnp.exp(-jnp.abs(x[:, k])) for k in range(48)])


@chain(Input(2500, 10, 10))
def patch_sum(x: Array) -> Array:
    """The sum of each patch, sliced along two dimensions."""
    return reduce(add, [x[:, i, j] for i in range(10) for j in range(10)])


@chain(Input(48, 6000, between=(0.5, 1.5)))
def row_product(x: Array) -> Array:
    """Multiply the rows of a matrix."""
    return reduce(mul, [x[k] for k in range(48)])


@chain(Input(1500, 256))
def block_sum(x: Array) -> Array:
    """Add blocks of four columns."""
    return reduce(add, [x[:, k : k + 4] for k in range(0, 256, 4)])


@chain(Input(600, 40, 40))
def batched_trace(x: Array) -> Array:
    """The trace of each matrix of a stack."""
    return reduce(add, [x[:, k, k] for k in range(40)])


@chain(Input(2048, 64), Input(2048, 64))
def column_dot(x: Array, y: Array) -> Array:
    """Row-wise dot products, written out term by term."""
    return reduce(add, [x[:, k] * y[:, k] for k in range(64)])


@chain(Input(6000, 4, 8))
def patch_min(x: Array) -> Array:
    """The minimum of each patch, sliced along two dimensions."""
    return reduce(jnp.minimum, [x[:, i, j] for i in range(4) for j in range(8)])


@chain(Input(4096, 64, dtype="uint32"), modes="primal")
def word_parity(x: Array) -> Array:
    """An exclusive-or checksum of each row."""
    return reduce(xor, [x[:, k] for k in range(64)])


@chain(Input(4000, 80, dtype="int32"), modes="primal")
def any_match(x: Array) -> Array:
    """Whether a row holds the value 7."""
    return reduce(or_, [x[:, k] == 7 for k in range(80)])


@chain(Input(2048, 128))
def pairwise_sum(x: Array) -> Array:
    """Add columns in a balanced tree."""
    terms = [x[:, k] for k in range(128)]
    while len(terms) > 1:
        terms = list(map(add, terms[::2], terms[1::2]))
    return terms[0]


@chain(Input(2000, 48), Input(2000, 48), Input(2000))
def ledger_balance(credits: Array, debits: Array, opening: Array) -> Array:
    """Two sources interleaved, with subtraction and a leftover term."""
    for day in range(48):
        opening = opening + credits[:, day] - debits[:, day]
    return opening


@chain(Input(200, 300, 4))
def rgba_energy(image: Array) -> Array:
    """Four channels only: a chain that is best left alone."""
    return reduce(add, [image[..., channel] ** 2 for channel in range(4)])


@siblings(Input(6, 96, 48), Input(6, 48, 40))
def head_projections(x: Array, weights: Array) -> Array:
    """One matrix product a head, stacked."""
    return jnp.stack([x[head] @ weights[head] for head in range(6)])


@siblings(Input(2048, 48))
def gated_blocks(x: Array) -> Array:
    """The same activation on each block of columns, under one concatenate."""
    blocks = [x[:, k : k + 8] for k in range(0, 48, 8)]
    return jnp.concatenate([block * jnp.tanh(block) for block in blocks], axis=1)


@siblings(Input(10, 12000))
def row_norms(x: Array) -> Array:
    """One reduction a row, stacked."""
    return jnp.stack([jnp.sqrt(jnp.sum(x[k] * x[k])) for k in range(10)])
