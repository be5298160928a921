"""Float sums and products that are accurate only in the order in which they are written.

The large terms are made in the module, and exactly, so the fault shows on ordinary inputs.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.rows import mapped, repeated, row
from hloeval.ir.attributes import ScatterDims
from hloeval.ir.graph import Value
from hloeval.ir.types import F16, F32, F64, I32

_MAGIC = {F32: 2.0**23, F64: 2.0**52, F16: 2.0**10}
"""From here on, the floats of the type are the integers."""

Read: TypeAlias = Callable[[Value], Value]
"""Gives the row of a table that belongs to the trip."""


def ill_conditioned(b: Builder) -> list[Value]:
    dtype = b.choose.pick((F32, F32, F32, F64, F16))
    shape = (b.choose.pick((24, 6, 48, 130)), *b.choose.pick(((), (), (3,), (64,))))
    table = b.clamp(-4, b.argument(shape, dtype), 4)
    kinds = (_balance, _balance, _ratios, _rounded, _compensated, _cody_waite, _flows, _constants)
    return b.choose.pick(kinds)(b, table)


def _fold(
    b: Builder, table: Value, starts: Sequence[Value], step: Callable[..., Sequence[Value]]
) -> list[Value]:
    """`carried = step(read, *carried)` for each row, in a loop or written out."""

    def trip(i: Value | int, *carried: Value) -> Sequence[Value]:
        return step(lambda array: row(b, array, i), *carried)

    if table.shape[0] > 24 or b.choose.one_in(2):
        return repeated(b, table.shape[0], starts, trip)
    carried = list(starts)
    for i in range(table.shape[0]):
        carried = list(trip(i, *carried))
    return carried


def _stamps(b: Builder, table: Value) -> tuple[Value, Value]:
    """Large integers, and others close to them."""
    first = b.op("add", b.op("floor", table), b.full(_MAGIC[table.dtype], table))
    return first, b.op("add", first, b.op("ceil", b.op("abs", table)))


def _start(b: Builder, table: Value, number: float) -> Value:
    return b.constant(number, table.dtype, table.shape[1:])


def _balance(b: Builder, table: Value) -> list[Value]:
    """`s + a[i] - b[i]`, in any of its spellings."""
    (starts, ends), form = _stamps(b, table), b.choose.below(4)
    debits = b.op("negate", starts)

    def step(read: Read, s: Value) -> list[Value]:
        match form:
            case 0:
                return [b.op("subtract", b.op("add", s, read(ends)), read(starts))]
            case 1:
                return [b.op("add", b.op("subtract", s, read(starts)), read(ends))]
            case 2:
                return [b.op("add", s, b.op("subtract", read(ends), read(starts)))]
        return [b.op("add", b.op("add", s, read(ends)), read(debits))]

    return _fold(b, table, [_start(b, table, 0)], step)


def _ratios(b: Builder, table: Value) -> list[Value]:
    """`p * a[i] / b[i]`, or a large factor and then a small one."""
    near_one = b.with_number("add", b.with_number("multiply", table, 2**-8), 1)
    size, divides = (64 if table.dtype == F16 else 2.0**60), b.choose.one_in(2)
    large = b.op("multiply", near_one, b.full(size, table))
    other = b.op("multiply", b.op("sqrt", near_one), b.full(size ** (2 * divides - 1), table))
    names = b.choose.shuffled([("multiply", large), ("divide" if divides else "multiply", other)])

    def step(read: Read, product: Value) -> list[Value]:
        for name, factors in names:
            product = b.op(name, product, read(factors))
        return [product]

    return _fold(b, table, [_start(b, table, 1)], step)


def _rounded(b: Builder, table: Value) -> list[Value]:
    """`(s + x[i] + magic) - magic` keeps the sum a whole number."""
    start = _start(b, table, 0)
    # XLA itself would cancel two constants.
    hidden = b.op("floor", b.clamp(0, b.argument(start.shape, start.dtype), 1))
    magic = b.op("add", hidden, b.full(1.5 * _MAGIC[table.dtype], start))

    def step(read: Read, s: Value) -> list[Value]:
        return [b.op("subtract", b.op("add", b.op("add", s, read(table)), magic), magic)]

    return _fold(b, table, [start], step)


def _compensated(b: Builder, table: Value) -> list[Value]:
    """Small terms are added to a large sum, and what that loses is collected."""
    zero, form = _start(b, table, 0), b.choose.pick(("two_sum", "fast", "neumaier", "kahan"))
    large = b.full(2 * _MAGIC[table.dtype], zero)

    def minus(x: Value, y: Value) -> Value:
        return b.op("subtract", x, y)

    def step(read: Read, s: Value, lost: Value) -> list[Value]:
        x = b.op("add", read(table), lost) if form == "kahan" else read(table)
        t = b.op("add", s, x)
        error = minus(x, part := minus(t, s))
        if form == "two_sum":
            error = b.op("add", minus(s, minus(t, part)), error)
        elif form == "neumaier":
            is_larger = b.compare("GE", b.op("abs", s), b.op("abs", x))
            error = b.select(is_larger, *(b.op("add", minus(u, t), v) for u, v in ((s, x), (x, s))))
        return [t, error if form == "kahan" else b.op("add", lost, error)]

    total, lost = _fold(b, table, [large, zero], step)
    return [b.op("add", minus(total, large), lost)]


def _cody_waite(b: Builder, table: Value) -> list[Value]:
    """`x - k * c[0] - k * c[1] - ...`, with `x` close to `k * c[0]`."""
    name, near = b.choose.pick(("subtract", "add")), row(b, table, 0)
    count = b.op("add", b.op("floor", near), b.full(_MAGIC[table.dtype] / 16, near))
    sizes = [(1 if name == "subtract" else -1) * 4.0 ** (1 - 6 * i) for i in range(4)]
    pieces = b.table(sizes, table.dtype, (4,))

    def step(read: Read, x: Value) -> list[Value]:
        return [b.op(name, x, b.op("multiply", count, b.splat(read(pieces), x.shape)))]

    return _fold(b, pieces, [b.with_number("multiply", count, 4)], step)


def _flows(b: Builder, table: Value) -> list[Value]:
    """`x[j[i]] += a[i]` and `x[j[i]] -= b[i]`, on a few places."""
    starts, ends = _stamps(b, table)
    places = b.with_number("and", b.argument((table.shape[0], 1), I32), 1)
    dims = ScatterDims(tuple(range(table.rank - 1)), (0,), scatter_dims_to_operand_dims=(0,))

    def step(i: Value, x: Value) -> list[Value]:
        for amount in (row(b, ends, i), b.op("negate", row(b, starts, i))):
            operands = (x, row(b, places, i), amount)
            x = b.scatter(operands, dims, "add", False)
        return [x]

    return repeated(b, table.shape[0], [b.constant(0, table.dtype, (2, *table.shape[1:]))], step)


def _constants(b: Builder, table: Value) -> list[Value]:
    """A loop keeps apart two steps that XLA would merge."""
    magic, far = 1.5 * _MAGIC[table.dtype], 2.0 ** (6 if table.dtype == F16 else 40)

    def applied(name: str, x: Value, number: float) -> Value:
        return b.op(name, x, b.full(number, x))

    def swap(_: Value, x: Value, y: Value) -> list[Value]:
        return [applied("subtract", y, magic), applied("add", x, magic)]

    match b.choose.below(4):
        case 0:
            return repeated(b, 2, [table, table], swap)
        case 1:
            return [
                mapped(b, applied("add", table, magic), lambda x: applied("subtract", x, magic))
            ]
        case 2:
            small = b.op("multiply", b.op("floor", table), b.full(far**-2, table))
            small = b.op("maximum", small, b.full(0, small))
            return repeated(b, 4, [small], lambda _, x: [applied("multiply", x, far)])
    divisor = applied("add", b.op("abs", table), far)
    large = b.op("abs", applied("multiply", table, far**2))
    return repeated(b, 4, [large], lambda _, x: [b.op("divide", x, divisor)])
