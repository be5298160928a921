"""Calls the function of a rule with symbolic variables, and names what a rule cannot say."""

import inspect
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hloeval.common.errors import UserError
from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.expressions import (
    BUILDERS,
    IS_TRACING,
    PROPERTIES,
    Axes,
    Axis,
    Expr,
    PerAxis,
    Permutation,
    expressions_in,
    parts_of,
)
from hloeval.passes.rules.attributes import OPERATIONS
from hloeval.passes.rules.printing import show
from hloeval.passes.rules.slots import (
    Kind,
    is_attribute,
    is_elementwise,
    is_op,
    is_tensor,
    is_variable,
    kinds_in,
    operands_of,
    slots_of,
)

_ANNOTATED = {
    PerAxis.__name__: Kind.PER_AXIS,
    Axis.__name__: Kind.AXIS,
    Axes.__name__: Kind.AXES,
    Permutation.__name__: Kind.PERMUTATION,
    DotDims.__name__: Kind.DOT_DIMS,
}
_VECTORS = (Kind.PER_AXIS, Kind.PERMUTATION, Kind.AXES)
_FITTING = dict.fromkeys(_VECTORS, _VECTORS) | {Kind.STARTS: (Kind.STARTS, Kind.PER_AXIS)}
_AXIAL = (Kind.AXIS, Kind.AXES, Kind.PERMUTATION)
_NUMERIC = (Kind.AXIS, Kind.AXES, Kind.NUMBER, Kind.PER_AXIS)
_DEFAULTS = {"slice": 1, "pad": 0}
"""Of the last argument: the strides, and the interior padding."""
_USE_A_PATTERN = "Write a @pattern for it."


class Statement(NamedTuple):
    left: Expr
    right: object
    guard: object = True


def traced(function: Callable[..., Any]) -> list[Statement]:
    """A parameter without an annotation is what its place on the left side asks for."""
    parameters = inspect.signature(function).parameters
    annotated = {name: _annotated_kind(each.annotation) for name, each in parameters.items()}
    token = IS_TRACING.set(True)
    try:
        kinds = {name: kind or Kind.TENSOR for name, kind in annotated.items()}
        for statement in _stated(function, kinds):
            for kind, variable in bound_by(statement.left):
                if kind is not Kind.TENSOR and not annotated[variable.arguments[0]]:
                    kinds[variable.arguments[0]] = kind
        return [_checked(each) for each in _stated(function, kinds)]
    except (UserError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"rule {function.__name__}: {_cause(error)}") from error
    finally:
        IS_TRACING.reset(token)


def bound_by(left: Any, kind: Kind = Kind.TENSOR) -> Iterator[tuple[Kind, Expr]]:
    """The variables to which matching gives a value, each with what its place asks for."""
    if is_variable(left) or is_attribute(left):
        yield kind, left
    elif kind is Kind.TENSOR and is_op(left):
        for own, argument in slots_of(left):
            yield from bound_by(argument, own)
    elif isinstance(left, DotDims):
        for part in parts_of(left):
            yield from bound_by(part, Kind.PER_AXIS)
    elif isinstance(left, tuple) and kind in (*_VECTORS, Kind.STARTS):
        for part in left:
            yield from bound_by(part, Kind.NUMBER)


def _annotated_kind(annotation: object) -> Kind | None:
    name = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    return _ANNOTATED.get(name.rpartition(".")[2])


def _stated(function: Callable[..., Any], kinds: dict[str, Kind]) -> list[Statement]:
    variables = (
        Expr("variable", (name,)) if kind is Kind.TENSOR else Expr("attribute", (name, kind))
        for name, kind in kinds.items()
    )
    stated = function(*variables)
    several: list[Any] = (
        list(stated) if inspect.isgenerator(stated) or isinstance(stated, list) else [stated]
    )
    if not all(isinstance(each, tuple) and len(each) in (2, 3) for each in several):
        raise UserError("it must return, or yield, `left, right` or `left, right, guard`.")
    return [Statement(*map(_normalized, each)) for each in several]


