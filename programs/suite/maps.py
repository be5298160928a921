"""Single loops whose trips are independent, or meet only in a reduction."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program
from hloeval.programs.suite.loops import fold, tabulate

mapping = partial(program, family="loop_maps", passes="loop_to_batch")
reduction = partial(program, family="loop_reductions", passes="loop_to_batch")
scattering = partial(program, family="scatter", passes="loop_to_batch")


@mapping(lambda n: [Input(n), Input(n, positive=True)], sizes=(300, 3000, 30000), size=30000)
def gaussian_density(x: Array, width: Array) -> Array:
    """One scalar formula an element, written with `.at[i].set`."""
    return tabulate(len(x), lambda i: jnp.exp(-(x[i] ** 2) / (width[i] + 1)))


@mapping(Input(1200, 96), Input(96), Input(96))
def layer_norm_rows(x: Array, scale: Array, shift: Array) -> Array:
    """Normalize each row with `lax.map`."""

    def normalize(row: Array) -> Array:
        centred = row - row.mean()
        return centred * lax.rsqrt(jnp.mean(centred**2) + 1e-3) * scale + shift

    return jnp.asarray(lax.map(normalize, x))


@mapping(Input(400, 12, 12), Input(400, 12, 12))
def small_matmuls(a: Array, b: Array) -> Array:
    """Many small matrix products."""
    return tabulate(400, lambda i: a[i] @ b[i])


@mapping(Input(6, 160, 200), Input(6, 200, 120))
def large_matmuls(a: Array, b: Array) -> Array:
    """A few large matrix products: the loop costs next to nothing."""
    return tabulate(6, lambda i: a[i] @ b[i])


@mapping(Input(4000, 24))
def reversed_differences(x: Array) -> Array:
    """Reads that run backwards and in steps of two."""
    return tabulate(2000, lambda i: x[3999 - 2 * i] - x[2 * i])


@mapping(Input(700, 48), Input(2500, below=700), Input(2500))
def weighted_lookup(table: Array, indices: Array, weights: Array) -> Array:
    """Rows read through an index array."""
    return tabulate(2500, lambda i: table[indices[i]] * weights[i])


@mapping(Input(300, 20))
def sorted_rows(x: Array) -> Array:
    """Sort each row."""
    return tabulate(300, lambda i: jnp.sort(x[i]))


@reduction(Input(50000), Input(50000))
def masked_squared_error(x: Array, y: Array) -> Array:
    """A scalar sum under a condition."""
    return fold(50000, 0.0, lambda i, total: total + jnp.where(y[i] > 0, (x[i] - y[i]) ** 2, 0))


@reduction(Input(5000, 40))
def column_peaks(x: Array) -> Array:
    """A vector-valued maximum."""
    return fold(5000, jnp.zeros(40), lambda i, peak: jnp.maximum(peak, jnp.abs(x[i])))


@reduction(Input(900, 56), Input(900, positive=True))
def weighted_covariance(x: Array, weights: Array) -> Array:
    """A sum of weighted outer products."""
    start = jnp.zeros((56, 56))
    return fold(900, start, lambda i, total: total + weights[i] * jnp.outer(x[i], x[i]))


@reduction(Input(4000, 32), Input(32), modes="primal")
def nearest_point(points: Array, query: Array) -> tuple[Array, Array]:
    """An argmin: the least distance, and where it is."""

    def closer(i: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        distance = jnp.sum(jnp.abs(points[i] - query))
        better = distance < best[0]
        return jnp.where(better, distance, best[0]), jnp.where(better, i, best[1])

    return fold(4000, (jnp.float32(jnp.inf), jnp.int32(0)), closer)


@scattering(lambda n: [Input(500), Input(n, below=500)], sizes=(200, 2000, 20000), size=20000)
def scatter_sum(x: Array, indices: Array) -> Array:
    """The gradient of a sum of sines gathered at repeated indices."""

    def total(x: Array) -> Array:
        return fold(len(indices), 0.0, lambda i, total: total + jnp.sin(x[indices[i]]))

    return jnp.asarray(jax.grad(total)(x))


@scattering(Input(40000, below=64), modes="primal")
def histogram(bins: Array) -> Array:
    """Count how often each index occurs."""
    return fold(40000, jnp.zeros(64, "int32"), lambda i, counts: counts.at[bins[i]].add(1))


@scattering(Input(8000, 10), Input(8000, below=120))
def segment_max(x: Array, segments: Array) -> Array:
    """The largest row of each segment."""
    return fold(8000, jnp.zeros((120, 10)), lambda i, out: out.at[segments[i]].max(x[i]))
