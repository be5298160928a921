"""Compiles the left side of a rule into closures that match it against a value."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.ir import traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import Expr, parts_of
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.arithmetic import MIRRORED, direction_of
from hloeval.passes.rules.attributes import AxisSet, Start, axis_set, is_open, per_axis
from hloeval.passes.rules.building import ORDERING, matmul_dims, number_as
from hloeval.passes.rules.evaluation import DOT_ATTRIBUTES, Bindings, evaluate
from hloeval.passes.rules.slots import (
    FORMS,
    Kind,
    is_attribute,
    is_op,
    is_variable,
    op_name,
    operands_of,
    slots_of,
)

Matcher: TypeAlias = Callable[[Any, Bindings], list[Bindings]]
"""From a value or an attribute, and the variables bound so far, to each way of matching it."""

_DEFERRED = "<deferred>"
"""Keeps what can be compared only once all variables are bound, such as `x.lowest`."""
_SCALARS = (Kind.AXIS, Kind.NUMBER)


def compiled(expression: Any, kind: Kind = Kind.TENSOR) -> Matcher:
    if is_variable(expression):
        return _variable(expression.arguments[0])
    if kind is Kind.TENSOR and is_op(expression):
        return _op(expression)
    if is_attribute(expression) and kind is not Kind.TENSOR:
        return _attribute(expression, kind)
    if isinstance(expression, DotDims):
        parts = [compiled(part, Kind.PER_AXIS) for part in parts_of(expression)]
        return lambda found, bindings: _all(parts, parts_of(found), bindings)
    if isinstance(expression, tuple) and any(map(is_attribute, expression)):
        parts = [compiled(part, Kind.NUMBER) for part in expression]
        return lambda found, bindings: _all(parts, found, bindings)

    def match(found: Any, bindings: Bindings) -> list[Bindings]:
        if kind is Kind.TENSOR and found.splat is None:
            return []
        return [bindings | {_DEFERRED: (*bindings.get(_DEFERRED, ()), (expression, kind, found))}]

    return match


def prefilter(left: Expr) -> Callable[[Sequence[Value]], bool]:
    """A cheap test of an op's operands, which every match passes and most ops fail."""
    operands = operands_of(left)
    if name := next((op_name(each) for each in operands if is_op(each)), None):
        return lambda values: any(value.made_by(name) for value in values)
    if numbers := [each for each in operands if isinstance(each, int | float | complex)]:
        bits = cache(partial(_bits_of, numbers[0]))
        return lambda values: any(
            (element := value.splat) is not None and element.tobytes() == bits(value.dtype)
            for value in values
        )
    if not all(map(is_variable, operands)):
        return lambda values: any(value.splat is not None for value in values)
    distinct = len({variable.arguments[0] for variable in operands})
    return lambda values: len(set(values[: len(operands)])) <= distinct


def _bits_of(number: complex, dtype: DType) -> bytes | None:
    try:
        return number_as(number, dtype).tobytes()
    except OperandError:
        return None


def fits(bindings: Bindings) -> bool:
    """Whether the numbers and attributes of the left side are those that were found."""
    try:
        return all(
            _is_equal(evaluate(expression, bindings), kind, found)
            for expression, kind, found in bindings.get(_DEFERRED, ())
        )
    except OperandError:
        return False


def _is_equal(wanted: Any, kind: Kind, found: Any) -> bool:
    if kind is Kind.TENSOR:
        return bool(found.splat.tobytes() == number_as(wanted, found.dtype).tobytes())
    if kind is Kind.AXES:
        return axis_set(wanted) == AxisSet(found)
    if kind is Kind.DTYPE:
        return bool(np.dtype(wanted) == found)
    return bool((per_axis(wanted, len(found)) if isinstance(found, tuple) else wanted) == found)


def _variable(name: str) -> Matcher:
    def match(found: Any, bindings: Bindings) -> list[Bindings]:
        if name not in bindings:
            return [bindings | {name: found}]
        return [bindings] if bindings[name] == found else []

    return match