def _normalized(tree: Any) -> Any:
    """With tuples for lists, numbers for the defaults, and the name of a reduce's combiner."""
    if isinstance(tree, DotDims):
        return DotDims(*map(_normalized, parts_of(tree)))
    if isinstance(tree, tuple | list | range):
        return tuple(map(_normalized, tree))
    if isinstance(tree, slice) and list(expressions_in((tree.start, tree.stop, tree.step))):
        raise UserError("a slice of a PerAxis takes numbers. Use .without(axis) or .set(axis, n).")
    if not isinstance(tree, Expr):
        return tree
    *first, last = arguments = list(map(_normalized, tree.arguments))
    if tree.head in _DEFAULTS and last is None:
        arguments = [*first, _DEFAULTS[tree.head]]
    elif tree.head == "compare" and last is None:
        arguments = first
    elif tree.head == "reduce":
        if isinstance(first[0], tuple):
            raise UserError(f"a rule's reduce takes one tensor, not a list. {_USE_A_PATTERN}")
        arguments = [*first, _combiner(last)]
    elif tree.head == "dot_general":
        if any(each is not None for each in arguments[3:]):
            raise UserError(
                "a rule's dot_general takes no precision, type or algorithm. It matches any "
                "precision, and the right side keeps it."
            )
        arguments = arguments[:3]
    elif tree.head == "is_constant":
        while is_op(last) and last.head in ("broadcast_in_dim", "reshape"):
            last = last.arguments[0]
        if not is_variable(last):
            raise UserError(f"only a parameter can be a constant, and `{show(last)}` is none.")
        arguments = [last]
    elif tree.head == "concatenate" and not (isinstance(first[0], tuple) and first[0]):
        raise UserError("a rule's concatenate takes a list of its operands, such as [x, y].")
    return Expr(tree.head, tuple(arguments))


def _combiner(body: Any) -> str:
    a, b = Expr("variable", ("a",)), Expr("variable", ("b",))
    made = body(a, b) if callable(body) else None
    if isinstance(made, Expr) and f"stablehlo.{made.head}" in traits.ASSOCIATIVE:
        if {id(each) for each in made.arguments} == {id(a), id(b)}:
            return made.head
    raise UserError(
        "a rule's reduce combines with ops.add, multiply, maximum, minimum, and_, or_ or xor. "
        + _USE_A_PATTERN
    )


def _checked(statement: Statement) -> Statement:
    left, right, guard = statement
    if not is_op(left):
        raise UserError("its left side must be an op on variables, such as `x + 0`.")
    for node in expressions_in(statement):
        _check_arguments(node)
    for node in expressions_in(right):
        if is_op(node) and not is_elementwise(node) and node.head != "iota":
            if not is_tensor(operand := operands_of(node)[0]):
                raise UserError(
                    f"the operand of {node.head} is {show(operand)}, which has no type. A number "
                    "can stand for the whole right side, or beside a tensor."
                )
    if not is_tensor(right):
        _check_number(right, "the right side")
    bound = {variable.arguments[0] for _, variable in bound_by(left)}
    guarded = inspect.signature(guard).parameters if callable(guard) else kinds_in(guard)
    for name in (*kinds_in(left), *kinds_in(right), *guarded):
        if name not in bound:
            raise UserError(
                f"{name} is used, but the left side does not give it a value: it must stand there "
                "by itself once. Use a variable of its own for a computed attribute, and a guard."
            )
    return statement


