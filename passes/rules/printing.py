"""A rule's expressions as they were written, for `evaluate list` and --explain."""

from typing import Any

from hloeval.ir.attributes import DotDims
from hloeval.ir.expressions import DOT_FIELDS, METHODS, PROPERTIES, Expr, parts_of

_INFIX = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floordiv": "//",
    "remainder": "%",
    "power": "**",
    "matmul": "@",
    "and": "&",
    "or": "|",
    "xor": "^",
    "shift_left": "<<",
    "EQ": "==",
    "NE": "!=",
    "LT": "<",
    "LE": "<=",
    "GT": ">",
    "GE": ">=",
}
_PREFIX = {"negate": "-", "not": "~"}


def show(expression: Any, is_operand: bool = False) -> str:
    if isinstance(expression, DotDims):
        return f"DotDims({', '.join(map(show, parts_of(expression)))})"
    if isinstance(expression, tuple):
        return f"[{', '.join(map(show, expression))}]"
    if not isinstance(expression, Expr):
        return expression.__name__ if isinstance(expression, type) else str(expression)
    head, arguments = expression.head, expression.arguments
    if head == "compare" and len(arguments) == 3:
        head, arguments = arguments[0], arguments[1:]
    if head in ("variable", "attribute"):
        return str(arguments[0])
    if head in (*PROPERTIES, *DOT_FIELDS, "T"):
        return f"{show(arguments[0], True)}.{head}"
    if head == "item":
        return f"{show(arguments[0], True)}[{show(arguments[1])}]"
    if head in METHODS:
        return f"{show(arguments[0], True)}.{head}({', '.join(map(show, arguments[1:]))})"
    if isinstance(arguments[-1], int) and (head, arguments[-1]) in (("slice", 1), ("pad", 0)):
        arguments = arguments[:-1]
    if head in _PREFIX:
        text = _PREFIX[head] + show(arguments[0], True)
    elif head in _INFIX:
        text = f" {_INFIX[head]} ".join(show(argument, True) for argument in arguments)
    else:
        return f"{head}({', '.join(map(show, arguments))})"
    return f"({text})" if is_operand else text
