"""Factorizations and solves of many small matrices, with all matrices taking each step at once.

The matrices have the shape [rows, columns, *batch], so that each step is vectorized across the
batch. The steps are those of LAPACK's unblocked routines.

What a factorization makes of NaN, of infinity and of a pivot that is lost in rounding differs from
one LAPACK to the next. So each also says for which matrices none of that has happened.
"""

from functools import reduce

import numpy as np

from hloeval.ir import ops
from hloeval.ir.builders import build, views
from hloeval.ir.graph import Value
from hloeval.ir.types import I32
from hloeval.passes.barriers import pinned, stored
from hloeval.passes.expand.terms import part_at, stacked


def lu(a: Value) -> tuple[Value, Value, Value]:
    """Gaussian elimination, as `getrf`: the factors, the pivots, and which matrices are regular.

    The first of the largest entries is the pivot. Its row counts from 1.
    """
    (height, width, *batch), shape = a.shape, a.shape
    rows, columns, pivots = build.iota(shape, 0), build.iota(shape, 1), []
    for k in range(min(height, width)):
        place = pinned(_largest(a, k))
        pivots.append(ops.add(place, 1))
        if k == height - 1:
            break
        pivot_row = old_row = part_at(a, {0: k})
        for i in range(k + 1, height):
            is_pivot = ops.compare("EQ", _repeated(place, width), i)
            pivot_row = ops.select(is_pivot, part_at(a, {0: i}), pivot_row)
        pivot_row = stored(pivot_row)
        is_pivot = ops.compare("EQ", build.iota((height, *batch), 0), _repeated(place, height))
        corner = _repeated(part_at(old_row, {0: k}), height)
        column = ops.select(is_pivot, corner, part_at(a, {1: k}))
        factors = stored(ops.divide(column, _repeated(part_at(pivot_row, {0: k}), height)))
        factors, top = views.insert_dim(factors, 1, width), _repeated(pivot_row, height)
        is_pivot = ops.compare("EQ", rows, _repeated(place, height, width))
        swapped = ops.select(is_pivot, _repeated(old_row, height), a)
        rest = ops.subtract(swapped, ops.multiply(factors, top))
        a = stored(_by_place(rows, k, a, top, _by_place(columns, k, swapped, factors, rest)))
    # NaN and infinity spread into the last row or the last column, unless they reach a pivot.
    edges = [(height - 1, j) for j in range(width)] + [(i, width - 1) for i in range(height - 1)]
    checks = [ops.is_finite(part_at(a, {0: i, 1: j})) for i, j in edges]
    for k in range(min(height, width)):
        sizes = [ops.abs(part_at(a, {0: i, 1: k})) for i in range(k + 1)]
        checks.append(_is_clear(sizes[k], reduce(ops.add, sizes)))
    return a, stacked(pivots, 0), reduce(ops.and_, checks)


def cholesky(a: Value) -> tuple[Value, Value]:
    """The lower factor, as `potrf`, and which matrices are definite. The upper triangle stays."""
    size, _, *batch = a.shape
    rows, done, checks = build.iota((size, *batch), 0), list[Value](), []
    for k in range(size):
        rest = old = part_at(a, {1: k})
        square = diagonal = part_at(a, {0: k, 1: k})
        for column in done:
            entry = part_at(column, {0: k})
            rest = ops.subtract(rest, ops.multiply(column, _repeated(entry, size)))
            square = ops.subtract(square, ops.multiply(entry, entry))
        root = stored(ops.sqrt(square))
        checks.append(_is_clear(ops.multiply(root, root), ops.multiply(diagonal, k + 1)))
        root = _repeated(root, size)
        done.append(stored(_by_place(rows, k, old, root, ops.divide(rest, root))))
    return stacked(done, 1), reduce(ops.and_, checks)


def substituted(a: Value, sides: Value, at: int, is_lower: bool, is_unit: bool) -> list[Value]:
    """The rows of the solution of a triangular system. Like `trsm` it inverts the diagonal first.

    A row of `sides` has the dimensions of the batch, and its columns as the dimension `at`.
    """
    size, columns = a.shape[0], sides.shape[1 + at]
    diagonal = stacked([part_at(a, {0: i, 1: i}) for i in range(size)], 0)
    inverses, solved = stored(ops.divide(1, diagonal)), dict[int, Value]()
    for i in range(size)[:: 1 if is_lower else -1]:
        rest = part_at(sides, {0: i})
        entries = (views.insert_dim(part_at(a, {0: i, 1: j}), at, columns) for j in solved)
        if solved:
            rest = ops.subtract(rest, reduce(ops.add, map(ops.multiply, entries, solved.values())))
        if not is_unit:
            rest = ops.multiply(rest, views.insert_dim(part_at(inverses, {0: i}), at, columns))
        solved[i] = stored(rest)
    return [solved[i] for i in range(size)]


def _largest(a: Value, k: int) -> Value:
    """The row, from `k` on, of the first entry of column `k` that has the largest magnitude."""
    best, place = ops.abs(part_at(a, {0: k, 1: k})), build.full(a.shape[2:], k, I32)
    for i in range(k + 1, a.shape[0]):
        size = ops.abs(part_at(a, {0: i, 1: k}))
        is_larger = ops.compare("GT", size, best)
        best, place = ops.select(is_larger, size, best), ops.select(is_larger, i, place)
    return place


def _is_clear(pivot: Value, scale: Value) -> Value:
    """Whether a pivot has a normal reciprocal, and stands out from rounding and flushed terms."""
    info = np.finfo(pivot.dtype)
    noise = ops.add(ops.multiply(scale, float(info.eps)), float(info.tiny / info.eps))
    is_moderate = ops.compare("LT", pivot, 1 / float(info.tiny))
    return ops.and_(ops.compare("GT", pivot, noise), is_moderate)


def _by_place(places: Value, k: int, before: Value, at: Value, after: Value) -> Value:
    later = ops.select(ops.compare("EQ", places, k), at, after)
    return ops.select(ops.compare("LT", places, k), before, later) if k else later


def _repeated(value: Value, *counts: int) -> Value:
    """Along new leading dimensions."""
    shape = (*counts, *value.shape)
    return views.broadcast(value, shape, range(len(counts), len(shape)))
