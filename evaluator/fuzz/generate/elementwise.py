"""Steps that work element by element, each kept within what StableHLO defines."""

from hloeval.common.dtypes import DTYPES
from hloeval.evaluator.fuzz.generate.builder import DIRECTIONS, Builder
from hloeval.evaluator.fuzz.generate.steps import Steps, exact, floating, integer, numeric, real
from hloeval.evaluator.fuzz.generate.values import (
    COMPLEX,
    INTEGERS,
    TINY,
    Value,
    combiners,
    is_inexact,
)

elementwise = Steps()

_SMOOTH = ("tanh", "sine", "cosine", "exponential", "logistic", "exponential_minus_one")
_OF_POSITIVE = ("sqrt", "rsqrt", "log", "log_plus_one", "cbrt")
_ROUNDING = ("floor", "ceil", "round_nearest_even", "round_nearest_afz", "sign")
_CHLO = ("erf", "erfc", "atan", "asinh", "sinh", "cosh", "square", "bessel_i1e")
_CHLO_OF_SMALL = ("asin", "acos", "atanh", "erf_inv", "tan")
_CHLO_OF_LARGE = ("acosh", "lgamma", "digamma")


def other(b: Builder, x: Value) -> Value:
    """A second operand for `x`: a new one, or one that is already in use."""
    known = [value for value in b.recent() if value.type == x.type]
    if known and b.choose.one_in(4):
        return b.choose.pick(known[:4])
    return b.operand(x.shape, x.element)


def either_way(b: Builder, name: str, x: Value, y: Value) -> Value:
    return b.op(name, y, x) if b.choose.one_in(3) else b.op(name, x, y)


def squashed(b: Builder, x: Value, centre: float = 0) -> Value:
    """Within a half of `centre`, where functions with a domain are defined and well behaved."""
    x = b.clamp(-0.5, x, 0.5)
    return b.with_number("add", x, centre) if centre else x


@elementwise.add(weight=6, tiny=True)
def combine(b: Builder, x: Value) -> Value:
    return either_way(b, b.choose.pick(combiners(x.element)), x, other(b, x))


@elementwise.add(numeric, weight=2, tiny=True)
def subtract(b: Builder, x: Value) -> Value:
    return either_way(b, "subtract", x, other(b, x))


@elementwise.add(weight=2, tiny=True)
def unary(b: Builder, x: Value) -> Value:
    names = {
        "bool": ("not",),
        "unsigned": ("not", "negate"),
        "signed": ("negate", "abs", "not", "sign"),
        "float": ("negate", "abs"),
        "complex": ("negate",),
    }
    return b.op(b.choose.pick(names[x.kind]), x)


@elementwise.add(floating, weight=3)
def smooth(b: Builder, x: Value) -> Value:
    name = b.choose.pick((*_SMOOTH, *_OF_POSITIVE, "tan"))
    if name in _OF_POSITIVE:
        x = b.with_number("add", b.op("abs", x), 2)
    elif name == "tan" or (x.rounded and name != "tanh"):
        x = squashed(b, x)
    return b.op(name, x)


@elementwise.add(floating)
def chlo(b: Builder, x: Value) -> Value:
    name = b.choose.pick((*_CHLO, *_CHLO_OF_SMALL, *_CHLO_OF_LARGE, "zeta", "polygamma"))
    x = squashed(b, x, 0 if name in (*_CHLO, *_CHLO_OF_SMALL) else 4)
    operands = [b.full(2, x), x] if name in ("zeta", "polygamma") else [x]
    return b.generic(f"chlo.{name}", operands, [b.fresh(x.shape, x.element, rounded=True)])


@elementwise.add(floating, exact)
def discontinuous(b: Builder, x: Value) -> Value:
    name = b.choose.pick((*_ROUNDING, "is_finite", "reduce_precision", "atan2", "remainder"))
    if name == "is_finite":
        return b.op(name, x, syntax="{}", element="i1")
    if name == "reduce_precision":
        return b.generic(name, [x], [b.like(x)], "exponent_bits = 5 : i32, mantissa_bits = 2 : i32")
    return b.op(name, x) if name in _ROUNDING else b.op(name, x, b.operand(x.shape, x.element))


