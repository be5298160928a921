"""Sees whether an op breaks `--assume finite` or `no-wrap`. The ops themselves see their bounds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hloeval.common.dtypes import DType, integer_limits, kind_of
from hloeval.evaluator.equivalence.reference.formats import nearest
from hloeval.evaluator.equivalence.reference.graph import Node, Type
from hloeval.evaluator.equivalence.reference.ops import floats
from hloeval.evaluator.equivalence.reference.ops.combining import ufunc_of
from hloeval.evaluator.equivalence.reference.state import Event

_PRODUCTS = {"dot", "dot_general", "convolution", "einsum", "chlo.ragged_dot"}
_COMBINING = {"reduce", "reduce_window", "scatter"}
_CAN_WRAP = {
    "abs",
    "add",
    "convert",
    "multiply",
    "negate",
    "power",
    "subtract",
    "chlo.square",
    *_PRODUCTS,
}
_COMPUTING = {
    *floats.CORRECTLY_ROUNDED,
    *floats.LIBRARY,
    *_PRODUCTS,
    *("remainder", "cholesky", "triangular_solve", "fft", "custom_call"),
    *("batch_norm_inference", "batch_norm_training", "batch_norm_grad"),
}


def _combines(node: Node) -> bool:
    return node.name in _COMBINING and ufunc_of(node.regions[0]) in (np.add, np.multiply)


def rounds(node: Node) -> bool:
    """Whether the op does arithmetic on floats, apart from what its regions do op by op."""
    if not node.types[0].is_inexact:
        return False
    if node.name == "convert":
        source = node.operand_types[0].dtype  # None for a type that NumPy lacks
        return (
            source is not None and source != node.dtype and source.itemsize >= node.dtype.itemsize
        )
    return node.name in _COMPUTING or node.name.startswith("chlo.broadcast_") or _combines(node)


def accumulates(node: Node) -> bool:
    """Whether it combines floats in an order of the compiler's choice."""
    return node.types[0].is_inexact and (node.name in _PRODUCTS or _combines(node))


def multiplies(node: Node) -> bool:
    if node.name in _COMBINING:
        return ufunc_of(node.regions[0]) is np.multiply
    return node.name == "multiply"


def can_wrap(node: Node) -> bool:
    dtype = node.types[0].dtype
    if dtype is None or kind_of(dtype) != "signed":
        return False
    return (node.name in _CAN_WRAP and not node.operand_types[0].is_inexact) or _combines(node)


def are_finite(values: Sequence[Any]) -> bool:
    arrays = (x for x in values if not isinstance(x, tuple))
    return all(np.isfinite(x).all() for x in arrays if x.dtype.kind in "fc")


def float_events(node: Node, operands: Sequence[Any], results: Sequence[Any]) -> set[Event]:
    """A constant counts only once it reaches arithmetic: -inf often just starts a maximum."""
    if are_finite(results) or (node.name == "convert" and not are_finite(operands)):
        return set()
    has_infinity = np.isinf(nearest(np.array(np.inf), node.dtype))
    is_beyond = np.isinf(results[0]).any() or not has_infinity
    is_overflow = node.name != "convert" and is_beyond and are_finite(operands)
    return {"finite", "overflow"} if is_overflow else {"finite"}


def in_floats(node: Node) -> Node:
    """The integer op as one on f64, whose result does not wrap."""
    double: DType = np.dtype(np.float64)
    taken = tuple(
        type_ if node.name == "scatter" and position == 1 else Type(type_.shape, double)
        for position, type_ in enumerate(node.operand_types)
    )
    given = (Type(node.shape, double),)
    return Node(node.name, node.operands, node.results, taken, given, node.regions, node.op)


def has_wrapped(
    node: Node, shadow: Callable[..., Any], operands: Sequence[Any], result: Any
) -> bool:
    """`shadow` is the kernel of `in_floats(node)`. A wrapped result is far from its result."""
    wide = [
        x if node.name == "scatter" and position == 1 else x.astype(np.float64)
        for position, x in enumerate(operands)
    ]
    return not (abs(shadow(*wide) - result) < integer_limits(node.dtype)[1]).all()
