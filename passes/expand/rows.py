"""Elementwise work on short rows, such as points in space, done for each column by itself.

XLA vectorizes along rows, so `[n, n, 3]` runs three elements at a time, and three tensors of
`[n, n]` at full width. Unlike `batch_last`, this reads a gather's columns as shifted slices.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.analysis.indices import known
from hloeval.passes.barriers import stored_if_large
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.gathers import shifted_parts
from hloeval.passes.expand.precision import has_plain_precision
from hloeval.passes.expand.sums import choose_over_sums
from hloeval.passes.expand.terms import (
    MOST_TERMS,
    combined,
    is_expandable,
    is_wide,
    is_worth_drafting,
    part_at,
    stacked,
)

_VECTOR = 8
"""Rows of this length are vectorized as they are, unless they are gathered."""


class _Tried(set[Op]):
    """A region is priced once, and not from each of its sums."""


class _Sum(NamedTuple):
    """A reduce, or a dot whose one operand has all the dimensions, as a reduce of a product."""

    factors: list[Value]
    combiner: str
    dims: Sequence[int]
    init: Value
    kept: Sequence[int]
    """The other dimensions, in the order in which the result has them."""


@matches(traits.REDUCE, traits.DOT, reassociates=True)
def split_short_rows(op: Op, rewriter: Rewriter) -> None:
    """sum(f(x[:, None] - y), axis=1) on rows of 3 -> stack(sum(f(x[:, None, k] - y[:, k]), 1))"""
    value, tried = max(op.operands, key=lambda each: each.size), rewriter.analysis(_Tried)
    long = views.long_dims(value.shape)
    if len(long) < 2 or value.shape[dim := long[-1]] > MOST_TERMS or value.op in tried:
        return
    if not is_worth_drafting(op, rewriter) or _as_sum(op, value, rewriter) is None:
        return
    if value.op is None or value.op.parent is not op.parent or not _belongs(value.op, value.op):
        return
    region, sums = _region_of(value.op, rewriter)
    tried.update(region)
    if value.shape[dim] >= _VECTOR and not any(each.name == traits.GATHER for each in region):
        return
    inside, columns = set(region), dict[Value, list[Value]]()
    outputs = [each for each in region if each in sums or not inside >= {*each.result.users}]
    entries = dict.fromkeys(v.op for each in region for v in each.operands if v.op not in inside)
    repeats = [e for e in entries if e and e.name in traits.VIEWS and inside >= {*e.result.users}]

    def columns_of(whole: Value) -> list[Value]:
        if whole not in columns:
            places = range(value.shape[dim])
            columns[whole] = [part_at(whole, {dim: at}) if whole.rank else whole for at in places]
        return columns[whole]

    def output(each: Op) -> Value:
        if each not in sums:
            return stacked(columns_of(each.result), dim)
        factors = zip(*map(columns_of, sums[each].factors), strict=True)
        return _total(each, sums[each], [reduce(ops.multiply, f) for f in factors], dim, rewriter)

    def draft() -> list[Value]:
        for each in region:
            if each.name == traits.GATHER:
                with suppress(Declined):
                    columns[each.result] = shifted_parts(each, dim)
            elif each not in sums:
                parts = zip(*map(columns_of, each.operands), strict=True)
                columns[each.result] = [_on_column(each, operands, dim) for operands in parts]
        return list(map(output, outputs))

    results = choose_over_sums(op, "by columns", draft, [*repeats, *region], rewriter)
    made = dict(zip(outputs, map(stored_if_large, results), strict=True))
    for each in region:
        if each.name in traits.ELEMENTWISE:
            rewriter.insert(*columns[each.result], before=each)
        elif each in sums:
            rewriter.insert(made[each], before=each)
    for each in reversed(outputs):
        if not each.erased and each.name != traits.GATHER:
            rewriter.replace(each, made[each])


def _as_sum(op: Op, value: Value, rewriter: Rewriter) -> _Sum | None:
    if op.name not in (traits.REDUCE, traits.DOT) or not op.plain or not is_wide(value.dtype):
        return None
    if op.name == traits.REDUCE:
        found, dims = reductions.as_reduce(op.results[0]), op["dimensions"]
        return found and _Sum([value], found[1], dims, op.operands[1], free_dims(value.rank, dims))
    if not is_expandable(op, rewriter) or op.get("algorithm") is not None:
        return None
    numbers, side = op["dot_dimension_numbers"], op.operands.index(value)
    batches = numbers.lhs_batching_dimensions, numbers.rhs_batching_dimensions
    summed = numbers.lhs_contracting_dimensions, numbers.rhs_contracting_dimensions
    own, theirs = ((*batches[at], *summed[at]) for at in (side, 1 - side))
    other = op.operands[1 - side]
    if len(theirs) < other.rank or not summed[side] or not has_plain_precision(op, rewriter):
        return None
    origins = dict(zip(own, theirs, strict=True))
    other = views.arrange(other, [origins.get(dim) for dim in range(value.rank)], value.shape)
    kept = (*batches[side], *free_dims(value.rank, own))
    return _Sum([value, other], traits.ADD, summed[side], build.full((), 0, value.dtype), kept)


def _belongs(op: Op, start: Op) -> bool:
    if not op.plain or op.parent is not start.parent:
        return False
    is_column_wise = op.name in traits.ELEMENTWISE or (
        op.name == traits.GATHER and known(op.operands[1]) is not None
    )
    return is_column_wise and op.result.shape == start.result.shape


def _region_of(start: Op, rewriter: Rewriter) -> tuple[list[Op], dict[Op, _Sum]]:
    """In order: the elementwise ops around `start`, gathers before them and sums after."""
    found, seen, sums = [start], {start}, dict[Op, _Sum]()
    for op in found:
        near = [user for user in op.result.users if user.name in traits.ELEMENTWISE]
        near += [v.op for v in op.operands if v.op and op.name in traits.ELEMENTWISE]
        fresh = [each for each in dict.fromkeys(near) if each not in seen and _belongs(each, start)]
        seen.update(fresh)
        found += fresh
        for user in op.result.users:
            if user.parent is op.parent and (total := _as_sum(user, op.result, rewriter)):
                sums[user] = total
    assert start.parent is not None
    return [op for op in start.parent.ops if op in seen or op in sums], sums


def _on_column(op: Op, operands: tuple[Value, ...], dim: int) -> Value:
    shape = op.result.shape
    type_ = ops.tensor((*shape[:dim], *shape[dim + 1 :]), op.result.dtype)
    return ops.clone(op, operands, [type_]).result


def _total(op: Op, of: _Sum, columns: list[Value], dim: int, rewriter: Rewriter) -> Value:
    others = [d - (d > dim) for d in of.dims if d != dim]
    is_reduced = any(columns[0].shape[d] > 1 for d in others)
    if is_reduced:
        columns = [reductions.reduce(of.combiner, column, others, of.init) for column in columns]
    else:
        columns = [views.drop_dims(column, others) for column in columns]
    if dim not in of.dims:
        columns = [stacked(columns, sorted(of.kept).index(dim))]
    is_done = is_reduced and len(columns) == 1
    total = columns[0] if is_done else combined(op, rewriter, of.combiner, columns, of.init)
    return views.transpose(total, [sorted(of.kept).index(d) for d in of.kept])
