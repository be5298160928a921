"""The expressions of many elements at once, where they have the same structure."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.proof.algebra.terms import (
    ARGUMENT,
    CONSTANT,
    READ,
    UNKNOWN_TERM,
    Block,
    Terms,
)
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE

_MOST_OPTIONS = 2**12
_MOST_TERMS = 2**20


@dataclass(eq=False)
class Expression:
    """One term for each element of a group. Whatever is not expanded stands for any value."""

    terms: Array
    dtype: DType
    function: tuple[Any, ...] = (UNKNOWN_TERM,)
    operands: list["Expression"] = field(default_factory=list)
    value: Array | None = None
    """Of a constant."""
    element: tuple[int, int] | None = None
    """Of an argument: its position, and the flat index that the group's first element reads."""
    labels: Array | None = None
    """Set where the elements of the group part ways; those with equal labels go on together."""


def extract(terms: Terms, a: Array, b: Array, most: int) -> tuple[Expression, Expression]:
    """Breadth first, up to `most` functions. Terms with equal fingerprints are one expression."""
    found: dict[bytes, Expression] = {}
    pending: deque[tuple[Expression, Block]] = deque()

    def visit(numbers: Array) -> Expression:
        positions = terms.blocks_of(numbers := terms.earliest(numbers))
        block, is_uniform = terms.blocks[positions[0]], (positions == positions[0]).all()
        keys = block.pick(block.keys[True], numbers) if is_uniform else terms.keys_of(numbers)
        if (expression := found.get(key := keys.tobytes())) is not None:
            return expression
        expression = found[key] = Expression(numbers, block.dtype)
        if block.function[0] == CONSTANT and block.table is not None:
            if (keys == keys[0]).all():
                expression.function, expression.value = (
                    block.function,
                    block.pick(block.table, numbers[:1]),
                )
            else:
                expression.labels = keys
        elif not is_uniform:
            expression.labels = positions
        elif block.function[0] == ARGUMENT and block.dtype != OPAQUE:
            expression.element = block.function[1], int(numbers[0]) - block.start
        elif block.operands:
            pending.append((expression, block))
        return expression

    roots = visit(a), visit(b)
    while pending and (most := most - 1) >= 0:
        expression, block = pending.popleft()
        if (operands := operands_of(block, expression.terms)) is not None:
            most -= len(operands) // 16
            expression.function, expression.operands = block.function, list(map(visit, operands))
    return roots


def operands_of(block: Block, terms: Array) -> list[Array] | None:
    """For a read, the choice and then the options. None if those are too many."""
    operands = [block.pick(operand, terms) for operand in block.operands]
    if block.function[0] != READ or block.table is None:
        return operands
    if block.table.shape[1] > _MOST_OPTIONS or block.table.shape[1] * len(terms) > _MOST_TERMS:
        return None
    return [operands[0], *block.table[operands[1]].T]


def nodes_of(
    roots: Iterable[Expression], leaves: Iterable[Expression] = ()
) -> Iterator[Expression]:
    """Each once, operands first. It does not look inside the `leaves`."""
    seen, closed = set(), set(leaves)
    pending = [(root, False) for root in roots]
    while pending:
        node, is_done = pending.pop()
        if is_done:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending += [] if node in closed else [(operand, False) for operand in node.operands]


def common_to(a: Expression, b: Expression) -> set[Expression]:
    return {node for node in set(nodes_of([a])) & set(nodes_of([b])) if node.operands}


def structure_of(a: Expression, b: Expression, leaves: set[Expression]) -> Hashable:
    """Equal for two questions that are the same up to the names of their variables."""
    numbers: dict[Expression, int] = {}
    rows: list[Hashable] = []
    for node in nodes_of([a, b], leaves):
        numbers[node] = len(numbers)
        operands = () if node in leaves else tuple(numbers[each] for each in node.operands)
        value = None if node.value is None else np.asarray(node.value).tobytes()
        rows.append((node.function if operands else None, node.dtype, operands, value))
    return tuple(rows), numbers[a], numbers[b]