def _check_arguments(node: Expr) -> None:
    if is_op(node):
        for kind, argument in slots_of(node):
            _check_argument(kind, argument, node.head)
    elif node.head in PROPERTIES:
        if not is_tensor(node.arguments[0]):
            raise UserError(f"{show(node.arguments[0])} is no tensor, so it has no {node.head}.")
    elif node.head not in ("variable", "attribute"):
        if node.head == "floordiv" and any(map(is_tensor, node.arguments)):
            raise UserError("StableHLO has no //. On integer tensors, / rounds towards zero.")
        if any(map(is_tensor, node.arguments)):
            raise UserError(
                f"in `{show(node)}`, a tensor stands where an attribute must. Annotate the "
                "parameter as PerAxis, Axis, Axes or Permutation, or use ops.slice or .shape."
            )
        if node.head == "matmul":
            raise UserError("permutations compose as p[q], not as p @ q.")
        if node.head == "compare" and node.arguments[0] not in ("EQ", "NE"):
            sides = node.arguments[1:3]
            if any(map(_is_set, sides)) and any(isinstance(each, int) for each in sides):
                raise UserError(
                    f"`{show(node)}` orders a set and a number. To test the values on some axes, "
                    "write `(p * 0).set(axes, p) >= 0`."
                )
        if node.head not in OPERATIONS:
            raise UserError(f"{node.head} takes tensors, and `{show(node)}` has none.")


def _is_set(tree: Any) -> bool:
    if is_attribute(tree):
        return tree.arguments[1] is Kind.AXES
    return isinstance(tree, Expr) and tree.head == "item" and _is_set(tree.arguments[1])


def _check_argument(kind: Kind, argument: Any, op: str) -> None:
    if kind is Kind.TENSOR:
        if not is_tensor(argument):
            _check_number(argument, f"an operand of {op}")
        return
    if any(map(is_tensor, argument if isinstance(argument, tuple) else [argument])):
        raise UserError(f"{op} takes {kind.value} where it gets the tensor `{show(argument)}`.")
    axes = (argument if isinstance(argument, tuple) else [argument]) if kind in _AXIAL else ()
    if any(isinstance(axis, int) and axis < 0 for axis in axes):
        raise UserError(f"the axes of {op} count from 0. The last is x.rank - 1.")
    if callable(argument) and not isinstance(argument, type):
        raise UserError(f"{op} gets a method that was not called. Add ().")
    if kind is not Kind.STARTS and Kind.STARTS in _outside_tensors(argument):
        raise UserError(
            f"{op} takes a fixed attribute, and `{show(argument)}` is known only at run time."
        )
    if is_attribute(argument):
        name, own = argument.arguments
        if own not in (
            *_FITTING.get(kind, (kind,)),
            *((Kind.AXIS, Kind.NUMBER) if kind in _NUMERIC else ()),
        ):
            raise UserError(f"{op} takes {kind.value} where it gets {name}, which is {own.value}.")


def _check_number(expression: Any, place: str) -> None:
    if is_attribute(expression) and expression.arguments[1] not in (Kind.AXIS, Kind.NUMBER):
        name, kind = expression.arguments
        raise UserError(f"{name} is {kind.value}, and {place} is a tensor or one number.")
    if Kind.STARTS in _outside_tensors(expression) or isinstance(expression, tuple | str | None):
        raise UserError(f"{place} is a tensor or one fixed number, not `{show(expression)}`.")


def _outside_tensors(tree: Any) -> set[Kind]:
    """The kinds of the attributes that it computes with. A tensor's shape is fixed in any case."""
    if is_attribute(tree):
        return {tree.arguments[1]}
    return set() if is_tensor(tree) else set[Kind]().union(*map(_outside_tensors, parts_of(tree)))


def _cause(error: Exception) -> str:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        name = frame.f_code.co_name
        if frame.f_globals["__name__"].startswith(ops.__name__) and name in ops.__all__:
            if name not in BUILDERS:
                return f"a rule cannot hold ops.{name}. {_USE_A_PATTERN}"
    if isinstance(error, UserError):
        return str(error)
    return (
        f"{error}. A rule takes Python's operators and the builders of hloeval.ops that "
        "docs/rules.md lists. For other ops, write a @pattern."
    )