def _attribute(variable: Expr, place: Kind) -> Matcher:
    name, kind = variable.arguments
    bind = _variable(name)

    def match(found: Any, bindings: Bindings) -> list[Bindings]:
        if kind is not Kind.STARTS and is_open(found):
            return []
        if place is Kind.AXES:
            found = tuple(sorted(found))
        if kind in _SCALARS and isinstance(found, tuple):  # one axis, or one number on all
            if len(set(found)) != 1:
                return []
            found = found[0]
        elif kind is Kind.AXES:
            found = _as_set(found)
        elif kind is Kind.PERMUTATION and sorted(found) != [*range(len(found))]:
            return []
        return [] if found is None else bind(found, bindings)

    return match


def _as_set(axes: tuple[int, ...]) -> AxisSet | None:
    """Where the order counts, as in a broadcast, a set stands for the rising one."""
    found = AxisSet(axes)
    return found if found == axes and min(found, default=0) >= 0 else None


def _all(matchers: Sequence[Matcher], found: Sequence[Any], bindings: Bindings) -> list[Bindings]:
    ways = [bindings] if len(matchers) == len(found) else []
    for matcher, item in zip(matchers, found, strict=False):
        if not ways:
            break
        ways = [more for so_far in ways for more in matcher(item, so_far)]
    return ways


def _op(node: Expr) -> Matcher:
    name, is_compare = op_name(node), node.head == "compare"
    slots = slots_of(node)[1:3] if is_compare else slots_of(node)
    matchers = [compiled(argument, kind) for kind, argument in slots]
    is_plain = node.head not in (*FORMS, "compare", "matmul", "T")
    is_commutative = name in traits.ASSOCIATIVE
    orders_elements = (node.arguments[3] if node.head == "reduce" else node.head) in ORDERING

    def match(value: Value, bindings: Bindings) -> list[Bindings]:
        op = value.made_by(name)
        if op is None or (orders_elements and value.dtype.kind == "c"):
            return []
        orders: list[Sequence[Any]] = [op.operands]
        if is_commutative:
            orders.append(op.operands[::-1])
        elif is_compare:
            orders = _comparison(node, op)
        elif not is_plain:
            orders, bindings = _special(node, op, bindings)
        return [match for found in orders for match in _all(matchers, found, bindings)]

    return match


def _special(node: Expr, op: Op, bindings: Bindings) -> tuple[list[Sequence[Any]], Bindings]:
    """For an op with attributes: what its arguments must match, if anything does."""
    if node.head == "T":
        return [op.operands] * (op["permutation"] == (*range(op.result.rank),)[::-1]), bindings
    if (found := FORMS["dot_general" if node.head == "matmul" else node.head].read(op)) is None:
        return [], bindings
    if op.name == traits.DOT:
        own = {"precision_config": op.get("precision_config"), "algorithm": op.get("algorithm")}
        is_other = node.head == "matmul" and found[2] != matmul_dims(found[0].rank, found[1].rank)
        if is_other or bindings.get(DOT_ATTRIBUTES, own) != own:
            return [], bindings
        return [found[: len(node.arguments)]], bindings | {DOT_ATTRIBUTES: own}
    if node.head == "concatenate":
        return [(*found[0], found[1])], bindings
    if Kind.STARTS in (slots := FORMS[node.head].slots):
        position = slots.index(Kind.STARTS)
        if (starts := _starts(found[position])) is None:
            return [], bindings
        found = (*found[:position], starts, *found[position + 1 :])
    return [found], bindings


def _starts(values: Sequence[Value]) -> tuple[Start | int, ...] | None:
    """A constant is its number. An unsigned index of 64 bits has no wider type to compute in."""
    starts = tuple([Start(x) if x.splat is None else int(x.splat) for x in values])
    return None if values and values[0].dtype == np.uint64 and is_open(starts) else starts


def _comparison(node: Expr, op: Op) -> list[Sequence[Any]]:
    """`a < b` also matches `b > a`."""
    wanted, direction = node.arguments[0], direction_of(op)
    if node.arguments[3:] == ("TOTALORDER",):
        direction = op["comparison_direction"] if op.get("compare_type") == "TOTALORDER" else None
    orders: list[Sequence[Any]] = [op.operands] * (direction == wanted)
    return orders + [op.operands[::-1]] * (direction == MIRRORED[wanted])
