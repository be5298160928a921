"""Elementwise ops. A Python number among the operands takes the type of the others."""

import builtins
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from hloeval.common.dtypes import kind_of
from hloeval.ir.attributes import DIRECTIONS
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import symbolic
from hloeval.ir.graph import Op, Value
from hloeval.ir.ops.basic import constant, single, tensor
from hloeval.ir.table import LOGICAL, full_name, same, signature_of
from hloeval.ir.types import BOOL, Type, bits_of

Operand: TypeAlias = Value | builtins.complex


def _alike(name: str, *operands: Operand) -> list[Value]:
    """The operands as values, which must have one type."""
    for model in operands:
        if isinstance(model, Value):
            break
    else:
        raise OperandError(f"{name} needs a value among its operands, not only {operands}")
    values = []
    for operand in operands:
        value = operand if isinstance(operand, Value) else _number(operand, model)
        if value.type != model.type:
            raise OperandError(f"{name} takes operands of one type, not {model} and {value}")
        values.append(value)
    return values


def by_signature(name: str, *operands: Operand, **attributes: Any) -> Value:
    """An op that has a signature in the table. StableHLO's ops go without their dialect."""
    _, kinds, result = signature_of(full := full_name(name))
    values = _alike(name, *operands)
    type_ = values[0].type
    if kind_of(type_.dtype) not in kinds:
        raise OperandError(f"{name} does not take {type_.dtype}")
    if result is not same:
        type_ = Type(type_.shape, result(type_.dtype))
    return Op(full, values, (type_,), attributes).results[0]


def _number(number: builtins.complex, like: Value) -> Value:
    if not isinstance(number, int | float | builtins.complex | np.generic):
        raise OperandError(f"an operand is a value or a number, not {number!r}")
    if kind_of(like.dtype) in LOGICAL and isinstance(number, float) and number % 1:
        raise OperandError(f"{like.dtype} cannot hold {number}")
    return constant(number, like.dtype, like.shape)


def _unary(name: str) -> Callable[[Value], Value]:
    def build(operand: Value) -> Value:
        return by_signature(name, operand)

    build.__name__ = build.__qualname__ = name
    return symbolic(name)(build)


def _binary(name: str) -> Callable[[Operand, Operand], Value]:
    def build(lhs: Operand, rhs: Operand) -> Value:
        return by_signature(name, lhs, rhs)

    build.__name__ = build.__qualname__ = name
    return symbolic(name)(build)


negate = _unary("negate")
sign = _unary("sign")
not_ = _unary("not")
count_leading_zeros = _unary("count_leading_zeros")
popcnt = _unary("popcnt")
ceil = _unary("ceil")
floor = _unary("floor")
round_nearest_afz = _unary("round_nearest_afz")
round_nearest_even = _unary("round_nearest_even")
cbrt = _unary("cbrt")
cosine = _unary("cosine")
exponential = _unary("exponential")
exponential_minus_one = _unary("exponential_minus_one")
log = _unary("log")
log_plus_one = _unary("log_plus_one")
logistic = _unary("logistic")
rsqrt = _unary("rsqrt")
sine = _unary("sine")
sqrt = _unary("sqrt")
tan = _unary("tan")
tanh = _unary("tanh")
add = _binary("add")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
divide = _binary("divide")
power = _binary("power")
remainder = _binary("remainder")
subtract = _binary("subtract")
and_ = _binary("and")
or_ = _binary("or")
xor = _binary("xor")
shift_left = _binary("shift_left")
shift_right_arithmetic = _binary("shift_right_arithmetic")
shift_right_logical = _binary("shift_right_logical")
atan2 = _binary("atan2")
# These two and fma need a jaxlib whose StableHLO has them.
exp2 = _unary("exp2")
log2 = _unary("log2")
abs = _unary("abs")
imag = _unary("imag")
real = _unary("real")
is_finite = _unary("is_finite")


def elementwise(name: str, *operands: Value) -> Value:
    """The op of this full name, for when the name is data. It has its last operand's type."""
    return Op(name, operands, (operands[-1].type,)).results[0]


@symbolic("fma")
def fma(a: Operand, b: Operand, c: Operand) -> Value:
    return by_signature("fma", a, b, c)


@symbolic("complex")
def complex(lhs: Operand, rhs: Operand) -> Value:
    parts = _alike("complex", lhs, rhs)
    if parts[0].dtype not in (np.float32, np.float64):
        raise OperandError(f"complex does not take {parts[0].dtype}")
    return by_signature("complex", *parts)


@symbolic("compare")
def compare(direction: str, lhs: Operand, rhs: Operand, compare_type: str | None = None) -> Value:
    """`direction` is EQ, NE, LT, LE, GT or GE. `compare_type` matters only as TOTALORDER."""
    if direction not in DIRECTIONS:
        raise OperandError(f"compare takes one of {', '.join(DIRECTIONS)} first, not {direction}")
    typed = {"compare_type": compare_type} if compare_type else {}
    return by_signature("compare", lhs, rhs, comparison_direction=direction, **typed)


@symbolic("select")
def select(predicate: Value, on_true: Operand, on_false: Operand) -> Value:
    """The predicate may be a scalar."""
    arms = _alike("select", on_true, on_false)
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
    bits = {"exponent_bits": exponent_bits, "mantissa_bits": mantissa_bits}
    return by_signature("reduce_precision", operand, **bits)
