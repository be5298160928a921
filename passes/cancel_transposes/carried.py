"""A loop carries a buffer in the layout in which a dot reads it.

XLA wants a dot's batch dimensions first. For a cache of keys, of which each trip writes one row, it
would transpose the whole cache on every trip.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims, DotDims
from hloeval.ir.builders import views
from hloeval.ir.drafts import close_block, copy_ops, remake
from hloeval.ir.graph import Block, Op, Value, tick
from hloeval.ir.shapes import free_dims
from hloeval.passes.analysis.accesses import WRITES
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter

_Layout: TypeAlias = Callable[[Dims, Dims], Dims]
"""Orders the dimensions after the batch, given the summed ones and the free ones."""

_LAYOUTS: dict[str, _Layout] = {
    "batch, summed, free": lambda summed, free: summed + free,
    "batch, free, summed": lambda summed, free: free + summed,
}


@matches(traits.WHILE, reassociates=True)
def transpose_carried(op: Op, rewriter: Rewriter) -> None:
    """for t: k[:, t] = x; dot(q, k) -> the same on a k that has the dot's batch dimensions first"""
    body = op.blocks[1]
    found = ((at, _reader(op, at)) for at, value in enumerate(body.arguments) if value.rank > 2)
    readers = {at: roles for at, roles in found if roles}
    if not readers or Loop(op).is_kept:
        return

    def turned(layout: _Layout) -> list[Value]:
        orders = {at: batch + layout(summed, free) for at, (batch, summed, free) in readers.items()}
        return _turned_loop(op, orders)

    alternatives = {name: partial(turned, layout) for name, layout in _LAYOUTS.items()}
    results = rewriter.choose(op, alternatives, tune_only=list(_LAYOUTS)[1:])
    rewriter.insert(*results, before=op)
    rewriter.replace(op, *results)


def _reader(loop: Op, position: int) -> tuple[Dims, Dims, Dims] | None:
    """The batch, summed and free dimensions for the dots that read this buffer, if they agree.

    None unless the loop updates it in place, and the batch does not come first yet.
    """
    body = loop.blocks[1]
    versions = [body.returns[position]]
    while (write := versions[-1].made_by(*WRITES)) and write.parent is body:
        if len(write.results) > 1:
            return None
        versions.append(write.operands[0])
    if len(versions) == 1 or versions[-1] is not body.arguments[position]:
        return None
    found = {
        _roles(user, side)
        for value in versions
        for user in value.users
        if user.name == traits.DOT and user.parent is body
        for side in (0, 1)
        if user.operands[side] is value
    }
    if len({batch for batch, _, _ in found}) != 1:
        return None
    batch, summed, free = min(found)
    long = views.long_dims(versions[0].shape)
    shared = [dim for dim in batch if dim in long]
    return None if shared == long[: len(shared)] else (batch, summed, free)


def _roles(dot: Op, side: int) -> tuple[Dims, Dims, Dims]:
    dims = dot["dot_dimension_numbers"]
    batch = (dims.lhs_batching_dimensions, dims.rhs_batching_dimensions)[side]
    summed = (dims.lhs_contracting_dimensions, dims.rhs_contracting_dimensions)[side]
    return batch, summed, tuple(free_dims(dot.operands[side].rank, batch, summed))


def _turned_loop(loop: Op, orders: Mapping[int, Dims]) -> list[Value]:
    operands = [
        views.transpose(value, orders[at]) if at in orders else value
        for at, value in enumerate(loop.operands)
    ]
    blocks = [
        _turned_block(block, operands, orders, orders if block is loop.blocks[1] else {})
        for block in loop.blocks
    ]
    new = remake(loop, operands, [value.type for value in operands], blocks)
    return [_restored(v, orders[at]) if at in orders else v for at, v in enumerate(new.results)]


def _turned_block(
    old: Block, carried: list[Value], taken: Mapping[int, Dims], given: Mapping[int, Dims]
) -> Block:
    """A copy that takes and gives the values at these positions in these orders."""
    new, since, copies = Block(value.type for value in carried), tick(), []
    turned = {old.arguments[at]: (new.arguments[at], order) for at, order in taken.items()}
    mapping = dict(zip(old.arguments, new.arguments, strict=True))
    mapping |= {value: _restored(*pair) for value, pair in turned.items()}
    for op in old.ops:
        operands = [mapping.get(value, value) for value in op.operands]
        if op.name in WRITES and op.operands[0] in turned and len(op.results) == 1:
            buffer, order = turned[op.operands[0]]
            turned[op.result] = _turned_write(op, [buffer, *operands[1:]], order), order
            mapping[op.result] = _restored(*turned[op.result])
        elif op.name == traits.DOT:
            mapping[op.result] = _turned_dot(op, operands, turned)
        else:
            copies += copy_ops([op], mapping)
    returns = [
        turned[value][0] if at in given else mapping.get(value, value)
        for at, value in enumerate(old.returns)
    ]
    return close_block(new, returns, copies, since)


def _restored(value: Value, order: Dims) -> Value:
    return views.transpose(value, [order.index(dim) for dim in range(len(order))])


def _turned_write(op: Op, operands: list[Value], order: Dims) -> Value:
    """The buffer among the operands is in this order already."""
    buffer = operands[0]
    if op.name == traits.UPDATE_SLICE:
        starts = [operands[2 + dim] for dim in order]
        return ops.dynamic_update_slice(buffer, views.transpose(operands[1], order), starts)
    dims, (indices, update) = op["scatter_dimension_numbers"], operands[1:]
    in_window = free_dims(buffer.rank, dims.inserted_window_dims, dims.input_batching_dims)
    origins = dict(zip(in_window, dims.update_window_dims, strict=True))
    moved = dict(
        zip(dims.update_window_dims, (origins[d] for d in order if d in origins), strict=True)
    )
    update = views.transpose(update, [moved.get(dim, dim) for dim in range(update.rank)])
    pairs = zip(dims.input_batching_dims, dims.scatter_indices_batching_dims, strict=True)
    shared = sorted((order.index(own), other) for own, other in pairs)
    dims = replace(
        dims,
        inserted_window_dims=tuple(sorted(map(order.index, dims.inserted_window_dims))),
        input_batching_dims=tuple(own for own, _ in shared),
        scatter_indices_batching_dims=tuple(other for _, other in shared),
        scatter_dims_to_operand_dims=tuple(map(order.index, dims.scatter_dims_to_operand_dims)),
    )
    changes = {"scatter_dimension_numbers": dims, "indices_are_sorted": None}
    return remake(op, [buffer, indices, update], [buffer.type], None, **changes).result


def _turned_dot(op: Op, operands: list[Value], turned: Mapping[Value, tuple[Value, Dims]]) -> Value:
    """It reads a buffer as that now lies, unless the result's dimensions would change places."""
    batches, sums = [], []
    for side, value in enumerate(op.operands):
        batch, summed, free = _roles(op, side)
        if value in turned and free == tuple(dim for dim in turned[value][1] if dim in free):
            operands[side], order = turned[value]
            batch, summed = (tuple(map(order.index, dims)) for dims in (batch, summed))
        batches.append(batch)
        sums.append(summed)
    return remake(op, operands, dot_dimension_numbers=DotDims(*batches, *sums)).result
