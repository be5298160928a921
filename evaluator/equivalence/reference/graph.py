"""A module as plain nodes and numbered slots. Calls are inlined, and dead ops left out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DTYPES, Array, DType, kind_of
from hloeval.evaluator.equivalence.reference.formats import stored
from hloeval.ir.constants import read_constant
from hloeval.ir.raw import blocks, body, flattened

CONTROL_FLOW = frozenset({"while", "if", "case"})
_SPREADS = frozenset({"broadcast_in_dim", "broadcast", "reshape"})


class Unsupported(Exception):
    """The interpreter cannot run this module."""


class Type(NamedTuple):
    shape: tuple[int, ...]
    """With -1 for a bounded dimension, whose size only a run knows."""
    dtype: DType | None
    """None for a token or a tuple."""

    @property
    def size(self) -> int:
        return abs(prod(self.shape))

    @property
    def is_inexact(self) -> bool:
        return self.dtype is not None and kind_of(self.dtype) in ("float", "complex")


@dataclass(eq=False)
class Node:
    name: str
    """Such as `add` for StableHLO, and `chlo.erf` for another dialect."""
    operands: tuple[int, ...]
    results: tuple[int, ...]
    operand_types: tuple[Type, ...]
    types: tuple[Type, ...]
    regions: tuple["Block", ...]
    op: ir.Operation
    value: Array | None = None
    """Of a constant."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.types[0].shape

    @property
    def dtype(self) -> DType:
        dtype = self.types[0].dtype
        assert dtype is not None
        return dtype

    @cached_property
    def reads(self) -> frozenset[int]:
        """Its operands, and what its regions take from outside."""
        return frozenset(self.operands).union(*(region.captures for region in self.regions))

    def operand_dtype(self, position: int = 0) -> DType:
        dtype = self.operand_types[position].dtype
        assert dtype is not None
        return dtype

    def attribute(self, name: str) -> Any:
        return self.op.attributes.get(name)

    def scalar(self, name: str, default: Any = None) -> Any:
        return default if (found := self.attribute(name)) is None else found.value

    def integers(self, name: str, default: tuple[int, ...] = ()) -> tuple[int, ...]:
        return default if (found := self.attribute(name)) is None else tuple(map(int, found))

    def keyword(self, name: str) -> str:
        """The value of an enumeration, such as LT; empty if the op has none."""
        found = self.attribute(name)
        return "" if found is None else str(found).rstrip(">").replace("<", " ").split()[-1]


@dataclass(eq=False)
class Block:
    arguments: tuple[int, ...]
    nodes: list[Node]
    results: tuple[int, ...]

    @cached_property
    def captures(self) -> frozenset[int]:
        read = frozenset(self.results).union(*(node.reads for node in self.nodes))
        return read.difference(self.arguments, *(node.results for node in self.nodes))

    def walk(self) -> Iterator[Node]:
        """Each node before those in its regions."""
        for node in self.nodes:
            yield node
            for region in node.regions:
                yield from region.walk()

    def sources(self, slots: set[int]) -> set[int]:
        """These slots, and all from which this block computes them."""
        found = set(slots)
        for node in reversed(self.nodes):
            if not found.isdisjoint(node.results):
                found |= node.reads
        return found


@dataclass(eq=False)
class Graph:
    types: list[Type] = field(default_factory=list)
    """By slot."""
    producers: dict[int, Node] = field(default_factory=dict)
    main: Block = field(init=False)
    signature: str = ""
    unsupported: str = ""
    """Why the interpreter cannot run it, if so."""
    owner: object = None
    """Keeps the module alive, into which the nodes' ops point."""


def read_graph(text: str) -> Graph:
    """It also reads what the interpreter cannot run, such as a value of an unknown type."""
    with flattened(text) as main:
        reader = _Reader()
        reader.graph.owner = main
        reader.graph.main = reader.block(body(main))
        reader.graph.signature = _signature_of(main)
        return reader.graph


