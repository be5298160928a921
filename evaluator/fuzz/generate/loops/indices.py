"""Functions of the counters. Their constants lie at the edge of where they change nothing."""

from collections.abc import Callable

from hloeval.evaluator.fuzz.elements import INTEGERS, wrapped
from hloeval.evaluator.fuzz.generate.loops.frame import Index, Loop
from hloeval.ir import ops
from hloeval.ir.attributes import DIRECTIONS
from hloeval.ir.graph import Value
from hloeval.ir.types import I32


def _quotient(i: int, n: int) -> int:
    return abs(i) // abs(n) * (1 if (i < 0) == (n < 0) else -1)


_OPS: dict[str, Callable[[int, int], int]] = {
    "add": lambda i, n: i + n,
    "subtract": lambda i, n: i - n,
    "multiply": lambda i, n: i * n,
    "divide": _quotient,
    "remainder": lambda i, n: i - n * _quotient(i, n),
    "minimum": min,
    "maximum": max,
    "and": lambda i, n: i & n,
    "or": lambda i, n: i | n,
    "xor": lambda i, n: i ^ n,
    "shift_left": lambda i, n: i << n,
    "shift_right_logical": lambda i, n: i >> n,
}


def position(loop: Loop) -> Index:
    """An index that usually lies within a small array."""
    choose = loop.b.choose
    i = _counter(loop)
    if (min(i.taken) < 0 or max(i.taken) > 16 + loop.trips) and not choose.one_in(4):
        i = _applied(loop, "subtract", i, min(i.taken))
        if len(i.taken) > 1 and i.taken[1] > 3:
            i = _applied(loop, "divide", i, i.taken[1])
    for _ in range(choose.pick((0, 0, 0, 0, 1, 1, 1, 2, 3))):
        i = _function(loop, i)
    return i


def expression(loop: Loop) -> Index:
    """Any function of the counters."""
    i = _counter(loop)
    for _ in range(loop.b.choose.pick((1, 0, 1, 2, 2, 3))):
        i = _function(loop, i)
    return i


def condition(loop: Loop) -> Value:
    """Holds on every trip, on none, or on all but one."""
    b, i = loop.b, expression(loop)
    sides = [i.value, b.full(_edge(loop, i), i.value)]
    if b.choose.one_in(6):
        sides[1] = b.convert(_counter(b.choose.pick(loop.nest)).value, i.value.dtype)
    lhs, rhs = b.choose.shuffled(sides)
    return b.compare(b.choose.pick(DIRECTIONS), lhs, rhs)


def _counter(loop: Loop) -> Index:
    return loop.counters[0] if loop.like_jax else loop.b.choose.pick(loop.counters)


def _edge(loop: Loop, i: Index) -> int:
    low, high = min(i.taken), max(i.taken)
    return loop.b.choose.pick(
        (high + 1, high, low, low - 1, high - 1, low + 1, 0, (low + high) // 2)
    )


def _estimated(value: Value, taken: list[int]) -> Index:
    return Index(value, tuple(sorted({wrapped(number, value.dtype) for number in taken})))


def _applied(loop: Loop, name: str, i: Index, number: int, swapped: bool = False) -> Index:
    b, number = loop.b, wrapped(number, i.value.dtype)
    if name in ("divide", "remainder") and number in (0, -1):
        number = 2
    constant = b.full(number, i.value)
    if swapped:
        return _estimated(b.op(name, constant, i.value), [_OPS[name](number, n) for n in i.taken])
    return _estimated(b.op(name, i.value, constant), [_OPS[name](n, number) for n in i.taken])


def _function(loop: Loop, i: Index) -> Index:
    b, pick, dtype = loop.b, loop.b.choose.pick, i.value.dtype
    usual = ("shift", "scale", "reverse", "remainder", "bound", "convert", "counter", "table")
    rare = ("clamp", "abs", "negate", "divide", "bits", "square", "select", "offset", "overflow")
    match pick(usual * 2 + rare):
        case "shift":
            return _applied(loop, pick(("add", "subtract")), i, pick((1, 2, 3, 0, 5)))
        case "scale":
            return _applied(loop, "multiply", i, pick((2, 3, -1, -2, 1, 0)), b.choose.one_in(2))
        case "overflow":
            return _applied(
                loop, pick(("multiply", "add")), i, pick((2**28, 2**31 - 3, 125, 2**62))
            )
        case "reverse":
            return _applied(loop, "subtract", i, max(i.taken) + pick((0, 0, 1, -1)), swapped=True)
        case "remainder":
            return _applied(loop, "remainder", i, pick((_edge(loop, i), max(i.taken) + 1, 2, 3)))
        case "divide":
            return _applied(loop, "divide", i, pick((2, 3, -2, _edge(loop, i))))
        case "bound":
            name = pick(("minimum", "maximum"))
            return _applied(loop, name, i, _edge(loop, i), b.choose.one_in(2))
        case "bits":
            name = pick(("and", "xor", "or", "shift_left", "shift_right_logical"))
            return _applied(loop, name, i, pick((1, 3, 7)))
        case "clamp":
            low, high = min(i.taken) + pick((0, 1, -1)), max(i.taken) + pick((0, -1, 1))
            return _estimated(
                b.clamp(low, i.value, high), [min(max(n, low), high) for n in i.taken]
            )
        case "abs" if i.value.kind == "signed":
            return _estimated(b.op("abs", i.value), [abs(n) for n in i.taken])
        case "negate":
            return _estimated(b.op("negate", i.value), [-n for n in i.taken])
        case "square":
            return _estimated(b.op("multiply", i.value, i.value), [n * n for n in i.taken])
        case "convert":
            there = b.put(ops.convert(i.value, pick(INTEGERS)))
            return _estimated(b.convert(there, dtype) if b.choose.one_in(2) else there, [*i.taken])
        case "counter":
            j, name = _counter(pick(loop.nest[::-1])), pick(("add", "add", "subtract", "multiply"))
            if b.choose.one_in(2):  # a flat index into rows
                i = _applied(loop, "multiply", i, max(j.taken) + 1)
            pairs = [_OPS[name](m, n) for m in _ends(i) for n in _ends(j)]
            return _estimated(b.op(name, i.value, b.convert(j.value, dtype)), pairs)
        case "select":
            return Index(
                b.select(condition(loop), i.value, b.full(_edge(loop, i), i.value)), i.taken
            )
        case "offset":
            return Index(b.op("add", i.value, b.argument((), dtype)), i.taken)
        case _:
            return _through_table(loop, i)


def _ends(i: Index) -> tuple[int, int]:
    return min(i.taken), max(i.taken)


def _through_table(loop: Loop, i: Index) -> Index:
    """`table[i]`, where the table is data, an iota, a permutation, or has repeats."""
    b, size = loop.b, min(max(*i.taken, 1) + 1, 12)
    with loop.nest[-1].outside():
        match b.choose.pick(("data", "data", "iota", "permutation", "repeats")):
            case "data":
                table = b.argument((size,), I32)
            case "iota":
                table = b.iota((size,), I32)
            case "permutation":
                table = b.table(b.choose.shuffled(range(size)), I32, (size,))
            case _:
                table = b.table([b.choose.below(size + 1) - 1 for _ in range(size)], I32, (size,))
    return Index(b.reshape(b.dynamic_slice(table, [i.value], (1,)), ()), (0, size - 1))
