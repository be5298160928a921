"""Elementwise ops. A Python number among the operands takes the type of the others."""

import builtins
from collections.abc import Callable, Collection
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from hloeval.common.dtypes import DType, kind_of
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import symbolic
from hloeval.ir.graph import Op, Value
from hloeval.ir.ops.basic import constant, single, tensor
from hloeval.ir.types import BOOL, Type, bits_of

Operand: TypeAlias = Value | builtins.complex

_INTEGERS = ("signed", "unsigned")
_FLOATS = ("float",)
_INEXACT = ("float", "complex")
_LOGICAL = ("bool", *_INTEGERS)
_SIGNED = ("signed", *_INEXACT)
_NUMBERS = (*_INTEGERS, *_INEXACT)
_ALL = ("bool", *_NUMBERS)
_DIRECTIONS = ("EQ", "NE", "LT", "LE", "GT", "GE")


def _alike(name: str, kinds: Collection[str], *operands: Operand) -> list[Value]:
    """The operands as values, which must have one type of one of these kinds."""
    for model in operands:
        if isinstance(model, Value):
            break
    else:
        raise OperandError(f"{name} needs a value among its operands, not only {operands}")
    if kind_of(model.dtype) not in kinds:
        raise OperandError(f"{name} does not take {model.dtype}")
    values = []
    for operand in operands:
        value = operand if isinstance(operand, Value) else _number(operand, model)
        if value.type != model.type:
            raise OperandError(f"{name} takes operands of one type, not {model} and {value}")
        values.append(value)
    return values


def _number(number: builtins.complex, like: Value) -> Value:
    if not isinstance(number, int | float | builtins.complex | np.generic):
        raise OperandError(f"an operand is a value or a number, not {number!r}")
    if kind_of(like.dtype) in _LOGICAL and isinstance(number, float) and number % 1:
        raise OperandError(f"{like.dtype} cannot hold {number}")
    return constant(number, like.dtype, like.shape)


def _unary(name: str, kinds: Collection[str]) -> Callable[[Value], Value]:
    def build(operand: Value) -> Value:
        return single(name, _alike(name, kinds, operand), operand.type)

    build.__name__ = build.__qualname__ = name
    return symbolic(name)(build)


def _binary(name: str, kinds: Collection[str]) -> Callable[[Operand, Operand], Value]:
    def build(lhs: Operand, rhs: Operand) -> Value:
        operands = _alike(name, kinds, lhs, rhs)
        return single(name, operands, operands[0].type)

    build.__name__ = build.__qualname__ = name
    return symbolic(name)(build)


def _to_real(name: str, kinds: Collection[str]) -> Callable[[Value], Value]:
    def build(operand: Value) -> Value:
        type_ = Type(operand.shape, real_part(operand.dtype))
        return single(name, _alike(name, kinds, operand), type_)

    build.__name__ = build.__qualname__ = name
    return symbolic(name)(build)


