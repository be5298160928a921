"""Elementwise work on short rows, such as points in space, done for each column by itself.

XLA vectorizes along rows, so `[n, n, 3]` runs three elements at a time, and three tensors of
`[n, n]` at full width. This is the step from an array of structures to a structure of arrays.
"""

from collections.abc import Iterator
from contextlib import suppress

from hloeval.ir import ops, traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.indices import known
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.gathers import shifted_parts
from hloeval.passes.expand.terms import (
    MOST_TERMS,
    combined,
    is_wide,
    is_worth_drafting,
    part_at,
    stacked,
    stored_if_large,
)

_VECTOR = 8
"""Rows of this length are vectorized as they are, unless they are gathered."""


class _Tried(set[Op]):
    """A region is priced once, and not from each of its reduces."""


@matches(traits.REDUCE, reassociates=True)
def split_short_rows(op: Op, rewriter: Rewriter) -> None:
    """sum(f(x[:, None] - y), axis=1) on rows of 3 -> stack(sum(f(x[:, None, k] - y[:, k]), 1))"""
    value, tried = op.operands[0], rewriter.analysis(_Tried)
    long = views.long_dims(value.shape)
    if len(long) < 2 or value.shape[dim := long[-1]] > MOST_TERMS or value.op in tried:
        return
    if not is_worth_drafting(op, rewriter) or not _is_plain_reduce(op):
        return
    if value.op is None or not _belongs(value.op, op):
        return
    region = _region_of(value.op, op)
    tried.update(region)
    if value.shape[dim] >= _VECTOR and not any(each.name == traits.GATHER for each in region):
        return
    inside, columns = set(region), dict[Value, list[Value]]()
    outputs = [each for each in region if not inside.issuperset(each.results[0].users)]
    entries = dict.fromkeys(v.op for each in region for v in each.operands if v.op not in inside)
    repeats = [e for e in entries if e and e.name in traits.VIEWS and inside >= {*e.result.users}]

    def columns_of(value: Value) -> list[Value]:
        if value not in columns:
            places = range(op.operands[0].shape[dim])
            columns[value] = [part_at(value, {dim: at}) if value.rank else value for at in places]
        return columns[value]

    def draft() -> list[Value]:
        for each in region:
            if each.name == traits.GATHER:
                with suppress(Declined):
                    columns[each.result] = shifted_parts(each, dim)
            elif each.name != traits.REDUCE:
                parts = zip(*map(columns_of, each.operands), strict=True)
                columns[each.result] = [_on_column(each, operands, dim) for operands in parts]
        return [
            _reduced(each, columns_of(each.operands[0]), dim, rewriter)
            if each.name == traits.REDUCE
            else stacked(columns_of(each.result), dim)
            for each in outputs
        ]

    results = rewriter.choose(op, {"by columns": draft}, replaces=[*repeats, *region])
    for each in region:
        if each.name in traits.ELEMENTWISE:
            rewriter.insert(*columns[each.result], before=each)
    for each, result in reversed(list(zip(outputs, results, strict=True))):
        if not each.erased and each.name != traits.GATHER:
            rewriter.replace(each, stored_if_large(result))


def _is_plain_reduce(op: Op) -> bool:
    is_plain = op.name == traits.REDUCE and op.plain and reductions.as_reduce(op.results[0])
    return bool(is_plain) and is_wide(op.result.dtype)


def _belongs(op: Op, reduce: Op) -> bool:
    if not op.plain or op.parent is not reduce.parent:
        return False
    is_column_wise = op.name in traits.ELEMENTWISE or (
        op.name == traits.GATHER and known(op.operands[1]) is not None
    )
    return is_column_wise and op.result.shape == reduce.operands[0].shape


def _region_of(start: Op, reduce: Op) -> list[Op]:
    """In order: the elementwise ops around `start`, gathers before them and reduces after."""

    def neighbours(op: Op) -> Iterator[Op]:
        if op.name in traits.ELEMENTWISE:
            yield from (v.op for v in op.operands if v.op and _belongs(v.op, reduce))
        for user in op.result.users if op.name != traits.REDUCE else ():
            is_reduce = user.parent is op.parent and _is_plain_reduce(user)
            if is_reduce or (user.name in traits.ELEMENTWISE and _belongs(user, reduce)):
                yield user

    found, seen = [start], {start}
    for op in found:
        fresh = set(neighbours(op)) - seen
        seen |= fresh
        found += fresh
    assert reduce.parent is not None
    return [op for op in reduce.parent.ops if op in seen]


def _on_column(op: Op, operands: tuple[Value, ...], dim: int) -> Value:
    shape = op.result.shape
    type_ = ops.tensor((*shape[:dim], *shape[dim + 1 :]), op.result.dtype)
    return ops.clone(op, operands, [type_]).result


def _reduced(op: Op, columns: list[Value], dim: int, rewriter: Rewriter) -> Value:
    combiner, init = reductions.combiner_of(op.blocks[0]), op.operands[1]
    assert combiner is not None
    others = [d - (d > dim) for d in op["dimensions"] if d != dim]
    if any(columns[0].shape[d] > 1 for d in others):
        columns = [reductions.reduce(combiner, column, others, init) for column in columns]
    else:
        columns = [views.drop_dims(column, others) for column in columns]
    if dim in op["dimensions"]:
        return combined(op, rewriter, combiner, columns, init)
    joined = stacked(columns, dim - sum(d < dim for d in op["dimensions"]))
    is_idle = joined.size == op.operands[0].size
    return combined(op, rewriter, combiner, [joined], init) if is_idle else joined
