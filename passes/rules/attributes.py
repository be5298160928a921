"""A rule's arithmetic on attributes. A tuple has a value for each axis, and goes axis by axis."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hloeval.ir import ops
from hloeval.ir.attributes import DotDims
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import BUILDERS, DOT_FIELDS
from hloeval.ir.graph import Value
from hloeval.ir.types import I64


class NumberError(OperandError):
    """An element type cannot hold a number. The rule then leaves that module alone."""


class AxisSet(tuple[int, ...]):
    def __new__(cls, axes: Iterable[int]) -> "AxisSet":
        return super().__new__(cls, sorted(set(axes)))


@dataclass(frozen=True)
class Start:
    """An index that is known only at run time. Arithmetic on it is done in 64 bits."""

    value: Value


ON_STARTS = ("add", "subtract", "multiply", "negate", "minimum", "maximum", "clamp", "compare")
_DIRECTIONS = {n.upper(): getattr(operator, n) for n in ("eq", "ne", "lt", "le", "gt", "ge")}
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floordiv": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shift_left": operator.lshift,
    "negate": operator.neg,
    "abs": abs,
    "minimum": min,
    "maximum": max,
    "clamp": lambda low, number, high: min(max(number, low), high),
    "select": lambda holds, a, b: a if holds else b,
    "not": lambda number: not number if isinstance(number, bool | np.bool_) else ~number,
    "compare": lambda direction, a, b, _=None: _DIRECTIONS[direction](a, b),
}
_ON_SETS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor, "subtract": operator.sub}


def computed(head: str, arguments: Sequence[Any]) -> Any:
    """Raises OperandError, as for an axis that does not exist or a division by zero."""
    try:
        if head in _METHODS:
            _check_places(head, arguments)
            return _METHODS[head](*arguments)
        if head in DOT_FIELDS and isinstance(arguments[0], DotDims):
            return getattr(arguments[0], head)
        if any(isinstance(each, AxisSet) for each in arguments):
            return _of_sets(head, arguments)
        if (vector := next((each for each in arguments if isinstance(each, tuple)), None)) is None:
            return _of_numbers(head, arguments)
        columns = [per_axis(each, len(vector)) for each in arguments]
        return tuple([_of_numbers(head, row) for row in zip(*columns, strict=True)])
    except OperandError:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise OperandError(f"{head} of {tuple(arguments)}: {error}") from None


def per_axis(given: Any, rank: int) -> tuple[Any, ...]:
    """A number stands for itself on every axis."""
    if not isinstance(given, tuple):
        return (given,) * rank
    if len(given) != rank:
        raise OperandError(f"{given} does not have a value for each of {rank} axes")
    return given


def axis_set(given: Any) -> AxisSet:
    if not isinstance(given, tuple):
        return AxisSet([given])
    if len(found := AxisSet(given)) != len(given):
        raise OperandError(f"{given} names an axis twice")
    return found


def _of_numbers(head: str, arguments: Sequence[Any]) -> Any:
    is_chosen = head == "select" and not is_open(arguments[0])
    if is_chosen or not any(map(is_open, arguments)):
        return _ON_NUMBERS[head](*arguments)
    if head in ("and", "or", "xor", "not") and not any(isinstance(x, Start) for x in arguments):
        return BUILDERS[head](*arguments)
    if head == "compare" and isinstance(arguments[1], Start) and arguments[1] == arguments[2]:
        return _DIRECTIONS[arguments[0]](0, 0)
    if head not in ON_STARTS or any(isinstance(each, Value) for each in arguments):
        raise OperandError(f"{head} does not take an index that is known only at run time")
    result = BUILDERS[head](*(x if isinstance(x, str | None) else wide(x) for x in arguments))
    return result if head == "compare" else Start(result)


def is_open(given: Any) -> bool:
    """Whether it holds something that is known only at run time, of which Python cannot judge."""
    return (
        any(map(is_open, given)) if isinstance(given, tuple) else isinstance(given, Start | Value)
    )


def _check_places(method: str, arguments: Sequence[Any]) -> None:
    """Such values may be moved about, but cannot say where to."""
    places = {"has": arguments, "index": arguments, "inverse": arguments}.get(
        method, arguments[1:2]
    )
    if any(map(is_open, places)):
        raise OperandError(f"{method} does not take an index that is known only at run time")


def _joined(head: str, start: bool, truths: tuple[Any, ...]) -> Any:
    found: Any = start
    for each in truths:
        found = _of_numbers(head, (found, each if is_open(each) else bool(each)))
    return found


def wide(index: Start | int) -> Value:
    if isinstance(index, Start):
        return index.value if index.value.dtype == I64 else ops.convert(index.value, I64)
    if not -(2**63) <= index < 2**63:
        raise NumberError(f"an index cannot hold {index}")
    return ops.constant(index, I64)


def _of_sets(head: str, arguments: Sequence[Any]) -> Any:
    if any(map(is_open, arguments)):
        raise OperandError("a set of axes holds no index that is known only at run time")
    if head == "compare":
        return _DIRECTIONS[arguments[0]](*(set(axis_set(each)) for each in arguments[1:3]))
    return AxisSet(_ON_SETS[head](*(set(axis_set(each)) for each in arguments)))


def _checked(axes: Iterable[int], rank: int) -> list[int]:
    if not all(0 <= axis < rank for axis in axes):
        raise OperandError(f"{axes} are not all among {rank} axes")
    return list(axes)


def _item(vector: tuple[Any, ...], index: Any) -> Any:
    if not isinstance(index, tuple):
        return vector[index]
    picked = [vector[axis] for axis in _checked(index, len(vector))]
    return AxisSet(picked) if isinstance(index, AxisSet) else tuple(picked)


def _set(vector: tuple[Any, ...], axes: Any, values: Any) -> tuple[Any, ...]:
    chosen, new = _checked(axis_set(axes), len(vector)), per_axis(values, len(vector))
    return tuple([new[axis] if axis in chosen else old for axis, old in enumerate(vector)])


def _set_others(vector: tuple[Any, ...], axes: Any, values: Any) -> tuple[Any, ...]:
    kept = _checked(axis_set(axes), len(vector))
    new = iter(per_axis(values, len(vector) - len(kept)))
    return tuple([old if axis in kept else next(new) for axis, old in enumerate(vector)])


def _without(vector: tuple[Any, ...], axes: Any) -> tuple[Any, ...]:
    dropped = _checked(axis_set(axes), len(vector))
    return tuple([each for axis, each in enumerate(vector) if axis not in dropped])


def _has(axes: tuple[int, ...], axis: Any) -> Any:
    return tuple([each in axes for each in axis]) if isinstance(axis, tuple) else axis in axes


def _index(axes: tuple[int, ...], axis: int) -> int:
    axis_set(axes)  # an axis that stands twice has no one place
    return axes.index(axis)


_METHODS: dict[str, Callable[..., Any]] = {
    "item": _item,
    "set": _set,
    "set_others": _set_others,
    "without": _without,
    "has": _has,
    "index": _index,
    "inverse": lambda order: tuple(map(order.index, range(len(order)))),
    "all": partial(_joined, "and", True),
    "any": partial(_joined, "or", False),
}
OPERATIONS = frozenset({*_ON_NUMBERS, *_METHODS, *DOT_FIELDS})
