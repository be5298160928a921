"""One MLIR op, as the lowerings see it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from jaxlib.mlir import ir

from hloeval.common.dtypes import DType
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Region, Shape


class Type(NamedTuple):
    shape: Shape
    dtype: DType


@dataclass(frozen=True)
class Source:
    op: ir.Operation
    operands: Sequence[Node]
    types: Sequence[Type]
    """Of the results."""
    regions: Sequence[Region]
    guard: Node
    """Whether the op runs at all."""

    @property
    def name(self) -> str:
        """Without the dialect."""
        return str(self.op.name.partition(".")[2])

    @property
    def shape(self) -> Shape:
        return self.types[0].shape

    @property
    def dtype(self) -> DType:
        return self.types[0].dtype

    def __getitem__(self, name: str) -> Any:
        return self.op.attributes[name]

    def has(self, name: str) -> bool:
        return name in self.op.attributes

    def flag(self, name: str) -> bool:
        return self.has(name) and bool(self[name].value)

    def numbers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        return list(map(int, self[name] if self.has(name) else default))

    def word(self, name: str) -> str:
        """The value of an enumeration, such as LT of `#stablehlo<comparison_direction LT>`."""
        return str(self[name]).rstrip(">").split()[-1] if self.has(name) else ""

    def key(self, *without: str) -> tuple[Hashable, ...]:
        """The op's name, regions and attributes. One with a dot in its name is only a hint."""
        names = sorted(name for name in self.op.attributes if "." not in name)
        attributes = ((name, str(self[name])) for name in names if name not in without)
        return self.name, *self.regions, *attributes


Lowering: TypeAlias = Callable[[Graph, Source], Node | Sequence[Node] | None]
"""Gives None for a form that it does not cover, which then counts as an unknown function."""
LOWERINGS: dict[str, Lowering] = {}


def lowers(names: str, dialect: str = "stablehlo") -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update({f"{dialect}.{name}": lowering for name in names.split()})
        return lowering

    return register
