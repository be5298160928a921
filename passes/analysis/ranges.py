"""The least and greatest value of integers, given the ranges of the counters around them."""

from itertools import product
from math import inf
from typing import TypeAlias

from hloeval.common.dtypes import Array, integer_limits
from hloeval.ir import traits
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.arithmetic import MIRRORED, NEGATED, direction_of, is_discrete
from hloeval.passes.analysis.indices import per_trip
from hloeval.passes.analysis.loops import Loop

Interval: TypeAlias = tuple[int, int]

_DEPTH_LIMIT = 100
_ENUMERATED_TRIPS = 2**16
_SPECULATED_TRIPS = 256
_IMPLIED = {"LT": ("LT", "LE", "NE"), "GT": ("GT", "GE", "NE"), "EQ": ("EQ", "LE", "GE")}
_KEEP_ELEMENTS = traits.VIEWS | {
    traits.SLICE,
    traits.DYNAMIC_SLICE,
    traits.GATHER,
    "stablehlo.reverse",
}


class Ranges:
    """What it has found stays true while the module is rewritten, if less sharp than it might."""

    def __init__(self, overrun: Op | None = None) -> None:
        """`overrun` is a loop whose body is also to run in lanes where its condition is false."""
        self._overrun = overrun
        self._intervals: dict[Value, Interval] = {}
        self._loops: dict[Op, Loop] = {}
        self._induction_values: dict[Op, dict[Value, Array]] = {}

    def of(self, value: Value, depth: int = _DEPTH_LIMIT) -> Interval:
        """Holds for every element. The value must be an integer or a boolean."""
        if value not in self._intervals:
            least, most = limits = integer_limits(value.dtype)
            if not depth:
                return limits
            found = self._find(value, depth - 1) if is_discrete(value.dtype) else None
            fits = found is not None and least <= found[0] <= found[1] <= most
            self._intervals[value] = found if found and fits else limits
        return self._intervals[value]

    def exactly(self, value: Value, within: Value | None = None) -> Array | None:
        """The value on each trip of the loop around it, or `within`, if its counters decide it."""
        block = (within or value).defining_block
        while block and block.owner and block.owner.name in (traits.IF, traits.CASE):
            block = block.owner.parent
        owner = block.owner if block else None
        if owner is None or owner.name != traits.WHILE or block is not owner.blocks[1]:
            return None
        if owner not in self._induction_values:
            loop = self.loop(owner)
            trips = (
                loop.trip_count if loop.trip_count and loop.trip_count <= _ENUMERATED_TRIPS else 0
            )
            self._induction_values[owner] = loop.induction_values(0, trips) if trips else {}
        counters = self._induction_values[owner]
        return per_trip(value, counters) if counters else None

    def holds(self, direction: str, a: Value, b: Value) -> bool:
        """Whether `a direction b` is certain for every element."""
        (a_low, a_high), (b_low, b_high) = self.of(a), self.of(b)
        by_interval = {
            "LT": a_high < b_low,
            "LE": a_high <= b_low,
            "GT": a_low > b_high,
            "GE": a_low >= b_high,
            "NE": a_high < b_low or a_low > b_high,
            "EQ": a_low == a_high == b_low == b_high,
        }
        if by_interval[direction] or (a is b and direction in _IMPLIED["EQ"]):
            return True
        return self._is_bound(direction, a, b) or self._is_bound(MIRRORED[direction], b, a)

    def max_trip_count(self, loop: Loop) -> int | None:
        """A number that the trips never exceed; None if the loop is not proved to end."""
        if loop.trip_count is not None or loop.bound is None:
            return loop.trip_count
        position, direction, limit, _ = loop.bound
        step = loop.induction_variables[position].step
        if (span := self._bounded_span(loop)) is not None:
            return max((span[1] - span[0]) // abs(step) + 1, 0)
        return 2 ** (8 * limit.dtype.itemsize) if direction == "NE" and step % 2 else None

    def ends(self, op: Op) -> bool:
        """Whether every loop in the op is proved to end."""
        loops = (Loop(inner) for inner in op.walk() if inner.name == traits.WHILE)
        return all(self.max_trip_count(loop) is not None for loop in loops)

    def is_speculatable(self, op: Op) -> bool:
        """Whether it may run where the program would not have run it, and on any input.

        That takes a small static bound on its work. A guard may be all that keeps a loop short,
        or a LAPACK routine away from a NaN that it never returns from.
        """
        calls = (inner for inner in op.walk() if inner.name == traits.CUSTOM_CALL)
        if any(call["call_target_name"] not in traits.ELEMENTWISE_CALLS for call in calls):
            return False
        return self.is_removable(op) and self.has_few_trips(op)

    def has_few_trips(self, op: Op) -> bool:
        """Whether all the loops in the op, nests multiplied out, have a small static bound."""
        return self._trips_within(op) <= _SPECULATED_TRIPS

    def _trips_within(self, op: Op) -> float:
        inner = sum(self._trips_within(each) for block in op.blocks for each in block.ops)
        if op.name != traits.WHILE:
            return inner
        most = self.max_trip_count(Loop(op))
        return inf if most is None or inner == inf else most * max(inner, 1)

    def is_removable(self, op: Op) -> bool:
        """Whether it has no effects, is proved to end, and holds no loop that is to be kept."""
        if traits.is_simple(op):
            return True
        is_kept = any(Loop(o).is_kept for o in op.walk() if o.name == traits.WHILE)
        return not is_kept and not traits.has_effects(op) and self.ends(op)

    def loop(self, op: Op) -> Loop:
        """The analysis of a `while`, cached until the loop changes."""
        loop = self._loops.get(op)
        if loop is None or loop.is_stale:
            loop = self._loops[op] = Loop(op)
        return loop

    def _loop_around(self, argument: Value) -> Loop | None:
        owner = argument.block.owner if argument.block else None
        if owner is None or owner.name != traits.WHILE or argument.block is not owner.blocks[1]:
            return None
        return self.loop(owner)

    def _is_bound(self, direction: str, counter: Value, other: Value) -> bool:
        loop = self._loop_around(counter)
        if loop is None or loop.bound is None or loop.bound.position != counter.index:
            return False
        if loop.op is self._overrun:
            return False
        start, step = loop.induction_variables[counter.index]
        if other is start and self._bounded_span(loop) is not None:
            return direction == ("GE" if step > 0 else "LE")
        known = loop.bound.direction
        return other is loop.bound.limit and direction in _IMPLIED.get(known, (known,))

    def _bounded_span(self, loop: Loop) -> Interval | None:
        """The range of the counter that the bound stops, if it does so before a wrap-around."""
        assert loop.bound is not None
        position, direction, limit, _ = loop.bound
        start, step = loop.induction_variables[position]
        (first_low, first_high), (low, high) = self.of(start), self.of(limit)
        least, most = integer_limits(start.dtype)
        if direction == "NE" and step == 1 and first_high <= low:
            direction = "LT"
        if direction == "NE" and step == -1 and first_low >= high:
            direction = "GT"
        if step > 0 and direction in ("LT", "LE"):
            last = high - (direction == "LT")
            return (first_low, last) if last + step <= most else None
        if step < 0 and direction in ("GT", "GE"):
            last = low + (direction == "GT")
            return (last, first_high) if last + step >= least else None
        return None

    def _of_argument(self, argument: Value) -> Interval | None:
        loop = self._loop_around(argument)
        if loop is None or argument.index not in loop.induction_variables:
            return None
        start, step = loop.induction_variables[argument.index]
        is_bounded = loop.bound is not None and loop.bound.position == argument.index
        overruns = loop.op is self._overrun
        if loop.trip_count is None and is_bounded and not overruns:
            return self._bounded_span(loop)
        trips = self.max_trip_count(loop)
        if not trips:
            return None
        (low, high), gain = self.of(start), step * (trips if overruns else trips - 1)
        return low + min(gain, 0), high + max(gain, 0)

    def _find(self, value: Value, depth: int) -> Interval | None:
        op = value.op
        if op is None:
            return self._of_argument(value)
        if not op.plain or not value.size:
            return None
        if (array := value.constant) is not None:
            array = array if any(array.strides) else array.flat[:1]
            return int(array.min()), int(array.max())
        if op.name == "stablehlo.iota":
            return 0, value.shape[op["iota_dimension"]] - 1
        if op.name == traits.GATHER and 0 in op["slice_sizes"]:
            return None
        if op.name in _KEEP_ELEMENTS:
            return self.of(op.operands[0], depth)
        if op.name not in traits.ELEMENTWISE and op.name != traits.CONCATENATE:
            return None
        if not all(is_discrete(operand.dtype) for operand in op.operands):
            return None
        found = [self.of(operand, depth) for operand in op.operands]
        return self._decide(op) if op.name == traits.COMPARE else _transfer(op, found)

    def _decide(self, op: Op) -> Interval | None:
        if (direction := direction_of(op)) is None:
            return None
        if self.holds(direction, *op.operands):
            return 1, 1
        return (0, 0) if self.holds(NEGATED[direction], *op.operands) else None


def _transfer(op: Op, found: list[Interval]) -> Interval | None:
    """The exact result's range. One that does not fit the type means a wrap-around."""
    name, (low, high) = op.name.removeprefix("stablehlo."), found[0]
    is_bool = op.result.dtype.kind == "b"
    match name:
        case "convert":
            return (1, 1) if is_bool and (low > 0 or high < 0) else (low, high)
        case "negate":
            return -high, -low
        case "not":
            return (1 - high, 1 - low) if is_bool else (-1 - high, -1 - low)
        case "abs":
            return max(low, -high, 0), max(high, -low)
        case "sign":
            return (low > 0) - (low < 0), (high > 0) - (high < 0)
        case "concatenate":
            return _hull(found)
        case "select":
            return found[2 - low] if low == high else _hull(found[1:])
        case "clamp":
            lows, highs = zip(*found, strict=True)
            return min(max(lows[:2]), lows[2]), min(max(highs[:2]), highs[2])
    if len(found) != 2:
        return None
    return _transfer_binary(name, found[0], found[1], 8 * op.result.dtype.itemsize)


def _transfer_binary(name: str, a: Interval, b: Interval, bits: int) -> Interval | None:
    corners = list(product(a, b))
    match name:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "subtract":
            return a[0] - b[1], a[1] - b[0]
        case "multiply":
            return _span([x * y for x, y in corners])
        case "maximum":
            return max(a[0], b[0]), max(a[1], b[1])
        case "minimum":
            return min(a[0], b[0]), min(a[1], b[1])
        case "divide" if b[0] > 0 or b[1] < 0:
            return _span([abs(x) // abs(y) * (-1 if x * y < 0 else 1) for x, y in corners])
        case "remainder" if b[0] > 0 or b[1] < 0:
            most = max(map(abs, b)) - 1
            return max(min(a[0], 0), -most), min(max(a[1], 0), most)
        case "and" if a[0] == a[1] and b[0] == b[1]:
            return a[0] & b[0], a[0] & b[0]
        case "and" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "or" | "xor" if a[0] >= 0 and b[0] >= 0:
            return max(a[0], b[0]) * (name == "or"), 2 ** max(a[1], b[1]).bit_length() - 1
        case "shift_left" if b[0] >= 0 and b[1] < bits:
            return _span([x << y for x, y in corners])
        case "shift_right_logical" if a[0] >= 0 and b[0] >= 0 and b[1] < bits:
            return _span([x >> y for x, y in corners])
        case "shift_right_arithmetic" if a[1] < 2 ** (bits - 1) and b[0] >= 0 and b[1] < bits:
            return _span([x >> y for x, y in corners])
    return None


def _span(numbers: list[int]) -> Interval:
    return min(numbers), max(numbers)


def _hull(intervals: list[Interval]) -> Interval:
    return _span([end for interval in intervals for end in interval])
