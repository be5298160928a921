"""A module that says which assumptions its run has broken, as a sanitizer would."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import Array, integer_limits, kind_of
from hloeval.common.modules import (
    blocks,
    body,
    compared,
    converted,
    dtype_of,
    flattened,
    make,
    named,
    operations,
    reduced,
    returned,
    set_returned,
    size_of,
    splat,
    tensor,
    terminator,
    text_of,
)
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.sampling.variants.dataflow import rounds
from hloeval.evaluator.equivalence.sampling.variants.threading import Thread
from hloeval.evaluator.results.records import Assumption

WATCHED: tuple[Assumption, ...] = ("finite", "in-bounds", "no-wrap")
_BOOL, _MASK, _INDEX, _WIDE = map(np.dtype, (np.bool_, np.int32, np.int64, np.float64))
_SPREAD_NAN = named("add subtract multiply")
"""The result is not finite if an operand is not, so it is enough to look at the result."""
_CAN_WRAP = named("abs add convert convolution dot dot_general multiply negate subtract")
_REDUCTIONS = named("reduce reduce_window scatter")
_RING = named("add multiply return")


def with_violations_reported(text: str) -> str | None:
    """It has one result, which `violations_in` reads."""
    with flattened(text) as main:
        with ir.InsertionPoint.at_block_begin(body(main)):
            mask = splat(0, tensor((), _MASK))
            mask = _noting(mask, "finite", _not_finite(body(main).arguments))
        _Sanitizer(mask).through(body(main), mask)
        *results, mask = returned(body(main))
        with ir.InsertionPoint(terminator(body(main))):
            mask = _noting(mask, "finite", _not_finite(results))
        set_returned(body(main), [mask])
        return text_of(main)


def violations_in(mask: Array) -> set[Assumption]:
    return {name for bit, name in enumerate(WATCHED) if int(mask) >> bit & 1}


class _Sanitizer(Thread):
    def __init__(self, first: ir.Value) -> None:
        self._first, self._has_begun = first.owner.operation, False

    def at_op(self, op: ir.Operation, value: ir.Value) -> ir.Value:
        if not self._has_begun:  # the checks of the arguments come first, and need none themselves
            self._has_begun = op == self._first
            return value
        if not op.results:
            return value
        with ir.InsertionPoint.after(op):
            value = _noting(value, "finite", _not_finite(op.results if rounds(op) else ()))
            value = _noting(value, "in-bounds", _out_of_bounds(op))
            return _noting(value, "no-wrap", _wrapped(op))


def _noting(mask: ir.Value, name: Assumption, violations: Iterator[ir.Value]) -> ir.Value:
    for elements in violations:
        is_broken = reduced("or", elements, splat("false", tensor((), _BOOL)))
        marked = make("or", mask.type, mask, splat(1 << WATCHED.index(name), mask.type))
        mask = make("select", mask.type, is_broken, marked, mask)
    return mask


def _not_finite(values: Sequence[ir.Value]) -> Iterator[ir.Value]:
    """A constant counts only once it reaches arithmetic: -inf often just starts a maximum."""
    for value in list(values):
        if not is_inexact(dtype_of(value)) or not size_of(value) or _spreads_nan(value):
            continue
        parts = [value]
        if isinstance(value.type.element_type, ir.ComplexType):
            parts = [stablehlo.real(value), stablehlo.imag(value)]
        yield from (stablehlo.not_(stablehlo.is_finite(part)) for part in parts)


def _spreads_nan(value: ir.Value) -> bool:
    home = value.owner if isinstance(value.owner, ir.Block) else value.owner.operation.block
    users = (use.owner.operation for use in value.uses)
    return any(user.name in _SPREAD_NAN and user.block == home for user in users)


def _out_of_bounds(op: ir.Operation) -> Iterator[ir.Value]:
    for starts, last in _starts(op):
        wide = converted(starts, _INDEX)
        yield stablehlo.or_(
            compared("LT", wide, splat(0, wide.type)), compared("GT", wide, splat(last, wide.type))
        )


def _starts(op: ir.Operation) -> Iterator[tuple[ir.Value, int]]:
    """The starts of the op's windows in each dimension, with the last one that is in range."""
    operands = list(op.operands)
    if op.name in named("dynamic_slice dynamic_update_slice"):
        is_read = op.name == "stablehlo.dynamic_slice"
        sizes, starts = (op.result if is_read else operands[1]).type.shape, operands[2 - is_read :]
        for start, length, size in zip(starts, operands[0].type.shape, sizes, strict=True):
            yield start, length - size
        return
    if op.name == "stablehlo.gather":
        numbers = stablehlo.GatherDimensionNumbers(op.attributes["dimension_numbers"])
        targets, sizes = numbers.start_index_map, list(op.attributes["slice_sizes"])
    elif op.name == "stablehlo.scatter":
        numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
        targets = numbers.scattered_dims_to_operand_dims
        single = {*numbers.inserted_window_dims, *numbers.input_batching_dims}
        window = (operands[-1].type.shape[each] for each in numbers.update_window_dims)
        sizes = [1 if each in single else next(window) for each in range(operands[0].type.rank)]
    else:
        return
    indices = operands[len(operands) // 2]
    shape, vector = indices.type.shape, numbers.index_vector_dim
    for component, target in enumerate(targets):
        low = [component if each == vector else 0 for each in range(len(shape))]
        high = [component + 1 if each == vector else size for each, size in enumerate(shape)]
        starts = stablehlo.slice(indices, low, high, [1] * len(shape))
        yield starts, operands[0].type.shape[target] - sizes[target]


def _wrapped(op: ir.Operation) -> Iterator[ir.Value]:
    """Shadow execution: the op runs again in f64, and a wrapped result is far from that one."""
    dtype = dtype_of(op.results[0])
    if dtype is None or kind_of(dtype) != "signed" or len(op.results) > 1:
        return
    inner = operations(op)[1:]
    if op.name in _REDUCTIONS:
        if len(inner) < 2 or any(each.name not in _RING for each in inner):
            return
    elif op.name not in _CAN_WRAP or is_inexact(dtype_of(op.operands[0])):
        return
    is_scatter = op.name == "stablehlo.scatter"
    wide = [x if is_scatter and n == 1 else converted(x, _WIDE) for n, x in enumerate(op.operands)]
    shadow = op.clone().operation
    for position, value in enumerate(wide):
        shadow.operands[position] = value
    for each in operations(shadow):
        for value in (*each.results, *(x for block in blocks(each) for x in block.arguments)):
            value.set_type(tensor(value.type.shape, _WIDE))
    gap = stablehlo.abs(stablehlo.subtract(shadow.result, converted(op.result, _WIDE)))
    yield stablehlo.not_(compared("LT", gap, splat(f"{integer_limits(dtype)[1]:e}", gap.type)))
