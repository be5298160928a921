"""Counted loops: their counters, their bound and their number of trips."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array, integer_limits
from hloeval.ir import traits
from hloeval.ir.builders import build
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.arithmetic import (
    DIRECTIONS,
    MIRRORED,
    NEGATED,
    direction_of,
    is_integer,
)
from hloeval.passes.analysis.indices import per_trip

MASKED = "hloeval.masked"
"""Marks a batched loop that runs until its last lane has ended."""
KEEP_ATTRIBUTE = "hloeval.keep"
"""A loop with this attribute, or this frontend attribute, stays as it is."""
_SIMULATED_TRIPS = 2**17


class InductionVariable(NamedTuple):
    """A carried integer that gains the same constant on every trip, wrapping around."""

    start: Value
    step: int


class Bound(NamedTuple):
    """The body runs only while `counter direction limit` holds."""

    position: int
    direction: str
    limit: Value
    """Defined outside the loop."""
    is_whole: bool
    """The condition asks nothing else."""


class Loop:
    """A reading of a `while`, valid until the loop changes."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.condition, self.body = op.blocks

    @property
    def is_marked(self) -> bool:
        frontend = self.op.get("mhlo.frontend_attributes")
        return self.op.get(KEEP_ATTRIBUTE, False) is not False or (
            frontend is not None and KEEP_ATTRIBUTE in frontend
        )

    @cached_property
    def is_kept(self) -> bool:
        """It, or a loop within it, is marked."""
        return any(Loop(op).is_marked for op in self.op.walk() if op.name == traits.WHILE)

    @cached_property
    def has_effects(self) -> bool:
        return traits.has_effects(self.op)

    @cached_property
    def induction_variables(self) -> dict[int, InductionVariable]:
        found = {}
        for position, argument in enumerate(self.body.arguments):
            if is_integer(argument.dtype) and argument.size == 1:
                base, step = split_offset(self.body.returns[position])
                if base is argument:
                    half = 2 ** (8 * argument.dtype.itemsize - 1)
                    step = (step + half) % (2 * half) - half
                    found[position] = InductionVariable(self.op.operands[position], step)
        return found

    def induction_values(self, first: int, count: int) -> dict[Value, Array]:
        """What the counters with constant starts hold on some trips, in both regions."""
        values = {}
        trips = np.arange(first, first + count, dtype=np.uint64)
        for position, (start, step) in self.induction_variables.items():
            if (number := build.integer_of(start)) is not None:
                array = trips * np.uint64(step % 2**64) + np.uint64(number % 2**64)
                for block in self.op.blocks:
                    values[block.arguments[position]] = array.astype(start.dtype)
        return values

    @cached_property
    def bound(self) -> Bound | None:
        terms = [(self.condition.returns[0], True)]
        for term, is_whole in terms:
            if (both := term.made_by(traits.AND)) and len(terms) < 16:
                terms += [(operand, False) for operand in both.operands]
            elif (found := self._bound(term, is_whole)) is not None:
                return found
        return None

    def _bound(self, term: Value, is_whole: bool) -> Bound | None:
        negation = term.made_by("stablehlo.not")
        op = (negation.operands[0] if negation else term).made_by(traits.COMPARE)
        if op is None or (direction := direction_of(op)) is None:
            return None
        direction = NEGATED[direction] if negation else direction
        for facing, (counter, limit) in (
            (direction, op.operands),
            (MIRRORED[direction], op.operands[::-1]),
        ):
            if limit.block is self.condition and self.is_unchanged(limit.index):
                limit = self.op.operands[limit.index]
            is_induction = (
                counter.block is self.condition and counter.index in self.induction_variables
            )
            if (
                is_induction
                and self.induction_variables[counter.index].step
                and limit.defining_block is not self.condition
            ):
                return Bound(counter.index, facing, limit, is_whole)
        return None

    @property
    def is_stale(self) -> bool:
        """A start or the limit has been rewritten since it was read."""
        read = [start for start, _ in self.induction_variables.values()]
        read += [self.bound.limit] if self.bound else []
        return any(value.op is not None and value.op.erased for value in read)

    def is_unchanged(self, position: int) -> bool:
        return self.body.returns[position] in (
            self.body.arguments[position],
            self.op.operands[position],
        )

    @cached_property
    def trip_count(self) -> int | None:
        """How often the body runs, if that is a constant."""
        if (solved := self._solve()) is not None:
            return solved
        first, count = 0, 64
        while first < _SIMULATED_TRIPS:
            holds = per_trip(self.condition.returns[0], self.induction_values(first, count))
            if holds is None:
                return None
            if not holds.all():
                return first + int(np.argmin(holds))
            first, count = first + count, count * 16
        return None

    def _solve(self) -> int | None:
        """The trips of a counter that reaches a constant limit without wrapping around."""
        if self.bound is None or not self.bound.is_whole:
            return None
        position, direction, limit_value, _ = self.bound
        start_value, step = self.induction_variables[position]
        start, limit = build.integer_of(start_value), build.integer_of(limit_value)
        if start is None or limit is None:
            return None
        if not DIRECTIONS[direction](np.array(start, object), np.array(limit, object)):
            return 0
        if direction == "NE" and (limit - start) % step == 0:
            trips = (limit - start) // step
        elif direction in (("LT", "LE") if step > 0 else ("GT", "GE")):
            trips = (abs(limit - start) - (direction in ("LT", "GT"))) // abs(step) + 1
        else:
            return None
        low, high = integer_limits(start_value.dtype)
        return trips if trips > 0 and low <= start + trips * step <= high else None


def split_offset(value: Value) -> tuple[Value, int]:
    """An integer as another one plus a constant, modulo its type's size."""
    offset = 0
    for _ in range(8):
        op = value.made_by(traits.ADD, traits.SUBTRACT)
        if op is None:
            break
        left, right = op.operands
        if (number := build.integer_of(right)) is not None:
            value, offset = left, offset + (number if op.name == traits.ADD else -number)
        elif op.name == traits.ADD and (number := build.integer_of(left)) is not None:
            value, offset = right, offset + number
        else:
            break
    return value, offset
