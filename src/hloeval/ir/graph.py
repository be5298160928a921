"""Handles to MLIR's values, ops and blocks.

The bindings crash on erased IR and are slow to query, so patterns see these handles instead.
An op is a draft, which is not in the module yet; or live, and backed by an MLIR op; or erased.
Only `Module` moves an op from one state to the next.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from math import prod
from typing import Any, Protocol

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import MLIR_NAMES, Array, DType, Kind, kind_of
from hloeval.ir.attributes import SHORT_NAMES, decode
from hloeval.ir.literals import is_splat, read_literal
from hloeval.ir.types import Shape, Type

CONSTANT = "stablehlo.constant"
_KEEP_SPLAT = ("stablehlo.broadcast_in_dim", "stablehlo.reshape")
_SPLAT_SEARCH_LIMIT = 4096
_SPACING = 2**100
_POSITION = re.compile(r'"([^"]*)":(\d+):(\d+)')

tick = count().__next__
"""A logical clock, which orders the creation of ops and the changes to them."""


class Observer(Protocol):
    """Is told what the handles are asked. The fuzzer learns from that what a pattern looks for."""

    def made_by(self, value: Value, names: tuple[str, ...]) -> None:
        """The caller asks which op defines the value, or whether it is a constant."""

    def attribute(self, op: Op, name: str) -> None:
        """The caller reads an attribute."""


OBSERVERS: list[Observer] = []
"""Only the last one is told."""


class Value:
    """A result of an op, or an argument of a block."""

    __slots__ = (
        *("_raw", "_users"),
        *("block", "dtype", "elements", "index", "op", "shape", "size", "type"),
    )

    def __init__(
        self, type_: Type, op: Op | None = None, block: Block | None = None, index: int = 0
    ) -> None:
        self.type = type_
        self.shape: Shape = type_.shape
        self.dtype: DType = type_.dtype
        self.size: int = prod(self.shape)
        self.op = op
        self.block = block
        self.index = index
        self.elements: Array | None = None
        """Where constant propagation caches its result."""
        self._raw: ir.Value | None = None
        self._users: dict[Op, None] = {}

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def kind(self) -> Kind:
        return kind_of(self.dtype)

    @property
    def users(self) -> list[Op]:
        """The live ops that take this value, each once."""
        return list(self._users)

    @property
    def user_count(self) -> int:
        return len(self._users)

    @property
    def defining_block(self) -> Block | None:
        """None for a draft that has no place yet."""
        return self.block if self.op is None else self.op.parent

    @property
    def constant(self) -> Array | None:
        """The value, if a constant op gives it."""
        if OBSERVERS:
            OBSERVERS[-1].made_by(self, (CONSTANT,))
        op = self.op
        if op is None or op.name != CONSTANT:
            return None
        if "value" not in op._decoded:
            source = op._origin or op
            op._decoded["value"] = read_literal(source._live(), self.type)
        found: Array | None = op._decoded["value"]
        return found

    @property
    def splat(self) -> Array | None:
        """The one element of a constant, or a broadcast of one, whose elements are all alike."""
        if OBSERVERS:
            OBSERVERS[-1].made_by(self, (CONSTANT,))
        op = self.op
        while op is not None and op.name in _KEEP_SPLAT and op.plain:
            op = op.operands[0].op
        if op is None or op.name != CONSTANT:
            return None
        if "splat" not in op._derived:
            array, element = op.results[0].constant, None
            if array is not None and (array.size <= _SPLAT_SEARCH_LIMIT or not any(array.strides)):
                element = np.asarray(array.flat[0]) if is_splat(array) else None
            op._derived["splat"] = element
        found: Array | None = op._derived["splat"]
        return found

    def made_by(self, *names: str) -> Op | None:
        """The op that gives this value, if it has one of the names."""
        if OBSERVERS:
            OBSERVERS[-1].made_by(self, names)
        op = self.op
        return op if op is not None and op.name in names and op.plain else None

    def __repr__(self) -> str:
        source = self.op.name if self.op else f"argument {self.index}"
        return f"<{source}: {MLIR_NAMES[self.dtype]}{list(self.shape)}>"


class Op:
    __slots__ = (
        *("_attributes", "_changed", "_created", "_decoded", "_derived", "_location", "_next"),
        *("_order", "_origin", "_position", "_previous", "_raw"),
        *("blocks", "erased", "name", "operands", "parent", "plain", "results"),
    )

    def __init__(
        self,
        name: str,
        operands: Sequence[Value],
        types: Iterable[Type],
        attributes: Mapping[str, Any] | None = None,
        blocks: Sequence[Block] = (),
    ) -> None:
        self.name = name
        self.operands = operands = tuple(operands)
        self.blocks = tuple(blocks)
        self.parent: Block | None = None
        self.erased = False
        self.plain = True
        """Every operand and result is a tensor of numbers with a static shape."""
        results: list[Value] = []
        for type_ in types:
            results.append(Value(type_, self, None, len(results)))
            if type_.opaque is not None:
                self.plain = False
        self.results = tuple(results)
        for value in operands:
            if value.type.opaque is not None:
                self.plain = False
        self._attributes: dict[str, Any] | None = dict(attributes) if attributes else {}
        self._decoded: dict[str, Any] = {}
        if name == CONSTANT and attributes:
            self._decoded.update(attributes)
        self._derived: dict[str, Any] = {}
        """Cached functions of the name, attributes and types, none of which ever change."""
        self._raw: ir.Operation | None = None
        self._location: ir.Location | None = None
        self._position: str | None = None
        self._order = 0
        """Grows along the block. MLIR would renumber the block after every insertion."""
        self._origin: Op | None = None
        self._previous: Op | None = None
        self._next: Op | None = None
        self._created = self._changed = tick()
        for block in self.blocks:
            block.owner = self

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only

    @property
    def short_name(self) -> str:
        """StableHLO's ops go without their dialect: `add`, but `chlo.erf`."""
        return self.name.removeprefix("stablehlo.")

    @property
    def is_draft(self) -> bool:
        return self._raw is None and not self.erased

    @property
    def origin(self) -> Op | None:
        """For a draft that is a clone, the live op that it goes back to."""
        return self._origin

    def __getitem__(self, name: str) -> Any:
        """An attribute: a number, str, tuple, mapping or dataclass where it has such a form."""
        if OBSERVERS:
            OBSERVERS[-1].attribute(self, name)
        if name not in self._decoded:
            stored, full_name = self._stored(), self._full_name(name)
            if full_name not in stored:
                if self.name == CONSTANT and name == "value":
                    return self.result.constant
                raise KeyError(f"{self.name} has no attribute {name}, only {sorted(stored)}")
            value = stored[full_name]
            if isinstance(value, ir.Attribute):
                value = decode(full_name, value)
            self._decoded[name] = value
        return self._decoded[name]

    def get(self, name: str, default: Any = None) -> Any:
        if self._full_name(name) in self._stored():
            return self[name]
        if OBSERVERS:
            OBSERVERS[-1].attribute(self, name)
        return default

    @property
    def attributes(self) -> dict[str, Any]:
        """All of them, but for a constant's value."""
        names = (name for name in self._stored() if (self.name, name) != (CONSTANT, "value"))
        return {name: self[name] for name in names}

    @property
    def location(self) -> str:
        """Where the op, or the one that it replaced, stands in the source."""
        if self._position is None:
            found = _POSITION.search(str(self._location or self._live().location))
            prefix = found and ("line " if found[1] == "-" else f"{found[1]}:")
            self._position = f"{prefix}{found[2]}" if found else "unknown location"
        return self._position

    def walk(self) -> list[Op]:
        """This op and all within it, terminators too, in pre-order."""
        found = [self]
        if self.blocks:
            self._collect(found)
        return found

    def is_before(self, other: Op) -> bool:
        """Whether this op comes earlier in the block of `other`, or in a block around it."""
        while other.parent is not self.parent:
            if other.parent is None or other.parent.owner is None:
                return False
            other = other.parent.owner
        return self.parent is not None and self._order < other._order

    def _collect(self, found: list[Op]) -> None:
        for block in self.blocks:
            op = block._first
            while op is not None:
                found.append(op)
                if op.blocks:
                    op._collect(found)
                op = op._next

    def _full_name(self, name: str) -> str:
        return SHORT_NAMES[self.name].get(name, name) if self.name in SHORT_NAMES else name

    def _stored(self) -> dict[str, Any]:
        """Attributes as they were given or read. A constant's value is not among those read."""
        if self._attributes is None:
            raw = self._live().attributes
            hidden = "value" if self.name == CONSTANT else None
            # By position, since iterating ends with a slow exception in C++.
            named = (raw[index] for index in range(len(raw)))
            self._attributes = {each.name: each.attr for each in named if each.name != hidden}
        return self._attributes

    def _live(self) -> ir.Operation:
        if self._raw is None:
            state = "was erased" if self.erased else "is not in the module"
            raise ValueError(f"this {self.name} {state}")
        return self._raw

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Block:
    """A region's one block. Its last op is the terminator."""

    __slots__ = ("_first", "_last", "_raw", "arguments", "owner")

    def __init__(self, types: Iterable[Type]) -> None:
        self.arguments = tuple(Value(type_, None, self, i) for i, type_ in enumerate(types))
        self.owner: Op | None = None
        self._raw: ir.Block | None = None
        self._first: Op | None = None
        self._last: Op | None = None

    @property
    def all_ops(self) -> list[Op]:
        ops, op = [], self._first
        while op is not None:
            ops.append(op)
            op = op._next
        return ops

    @property
    def ops(self) -> list[Op]:
        """All but the terminator."""
        return self.all_ops[:-1]

    @property
    def terminator(self) -> Op:
        assert self._last is not None
        return self._last

    @property
    def returns(self) -> tuple[Value, ...]:
        return self.terminator.operands

    def _link(self, op: Op, before: Op | None = None) -> None:
        previous = self._last if before is None else before._previous
        op.parent, op._previous, op._next = self, previous, before
        if previous is None:
            self._first = op
        else:
            previous._next = op
        if before is None:
            self._last = op
        else:
            before._previous = op
        low = 0 if previous is None else previous._order
        high = low + (_SPACING << 8) if before is None else before._order
        op._order = low + (high - low >> 8)  # most often, more ops follow at the same place
        if op._order == low:
            for number, each in enumerate(self.all_ops, 1):
                each._order = number * _SPACING

    def _unlink(self, op: Op) -> None:
        if op._previous is None:
            self._first = op._next
        else:
            op._previous._next = op._next
        if op._next is None:
            self._last = op._previous
        else:
            op._next._previous = op._previous
        op.parent = op._previous = op._next = None
