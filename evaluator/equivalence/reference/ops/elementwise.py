"""Ops that work element by element. They also serve a reducer that is run on whole arrays."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.equivalence.reference.arithmetic import NEAREST, Arithmetic
from hloeval.evaluator.equivalence.reference.formats import (
    bit_width,
    nearest,
    saturated,
    storage,
    stored,
    wrapped,
)
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.ops import floats, integers
from hloeval.evaluator.equivalence.reference.state import BUILDERS, Kernel, Machine, implements

_ROUNDING = floats.CORRECTLY_ROUNDED | floats.LIBRARY | floats.EXACT_UNLESS_COMPLEX
_ARITHMETIC = {*_ROUNDING, *floats.EXACT, *integers.NAMES}
_OTHERS = "compare select convert reduce_precision chlo.next_after"
ELEMENTWISE = frozenset({*_ARITHMETIC, *_OTHERS.split()})
_BROADCASTING = (
    "add and atan2 compare complex divide maximum minimum multiply next_after or polygamma power "
    "remainder select shift_left shift_right_arithmetic shift_right_logical subtract xor zeta"
)
_DIRECTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
}


@implements(" ".join(_ARITHMETIC))
def _arithmetic(node: Node, machine: Machine) -> Kernel:
    name, dtype, state = node.name, node.operand_dtype(), machine.state
    if not node.operand_types[0].is_inexact:
        return integers.integer_function(name, dtype)
    if name in floats.EXACT:
        return floats.EXACT[name]
    if name in floats.EXACT_UNLESS_COMPLEX and dtype.kind != "c":
        return floats.EXACT_UNLESS_COMPLEX[name]
    function, result = _ROUNDING[name], node.dtype
    is_native = name in floats.CORRECTLY_ROUNDED and dtype in (np.float32, np.float64)
    is_sum = name in ("add", "subtract") and dtype.kind != "c"
    is_open_at_poles = name in ("chlo.zeta", "chlo.polygamma") or (
        dtype.kind == "c" and name not in ("add", "subtract", "multiply")
    )

    def kernel(*operands: Array) -> Any:
        if is_native and state.arithmetic is NEAREST:
            return function(*operands)
        arithmetic = state.arithmetic_of(node)
        exact = [arithmetic.operand(x, dtype) for x in operands]
        if is_sum and arithmetic.is_random:
            return _random_sum(arithmetic, dtype, exact[0], exact[1] * (1 if name == "add" else -1))
        values, lost = function(*exact), None
        if is_open_at_poles and not all(np.isfinite(x).all() for x in (*exact, values)):
            state.events.add("unspecified")
        if arithmetic.is_random and name in floats.SATURATING and dtype.kind != "c":
            lost = -values * np.finfo(values.dtype).eps * ((exact[0] != 0) & np.isfinite(exact[0]))
        elif arithmetic.is_random and name in floats.CANCELLING:
            values = values + float(ml_dtypes.finfo(dtype).eps)
        return arithmetic.rounded(values, result, lost)

    return kernel


def _random_sum(arithmetic: Arithmetic, dtype: DType, x: Array, y: Array) -> Array:
    """A term can vanish even in the higher precision. Knuth's TwoSum recovers it."""
    total = x + y
    part = total - x
    return arithmetic.rounded(total, dtype, (x - (total - part)) + (y - part))


@implements("compare")
def _compare(node: Node, machine: Machine) -> Kernel:
    direction = _DIRECTIONS[node.keyword("comparison_direction")]
    if kind_of(node.operand_dtype()) != "float" or node.keyword("compare_type") != "TOTALORDER":
        return direction

    def kernel(x: Array, y: Array) -> Any:
        is_tie = (x == y) | np.isnan(x) | np.isnan(y)
        return np.where(is_tie, direction(total_rank(x), total_rank(y)), direction(x, y))

    return kernel


def total_rank(x: Array) -> Array:
    """Settles what `<` leaves open in the total order: -NaN < -0.0 < 0.0 < NaN."""
    return np.asarray((1 + np.isnan(x)) * np.where(np.signbit(x), -1, 1))