def _signature_of(main: ir.Operation) -> str:
    type_ = main.attributes["function_type"].value
    taken, given = (", ".join(map(str, types)) for types in (type_.inputs, type_.results))
    return f"({taken}) -> ({given})"


def carried_sources(loop: Node, slots: set[int]) -> list[int]:
    """The positions of the carried values on which these slots of a loop depend, on any trip."""
    condition, trip = loop.regions
    positions: set[int] = set()
    while True:
        found = condition.sources(slots) | trip.sources(slots)
        pairs = enumerate(zip(condition.arguments, trip.arguments, strict=True))
        if (reached := {n for n, pair in pairs if not found.isdisjoint(pair)}) == positions:
            return sorted(positions)
        positions = reached
        slots = slots | {trip.results[n] for n in positions}


class _Reader:
    def __init__(self) -> None:
        self.graph = Graph()
        self._slots: dict[ir.Value, int] = {}
        self._types: dict[ir.Type, Type] = {}

    def block(self, block: ir.Block) -> Block:
        arguments = tuple(map(self._new_slot, block.arguments))
        *views, end = block.operations
        nodes = [self._node(view.operation) for view in views]
        results = tuple(self._slots[value] for value in end.operands)
        live, kept = set(results), []
        for node in reversed(nodes):
            if not live.isdisjoint(node.results):
                live |= node.reads
                kept.append(node)
        return Block(arguments, kept[::-1], results)

    def _node(self, op: ir.Operation) -> Node:
        types = self.graph.types
        operands = tuple([self._slots[value] for value in op.operands])
        regions = tuple(map(self.block, blocks(op))) if len(op.regions) else ()
        results = tuple(map(self._new_slot, op.results))
        node = Node(
            op.name.removeprefix("stablehlo."),
            operands,
            results,
            tuple([types[slot] for slot in operands]),
            tuple([types[slot] for slot in results]),
            regions,
            op,
        )
        if (value := self._constant(node)) is not None:
            node.name, node.operands, node.operand_types, node.value = "constant", (), (), value
        self.graph.producers.update(dict.fromkeys(results, node))
        return node

    def _constant(self, node: Node) -> Array | None:
        """A broadcast scalar constant is a constant too, which saves a loop that op each trip."""
        if not node.types or node.types[0].dtype is None:
            return None
        if node.name in ("constant", "chlo.constant"):
            if (value := read_constant(node.op, node.shape, node.dtype)) is None:
                self.graph.unsupported = "the module does not hold the value of a constant"
                return None
            if value.size == 0 or any(value.strides):
                return stored(value, node.dtype)
            return _splat(stored(np.asarray(value.flat[0]), node.dtype), node.shape)
        if node.name == "chlo.constant_like":
            number = node.attribute("value").value
            return _splat(stored(np.array(number).astype(node.dtype), node.dtype), node.shape)
        source = self.graph.producers.get(node.operands[0]) if node.name in _SPREADS else None
        if source and source.value is not None and source.value.size:
            if source.value.size == 1 or not any(source.value.strides):
                return _splat(np.asarray(source.value.flat[0]), node.shape)
        return None

    def _new_slot(self, value: ir.Value) -> int:
        if (type_ := self._types.get(value.type)) is None:
            type_ = self._types[value.type] = self._type_of(value.type)
        self._slots[value] = slot = len(self.graph.types)
        self.graph.types.append(type_)
        return slot

    def _type_of(self, type_: ir.Type) -> Type:
        if isinstance(type_, ir.ShapedType):
            if type_.has_rank and str(type_.element_type) in DTYPES:
                shape = tuple(max(size, -1) for size in type_.shape)
                return Type(shape, DTYPES[str(type_.element_type)])
            self.graph.unsupported = f"it holds no values of the type {type_}"
        return Type((0,), None)


def _splat(value: Array, shape: tuple[int, ...]) -> Array:
    """A scalar is held as one of NumPy's, with which it computes ten times as fast."""
    return np.ndarray(shape, value.dtype, value, 0, (0,) * len(shape)) if shape else value[()]
