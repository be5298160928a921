"""The ops with attributes that a rule may hold: what each argument is, and how it is read."""

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

from hloeval.ir import traits
from hloeval.ir.builders.reductions import combiner_of
from hloeval.ir.expressions import BUILDERS, Expr, expressions_in
from hloeval.ir.graph import Op
from hloeval.ir.table import short_name


class Kind(Enum):
    """Of a variable or an argument. Each value is its name in a message."""

    TENSOR = "a tensor"
    TENSORS = "a list of tensors"
    PER_AXIS = "a PerAxis"
    PERMUTATION = "a Permutation"
    AXIS = "an Axis"
    AXES = "an Axes"
    STARTS = "the start indices of a dynamic slice"
    DOT_DIMS = "a DotDims"
    NUMBER = "a number"
    DTYPE = "an element type"
    FIXED = "a fixed argument"


class Form(NamedTuple):
    slots: tuple[Kind, ...]
    read: Callable[[Op], tuple[Any, ...] | None]
    """What each argument is in this op; None if no rule can speak of it."""


def _with(*names: str) -> Callable[[Op], tuple[Any, ...]]:
    def read(op: Op) -> tuple[Any, ...]:
        found = (getattr(op.result, n) if n in ("shape", "dtype") else op[n] for n in names)
        return (*op.operands, *found)

    return read


def _reduce(op: Op) -> tuple[Any, ...] | None:
    if len(op.results) != 1 or op.operands[0].dtype != op.result.dtype:
        return None
    # Along no dimension, XLA drops the init value and StableHLO does not.
    combiner = combiner_of(op.blocks[0]) if op["dimensions"] else None
    return (*op.operands, op["dimensions"], short_name(combiner)) if combiner else None


def _dot(op: Op) -> tuple[Any, ...] | None:
    lhs, rhs = op.operands
    is_alike = lhs.dtype == rhs.dtype == op.result.dtype
    return (lhs, rhs, op["dot_dimension_numbers"]) if is_alike else None


_TENSOR, _PER_AXIS = Kind.TENSOR, Kind.PER_AXIS
FORMS = {
    "bitcast_convert": Form((_TENSOR, Kind.DTYPE), _with("dtype")),
    "convert": Form((_TENSOR, Kind.DTYPE), _with("dtype")),
    "reduce_precision": Form(
        (_TENSOR, Kind.NUMBER, Kind.NUMBER), _with("exponent_bits", "mantissa_bits")
    ),
    "reshape": Form((_TENSOR, _PER_AXIS), _with("shape")),
    "reverse": Form((_TENSOR, Kind.AXES), _with("dimensions")),
    "transpose": Form((_TENSOR, Kind.PERMUTATION), _with("permutation")),
    "broadcast_in_dim": Form(
        (_TENSOR, _PER_AXIS, _PER_AXIS), _with("shape", "broadcast_dimensions")
    ),
    "slice": Form(
        (_TENSOR, _PER_AXIS, _PER_AXIS, _PER_AXIS),
        _with("start_indices", "limit_indices", "strides"),
    ),
    "pad": Form(
        (_TENSOR, _TENSOR, _PER_AXIS, _PER_AXIS, _PER_AXIS),
        _with("edge_padding_low", "edge_padding_high", "interior_padding"),
    ),
    "concatenate": Form((Kind.TENSORS, Kind.AXIS), lambda op: (op.operands, op["dimension"])),
    "iota": Form((_PER_AXIS, Kind.AXIS, Kind.DTYPE), _with("shape", "iota_dimension", "dtype")),
    "dynamic_slice": Form(
        (_TENSOR, Kind.STARTS, _PER_AXIS),
        lambda op: (op.operands[0], op.operands[1:], op["slice_sizes"]),
    ),
    "dynamic_update_slice": Form(
        (_TENSOR, _TENSOR, Kind.STARTS), lambda op: (*op.operands[:2], op.operands[2:])
    ),
    "reduce": Form((_TENSOR, _TENSOR, Kind.AXES, Kind.FIXED), _reduce),
    "dot_general": Form((_TENSOR, _TENSOR, Kind.DOT_DIMS), _dot),
}
_CONVERSIONS = ("bitcast_convert", "convert", "reduce_precision")


def is_variable(expression: object) -> bool:
    """One that stands for a tensor."""
    return isinstance(expression, Expr) and expression.head == "variable"


def is_attribute(expression: object) -> bool:
    """A variable of any other kind."""
    return isinstance(expression, Expr) and expression.head == "attribute"


def is_op(expression: object) -> bool:
    """As opposed to a variable, a number, or a function of attributes such as `x.rank - 1`."""
    if not isinstance(expression, Expr) or expression.head not in (*BUILDERS, "matmul", "T"):
        return False
    return expression.head in FORMS or any(map(is_tensor, operands_of(expression)))


def is_tensor(expression: object) -> bool:
    return is_variable(expression) or is_op(expression)


def is_elementwise(node: Expr) -> bool:
    return node.head in _CONVERSIONS or node.head not in (*FORMS, "matmul", "T")


def slots_of(node: Expr) -> list[tuple[Kind, Any]]:
    """The arguments of an op with their kinds. Those of a list of tensors come one by one."""
    if node.head == "compare":
        direction, lhs, rhs, *rest = node.arguments
        return [
            (Kind.FIXED, direction),
            (_TENSOR, lhs),
            (_TENSOR, rhs),
            *((Kind.FIXED, x) for x in rest),
        ]
    if node.head == "concatenate":
        return [*((_TENSOR, each) for each in node.arguments[0]), (Kind.AXIS, node.arguments[1])]
    kinds = FORMS[node.head].slots if node.head in FORMS else (_TENSOR,) * len(node.arguments)
    return list(zip(kinds, node.arguments, strict=True))


def operands_of(node: Expr) -> list[Any]:
    return [argument for kind, argument in slots_of(node) if kind is _TENSOR]


def op_name(node: Expr) -> str:
    return {"matmul": traits.DOT, "T": traits.TRANSPOSE}.get(node.head, f"stablehlo.{node.head}")


def kinds_in(tree: object) -> dict[str, Kind]:
    """The variables, in the order in which they first appear."""
    return {
        each.arguments[0]: each.arguments[1] if each.head == "attribute" else _TENSOR
        for each in expressions_in(tree)
        if each.head in ("variable", "attribute")
    }
