"""A loop's counters and its condition. Each loop is run here, in Python, to show that it ends."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from hloeval.common.dtypes import DType, integer_limits
from hloeval.evaluator.fuzz.elements import INTEGERS, wrapped
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.loops.frame import Carried, Index, Loop
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, I8, I32, I64, U8, U64

_COUNTER_TYPES = (I32,) * 6 + (I64, I8, U8) + INTEGERS
_TRIPS = (3, 2, 4, 5, 6, 2, 3, 4, 5, 7, 8, 12, 1, 0)
_MANY_TRIPS = (33, 70, 130)
_MIRRORED = {"LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE", "NE": "NE", "EQ": "EQ"}


@dataclass(frozen=True)
class _Bound:
    possible: list[int]
    write: Callable[[], Value]


def count(loop: Loop) -> None:
    """Give the loop its condition and one or two counters."""
    b = loop.b
    trips = b.choose.pick(_MANY_TRIPS if not loop.outer and b.choose.one_in(16) else _TRIPS)
    if loop.near_miss and b.choose.one_in(3):
        _irregular(loop, trips)
    elif not (b.choose.below(3) and _general(loop, trips)):
        counter = _from_zero(loop, trips, b.choose.pick((I32, I32, I64)))
        counter.next = b.with_number("add", counter.value, 1)
        _test(loop, counter, "LT", _fixed(b, trips, counter.value.dtype))
    if b.choose.one_in(2 if loop.like_jax else 5):
        _secondary(loop)


def _from_zero(loop: Loop, trips: int, dtype: DType) -> Carried:
    return _counter(loop, _fixed(loop.b, 0, dtype), list(range(trips)), trips)


def _counter(loop: Loop, start: _Bound, taken: list[int], trips: int) -> Carried:
    counter = loop.carry(start.write)
    counter.wanted = loop.b.choose.one_in(5)
    loop.counters.insert(0, Index(counter.value, tuple(sorted(set(taken)) or start.possible)))
    loop.trips = trips
    return counter


def _general(loop: Loop, trips: int) -> bool:
    """Any type, start, step and comparison. False if that loop would not end soon."""
    b, pick = loop.b, loop.b.choose.pick
    dtype, step = pick(_COUNTER_TYPES), pick((1, 1, 1, 1, -1, -1, 2, 2, 3, -2, -3, 50))
    (low, high), sign = integer_limits(dtype), 1 if step > 0 else -1
    least = pick((0, 0, 0, 0, 1, 1, 2, 3, -2, -9, 125, high - trips, high // 2 - 1, low + 1))
    first = least if step > 0 else least - (trips - 1) * step
    direction = pick(("LT", "LT", "LE", "NE") if step > 0 else ("GT", "GE", "GE", "NE"))
    slack = 0 if direction == "NE" else b.choose.below(abs(step)) + (direction in ("LE", "GE"))
    last = first + trips * step - sign * slack
    if b.choose.one_in(12):
        direction = pick(tuple(_MIRRORED))
    start = _varying(loop, first, dtype) if b.choose.one_in(8) else _fixed(b, first, dtype)
    limit = _varying(loop, last, dtype) if b.choose.one_in(4) else _fixed(b, last, dtype)
    ahead = step if b.choose.one_in(10) else 0
    if dtype == U64 and (step < 0 or max(start.possible + limit.possible) >= 2**63):
        return False  # XLA's own loop analysis aborts on these
    holds, taken, most = getattr(operator, direction.lower()), [], 0
    for i, end in product(start.possible, limit.possible):
        done = 0
        while holds(wrapped(i + ahead, dtype), end):
            taken.append(i)
            i, done = wrapped(i + step, dtype), done + 1
            if done > max(trips, 24):
                return False
        most = max(most, done)
    counter = _counter(loop, start, taken, most)
    counter.next = _advanced(loop, counter.value, step)
    _test(loop, counter, direction, limit, ahead)
    return True


def _advanced(loop: Loop, i: Value, step: int) -> Value:
    b = loop.b
    name, number = ("subtract", -step) if b.choose.one_in(2 if step < 0 else 8) else ("add", step)
    amount = _placed(loop, _fixed(b, number, i.dtype))()
    return b.op(name, amount, i) if name == "add" and b.choose.one_in(4) else b.op(name, i, amount)


def _fixed(b: Builder, number: int, dtype: DType) -> _Bound:
    return _Bound([wrapped(number, dtype)], lambda: b.constant(number, dtype))


def _varying(loop: Loop, near: int, dtype: DType) -> _Bound:
    """An enclosing counter, which makes the nest triangular, or an argument kept in range."""
    b, near = loop.b, wrapped(near, dtype)
    if loop.outer and not b.choose.one_in(3):
        outer, offset = loop.outer.counters[0], b.choose.below(2)
        return _Bound(
            [wrapped(i + offset, dtype) for i in outer.taken],
            lambda: b.with_number("add", b.convert(outer.value, dtype), offset),
        )
    low = max(near - 3, integer_limits(dtype)[0])
    if b.choose.one_in(2):
        return _Bound(list(range(low, near + 1)), lambda: b.clamp(low, b.argument((), dtype), near))
    return _Bound(
        [wrapped(low + extra, dtype) for extra in range(4)],
        lambda: b.with_number("add", b.with_number("and", b.argument((), dtype), 3), low),
    )


def _placed(loop: Loop, bound: _Bound) -> Callable[[], Value]:
    """Defined where it is used, ahead of the loop, or carried through it."""
    match loop.b.choose.pick(("inside", "ahead", "ahead", "carried")):
        case "inside":
            return bound.write
        case "ahead":
            with loop.outside():
                value = bound.write()
        case _:
            carried = loop.carry(bound.write)
            carried.wanted, value = False, carried.value
    return lambda: value


def _test(loop: Loop, counter: Carried, direction: str, limit: _Bound, ahead: int = 0) -> None:
    b, end = loop.b, _placed(loop, limit)

    def condition() -> Value:
        i = b.with_number("add", counter.value, ahead) if ahead else counter.value
        if b.choose.one_in(5):
            return b.compare(_MIRRORED[direction], end(), i)
        order = "UNSIGNED" if i.kind == "unsigned" else "SIGNED"
        return b.compare(direction, i, end(), order if b.choose.one_in(2) else None)

    loop.condition = condition


def _secondary(loop: Loop) -> None:
    b = loop.b
    dtype, step = b.choose.pick(_COUNTER_TYPES), b.choose.pick((1, 1, 1, 2, -1, 5, 100))
    first = b.choose.pick((0, 0, 1, 3, -2)) + (loop.trips - 1) * (step < 0)
    start = _varying(loop, first, dtype) if b.choose.one_in(8) else _fixed(b, first, dtype)
    taken = [wrapped(i + step * n, dtype) for i in start.possible for n in range(loop.trips)]
    counter = _counter(loop, start, taken, loop.trips)
    counter.next = _advanced(loop, counter.value, step)


def _irregular(loop: Loop, trips: int) -> None:
    """Looks like `for i in range(trips)`, and may end sooner."""
    b = loop.b
    counter, limit = _from_zero(loop, trips, I32), loop.carry(lambda: b.constant(trips, I32))
    i, limit.wanted = counter.value, False
    counter.next = b.with_number("add", i, 1)

    def in_range() -> Value:
        return b.compare("LT", i, limit.value)

    loop.condition = in_range
    match b.choose.pick(("limit shrinks", "doubles", "data step", "early exit", "other test")):
        case "limit shrinks":
            limit.next = b.with_number("subtract", limit.value, 1)
        case "doubles":
            counter.next = b.op("add", counter.next, i)
        case "data step":
            counter.next = b.op("add", counter.next, b.with_number("and", b.operand((), I32), 1))
        case "early exit":
            going = loop.carry(lambda: b.constant(True, BOOL))
            going.next = b.operand((), BOOL)
            loop.condition = lambda: b.op("and", in_range(), going.value)
        case _:
            stop = b.choose.between(0, trips)
            loop.condition = lambda: b.op("and", in_range(), b.compare("NE", i, b.full(stop, i)))