@implements("select")
def _select(node: Node, machine: Machine) -> Kernel:
    def kernel(condition: Array, x: Array, y: Array) -> Array:
        if condition.ndim == 0 and x.shape == y.shape:
            return x if condition else y
        return np.where(condition, x, y)

    return kernel


@implements("convert")
def _convert(node: Node, machine: Machine) -> Kernel:
    source, target, state = node.operand_dtype(), node.dtype, machine.state
    if source == target:
        return lambda x: x
    real: Kernel = np.real if source.kind == "c" and target.kind != "c" else lambda x: x
    if target == np.bool_:
        return lambda x: real(x) != 0
    if not node.types[0].is_inexact:
        cast = saturated if node.operand_types[0].is_inexact else wrapped
        return lambda x: cast(real(x), target)
    # Such a conversion quantizes: its rounding is what the author wants.
    if not node.operand_types[0].is_inexact or target.itemsize < 2:
        return lambda x: nearest(real(x), target)

    def kernel(x: Array) -> Array:
        arithmetic = state.arithmetic_of(node)
        return arithmetic.rounded(real(arithmetic.operand(x, source)), target)

    return kernel


@implements("bitcast_convert")
def _bitcast_convert(node: Node, machine: Machine) -> Kernel:
    source, target = node.operand_dtype(), node.dtype
    before, after = bit_width(source), bit_width(target)

    def kernel(x: Array) -> Array:
        raw = np.ascontiguousarray(x, source).reshape(-1).view(np.uint8)
        if before != after and min(before, after) < 8:  # NumPy gives such elements a byte each
            bits = np.unpackbits(raw[:, None], axis=1, count=min(before, 8), bitorder="little")
            raw = np.packbits(bits.reshape(-1, min(after, 8)), axis=1, bitorder="little")
        return stored(raw.reshape(-1).view(target).reshape(node.shape), target)

    return kernel


@implements("reduce_precision")
def _reduce_precision(node: Node, machine: Machine) -> Kernel:
    dtype, info = node.dtype, ml_dtypes.finfo(node.dtype)
    digits = min(node.scalar("mantissa_bits"), info.nmant) + 1
    exponent_bits = node.scalar("exponent_bits")

    def kernel(x: Array) -> Array:
        x = nearest(x, dtype).astype(np.float64)
        exponent = np.maximum(np.frexp(x)[1], info.minexp + 1)
        scaled = np.ldexp(x, digits - exponent)
        whole = np.rint(scaled)
        if digits == 1:  # the last bit that is left, to which a tie goes, is the exponent's
            whole = np.where((abs(scaled) == 1.5) & (exponent % 2 == 0), np.sign(x), whole)
        x = np.ldexp(whole, exponent - digits)
        if exponent_bits < info.nexp:
            bias = 2 ** (exponent_bits - 1) - 1
            x = np.where(abs(x) >= 2.0 ** (bias + 1), x * np.inf, x)
            x = np.where(abs(x) < 2.0 ** (1 - bias), x * 0, x)
        return nearest(x, dtype)

    return kernel


@implements("chlo.next_after")
def _next_after(node: Node, machine: Machine) -> Kernel:
    dtype = node.dtype
    return lambda x, y: np.nextafter(x.astype(dtype), y.astype(dtype)).astype(storage(dtype))


@implements(" ".join(f"chlo.broadcast_{name}" for name in _BROADCASTING.split()))
def _broadcasting(node: Node, machine: Machine) -> Kernel:
    name = node.name.removeprefix("chlo.broadcast_")
    inner = replace(node, name=name if name in BUILDERS else f"chlo.{name}")
    plain, shape = BUILDERS[inner.name](inner, machine), node.shape
    dimensions = node.integers("broadcast_dimensions")

    def spread(x: Array) -> Array:
        if x.ndim == len(dimensions) < len(shape):
            x = np.expand_dims(x, [axis for axis in range(len(shape)) if axis not in dimensions])
        return np.broadcast_to(x, shape)

    return lambda *operands: plain(*map(spread, operands))
