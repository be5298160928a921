"""A module that says whether it kept its promises of unique or sorted indices.

Where it breaks one, StableHLO leaves its results undefined.
"""

from math import prod

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.modules import (
    body,
    compared,
    converted,
    flattened,
    make,
    reduced,
    returned,
    set_returned,
    splat,
    tensor,
    text_of,
    with_reducer,
)
from hloeval.evaluator.equivalence.sampling.variants.threading import Thread

_FLAGS = ("unique_indices", "indices_are_sorted")
_BOOL, _COUNT, _INDEX = (np.dtype(each) for each in (np.bool_, np.int32, np.int64))


def promises_of(op: ir.Operation) -> list[str]:
    """Those that can be broken: one window alone keeps them all."""
    if op.name not in ("stablehlo.gather", "stablehlo.scatter"):
        return []
    flags = [name for name in _FLAGS if name in op.attributes and op.attributes[name].value]
    return flags if flags and _layout(op)[1][1] > 1 else []


def with_promises_checked(text: str) -> str | None:
    """It has one result, which is true if a promise was broken."""
    with flattened(text) as main:
        with ir.InsertionPoint.at_block_begin(body(main)):
            is_broken = splat("false", tensor((), _BOOL))
        _Checker().through(body(main), is_broken)
        set_returned(body(main), returned(body(main))[-1:])
        return text_of(main)


class _Checker(Thread):
    def at_op(self, op: ir.Operation, value: ir.Value) -> ir.Value:
        for flag in promises_of(op):
            with ir.InsertionPoint(op):
                faults = _repeated(op) if flag == "unique_indices" else _out_of_order(op)
                value = reduced("or", faults, value)
            del op.attributes[flag]
        return value


def _indices(op: ir.Operation) -> ir.Value:
    return op.operands[len(op.operands) // 2]


def _layout(op: ir.Operation) -> tuple[list[int], tuple[int, int, int]]:
    """The permutation and the shape that lay the indices out as [batch, window, component]."""
    if op.name == "stablehlo.gather":
        numbers = stablehlo.GatherDimensionNumbers(op.attributes["dimension_numbers"])
        batch = numbers.start_indices_batching_dims
    else:
        numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
        batch = numbers.scatter_indices_batching_dims
    shape = _indices(op).type.shape
    vector = [each for each in range(len(shape)) if each == numbers.index_vector_dim]
    rest = [each for each in range(len(shape)) if each not in (*batch, *vector)]
    a, b, c = (prod(shape[each] for each in group) for group in (batch, rest, vector))
    return [*batch, *rest, *vector], (a, b, c)


def _repeated(op: ir.Operation) -> ir.Value:
    """The elements that the scatter writes more than once."""
    counts, ones = (tensor(op.operands[n].type.shape, _COUNT) for n in (0, -1))
    operands = [splat(0, counts), _indices(op), splat(1, ones)]
    numbers = op.attributes["scatter_dimension_numbers"]
    written = with_reducer("scatter", "add", counts, *operands, scatter_dimension_numbers=numbers)
    return compared("GT", written, splat(1, counts))


def _out_of_order(op: ir.Operation) -> ir.Value:
    """The indices that are lexicographically above the next one."""
    order, (batch, windows, components) = _layout(op)
    indices = stablehlo.transpose(converted(_indices(op), _INDEX), order)
    indices = make("reshape", tensor((batch, windows, components), _INDEX), indices)
    is_above = splat("false", tensor((batch, windows - 1, 1), _BOOL))
    for component in reversed(range(components)):
        this, following = (
            stablehlo.slice(
                indices, [0, n, component], [batch, windows - 1 + n, component + 1], [1] * 3
            )
            for n in (0, 1)
        )
        is_tied = compared("EQ", this, following)
        is_above = make("select", is_above.type, is_tied, is_above, compared("GT", this, following))
    return is_above
