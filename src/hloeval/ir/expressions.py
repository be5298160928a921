"""Symbolic array expressions: what the function of a rule is traced with."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, ParamSpec, TypeVar, cast

from hloeval.common.errors import UserError

P = ParamSpec("P")
R = TypeVar("R")

BUILDERS: dict[str, Callable[..., Any]] = {}
"""The functions of `hloeval.ops` that take expressions too, by the name of their op."""
PROPERTIES = (
    *("shape", "dtype", "rank", "lowest", "highest"),
    *("is_bool", "is_signed", "is_integer", "is_float", "is_complex", "is_constant"),
)


def _operator(name: str, *first: str, is_reflected: bool = False) -> Callable[..., Expr]:
    def apply(*operands: object) -> Expr:
        return Expr(name, (*first, *(operands[::-1] if is_reflected else operands)))

    return apply


def _binary(name: str) -> tuple[Callable[..., Expr], Callable[..., Expr]]:
    return _operator(name), _operator(name, is_reflected=True)


class Expr:
    """`head` applied to arguments: a key of `BUILDERS`, a property, "matmul", "T" or "item".

    A variable has the head "variable", and its name as the one argument.
    """

    __slots__ = ("arguments", "head")
    __array_ufunc__ = None  # so that NumPy's scalars leave `2 * x` to us

    def __init__(self, head: str, arguments: tuple[Any, ...]) -> None:
        self.head, self.arguments = head, arguments

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")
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

    def __getattr__(self, name: str) -> Expr:
        if name not in (*PROPERTIES, "T"):
            raise AttributeError(
                f"a rule's variable has no {name}, only T, {', '.join(PROPERTIES)}"
            )
        return Expr(name, (self,))

    def __bool__(self) -> NoReturn:
        raise UserError(
            "a rule's variables are symbolic, so `if`, `and`, `or` and `not` cannot test them. "
            "Return a guard as the third element, and join its parts with &, | and ~."
        )

    __iter__ = __bool__

    def walk(self) -> list[Expr]:
        return [self, *(e for a in self.arguments if isinstance(a, Expr) for e in a.walk())]


def symbolic(name: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Lets a builder appear in a rule: given an expression, it gives one."""

    def decorate(builder: Callable[P, R]) -> Callable[P, R]:
        BUILDERS[name] = builder

        @wraps(builder)
        def dispatch(*arguments: P.args, **keywords: P.kwargs) -> R:
            for argument in (*arguments, *keywords.values()) if keywords else arguments:
                if type(argument) is Expr:
                    bound = inspect.signature(builder).bind(*arguments, **keywords)
                    return cast(R, Expr(name, tuple(bound.arguments.values())))
            return builder(*arguments, **keywords)

        return dispatch

    return decorate
