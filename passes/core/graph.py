"""Handles to MLIR's values, ops and blocks.

The bindings crash on erased IR and are slow to query, so patterns see these handles instead.
An op is a draft, which is not in the module yet; or live, and backed by an MLIR op; or erased.
Only the rewriter moves an op from one state to the next.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jaxlib.mlir import ir

from hloeval.common.dtypes import MLIR_NAMES, Array, DType
from hloeval.passes.core.attributes import decode
from hloeval.passes.core.literals import read_literal
from hloeval.passes.core.types import Shape, Type

CONSTANT = "stablehlo.constant"
_POSITION = re.compile(r'"([^"]*)":(\d+):(\d+)')


class Value:
    """A result of an op, or an argument of a block."""

    __slots__ = ("_known", "_raw", "_users", "block", "dtype", "index", "op", "shape", "type")

    def __init__(
        self, type_: Type, op: Op | None = None, block: Block | None = None, index: int = 0
    ) -> None:
        self.type = type_
        self.shape: Shape = type_.shape
        self.dtype: DType = type_.dtype
        self.op = op
        self.block = block
        self.index = index
        self._raw: ir.Value | None = None
        self._users: dict[Op, None] = {}
        self._known: Array | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def users(self) -> list[Op]:
        """The live ops that take this value, each once."""
        return list(self._users)

    @property
    def user_count(self) -> int:
        return len(self._users)

    @property
    def constant(self) -> Array | None:
        """The value, if a constant op gives it."""
        op = self.op
        if op is None or op.name != CONSTANT:
            return None
        if "value" not in op._decoded:
            source = op._origin or op
            op._decoded["value"] = read_literal(source._live(), self.type)
        found: Array | None = op._decoded["value"]
        return found

    def made_by(self, *names: str) -> Op | None:
        """The op that gives this value, if it has one of the names."""
        op = self.op
        return op if op is not None and op.name in names and op.plain else None

    def __repr__(self) -> str:
        source = self.op.name if self.op else f"argument {self.index}"
        return f"<{source}: {MLIR_NAMES[self.dtype]}{list(self.shape)}>"


class Op:
    __slots__ = (
        *("_attributes", "_decoded", "_location", "_next", "_origin", "_previous", "_raw"),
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
        self.operands = tuple(operands)
        self.results = tuple(Value(type_, self, None, i) for i, type_ in enumerate(types))
        self.blocks = tuple(blocks)
        self.parent: Block | None = None
        self.erased = False
        self.plain = all(value.type.opaque is None for value in self.operands + self.results)
        """Every operand and result is a tensor of numbers with a static shape."""
        self._decoded: dict[str, Any] = dict(attributes or {})
        self._attributes: dict[str, Any] | None = dict(self._decoded)
        self._raw: ir.Operation | None = None
        self._location: ir.Location | None = None
        self._origin: Op | None = None
        self._previous: Op | None = None
        self._next: Op | None = None
        for block in self.blocks:
            block.owner = self

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only

    @property
    def is_draft(self) -> bool:
        return self._raw is None and not self.erased

    def __getitem__(self, name: str) -> Any:
        """An attribute: an int, bool, str or tuple where it has such a form."""
        if name not in self._decoded:
            value = self._stored()[name]
            self._decoded[name] = decode(name, value) if isinstance(value, ir.Attribute) else value
        return self._decoded[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._stored() else default

    @property
    def location(self) -> str:
        """Where the op, or the one that it replaced, stands in the source."""
        found = _POSITION.search(str(self._location or self._live().location))
        if found is None:
            return "unknown location"
        return f"line {found[2]}" if found[1] == "-" else f"{found[1]}:{found[2]}"

    def walk(self) -> Iterator[Op]:
        """This op and all within it, terminators too, each before those that it holds."""
        pending = [self]
        while pending:
            op = pending.pop()
            yield op
            for block in reversed(op.blocks):
                pending += reversed(block.all_ops)

    def _stored(self) -> dict[str, Any]:
        """Attributes as they were given or read. A constant's value is not among those read."""
        if self._attributes is None:
            raw = self._live().attributes
            hidden = "value" if self.name == CONSTANT else None
            self._attributes = {name: raw[name] for name in raw if name != hidden}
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


def home_of(value: Value) -> Block | None:
    """The block that defines the value; None for a draft that has no place yet."""
    return value.block if value.op is None else value.op.parent
