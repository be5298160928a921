"""Which values of a function of drafts are visible, used, or needed for a loop to end.

The block without an owner is the body of `@main`.
"""

from collections.abc import Iterator

from hloeval.ir import editing
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.traits import CONTROL_FLOW, WHILE


def statements(block: Block) -> Iterator[Op]:
    """The ops of a block and of its loops and branches, not those of reducers and comparators."""
    for op in block.ops:
        yield op
        if op.name in CONTROL_FLOW:
            for inner in op.blocks:
                yield from statements(inner)


def inputs(op: Op) -> tuple[Value, ...]:
    """Its operands, and every value that its regions use."""
    return tuple(editing.operands_in([op])) if op.blocks else op.operands


def used(block: Block) -> list[Value]:
    """Once for each use."""
    return [value for op in block.all_ops for value in inputs(op)]


def parent(op: Op) -> Block:
    assert op.parent is not None
    return op.parent


def is_isolated(op: Op) -> bool:
    """XLA lets loops and branches use outer values, but not reducers and comparators."""
    owner = parent(op).owner
    return owner is not None and (owner.name not in CONTROL_FLOW or is_isolated(owner))


def visible_at(op: Op) -> list[Value]:
    block = parent(op)
    earlier = (value for other in block.ops if other.is_before(op) for value in other.results)
    return [*(visible_at(block.owner) if block.owner else ()), *block.arguments, *earlier]


def prune(block: Block) -> None:
    """Drop the ops, and the arguments of `@main`, on which no result depends."""
    live = set(block.returns)
    for op in reversed(block.ops):
        if live.isdisjoint(op.results):
            editing.remove(op)
            continue
        for inner in op.blocks:
            prune(inner)
        live.update(inputs(op))
    if block.owner is None:
        editing.set_arguments(block, [value for value in block.arguments if value in live])


def loop_controls(main: Block) -> set[Value]:
    """The values on which the end of some loop depends. A mutation of one could make it endless."""
    carried: dict[Value, tuple[Value, ...]] = {}
    pending: list[Value] = []
    for loop in (op for op in statements(main) if op.name == WHILE):
        condition, body = loop.blocks
        pending += condition.returns
        roles = loop.results, condition.arguments, body.arguments, loop.operands, body.returns
        for values in zip(*roles, strict=True):
            carried |= dict.fromkeys(values[:3], values)
    found: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += carried.get(value) or (inputs(value.op) if value.op else ())
    return found
