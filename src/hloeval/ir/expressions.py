"""Symbolic array expressions: what the function of a rule is traced with."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import Any, NoReturn, ParamSpec, TypeVar, cast

from hloeval.common.errors import UserError
from hloeval.ir.attributes import DotDims

P = ParamSpec("P")
R = TypeVar("R")

BUILDERS: dict[str, Callable[..., Any]] = {}
"""The functions of `hloeval.ops` that take expressions too, by the name of their op."""
PROPERTIES = (
    *("shape", "dtype", "rank", "lowest", "highest"),
    *("is_bool", "is_signed", "is_integer", "is_float", "is_complex", "is_constant"),
)
DOT_FIELDS = tuple(vars(DotDims()))
METHODS = {
    **dict.fromkeys(("inverse", "all", "any"), 0),
    **dict.fromkeys(("has", "index", "without"), 1),
    **dict.fromkeys(("set", "set_others"), 2),
}
"""Of attributes, each with the number of its arguments."""
IS_TRACING = ContextVar("is_tracing", default=False)


def _operator(name: str, *first: str, is_reflected: bool = False) -> Callable[..., Expr]:
    def apply(*operands: object) -> Expr:
        return Expr(name, (*first, *(operands[::-1] if is_reflected else operands)))

    return apply


def _binary(name: str) -> tuple[Callable[..., Expr], Callable[..., Expr]]:
    return _operator(name), _operator(name, is_reflected=True)


def _refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise UserError(f"a rule's variables are symbolic, so {message}")

    return refuse


class Expr:
    """`head` applied to arguments: a key of `BUILDERS`, a property, a method, or an operator.

    A tensor variable has the head "variable", and its name as the one argument. Any other has the
    head "attribute", its name and its kind.
    """

    __slots__ = ("arguments", "head")
    __array_ufunc__ = None  # so that NumPy's scalars leave `2 * x` to us

    def __init__(self, head: str, arguments: tuple[Any, ...]) -> None:
        self.head, self.arguments = head, arguments

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")
    __floordiv__, __rfloordiv__ = _binary("floordiv")
    __mod__, __rmod__ = _binary("remainder")
    __pow__, __rpow__ = _binary("power")
    __and__, __rand__ = _binary("and")
    __or__, __ror__ = _binary("or")
    __xor__, __rxor__ = _binary("xor")
    __lshift__, __rlshift__ = _binary("shift_left")
    __matmul__, __getitem__ = _operator("matmul"), _operator("item")
    __neg__, __abs__, __invert__ = _operator("negate"), _operator("abs"), _operator("not")
    __lt__, __le__ = _operator("compare", "LT"), _operator("compare", "LE")
    __gt__, __ge__ = _operator("compare", "GT"), _operator("compare", "GE")
    __eq__, __ne__ = _operator("compare", "EQ"), _operator("compare", "NE")  # type: ignore[assignment]
    __hash__ = object.__hash__

    __bool__ = _refusal(
        "Python cannot test them, as `if`, `and`, `or`, `not`, `in`, `a < b < c`, `min` and `max` "
        "do. Return a guard as the third element, join its parts with &, | and ~, and use "
        "ops.minimum, ops.maximum and axes.has(axis)."
    )
    __iter__ = __len__ = _refusal(
        "they have no length, and Python cannot loop over them or unpack them. Arithmetic on a "
        "PerAxis goes axis by axis; p[axis] reads one, and x.rank counts them."
    )
    __index__ = __int__ = __float__ = _refusal(
        "they are no Python numbers, and cannot go into range() or index a list."
    )

    def __getattr__(self, name: str) -> Any:
        if name in (*PROPERTIES, *DOT_FIELDS, "T"):
            return Expr(name, (self,))
        if name not in METHODS:
            known = ", ".join(("T", *PROPERTIES, *(f"{method}()" for method in METHODS)))
            raise AttributeError(f"a rule's variable has no {name}, only {known}")

        def method(*arguments: object) -> Expr:
            if len(arguments) != METHODS[name]:
                raise UserError(f".{name}() takes {METHODS[name]} arguments.")
            return Expr(name, (self, *arguments))

        return method


class PerAxis(Expr):
    """A rule's parameter that stands for an integer on each axis, as `x.shape` is."""


class Axis(Expr):
    """A rule's parameter that stands for one axis."""


class Axes(Expr):
    """A rule's parameter that stands for a set of axes."""


class Permutation(PerAxis):
    """A rule's parameter that stands for an order of the axes."""


def parts_of(tree: object) -> tuple[Any, ...]:
    """Expressions also stand in lists, and in the dimension numbers of a dot."""
    if isinstance(tree, Expr):
        return tree.arguments
    if isinstance(tree, DotDims):
        return tuple(vars(tree).values())
    return tuple(tree) if isinstance(tree, tuple | list) else ()


def expressions_in(tree: object) -> Iterator[Expr]:
    if isinstance(tree, Expr):
        yield tree
    for part in parts_of(tree):
        yield from expressions_in(part)


def symbolic(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Lets a builder appear in a rule: given an expression, it gives one."""

    def decorate(builder: Callable[P, R]) -> Callable[P, R]:
        BUILDERS[name] = builder

        @wraps(builder)
        def dispatch(*arguments: P.args, **keywords: P.kwargs) -> R:
            if not IS_TRACING.get() or not list(expressions_in((*arguments, *keywords.values()))):
                return builder(*arguments, **keywords)
            bound = inspect.signature(builder).bind(*arguments, **keywords)
            bound.apply_defaults()
            return cast(R, Expr(name, tuple(bound.arguments.values())))

        return dispatch

    return decorate
