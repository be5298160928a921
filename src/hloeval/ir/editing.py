"""Whole functions of drafts, which are edited in place and may be ill-typed in between.

Passes never use this: a pattern's drafts do not change. It serves tools that make modules, such as
the fuzzer. They read a function here or start from none, and `printing` turns it into text.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from hloeval.ir import raw
from hloeval.ir.attributes import decode_exactly, ungrouped
from hloeval.ir.drafts import RETURN, copy_ops
from hloeval.ir.graph import CONSTANT, Block, Op, Value
from hloeval.ir.literals import read_literal
from hloeval.ir.types import Type, TypeTable


def read_main(text: str) -> Block:
    """The body of `@main`, with its calls inlined."""
    with raw.flattened(text) as main:
        return _read(raw.body(main), TypeTable(), {})


def block_of(
    arguments: Iterable[Value] = (), ops: Iterable[Op] = (), returns: Sequence[Value] = ()
) -> Block:
    block = Block(())
    set_arguments(block, arguments)
    for op in (*ops, Op(RETURN, returns, ())):
        block._link(op)
    return block


def attributes_of(op: Op) -> dict[str, Any]:
    """The op's own dictionary, to read and to edit. `op[name]` does not follow such edits.

    In an op that was read, they are `ungrouped`, and a splat's `value` has only one element.
    """
    return op._stored()


def insert(op: Op, before: Op) -> None:
    """Put the op in front of another, which may end a block. It leaves its old place."""
    remove(op)
    assert before.parent is not None
    before.parent._link(op, before)


def remove(op: Op) -> None:
    if op.parent is not None:
        op.parent._unlink(op)


def duplicate(op: Op) -> Op:
    """A copy with the same operands, placed right after the op."""
    (copy,) = copy_ops([op], {})
    for each in copy.walk():
        each._attributes = dict(each._stored())
    assert op._next is not None
    insert(copy, op._next)
    return copy


def set_type(value: Value, type_: Type) -> None:
    value.type, value.shape, value.dtype = type_, type_.shape, type_.dtype
    value.size = prod(type_.shape)


def set_operand(op: Op, position: int, value: Value) -> None:
    """One past the last position adds an operand."""
    op.operands = (*op.operands[:position], value, *op.operands[position + 1 :])


def add_result(op: Op, type_: Type) -> None:
    op.results = (*op.results, Value(type_, op, None, len(op.results)))


def set_blocks(op: Op, blocks: Iterable[Block]) -> None:
    op.blocks = tuple(blocks)
    for block in op.blocks:
        block.owner = op


def set_arguments(block: Block, values: Iterable[Value]) -> None:
    """A value that was the result of an op stops being that."""
    block.arguments = tuple(values)
    for index, value in enumerate(block.arguments):
        value.op, value.block, value.index = None, block, index


def add_argument(block: Block, type_: Type) -> Value:
    block.arguments = (*block.arguments, Value(type_, None, block, len(block.arguments)))
    return block.arguments[-1]


def set_returns(block: Block, values: Iterable[Value]) -> None:
    block.terminator.operands = tuple(values)


def operands_in(ops: Iterable[Op]) -> list[Value]:
    """Of these ops and of all within them, once for each use."""
    return [value for op in ops for inner in op.walk() for value in inner.operands]


def replace_uses(ops: Iterable[Op], mapping: Mapping[Value, Value]) -> None:
    """In these ops and in all within them."""
    for op in ops:
        for inner in op.walk():
            inner.operands = tuple([mapping.get(value, value) for value in inner.operands])


def _read(source: ir.Block, types: TypeTable, values: dict[ir.Value, Value]) -> Block:
    arguments = raw.items(source.arguments)
    block = Block([types.read(argument.type) for argument in arguments])
    values.update(zip(arguments, block.arguments, strict=True))
    for view in source.operations:
        original = view.operation
        results = raw.items(original.results)
        op = Op(
            original.name,
            [values[operand] for operand in raw.items(original.operands)],
            [types.read(result.type) for result in results],
            None,
            [_read(inner, types, values) for inner in raw.blocks(original)],
        )
        op._attributes = _attributes(op, original)
        values.update(zip(results, op.results, strict=True))
        block._link(op)
    return block


def _attributes(op: Op, original: ir.Operation) -> dict[str, Any]:
    if op.name == CONSTANT and (array := read_literal(original, op.result.type)) is not None:
        return {"value": np.array(array if any(array.strides) else array.flat[:1])}
    if not (stored := raw.items(original.attributes)):
        return {}
    return ungrouped(op.name, {a.name: decode_exactly(op.name, a.name, a.attr) for a in stored})
