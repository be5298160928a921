"""A module as plain objects, which may be ill-typed in the middle of a mutation."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hloeval.common.dtypes import DTYPES
from hloeval.evaluator.fuzz.generate.values import Shape, tensor

CONTROL_FLOW = ("while", "if", "case")


class Type(NamedTuple):
    shape: Shape
    element: str
    """For a token or a tuple, the whole type."""

    def __str__(self) -> str:
        return tensor(self.shape, self.element) if self.is_tensor else self.element

    @property
    def is_tensor(self) -> bool:
        return self.element in DTYPES

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scalar(self) -> Type:
        return Type((), self.element)


@dataclass(eq=False)
class Value:
    type: Type
    op: Op | None = None
    """None for a parameter of a region."""


@dataclass(eq=False)
class Op:
    name: str
    """StableHLO's ops go without their dialect: `add`, but `chlo.erf`."""
    operands: list[Value]
    region: Region
    attributes: dict[str, Any] = field(default_factory=dict)
    """Integers, tuples of them, a constant's array, or MLIR text. Repair draws what is missing."""
    regions: list[Region] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    fitted: list[Type] | None = None
    """The operands' types when the op was last valid. None marks a new op, [] a changed one."""

    def inputs(self) -> list[Value]:
        """Its operands, and every value that its regions use."""
        inner = (region.used() for region in self.regions)
        return [*self.operands, *(value for values in inner for value in values)]

    def copy(self) -> Op:
        """A twin with the same operands, placed right after this op."""
        twin = self._copied(self.region, {})
        self.region.ops.insert(self.region.ops.index(self) + 1, twin)
        return twin

    def _copied(self, region: Region, mapping: dict[Value, Value]) -> Op:
        operands = [mapping.get(value, value) for value in self.operands]
        twin = Op(self.name, operands, region, dict(self.attributes), fitted=self.fitted)
        for old in self.regions:
            new = Region([Value(value.type) for value in old.parameters], twin)
            mapping.update(zip(old.parameters, new.parameters, strict=True))
            new.ops = [op._copied(new, mapping) for op in old.ops]
            new.returns = [mapping.get(value, value) for value in old.returns]
            twin.regions.append(new)
        twin.results = [Value(value.type, twin) for value in self.results]
        mapping.update(zip(self.results, twin.results, strict=True))
        return twin


@dataclass(eq=False)
class Region:
    """The region without an owner is the body of `@main`, and stands for the whole module."""

    parameters: list[Value] = field(default_factory=list)
    owner: Op | None = None
    ops: list[Op] = field(default_factory=list)
    returns: list[Value] = field(default_factory=list)

    @property
    def is_closed(self) -> bool:
        """XLA lets loops and branches use outer values, but not reducers and comparators."""
        owner = self.owner
        return owner is not None and (owner.name not in CONTROL_FLOW or owner.region.is_closed)

    def add(self, name: str, operands: list[Value], before: Op | None = None) -> Op:
        op = Op(name, operands, self)
        self.ops.insert(self.ops.index(before) if before else len(self.ops), op)
        return op

    def used(self) -> list[Value]:
        return [*(value for op in self.ops for value in op.inputs()), *self.returns]

    def walk(self) -> Iterator[Op]:
        """The ops of this region and its loops and branches."""
        for op in self.ops:
            yield op
            for region in op.regions if op.name in CONTROL_FLOW else ():
                yield from region.walk()

    def visible(self, before: Op | None = None) -> list[Value]:
        earlier = self.ops[: self.ops.index(before)] if before else self.ops
        outer = self.owner.region.visible(self.owner) if self.owner else []
        return [*outer, *self.parameters, *(value for op in earlier for value in op.results)]

    def replace(self, old: Value, new: Value) -> None:
        """Give every user of `old` the value `new`, but for the op that makes `new`."""
        self.returns = [new if value is old else value for value in self.returns]
        for op in self.ops:
            if op is not new.op:
                op.operands = [new if value is old else value for value in op.operands]
                for region in op.regions:
                    region.replace(old, new)

    def prune(self) -> None:
        """Drop the ops, and the arguments of `@main`, on which no result depends."""
        live, kept = set(self.returns), []
        for op in reversed(self.ops):
            if live.intersection(op.results):
                for region in op.regions:
                    region.prune()
                live.update(op.inputs())
                kept.append(op)
        self.ops = kept[::-1]
        if self.owner is None:
            self.parameters = [value for value in self.parameters if value in live]


def loop_controls(main: Region) -> set[Value]:
    """The values on which the end of some loop depends. A mutation of one could make it endless."""
    carried: dict[Value, tuple[Value, ...]] = {}
    pending: list[Value] = []
    for loop in (op for op in main.walk() if op.name == "while"):
        condition, body = loop.regions
        pending += condition.returns
        roles = loop.results, condition.parameters, body.parameters, loop.operands, body.returns
        for values in zip(*roles, strict=True):
            carried |= dict.fromkeys(values[:3], values)
    found: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += carried.get(value) or (value.op.inputs() if value.op else [])
    return found
