"""Compiles the left side of a rule into closures that match it against a value."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from hloeval.common.errors import UserError
from hloeval.ir import traits
from hloeval.ir.attributes import normalized
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import BUILDERS, Expr
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.arithmetic import MIRRORED, direction_of
from hloeval.passes.rules.evaluation import (
    DOT_ATTRIBUTES,
    Bindings,
    evaluate,
    matmul_dims,
    number_as,
)

Matcher: TypeAlias = Callable[[Any, Bindings], list[Bindings]]
"""From a value or an attribute, and the variables bound so far, to each way of matching it."""

_DEFERRED = "<deferred>"
"""Keeps what can be compared only once all variables are bound, such as `x.lowest`."""

ATTRIBUTES = {
    "bitcast_convert": ("dtype",),
    "convert": ("dtype",),
    "reduce_precision": ("exponent_bits", "mantissa_bits"),
    "reshape": ("shape",),
    "reverse": ("dimensions",),
    "transpose": ("permutation",),
}
"""The last arguments of these builders are not operands."""


def is_op(expression: object) -> bool:
    """As opposed to a variable, a number, or a function of types such as `x.rank - 1`."""
    if not isinstance(expression, Expr) or expression.head not in (*BUILDERS, "matmul", "T"):
        return False
    return any(is_variable(operand) or is_op(operand) for operand in operands_of(expression))


def is_variable(expression: object) -> bool:
    return isinstance(expression, Expr) and expression.head == "variable"


def operands_of(node: Expr) -> tuple[Any, ...]:
    if node.head == "compare":
        return node.arguments[1:3]
    return node.arguments[:1] if node.head in ATTRIBUTES else node.arguments


def op_name(node: Expr) -> str:
    if not is_op(node):
        raise UserError("its left side must be an op on variables, such as `x + 0`.")
    return {"matmul": traits.DOT, "T": traits.TRANSPOSE}.get(node.head, f"stablehlo.{node.head}")


def bound_variables(left: Any) -> set[str]:
    if is_variable(left):
        return {left.arguments[0]}
    return set[str]().union(*map(bound_variables, left.arguments)) if is_op(left) else set()


def compiled(expression: Any, is_attribute: bool = False) -> Matcher:
    if is_variable(expression):
        return _variable(expression.arguments[0])
    if is_op(expression) and not is_attribute:
        return _op(expression)

    def match(found: Any, bindings: Bindings) -> list[Bindings]:
        if not is_attribute and found.splat is None:
            return []
        return [bindings | {_DEFERRED: (*bindings.get(_DEFERRED, ()), (expression, found))}]

    return match


def prefilter(left: Expr) -> Callable[[Sequence[Value]], bool]:
    """A cheap test of an op's operands, which every match passes and most ops fail."""
    operands = operands_of(left)
    if name := next((op_name(each) for each in operands if is_op(each)), None):
        return lambda values: any(value.made_by(name) for value in values)
    if not all(map(is_variable, operands)):
        return lambda values: any(value.splat is not None for value in values)
    distinct = len({variable.arguments[0] for variable in operands})
    return lambda values: len(set(values)) <= distinct


def fits(bindings: Bindings) -> bool:
    """Whether the numbers and attributes of the left side are those that were found."""
    for expression, found in bindings.get(_DEFERRED, ()):
        try:
            wanted = evaluate(expression, bindings)
            if not isinstance(found, Value):
                if found != normalized(wanted):
                    return False
            elif (
                found.splat is None
                or found.splat.tobytes() != number_as(wanted, found.dtype).tobytes()
            ):
                return False
        except OperandError:
            return False
    return True


def _variable(name: str) -> Matcher:
    def match(found: Any, bindings: Bindings) -> list[Bindings]:
        if name not in bindings:
            return [bindings | {name: found}]
        return [bindings] if bindings[name] == found else []

    return match


def _op(node: Expr) -> Matcher:
    name, operands = op_name(node), [compiled(operand) for operand in operands_of(node)]
    keys = ATTRIBUTES.get(node.head, ())
    matchers = operands + [compiled(given, True) for given in node.arguments[1:] if keys]
    is_plain = not keys and node.head not in ("compare", "matmul", "T")
    is_commutative = name in traits.ASSOCIATIVE

    def match(value: Value, bindings: Bindings) -> list[Bindings]:
        op = value.made_by(name)
        if op is None:
            return []
        orders: list[Sequence[Any]] = [op.operands]
        if is_commutative:
            orders.append(op.operands[::-1])
        elif not is_plain:
            orders, bindings = _special(node, op, bindings)
        matches = []
        for found in orders:
            partial = [bindings]
            for matcher, item in zip(matchers, found, strict=True):
                partial = [more for so_far in partial for more in matcher(item, so_far)]
                if not partial:
                    break
            matches += partial
        return matches

    return match


def _special(node: Expr, op: Op, bindings: Bindings) -> tuple[list[Sequence[Any]], Bindings]:
    """For an op with attributes: each order of what its arguments must match."""
    if node.head == "compare":
        return _comparison(node, op), bindings
    if node.head == "T":
        return [op.operands] * (op["permutation"] == (*range(op.result.rank),)[::-1]), bindings
    if node.head == "matmul":
        lhs, rhs = op.operands
        own = {"precision_config": op.get("precision_config"), "algorithm": op.get("algorithm")}
        is_matmul = op["dot_dimension_numbers"] == matmul_dims(lhs.rank, rhs.rank)
        is_alike = lhs.dtype == rhs.dtype == op.result.dtype
        if is_matmul and is_alike and bindings.get(DOT_ATTRIBUTES, own) == own:
            return [op.operands], bindings | {DOT_ATTRIBUTES: own}
        return [], bindings
    keys = ATTRIBUTES[node.head]
    found = [getattr(op.result, key) if key in ("shape", "dtype") else op[key] for key in keys]
    return [(*op.operands, *found)], bindings


def _comparison(node: Expr, op: Op) -> list[Sequence[Any]]:
    """`a < b` also matches `b > a`."""
    wanted, direction = node.arguments[0], direction_of(op)
    if node.arguments[3:] == ("TOTALORDER",):
        direction = op["comparison_direction"] if op.get("compare_type") == "TOTALORDER" else None
    orders: list[Sequence[Any]] = [op.operands] * (direction == wanted)
    return orders + [op.operands[::-1]] * (direction == MIRRORED[wanted])
