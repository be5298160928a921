"""The right side and the guard of a rule, for given values of its variables."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.ir import traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.builders import reductions
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import Expr, parts_of
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL
from hloeval.passes.analysis.arithmetic import compute
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.rules.attributes import Start, computed
from hloeval.passes.rules.building import built
from hloeval.passes.rules.slots import FORMS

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


def evaluate(expression: Any, bindings: Bindings) -> Any:
    """A draft, or a Python object where only types, shapes and numbers are involved.

    Raises OperandError.
    """
    if not isinstance(expression, Expr):
        if isinstance(expression, DotDims):
            return DotDims(*(evaluate(part, bindings) for part in parts_of(expression)))
        if type(expression) is tuple:
            return tuple([evaluate(item, bindings) for item in expression])
        return expression
    head = expression.head
    if head in ("variable", "attribute"):
        return bindings[expression.arguments[0]]
    arguments = [evaluate(argument, bindings) for argument in expression.arguments]
    if head in _PROPERTIES:
        return _PROPERTIES[head](arguments[0])
    if head in FORMS or any(isinstance(argument, Value) for argument in arguments):
        return built(head, arguments, bindings.get(DOT_ATTRIBUTES, {}))
    return computed(head, arguments)


def is_certain(guard: Any, bindings: Bindings) -> bool:
    """A guard on elements must follow, for all of them, from constants or integer ranges."""
    if isinstance(guard, Expr) and guard.head == "and":
        return all(is_certain(part, bindings) for part in guard.arguments)
    if isinstance(guard, Expr) and guard.head == "or":
        # One part may hold on some axes, and the other on the rest.
        if any(is_certain(part, bindings) for part in guard.arguments):
            return True
    try:
        found = evaluate(guard, bindings)
    except OperandError:
        return False
    return all(map(_is_true, found)) if isinstance(found, tuple) else _is_true(found)


def _is_true(found: Any) -> bool:
    if not isinstance(found, Value):
        return not isinstance(found, Start) and bool(found)
    if (elements := _folded(found)) is not None:
        return bool(elements.all())
    return found.dtype == BOOL and Ranges().of(found) == (1, 1)


def _folded(value: Value) -> Array | None:
    if (array := value.constant if value.splat is None else value.splat) is not None:
        return array
    op = value.op
    if op is None or not op.is_draft or op.name not in traits.ELEMENTWISE:
        return None
    arrays = [array for operand in op.operands if (array := _folded(operand)) is not None]
    return compute(op, arrays) if len(arrays) == len(op.operands) else None
