"""Drafts: new ops that cost nothing and change nothing until the rewriter takes them.

A pattern may draft several forms, compare them, and drop them all.
"""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import Any

from hloeval.ir.graph import CONSTANT, Block, Op, Value
from hloeval.ir.types import Type

RETURN = "stablehlo.return"
_TIED_TO_TYPES = (
    *("mhlo.sharding", "sdy.sharding", "mhlo.backend_config", "mhlo.original_value"),
    *("xla_shape", "result_layout", "source_layout", "layout"),
)
"""Hints that name dimensions or results, and so do not fit an op of another type."""


def remake(
    op: Op,
    operands: Sequence[Value],
    types: Iterable[Type] | None = None,
    blocks: Sequence[Block] | None = None,
    **changes: Any,
) -> Op:
    """An op like `op`. An attribute that is changed to None is dropped."""
    if blocks is None:
        blocks = [copy_block(block, {}) for block in op.blocks]
    old_types = [result.type for result in op.results]
    types = old_types if types is None else list(types)
    if types != old_types:
        changes = dict.fromkeys(_TIED_TO_TYPES) | changes
    copy = Op(op.name, operands, types, None, blocks)
    if changes:
        copy._attributes = {k: v for k, v in (op._stored() | changes).items() if v is not None}
        if op.name == CONSTANT and "value" in copy._attributes:
            copy._decoded["value"] = copy._attributes["value"]
    else:  # attributes never change, so the two can share them and what follows from them
        copy._attributes, copy._decoded, copy._derived = op._stored(), op._decoded, op._derived
    copy._origin = op._origin or (None if op.is_draft else op)
    return copy


def copy_ops(ops: Iterable[Op], mapping: dict[Value, Value]) -> list[Op]:
    """Copies that use mapped values. Their results join the mapping."""
    copies = []
    for op in ops:
        blocks = [copy_block(block, mapping) for block in op.blocks] if op.blocks else ()
        copy = remake(op, [mapping.get(value, value) for value in op.operands], None, blocks)
        for value in op.results:
            mapping[value] = copy.results[value.index]
        copies.append(copy)
    return copies


def copy_block(block: Block, mapping: dict[Value, Value]) -> Block:
    copy = Block(argument.type for argument in block.arguments)
    mapping.update(zip(block.arguments, copy.arguments, strict=True))
    for op in copy_ops(block.all_ops, mapping):
        copy._link(op)
    return copy


def close_block(
    block: Block, returns: Sequence[Value], ops: Sequence[Op] = (), since: float = inf
) -> Block:
    """Fill a new block with `ops`, in order, and with the drafts that depend on its arguments.

    So are drafts made after the time `since`. Others stay outside, and invariant work with them.
    """
    wanted = set(ops)
    for op in unplaced([*ops, Op(RETURN, returns, [])]):
        is_wanted = op in wanted or op.name == RETURN or op._created > since
        if is_wanted or any(value.defining_block is block for value in inputs_of(op)):
            operands = list(op.operands)
            for index, value in enumerate(operands):
                if value.op and is_unplaced(value) and is_expansion(value.op):
                    block._link(copy := remake(value.op, value.op.operands))
                    operands[index] = copy.result
            op.operands = tuple(operands)
            block._link(op)
    return block


def is_expansion(op: Op) -> bool:
    """Next to its user such an op costs nothing. Outside the user's loop it would be stored."""
    if op.name not in ("stablehlo.broadcast_in_dim", "stablehlo.iota"):
        return False
    return op.plain and op.result.size > sum(operand.size for operand in op.operands)


def new_block(types: Iterable[Type], body: Callable[..., Sequence[Value]]) -> Block:
    block = Block(types)
    return close_block(block, body(*block.arguments))


def inputs_of(op: Op) -> tuple[Value, ...]:
    """Its operands, and the values that its regions take from outside."""
    if not op.blocks:
        return op.operands
    nested = op.walk()[1:]
    own = {block for inner in nested for block in inner.blocks}.union(op.blocks, nested)
    captured = {v: None for inner in nested for v in inner.operands if (v.op or v.block) not in own}
    return (*op.operands, *captured)