def real_part(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


negate = _unary("negate", _NUMBERS)
sign = _unary("sign", _SIGNED)
not_ = _unary("not", _LOGICAL)
count_leading_zeros = _unary("count_leading_zeros", _INTEGERS)
popcnt = _unary("popcnt", _INTEGERS)
ceil = _unary("ceil", _FLOATS)
floor = _unary("floor", _FLOATS)
round_nearest_afz = _unary("round_nearest_afz", _FLOATS)
round_nearest_even = _unary("round_nearest_even", _FLOATS)
cbrt = _unary("cbrt", _INEXACT)
cosine = _unary("cosine", _INEXACT)
exponential = _unary("exponential", _INEXACT)
exponential_minus_one = _unary("exponential_minus_one", _INEXACT)
log = _unary("log", _INEXACT)
log_plus_one = _unary("log_plus_one", _INEXACT)
logistic = _unary("logistic", _INEXACT)
rsqrt = _unary("rsqrt", _INEXACT)
sine = _unary("sine", _INEXACT)
sqrt = _unary("sqrt", _INEXACT)
tan = _unary("tan", _INEXACT)
tanh = _unary("tanh", _INEXACT)
add = _binary("add", _ALL)
maximum = _binary("maximum", _ALL)
minimum = _binary("minimum", _ALL)
multiply = _binary("multiply", _ALL)
divide = _binary("divide", _NUMBERS)
power = _binary("power", _NUMBERS)
remainder = _binary("remainder", _NUMBERS)
subtract = _binary("subtract", _NUMBERS)
and_ = _binary("and", _LOGICAL)
or_ = _binary("or", _LOGICAL)
xor = _binary("xor", _LOGICAL)
shift_left = _binary("shift_left", _INTEGERS)
shift_right_arithmetic = _binary("shift_right_arithmetic", _INTEGERS)
shift_right_logical = _binary("shift_right_logical", _INTEGERS)
atan2 = _binary("atan2", _INEXACT)
# These two and fma need a jaxlib whose StableHLO has them.
exp2 = _unary("exp2", _INEXACT)
log2 = _unary("log2", _INEXACT)
abs = _to_real("abs", _SIGNED)
imag = _to_real("imag", _INEXACT)
real = _to_real("real", _INEXACT)


def elementwise(name: str, *operands: Value) -> Value:
    """The op of this full name, for when the name is data. It has its last operand's type."""
    return Op(name, operands, (operands[-1].type,)).results[0]


@symbolic("fma")
def fma(a: Operand, b: Operand, c: Operand) -> Value:
    operands = _alike("fma", _FLOATS, a, b, c)
    return single("fma", operands, operands[0].type)


@symbolic("is_finite")
def is_finite(operand: Value) -> Value:
    return single("is_finite", _alike("is_finite", _FLOATS, operand), Type(operand.shape, BOOL))


@symbolic("complex")
def complex(lhs: Operand, rhs: Operand) -> Value:
    parts = _alike("complex", _FLOATS, lhs, rhs)
    if parts[0].dtype not in (np.float32, np.float64):
        raise OperandError(f"complex does not take {parts[0].dtype}")
    return single("complex", parts, tensor(parts[0].shape, f"c{2 * parts[0].dtype.itemsize}"))


@symbolic("compare")
def compare(direction: str, lhs: Operand, rhs: Operand, compare_type: str | None = None) -> Value:
    """`direction` is EQ, NE, LT, LE, GT or GE. `compare_type` matters only as TOTALORDER."""
    if direction not in _DIRECTIONS:
        raise OperandError(f"compare takes one of {', '.join(_DIRECTIONS)} first, not {direction}")
    operands = _alike("compare", _ALL, lhs, rhs)
    typed = {"compare_type": compare_type} if compare_type else {}
    type_ = Type(operands[0].shape, BOOL)
    return single("compare", operands, type_, comparison_direction=direction, **typed)


@symbolic("select")
def select(predicate: Value, on_true: Operand, on_false: Operand) -> Value:
    """The predicate may be a scalar."""
    arms = _alike("select", _ALL, on_true, on_false)
    if predicate.dtype != BOOL or predicate.shape not in ((), arms[0].shape):
        raise OperandError(f"select: {predicate} is no predicate for {arms[0]}")
    return single("select", [predicate, *arms], arms[0].type)


@symbolic("clamp")
def clamp(low: Operand, operand: Value, high: Operand) -> Value:
    """The bounds may be scalars."""
    bounds = [b if isinstance(b, Value) else constant(b, operand.dtype) for b in (low, high)]
    for bound in bounds:
        if bound.dtype != operand.dtype or bound.shape not in ((), operand.shape):
            raise OperandError(f"clamp: {bound} is no bound for {operand}")
    return single("clamp", [bounds[0], operand, bounds[1]], operand.type)


@symbolic("convert")
def convert(operand: Value, dtype: DTypeLike) -> Value:
    return single("convert", [operand], tensor(operand.shape, dtype))


@symbolic("bitcast_convert")
def bitcast_convert(operand: Value, dtype: DTypeLike) -> Value:
    """A narrower type adds a last dimension, and a wider one takes it away."""
    shape, dtype = operand.shape, tensor((), dtype).dtype
    old, new = bits_of(operand.dtype), bits_of(dtype)
    if new > old and shape[-1:] != (new // old,):
        raise OperandError(f"bitcast_convert: the last dimension of {operand} is not one {dtype}")
    shape = shape[:-1] if new > old else shape if new == old else (*shape, old // new)
    return single("bitcast_convert", [operand], Type(shape, dtype))


@symbolic("reduce_precision")
def reduce_precision(operand: Value, exponent_bits: int, mantissa_bits: int) -> Value:
    operands = _alike("reduce_precision", _FLOATS, operand)
    bits = {"exponent_bits": exponent_bits, "mantissa_bits": mantissa_bits}
    return single("reduce_precision", operands, operand.type, **bits)
