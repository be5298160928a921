"""Edits that give smaller shapes and fewer trips.

A size recurs in types, attributes and constants alike, so an edit replaces a number in all of them.
The verifier then rejects the results in which it meant different things.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, kind_of
from hloeval.evaluator.explain.shrink.edits import Edit
from hloeval.ir.constants import read_constant
from hloeval.ir.literals import is_splat, write_literal
from hloeval.ir.raw import blocks, dtype_of, operations
from hloeval.ir.table import INTEGER

_EXTENTS = ("limit_indices", "slice_sizes")


def dimensions_of(root: ir.Operation) -> list[int]:
    types = (value.type for op in operations(root) for value in _values(op))
    return [size for type_ in types for size in _sizes(type_) if size >= 0]


def integers_of(root: ir.Operation) -> list[int]:
    """Of the constants that repeat one integer."""
    arrays = (_literal(op, only_integers=True) for op in operations(root))
    return [int(array.flat[0]) for array in arrays if array is not None and is_splat(array)]


def coarse_resizes(main: ir.Operation) -> Iterator[Edit]:
    if dimensions := set(dimensions_of(main)):
        yield partial(_resize, None, {})
    for most in (1, 2, 4):
        if table := {old: most for old in dimensions if old > most}:
            yield partial(_resize, table, table)


def fine_resizes(main: ir.Operation) -> Iterator[Edit]:
    dimensions = sorted(set(dimensions_of(main)), reverse=True)
    integers = sorted(set(integers_of(main)), key=abs, reverse=True)
    for old in dimensions:
        for new in _below(old, 1):
            # Sizes such as n - 1 and n + 1 come with n.
            near = {old + step: new + step for step in (-2, -1, 0, 1, 2) if old + step > 2}
            for table in ({old: new}, near) if new > 2 else ({old: new},):
                yield partial(_resize, table, table)
            if old in integers:
                yield partial(_resize, {old: new}, {})
    for old in integers:
        for new in _below(abs(old), 0):
            yield partial(_resize, {}, {old: new if old > 0 else -new})


def _below(number: int, least: int) -> list[int]:
    return sorted({n for n in (0, 1, 2, 3, 4, 8, number // 2) if least <= n < number})


def _resize(
    dimensions: Mapping[int, int] | None, integers: Mapping[int, int], main: ir.Operation
) -> None:
    """Replace sizes, and the values of integer splats. None makes every tensor a scalar."""
    for op in operations(main):
        array = _literal(op)
        for value in _values(op):
            value.set_type(_resized(value.type, dimensions))
        if array is not None and array.size:
            if kind_of(array.dtype) in INTEGER and is_splat(array):
                number = int(array.flat[0])
                array = np.array(integers.get(number, number), array.dtype)
            op.attributes["value"] = write_literal(_cropped(array, tuple(op.result.type.shape)))
        for name in _EXTENTS:
            if dimensions and name in op.attributes:
                extents = [dimensions.get(number, number) for number in op.attributes[name]]
                op.attributes[name] = ir.DenseI64ArrayAttr.get(extents)


def _cropped(array: Array, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(
        array[tuple(map(slice, shape))] if array.ndim and shape else array.flat[0], shape
    )


def _resized(type_: ir.Type, dimensions: Mapping[int, int] | None) -> ir.Type:
    if isinstance(type_, ir.TupleType):
        return ir.TupleType.get_tuple([_resized(each, dimensions) for each in _parts(type_)])
    if not isinstance(type_, ir.RankedTensorType):
        return type_
    shape = [] if dimensions is None else [dimensions.get(size, size) for size in type_.shape]
    return ir.RankedTensorType.get(shape, type_.element_type, type_.encoding)


def _sizes(type_: ir.Type) -> list[int]:
    if isinstance(type_, ir.TupleType):
        return [size for each in _parts(type_) for size in _sizes(each)]
    return list(type_.shape) if isinstance(type_, ir.RankedTensorType) else []


def _parts(type_: ir.TupleType) -> list[ir.Type]:
    return [type_.get_type(index) for index in range(type_.num_types)]


def _values(op: ir.Operation) -> list[ir.Value]:
    return [*op.results, *(argument for block in blocks(op) for argument in block.arguments)]


def _literal(op: ir.Operation, only_integers: bool = False) -> Array | None:
    if op.name not in ("stablehlo.constant", "chlo.constant") or not (dtype := dtype_of(op.result)):
        return None
    if only_integers and kind_of(dtype) not in INTEGER:
        return None
    return read_constant(op, tuple(op.result.type.shape), dtype)
