"""The nodes of the graph.

Nodes are hash-consed: building the same operation on the same operands twice gives one object.
So whatever two modules have in common is one node, and needs no proof.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from math import prod
from typing import Any, TypeAlias

import numpy as np

from hloeval.common.dtypes import Array, DType

Shape: TypeAlias = tuple[int, ...]

OPAQUE = np.dtype("V8")
"""The element type of what is no ordinary tensor, such as a token. Its shape is empty."""
BOOL, INDEX = np.dtype(np.bool_), np.dtype(np.int64)
ASSOCIATIVE = frozenset({"add", "multiply", "maximum", "minimum", "and", "or", "xor"})
"""These are commutative too."""


class Op(Enum):
    """Each comment gives a node's `operands`, then its `attributes`."""

    CONSTANT = auto()  # none; Literal
    ARGUMENT = auto()  # none; position in @main
    PLACEHOLDER = auto()  # none; a number. It stands for a parameter while its region is read
    PARAMETER = auto()  # none; position
    MAP = auto()  # any, of one shape; the function's name and details
    RESHAPE = auto()  # x
    TRANSPOSE = auto()  # x; the permutation
    BROADCAST = auto()  # x, of the result's rank
    SLICE = auto()  # x; a range for each dimension
    VIEW = auto()  # x; an offset, and a stride for each dimension, into the flat x
    CONCATENATE = auto()  # any; the dimension
    PAD = auto()  # x, value; (low, interior) for each dimension
    WINDOWS = auto()  # x; (size, stride, dilation) for each dimension
    READ = auto()  # x, starts for each dimension. Gives [window, *sizes]; every start is in range
    WRITE = auto()  # x, updates, starts; Region, or None to overwrite. Drops what is out of range
    PROMISE = auto()  # indices as [batch, window, component], guard; Promise. Gives the indices
    REDUCE = auto()  # x, init; an associative function. Along dimension 0
    SCAN = auto()  # x, init; the same, for every prefix
    DOT = auto()  # [batch, m, k], [batch, k, n]
    PRECISION = auto()  # an operand of a dot; how precisely the hardware is to read it
    ROWS = auto()  # any; a key, and how many leading dimensions are batch. Any other function
    LOOP = auto()  # what Loop.needs lists; Loop, slot


MOVES = frozenset(
    {Op.RESHAPE, Op.TRANSPOSE, Op.BROADCAST, Op.SLICE, Op.VIEW, Op.CONCATENATE, Op.PAD, Op.WINDOWS}
)


@dataclass(eq=False, slots=True, repr=False)
class Node:
    op: Op
    shape: Shape
    dtype: DType
    operands: tuple["Node", ...]
    attributes: tuple[Any, ...]
    number: int
    """Above that of every operand."""
    level: int
    """0 for what depends on no argument; else the depth of the innermost region it depends on."""
    parameters: int
    """Bit i is set if it depends on parameter i."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def function(self) -> str | None:
        """The name of an elementwise function."""
        return str(self.attributes[0]) if self.op is Op.MAP else None

    @property
    def head(self) -> Hashable:
        """All but the operands."""
        return self.op, self.shape, self.dtype, self.attributes, len(self.operands)

    def uses(self, position: int) -> bool:
        return bool(self.parameters >> position & 1)


@dataclass(frozen=True)
class Region:
    """A closed function: its results depend on nothing but parameters and constants."""

    results: tuple[Node, ...]

    @property
    def operator(self) -> str | None:
        """Its name, if the region is one associative function of its two parameters."""
        return self.operator_of(0, 1) if len(self.results) == 1 else None

    def operator_of(self, position: int, count: int) -> str | None:
        """The same for one result of a reducer of `count` inputs."""
        result = self.results[position]
        is_direct = all(operand.op is Op.PARAMETER for operand in result.operands)
        is_own = result.parameters == 1 << position | 1 << position + count
        return result.function if is_direct and is_own and result.function in ASSOCIATIVE else None


@dataclass(frozen=True, eq=False)
class Loop:
    """A closed `while`. Its parameters are the carried values (slots), a guard, and captures.

    The guard that is passed in is true where the branch that holds the loop is taken. The body
    reads it as "this trip is made", so whoever evaluates other trips must narrow it.
    """

    condition: Node
    updates: Mapping[int, Node]
    """The next value of each slot."""
    guard: int
    _needs: dict[int, tuple[int, ...]] = field(default_factory=dict)

    def slots_of(self, node: Node) -> set[int]:
        return {slot for slot in self.updates if node.uses(slot)}

    def closure(self, slots: Iterable[int]) -> set[int]:
        """These slots, and all that they depend on over any number of trips."""
        return set().union(*(self._reaches[slot] for slot in slots))

    def needs(self, slot: int) -> tuple[int, ...]:
        """The parameters on which the final value of a slot depends."""
        if slot not in self._needs:
            self._needs[slot] = self._needed_by(slot)
        return self._needs[slot]

    def _needed_by(self, slot: int) -> tuple[int, ...]:
        mask = self.condition.parameters | 1 << self.guard
        for each in self.closure({slot, *self.slots_of(self.condition)}):
            mask |= self.updates[each].parameters | 1 << each
        return tuple(position for position in range(mask.bit_length()) if mask >> position & 1)

    @cached_property
    def _reaches(self) -> dict[int, set[int]]:
        """Warshall's transitive closure."""
        reaches = {slot: {slot, *self.slots_of(node)} for slot, node in self.updates.items()}
        for middle in reaches:
            for reached in reaches.values():
                if middle in reached:
                    reached |= reaches[middle]
        return reaches


def splat_of(node: Node) -> Array | None:
    """The value of a constant whose elements are all alike."""
    if node.op is Op.CONSTANT and node.attributes[0].array.size == 1:
        return np.asarray(node.attributes[0].array.reshape(()))
    return None


def walk(roots: Iterable[Node], is_leaf: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Each node once, depth first, in an order that depends on the structure alone."""
    seen: set[Node] = set()
    pending = list(roots)[::-1]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            if is_leaf is None or not is_leaf(node):
                pending += node.operands[::-1]


def in_order(nodes: Iterable[Node]) -> list[Node]:
    """Operands before their users."""
    return sorted(nodes, key=lambda node: node.number)
