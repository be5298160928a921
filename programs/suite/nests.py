"""Loops within loops, as a textbook writes them."""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program
from hloeval.programs.suite.loops import fold, tabulate

nest = partial(program, family="loop_nests", passes="loop_to_batch")


@nest(lambda n: [Input(n, 56), Input(56, 36), Input(n, 36)], sizes=(4, 40, 160), size=40)
def gemm(a: Array, b: Array, c: Array) -> Array:
    """1.5 A B + 0.5 C, one scalar at a time."""

    def entry(i: Array, j: Array) -> Array:
        return 1.5 * fold(56, 0.0, lambda k, total: total + a[i, k] * b[k, j]) + 0.5 * c[i, j]

    return tabulate(len(a), lambda i: tabulate(36, lambda j: entry(i, j)))


@nest(Input(44, 30), Input(44, 44))
def syrk(a: Array, c: Array) -> Array:
    """Add A Aᵀ to the lower triangle of C, in place."""

    def update(i: Array, j: Array, c: Array) -> Array:
        return fold(30, c, lambda k, c: c.at[i, j].add(jnp.where(j <= i, a[i, k] * a[j, k], 0)))

    return fold(44, c, lambda i, c: fold(44, c, lambda j, c: update(i, j, c)))


@nest(Input(260, 180), Input(180))
def atax(a: Array, x: Array) -> Array:
    """Aᵀ (A x), as two double loops."""
    y = tabulate(260, lambda i: fold(180, 0.0, lambda j, total: total + a[i, j] * x[j]))
    return tabulate(180, lambda j: fold(260, 0.0, lambda i, total: total + a[i, j] * y[i]))


@nest(Input(130, 170))
def jacobi_2d(u: Array) -> Array:
    """One sweep of a five-point stencil."""

    def relax(i: Array, j: Array, out: Array) -> Array:
        return out.at[i, j].set(0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]))

    return fold(128, u, lambda i, out: fold(168, out, lambda j, out: relax(i + 1, j + 1, out)))


@nest(Input(3002))
def heat_1d(u: Array) -> Array:
    """A three-point stencil inside a time loop that must stay."""

    def advance(_: Array, u: Array) -> Array:
        inner = tabulate(3000, lambda i: u[i + 1] + 0.2 * (u[i] - 2 * u[i + 1] + u[i + 2]))
        return u.at[1:-1].set(inner)

    return fold(12, u, advance)


@nest(Input(4015), Input(16))
def fir_filter(signal: Array, taps: Array) -> Array:
    """A convolution over overlapping windows."""
    return tabulate(4000, lambda i: fold(16, 0.0, lambda k, y: y + signal[i + k] * taps[k]))


@nest(Input(140, 2), Input(140, positive=True))
def nbody(positions: Array, masses: Array) -> Array:
    """Softened gravity between all pairs of bodies in a plane."""

    def pull(i: Array, j: Array) -> Array:
        offset = positions[j] - positions[i]
        return offset * masses[j] * lax.rsqrt(offset @ offset + 0.25) ** 3

    return tabulate(140, lambda i: fold(140, jnp.zeros(2), lambda j, force: force + pull(i, j)))


@nest(Input(500, 6), Input(24, 6))
def cluster_distances(points: Array, centres: Array) -> Array:
    """The squared distance from each point to each centre."""
    return tabulate(500, lambda i: tabulate(24, lambda j: jnp.sum((points[i] - centres[j]) ** 2)))


@nest(Input(72, 72, dtype="int32", between=(0, 1000)), modes="primal")
def min_plus_square(d: Array) -> Array:
    """The shortest paths of two hops: a matrix product over another semiring."""

    def shortest(i: Array, j: Array) -> Array:
        return fold(72, d[i, j], lambda k, best: jnp.minimum(best, d[i, k] + d[k, j]))

    return tabulate(72, lambda i: tabulate(72, lambda j: shortest(i, j)))
