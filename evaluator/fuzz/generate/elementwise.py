"""Steps that work element by element, each kept within what StableHLO defines."""

from hloeval.evaluator.fuzz.elements import INTEGERS, TINY, combiners
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.steps import StepTable, floating, integer, numeric, real
from hloeval.ir import ops
from hloeval.ir.attributes import DIRECTIONS
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, F32, F64, I32, is_inexact

elementwise = StepTable()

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
    return b.operand(x.shape, x.dtype)


def either_way(b: Builder, name: str, x: Value, y: Value) -> Value:
    return b.op(name, y, x) if b.choose.one_in(3) else b.op(name, x, y)


def squashed(b: Builder, x: Value, centre: float = 0) -> Value:
    """Within a half of `centre`, where functions with a domain are defined and well behaved."""
    x = b.clamp(-0.5, x, 0.5)
    return b.with_number("add", x, centre) if centre else x


@elementwise.add(weight=6, tiny=True)
def combine(b: Builder, x: Value) -> Value:
    return either_way(b, b.choose.pick(combiners(x.dtype)), x, other(b, x))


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
    elif name == "tan" or (x in b.rounded and name != "tanh"):
        x = squashed(b, x)
    return b.op(name, x)


@elementwise.add(floating)
def chlo(b: Builder, x: Value) -> Value:
    name = b.choose.pick((*_CHLO, *_CHLO_OF_SMALL, *_CHLO_OF_LARGE, "zeta", "polygamma"))
    x = squashed(b, x, 0 if name in (*_CHLO, *_CHLO_OF_SMALL) else 4)
    operands = [b.full(2, x), x] if name in ("zeta", "polygamma") else [x]
    return b.op(f"chlo.{name}", *operands)


@elementwise.add(floating, exact=True)
def discontinuous(b: Builder, x: Value) -> Value:
    name = b.choose.pick((*_ROUNDING, "is_finite", "reduce_precision", "atan2", "remainder"))
    if name == "is_finite":
        return b.op(name, x)
    if name == "reduce_precision":
        return b.op(name, x, exponent_bits=5, mantissa_bits=2)
    return b.op(name, x) if name in _ROUNDING else b.op(name, x, b.operand(x.shape, x.dtype))


@elementwise.add(floating, exact=True)
def chlo_test(b: Builder, x: Value) -> Value:
    name = b.choose.pick(("is_inf", "is_pos_inf", "is_neg_inf"))
    return b.op(f"chlo.{name}", x)


@elementwise.add(real, numeric)
def chlo_broadcasting(b: Builder, x: Value) -> Value:
    name = b.choose.pick(("add", "subtract", "multiply", "maximum"))
    y = b.operand(x.shape[b.choose.between(0, x.rank) :], x.dtype)
    return b.create(f"chlo.broadcast_{name}", b.choose.shuffled([x, y]), [x.type])[0]


@elementwise.add(floating)
def divide_floats(b: Builder, x: Value) -> Value:
    y = b.operand(x.shape, x.dtype)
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
    dtype = b.choose.pick(INTEGERS)
    old, new = x.dtype.itemsize, dtype.itemsize
    if not ((old > new and x.size <= 8) or (old < new and x.shape[-1:] == (new // old,))):
        dtype = next(each for each in INTEGERS if each.itemsize == old and each != x.dtype)
    return b.put(ops.bitcast_convert(x, dtype))


@elementwise.add(real, tiny=True, exact=True)
def compare(b: Builder, x: Value) -> Value:
    return b.compare(b.choose.pick(DIRECTIONS), x, b.operand(x.shape, x.dtype))


@elementwise.add(weight=2, tiny=True)
def select(b: Builder, x: Value) -> Value:
    condition = b.operand(() if b.choose.one_in(2) else x.shape, BOOL)
    return b.select(condition, *b.choose.shuffled([x, other(b, x)]))


@elementwise.add(real, numeric)
def clamp(b: Builder, x: Value) -> Value:
    low, high = (b.operand(() if b.choose.one_in(2) else x.shape, x.dtype) for _ in range(2))
    return b.put(ops.clamp(low, x, high))


@elementwise.add(weight=2, tiny=True)
def convert(b: Builder, x: Value) -> Value:
    dtype = b.any_dtype()
    if x.dtype in TINY:
        dtype = F32 if x.kind == "float" else I32
    if x in b.rounded and not is_inexact(dtype):
        dtype = F32
    y = b.put(ops.convert(x, dtype)) if dtype == x.dtype else b.convert(x, dtype)
    may_return = is_inexact(x.dtype) or y not in b.rounded
    return b.convert(y, x.dtype) if may_return and b.choose.one_in(2) else y


@elementwise.add(lambda x: x.kind == "complex", weight=4)
def from_complex(b: Builder, x: Value) -> Value:
    return b.op(b.choose.pick(("real", "imag", "abs", "chlo.conj")), x)


@elementwise.add(lambda x: x.dtype in (F32, F64))
def to_complex(b: Builder, x: Value) -> Value:
    return b.op("complex", x, other(b, x))