def producers(values: Iterable[Value], within: Callable[[Value], bool]) -> list[Op]:
    """The ops behind `values`, each after its inputs, as far back as `within` holds."""
    return _in_order([v.op for v in values if v.op is not None and within(v)], within)


def unplaced(roots: Sequence[Op]) -> list[Op]:
    """The drafts `roots` and those behind them that belong to no block, each after its inputs."""
    return _in_order(roots, is_unplaced)


def is_unplaced(value: Value) -> bool:
    op = value.op
    return op is not None and op.parent is None and op._raw is None and not op.erased


def substitute(
    values: Sequence[Value], mapping: Mapping[Value, Value], block: Block
) -> list[Value]:
    """`values` computed outside `block`, with mapped values in place of its own."""
    table = dict(mapping)
    copy_ops(producers(values, lambda v: v not in mapping and v.defining_block is block), table)
    return [table.get(value, value) for value in values]


def as_function(
    ops: Sequence[Op], outputs: Sequence[Value]
) -> tuple[list[Value], Callable[..., list[Value]]]:
    """The inputs of these ops, and a function that drafts `outputs` from other such inputs.

    The constants that the ops use go with them, and so do the broadcasts.
    """
    inside = set(ops)

    def goes_along(value: Value) -> bool:
        op = value.op
        return op is not None and (op in inside or op.name == CONSTANT or is_expansion(op))

    copied = producers(outputs, goes_along)
    used = (*outputs, *(value for op in copied for value in inputs_of(op)))
    inputs = [value for value in dict.fromkeys(used) if not goes_along(value)]

    def body(*arguments: Value) -> list[Value]:
        mapping = dict(zip(inputs, arguments, strict=True))
        copy_ops(copied, mapping)
        return [mapping[value] for value in outputs]

    return inputs, body


def signature(op: Op) -> tuple[object, ...]:
    """Equal for ops that compute the same function of their operands."""
    own: tuple[object, ...] | None = op._derived.get("signature")
    if own is None:
        if op.name == CONSTANT:
            own = (op.name, _literal_key(op), op.results[0].type)
        else:
            attributes = [(name, _attribute_key(op[name])) for name in sorted(op._stored())]
            own = (op.name, *attributes, *[result.type for result in op.results])
        op._derived["signature"] = own
    return (*own, _regions_key(op)) if op.blocks else own


def _attribute_key(value: Any) -> object:
    """A float goes by its bits, since 0.0 equals -0.0."""
    if isinstance(value, Mapping):
        return tuple((name, _attribute_key(value[name])) for name in sorted(value))
    return struct.pack("d", value) if isinstance(value, float) else value


def _literal_key(op: Op) -> object:
    array = op.result.constant
    if array is None or (array.size > 4096 and any(array.strides)):
        return op._origin or op
    return array.tobytes() if any(array.strides) or not array.size else array.flat[0].tobytes()


def _regions_key(op: Op) -> tuple[object, ...]:
    numbers: dict[Value, int] = {}
    key: list[object] = []
    for block in op.blocks:
        numbers |= {argument: len(numbers) + i for i, argument in enumerate(block.arguments)}
        for inner in block.all_ops:
            key.append((signature(inner), *(numbers.get(v, v) for v in inputs_of(inner))))
            numbers |= {result: len(numbers) + i for i, result in enumerate(inner.results)}
    return tuple(key)


def _in_order(roots: Sequence[Op], within: Callable[[Value], bool]) -> list[Op]:
    """A depth-first search in post-order, without recursion: chains can be very long."""
    order: list[Op] = []
    seen: set[Op] = set()
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        stack = [(root, iter(inputs_of(root)))]
        while stack:
            for value in stack[-1][1]:
                op = value.op
                if op is not None and op not in seen and within(value):
                    seen.add(op)
                    stack.append((op, iter(inputs_of(op) if op.blocks else op.operands)))
                    break
            else:
                order.append(stack.pop()[0])
    return order
