"""Factorizations and solves of many small matrices, with all matrices taking each step at once.

The matrices have the shape [rows, columns, *batch], so that each step is vectorized across the
batch. The steps are those of LAPACK's unblocked routines, with their pivots and their `info`.
"""

from collections.abc import Sequence

from hloeval.ir import ops
from hloeval.ir.builders import build, views
from hloeval.ir.graph import Value
from hloeval.ir.types import I32
from hloeval.passes.expand.terms import part_at, stacked
from hloeval.passes.targets.barriers import stored


def lu(a: Value) -> tuple[Value, Value, Value]:
    """Gaussian elimination with partial pivoting, as `getrf`: the factors, pivots and `info`.

    The first of the largest entries is the pivot. Where it is zero the column is not scaled, and
    the first such column is reported. Rows and columns count from 1.
    """
    (height, width, *batch), shape = a.shape, a.shape
    rows, columns = build.iota(shape, 0), build.iota(shape, 1)
    pivots, info = [], build.full(tuple(batch), 0, I32)
    for k in range(min(height, width)):
        place = stored(_largest(a, k))
        pivot_row = part_at(a, {0: k})
        for i in range(k + 1, height):
            is_pivot = ops.compare("EQ", _repeated(place, width), i)
            pivot_row = ops.select(is_pivot, part_at(a, {0: i}), pivot_row)
        pivot_row = stored(pivot_row)
        pivot = part_at(pivot_row, {0: k})
        is_zero = ops.compare("EQ", pivot, 0)
        pivots.append(ops.add(place, 1))
        info = _first_failure(info, is_zero, k)
        if k == height - 1:
            break
        is_pivot = ops.compare("EQ", rows, _repeated(place, height, width))
        swapped = ops.select(is_pivot, _repeated(part_at(a, {0: k}), height), a)
        is_pivot = ops.compare("EQ", build.iota((height, *batch), 0), _repeated(place, height))
        column = ops.select(is_pivot, _repeated(part_at(a, {0: k, 1: k}), height), part_at(a, {1: k}))
        scaled = ops.divide(column, _repeated(ops.select(is_zero, 1, pivot), height))
        factors, top = views.insert_dim(stored(scaled), 1, width), _repeated(pivot_row, height)
        below = _by_place(columns, k, swapped, factors, ops.subtract(swapped, ops.multiply(factors, top)))
        a = stored(_by_place(rows, k, a, top, below))
    return a, stacked(pivots, 0), info


def cholesky(a: Value) -> tuple[Value, Value]:
    """The lower factor column by column, as `potrf`, and `info`. The upper triangle stays.

    A matrix stops at its first diagonal entry that is not positive, and keeps that entry.
    """
    size, _, *batch = a.shape
    rows, info = build.iota((size, *batch), 0), build.full(tuple(batch), 0, I32)
    done: list[Value] = []
    for k in range(size):
        rest = old = part_at(a, {1: k})
        square = part_at(a, {0: k, 1: k})
        for column in done:
            entry = part_at(column, {0: k})
            rest = ops.subtract(rest, ops.multiply(column, _repeated(entry, size)))
            square = ops.subtract(square, ops.multiply(entry, entry))
        fails, had_failed = ops.compare("LE", square, 0), ops.compare("NE", info, 0)
        info = stored(_first_failure(info, fails, k))
        root = ops.select(fails, square, ops.sqrt(square))
        root = _repeated(stored(ops.select(had_failed, part_at(a, {0: k, 1: k}), root)), size)
        below = ops.select(ops.compare("EQ", _repeated(info, size), 0), ops.divide(rest, root), old)
        done.append(stored(_by_place(rows, k, old, root, below)))
    return stacked(done, 1), info


def substituted(
    entries: Sequence[Sequence[Value]], sides: Sequence[Value], is_lower: bool, is_unit: bool
) -> list[Value]:
    """The rows of the solution of a triangular system, as `trsm`. All values have one shape."""
    solved: dict[int, Value] = {}
    for i in range(len(sides))[:: 1 if is_lower else -1]:
        rest = sides[i]
        for j, known in solved.items():
            rest = ops.subtract(rest, ops.multiply(entries[i][j], known))
        solved[i] = stored(rest if is_unit else ops.divide(rest, entries[i][i]))
    return [solved[i] for i in range(len(sides))]


def _largest(a: Value, k: int) -> Value:
    """The row, from `k` on, of the first entry of column `k` that has the largest magnitude."""
    best, place = ops.abs(part_at(a, {0: k, 1: k})), build.full(a.shape[2:], k, I32)
    for i in range(k + 1, a.shape[0]):
        size = ops.abs(part_at(a, {0: i, 1: k}))
        is_larger = ops.compare("GT", size, best)
        best, place = ops.select(is_larger, size, best), ops.select(is_larger, i, place)
    return place


def _first_failure(info: Value, fails: Value, k: int) -> Value:
    return ops.select(ops.and_(fails, ops.compare("EQ", info, 0)), k + 1, info)


def _by_place(places: Value, k: int, before: Value, at: Value, after: Value) -> Value:
    later = ops.select(ops.compare("EQ", places, k), at, after)
    return ops.select(ops.compare("LT", places, k), before, later) if k else later


def _repeated(value: Value, *counts: int) -> Value:
    """Along new leading dimensions."""
    shape = (*counts, *value.shape)
    return views.broadcast(value, shape, range(len(counts), len(shape)))