@elementwise.add(floating, exact)
def chlo_test(b: Builder, x: Value) -> Value:
    name = b.choose.pick(("is_inf", "is_pos_inf", "is_neg_inf"))
    return b.generic(f"chlo.{name}", [x], [b.fresh(x.shape, "i1")])


@elementwise.add(real, numeric)
def chlo_broadcasting(b: Builder, x: Value) -> Value:
    name = b.choose.pick(("add", "subtract", "multiply", "maximum"))
    y = b.operand(x.shape[b.choose.between(0, x.rank) :], x.element)
    result = b.fresh(x.shape, x.element, rounded=True)
    return b.generic(f"chlo.broadcast_{name}", b.choose.shuffled([x, y]), [result])


@elementwise.add(floating)
def divide_floats(b: Builder, x: Value) -> Value:
    y = b.operand(x.shape, x.element)
    if b.choose.one_in(3):
        return b.op("power", squashed(b, x, 2), squashed(b, y))
    return b.op("divide", x, y)


@elementwise.add(integer, weight=2)
def divide_integers(b: Builder, x: Value) -> Value:
    if b.choose.one_in(2):
        divisor = b.with_number("add", b.with_number("and", other(b, x), 7), 1)
    else:
        divisor = b.full(b.choose.pick((2, 3, -3, 1, 4)), x)
    return b.op(b.choose.pick(("divide", "remainder")), x, divisor)


@elementwise.add(integer)
def bits(b: Builder, x: Value) -> Value:
    shifts = ("shift_left", "shift_right_arithmetic", "shift_right_logical", "power")
    name = b.choose.pick((*shifts, "popcnt", "count_leading_zeros"))
    return b.op(name, x, b.with_number("and", other(b, x), 7)) if name in shifts else b.op(name, x)


@elementwise.add(integer)
def bitcast(b: Builder, x: Value) -> Value:
    """Between widths, the last dimension comes or goes."""
    element = b.choose.pick(INTEGERS)
    old, new = DTYPES[x.element].itemsize, DTYPES[element].itemsize
    if old > new and x.size <= 8:
        return b.op("bitcast_convert", x, shape=(*x.shape, old // new), element=element)
    if old < new and x.shape[-1:] == (new // old,):
        return b.op("bitcast_convert", x, shape=x.shape[:-1], element=element)
    twin = x.element[1:] if x.kind == "unsigned" else "u" + x.element
    return b.op("bitcast_convert", x, element=twin)


@elementwise.add(real, exact, tiny=True)
def compare(b: Builder, x: Value) -> Value:
    return b.compare(b.choose.pick(DIRECTIONS), x, b.operand(x.shape, x.element))


@elementwise.add(weight=2, tiny=True)
def select(b: Builder, x: Value) -> Value:
    condition = b.operand(() if b.choose.one_in(2) else x.shape, "i1")
    return b.select(condition, *b.choose.shuffled([x, other(b, x)]))


@elementwise.add(real, numeric)
def clamp(b: Builder, x: Value) -> Value:
    low, high = (b.operand(() if b.choose.one_in(2) else x.shape, x.element) for _ in range(2))
    return b.op("clamp", low, x, high, shape=x.shape)


@elementwise.add(weight=2, tiny=True)
def convert(b: Builder, x: Value) -> Value:
    element = b.any_element()
    if x.element in TINY:
        element = "f32" if x.kind == "float" else "i32"
    if x.rounded and not is_inexact(element):
        element = "f32"
    y = b.op("convert", x) if element == x.element else b.convert(x, element)
    may_return = is_inexact(x.element) or not y.rounded
    return b.convert(y, x.element) if may_return and b.choose.one_in(2) else y


@elementwise.add(lambda x: x.element in COMPLEX, weight=4)
def from_complex(b: Builder, x: Value) -> Value:
    name = b.choose.pick(("real", "imag", "abs", "conj"))
    if name == "conj":
        return b.generic("chlo.conj", [x], [b.like(x)])
    return b.op(name, x, element=COMPLEX[x.element])


@elementwise.add(lambda x: x.element in COMPLEX.values())
def to_complex(b: Builder, x: Value) -> Value:
    return b.op("complex", x, other(b, x), element=f"complex<{x.element}>")
