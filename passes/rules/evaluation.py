"""The right side and the guard of a rule, for given values of its variables."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias, cast

import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.builders import reductions
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import BUILDERS, Expr
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL
from hloeval.passes.analysis.arithmetic import compute
from hloeval.passes.analysis.ranges import Ranges

Bindings: TypeAlias = dict[str, Any]
"""The value, or attribute, of each variable."""

DOT_ATTRIBUTES = "<dot>"
"""The precision of the left side's dots. They must agree on it, and the right side's get it."""


@cache
def _extreme(combiner: str, dtype: DType) -> Any:
    if (element := reductions.identity(combiner, dtype)) is None:
        raise OperandError(f"{dtype} has no order")
    return element.item()


_PROPERTIES: dict[str, Callable[[Value], Any]] = {
    "shape": lambda value: value.shape,
    "dtype": lambda value: value.dtype,
    "rank": lambda value: value.rank,
    "lowest": lambda value: _extreme(traits.MAXIMUM, value.dtype),
    "highest": lambda value: _extreme(traits.MINIMUM, value.dtype),
    "is_bool": lambda value: value.dtype == BOOL,
    "is_signed": lambda value: kind_of(value.dtype) == "signed",
    "is_integer": lambda value: kind_of(value.dtype) in ("signed", "unsigned"),
    "is_float": lambda value: kind_of(value.dtype) == "float",
    "is_complex": lambda value: kind_of(value.dtype) == "complex",
    "is_constant": lambda value: value.splat is not None,
}
_DIRECTIONS = {
    name.upper(): getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "remainder": operator.mod,
    "power": operator.pow,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "item": operator.getitem,
    "shift_left": operator.lshift,
    "negate": operator.neg,
    "abs": abs,
    "not": lambda number: not number if isinstance(number, bool | np.bool_) else ~number,
    "compare": lambda direction, a, b: _DIRECTIONS[direction](a, b),
}


def evaluate(expression: Any, bindings: Bindings) -> Any:
    """A draft, or a Python object where only types, shapes and numbers are involved."""
    if not isinstance(expression, Expr):
        is_sequence = isinstance(expression, tuple | list)
        return tuple(evaluate(item, bindings) for item in expression) if is_sequence else expression
    head = expression.head
    if head == "variable":
        return bindings[expression.arguments[0]]
    arguments = [evaluate(argument, bindings) for argument in expression.arguments]
    if head in _PROPERTIES:
        return _PROPERTIES[head](arguments[0])
    values = [argument for argument in arguments if isinstance(argument, Value)]
    if not values:
        return _ON_NUMBERS[head](*arguments)
    if head == "T":
        return ops.transpose(values[0], range(values[0].rank)[::-1])
    if head == "matmul":
        return _matmul(*values, **bindings.get(DOT_ATTRIBUTES, {}))
    if f"stablehlo.{head}" in traits.ELEMENTWISE and head not in ("convert", "reduce_precision"):
        dtype = values[-1].dtype
        arguments = [a if isinstance(a, Value | str) else number_as(a, dtype) for a in arguments]
    return BUILDERS[head](*arguments)


def is_certain(guard: Any, bindings: Bindings) -> bool:
    """A guard on elements must follow, for all of them, from constants or integer ranges."""
    if isinstance(guard, Expr) and guard.head in ("and", "or"):
        join = all if guard.head == "and" else any
        return join(is_certain(part, bindings) for part in guard.arguments)
    try:
        found = evaluate(guard, bindings)
    except OperandError:
        return False
    if not isinstance(found, Value):
        return bool(found)
    if (elements := _folded(found)) is not None:
        return bool(elements.all())
    return found.dtype == BOOL and Ranges().of(found) == (1, 1)


def number_as(number: Any, dtype: DType) -> np.generic:
    """Only f32 and wider round a number. For another type to stand for it, it must hold it."""
    return _number_as(number, repr(number), dtype)


@cache
def _number_as(number: Any, _spelling: str, dtype: DType) -> np.generic:
    """The spelling keeps 0.0 and -0.0 apart in the cache."""
    kind = kind_of(dtype)
    if isinstance(number, complex) and kind != "complex":
        raise OperandError(f"{dtype} cannot hold {number}")
    if kind in ("float", "complex"):
        with np.errstate(all="ignore"):
            element = np.array(number).astype(dtype)
        is_rounded = dtype.itemsize >= 4 and np.isfinite(element) and element != 0
        fits = is_rounded or element.item() == number or (number != number and np.isnan(element))
    else:
        low, high = integer_limits(dtype)
        fits = low <= number <= high and number == int(number)
        element = np.array(int(number) if fits else 0, dtype)
    if not fits:
        raise OperandError(f"{dtype} cannot hold {number}")
    return cast(np.generic, element[()])


def matmul_dims(lhs: int, rhs: int) -> DotDims | None:
    """Those of NumPy's `@` on operands of these ranks, unless it would broadcast one."""
    if lhs and 1 <= rhs <= 2:
        return DotDims((), (), (lhs - 1,), (0,))
    batch = tuple(range(lhs - 2))
    return DotDims(batch, batch, (lhs - 1,), (rhs - 2,)) if lhs == rhs > 2 else None


def _matmul(lhs: Value, rhs: Value, **attributes: Any) -> Value:
    if (dims := matmul_dims(lhs.rank, rhs.rank)) is None or lhs.dtype != rhs.dtype:
        raise OperandError(f"{lhs} @ {rhs} is no matrix product")
    return ops.dot_general(lhs, rhs, dims, **attributes)


def _folded(value: Value) -> Array | None:
    if (array := value.constant if value.splat is None else value.splat) is not None:
        return array
    op = value.op
    if op is None or not op.is_draft or op.name not in traits.ELEMENTWISE:
        return None
    arrays = [array for operand in op.operands if (array := _folded(operand)) is not None]
    return compute(op, arrays) if len(arrays) == len(op.operands) else None
