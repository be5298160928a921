"""The work of the ops within one kernel."""

from collections import defaultdict
from math import ceil, log, log2, prod
from typing import NamedTuple, TypeAlias

from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.drafts import is_expansion, producers
from hloeval.ir.graph import Op, Value
from hloeval.passes.targets.cpu.kinds import Work
from hloeval.passes.targets.fused import (
    BRANCHING,
    SINES,
    has_transposed_indices,
    ops_of_piece,
    repeated_ops,
)
from hloeval.passes.targets.fusion import SLOW, TREE_WIDTH, Kernel, lies_as_matrix

Amounts: TypeAlias = defaultdict[Work, float]


class _Style(NamedTuple):
    """The kinds of work of one form of library reduce."""

    op: Work
    row: Work


_STYLES = {
    (place, of_broadcasts): _Style(
        *(
            Work[f"{unit}_{place}_REDUCE{'_OF_BROADCASTS' * of_broadcasts}"]
            for unit in ("OP_IN", "ROW_OF")
        )
    )
    for place in ("INNER", "MIDDLE", "OUTER")
    for of_broadcasts in (False, True)
}

_REPEATED = dict.fromkeys(SINES, Work.REPEATED_SINE) | dict.fromkeys(
    BRANCHING, Work.REPEATED_BRANCH
)
_TRANSPOSE_AND_BARRIER = {traits.TRANSPOSE, "stablehlo.optimization_barrier"}
_VECTOR_BYTES, _FIRST_CACHE_BYTES = 64, 2**15
_THREADED_PRODUCTS = 2**24
_TINY = 8
"""XLA writes the code itself for matrices that are smaller than this in every dimension."""
_SHORT_PIECE = 12
"""With no more ops than this for each element, a piece of a concatenation is vectorized."""
_SMALL_CONVOLUTION_BYTES = 2**13
_VECTORIZED = frozenset(
    f"stablehlo.{name}" for name in ("exponential", "log", "logistic", "tanh")
) | {"chlo.erf"}
"""The other transcendental functions are called element by element."""


def count_ops(kernel: Kernel) -> Amounts:
    work: Amounts = defaultdict(float)
    by_rows = any(map(_breaks_rows, kernel.ops))
    style = _library_style(kernel) if kernel.in_library else None
    for op in kernel.ops:
        if not op.plain or not op.results:
            continue
        if op.name in traits.ELEMENTWISE or op.name in traits.BROADCASTING:
            _count_elementwise(op, style, by_rows, work)
        elif op.name == traits.REDUCE:
            _count_reduce(op, style, work)
        elif op.name == traits.DOT:
            _count_dot(op, work)
        elif op.name in traits.MOVES or op.name == "stablehlo.bitcast_convert":
            _count_move(op, style, work)
            if op.name in (traits.BROADCAST, traits.GATHER, traits.CONCATENATE):
                _count_rereads(op, kernel, work)
                _count_fused(op, work)
        else:
            _count_other(op, work)
    if style is None and work.get(Work.LATENCY_OF_A_FUNCTION, 0) > 1:
        work[Work.CHAINED_FUNCTION] += _chained_functions(kernel, by_rows)
    return work


def _chained_functions(kernel: Kernel, by_rows: bool) -> float:
    """Vectors of functions that wait for another one, as in tanh(tanh(x)). Each stalls the core."""
    late: set[Op | None] = set()
    vectors = 0.0
    for op in reversed(kernel.ops):
        waits = any(value.op in late for value in op.operands)
        vectors += _vectors(op.result, by_rows) if waits and op.name in _VECTORIZED else 0
        if waits or op.name in _VECTORIZED:
            late.add(op)
    return vectors


def _library_style(kernel: Kernel) -> _Style:
    """The library's speed depends on which dimension is reduced, and on broadcasts before it."""
    along, dims = views.long_dims(kernel.root.operands[0].shape), kernel.root.get("dimensions")
    is_inner = not dims or along[-1] in dims
    place = "INNER" if is_inner else "OUTER" if along[0] in dims else "MIDDLE"
    return _STYLES[place, any(map(_breaks_rows, kernel.ops[1:]))]


def _breaks_rows(op: Op) -> bool:
    """Whether a kernel with this op in it is vectorized along its innermost dimension only."""
    if op.name == traits.BROADCAST:
        return is_expansion(op) and op.operands[0].size > 1
    return op.name in (traits.REDUCE, traits.CONCATENATE, traits.GATHER, "stablehlo.pad")


def _innermost(value: Value) -> int:
    for size in reversed(value.shape):
        if size != 1:
            return size or 1
    return 1


def _rows(value: Value) -> float:
    return value.size / _innermost(value)


def _vectors(value: Value, by_rows: bool = True) -> float:
    if not by_rows:
        return ceil(value.size * value.dtype.itemsize / _VECTOR_BYTES)
    row = _innermost(value)
    return value.size / row * ceil(row * value.dtype.itemsize / _VECTOR_BYTES)


def _count_elementwise(op: Op, style: _Style | None, by_rows: bool, work: Amounts) -> None:
    result = op.result
    work[Work.FLOPS] += result.size
    if op.name == traits.REMAINDER and result.dtype.kind == "f":
        work[Work.FLOAT_REMAINDER] += result.size
        return
    if op.name in _VECTORIZED:
        scalar, vector, library = Work.SCALAR_FUNCTION, Work.VECTOR_FUNCTION, Work.LIBRARY_FUNCTION
    elif op.name in SLOW:
        scalar, vector, library = Work.SCALAR_DIVISION, Work.VECTOR_DIVISION, Work.LIBRARY_DIVISION
    elif op.name in traits.TRANSCENDENTAL:
        work[Work.SLOW_FUNCTION] += result.size
        return
    else:
        scalar, vector, library = Work.SCALAR_OP, Work.VECTOR_OP, None
    if result.size == 1:
        work[scalar] += 1
    elif style is None:
        work[vector] += _vectors(result, by_rows)
        if by_rows and _innermost(result) < _TINY:  # too short for the vectorizer
            work[Work.ELEMENT_OF_A_SHORT_ROW] += result.size
        work[Work.LATENCY_OF_A_FUNCTION] += library is not None
    else:
        work[library or style.op] += _vectors(result)


def _count_reduce(op: Op, style: _Style | None, work: Amounts) -> None:
    value, dims = op.operands[0], op["dimensions"]
    work[Work.FLOPS] += value.size
    if style is not None:
        work[style.op] += _vectors(value)
        work[style.row] += _rows(value)
    elif len(op.results) > 1:
        work[Work.ELEMENT_OF_A_PAIRED_REDUCE] += value.size
    else:
        longest = max((value.shape[dim] for dim in dims), default=1)
        work[Work.KERNEL] += max(ceil(log(max(longest, 1), TREE_WIDTH) - 1e-9) - 1, 0)
        work[Work.LATENCY_OF_A_REDUCE] += 1
        is_inner = set(views.long_dims(value.shape)[-1:]) <= set(dims)
        flat = Work.ELEMENT_REDUCED_ALONG_A_ROW if is_inner else Work.ELEMENT_REDUCED_ACROSS_ROWS
        work[Work.ELEMENT_REDUCED_IN_A_TREE if longest > TREE_WIDTH else flat] += value.size


def _count_dot(op: Op, work: Amounts) -> None:
    (lhs, rhs), dims = op.operands, op["dot_dimension_numbers"]
    depth = max(prod(lhs.shape[dim] for dim in dims.lhs_contracting_dimensions), 1)
    batch = max(prod(lhs.shape[dim] for dim in dims.lhs_batching_dimensions), 1)
    rows, columns = sorted(value.size // (depth * batch) for value in (lhs, rhs))
    products = batch * rows * columns * depth * lhs.dtype.itemsize / 4
    work[Work.FLOPS] += 2 * products
    for side, value in enumerate(op.operands):
        if not lies_as_matrix(op, side):
            work[Work.TRANSPOSED_ELEMENT] += value.size
    if lhs.dtype.kind != "f":
        work[Work.PRODUCT_WITHOUT_LIBRARY] += products
    elif depth == 1:
        work[Work.VECTOR_OP] += _vectors(op.result)
    elif rows > 1 and max(columns, depth) < _TINY:
        work[Work.TINY_PRODUCT] += products
    elif rows > 1 and batch > 1 and max(columns, depth) < 2 * _TINY:
        work[Work.LIBRARY_CALL] += 1
        work[Work.SMALL_MATRIX] += batch
    elif rows > 1:
        work[Work.LIBRARY_CALL] += 1
        work[Work.LIBRARY_MATRIX] += batch
        work[Work.DOT_RESULT_ELEMENT] += op.result.size
        work[Work.ROW_OF_A_PRODUCT] += lhs.size / depth
        if views.long_dims(lhs.shape)[-1] not in dims.lhs_contracting_dimensions:
            work[Work.TRANSPOSED_PRODUCT] += products  # it goes to a slower library
        kind = Work.THREADED_PRODUCT if products > _THREADED_PRODUCTS else Work.MATRIX_PRODUCT
        work[kind] += products * max(8 / rows, 1) * max(16 / columns, 1)
    else:
        work[Work.MATRIX_VECTOR_PRODUCT] += products
        work[Work.MATRIX_IN_A_BATCH] += batch * (columns > 1 < batch)
        work[Work.SHORT_DOT] += batch * columns * (depth < 16)
        matrix = max(op.operands, key=lambda value: value.size)
        if batch > 1 and 1 < columns == _innermost(matrix) < _TINY <= depth:
            work[Work.NARROW_PRODUCT] += products
        work[Work.SCALAR_OP_IN_A_DOT] += matrix.size * _ops_after_transposing(matrix)


def _ops_after_transposing(matrix: Value) -> int:
    """XLA fuses these into a matrix-vector product, and does not vectorize them there."""
    ops = producers([matrix], lambda value: bool(value.made_by(*traits.ELEMENTWISE)))
    inputs = (value.made_by(traits.TRANSPOSE) for op in ops for value in op.operands)
    if not any(transpose and _is_strided(transpose) for transpose in inputs):
        return 0
    return sum(4 if op.name in traits.TRANSCENDENTAL else 1 for op in ops)


def _count_move(op: Op, style: _Style | None, work: Amounts) -> None:
    result = op.result
    if op.name == traits.GATHER:
        rows = result.size / max(prod(op["slice_sizes"]), 1)
        along = views.long_dims(op.operands[0].shape)[-1:]
        is_across = any(op["slice_sizes"][dim] == 1 for dim in along)  # as a column is
        work[Work.GATHERED_ROW] += result.size if is_across else rows
        work[Work.GATHERED_LANE] += rows * bool(op["dimension_numbers"].operand_batching_dims)
    elif result.size == 1:
        work[Work.SCALAR_MOVE] += op.name not in traits.VIEWS
    elif op.name == traits.BROADCAST and _breaks_rows(op) and style is None:
        work[Work.ROW] += _rows(result)
    elif op.name in (traits.CONCATENATE, "stablehlo.pad", "stablehlo.reverse"):
        work[Work.PLACED_ROW] += _rows(result)
        work[Work.VECTOR_OP] += 2 * _vectors(result)
    if _is_strided(op):
        moved = op.operands[1] if op.name == traits.UPDATE_SLICE else result
        moved = op.operands[0] if op.name == traits.BROADCAST else moved
        work[_strided_kind(op)] += moved.size


def copied_across(root: Op) -> int:
    """The elements of a transpose next to a barrier. No arithmetic hides its cache misses."""
    if root.name not in _TRANSPOSE_AND_BARRIER or not root.plain or not root.operands:
        return 0
    inner = root.operands[0].op
    if inner is None or {root.name, inner.name} != _TRANSPOSE_AND_BARRIER:
        return 0
    transpose = root if root.name == traits.TRANSPOSE else inner
    is_large = transpose.result.type.bytes > _FIRST_CACHE_BYTES
    return transpose.result.size * (is_large and _is_strided(transpose))


def _count_rereads(op: Op, kernel: Kernel, work: Amounts) -> None:
    """A kernel keeps no copy of a column that it repeats as rows, and so reads it for each row."""
    if op.name != traits.BROADCAST or not _breaks_rows(op) or kernel.in_library:
        return
    column = views.view_of(op.operands[0]).source.made_by(traits.SLICE)
    runs_along_rows = views.long_dims(op.result.shape)[-1] in (views.operand_dims(op) or {})
    if column is not None and runs_along_rows and _is_strided(column) and column in kernel.ops:
        work[_strided_kind(column)] += op.result.size - column.result.size


def _count_fused(op: Op, work: Amounts) -> None:
    for each in repeated_ops(op):
        kind = _REPEATED.get(each.name, Work.REPEATED_OP)
        work[kind] += op.result.size - op.operands[0].size
    if has_transposed_indices(op):
        work[Work.TRANSPOSED_INDEX] += op.operands[1].size
    for piece in op.operands if op.name == traits.CONCATENATE else ():
        elements = sum(each.result.size for each in ops_of_piece(piece, op))
        work[Work.OP_IN_A_LONG_PIECE] += max(elements - _SHORT_PIECE * piece.size, 0)


def _strided_kind(op: Op) -> Work:
    is_near = op.name == traits.SLICE and _innermost(op.operands[0]) <= 8
    return Work.STRIDED_ELEMENT_NEAR if is_near else Work.STRIDED_ELEMENT


def _is_strided(op: Op) -> bool:
    """Whether neighbours in the result lie apart in the operand, or the other way round."""
    if not op.operands or not (along := views.long_dims(op.operands[0].shape)):
        return False
    if op.name in (traits.TRANSPOSE, traits.BROADCAST):
        origins = views.operand_dims(op) or {}
        return origins[max(origins)] != along[-1]
    if op.name in (traits.SLICE, traits.DYNAMIC_SLICE, traits.UPDATE_SLICE):
        part = op.operands[1] if op.name == traits.UPDATE_SLICE else op.result
        is_stepped = op.name == traits.SLICE and op["strides"][along[-1]] > 1
        return part.size > 1 and (is_stepped or part.shape[along[-1]] == 1)
    return False


def _count_other(op: Op, work: Amounts) -> None:
    result = op.results[0]
    work[Work.FLOPS] += (op.operands[-1] if op.name == traits.SCATTER else result).size
    if op.name == traits.SCATTER:
        update, dims = op.operands[-1], op["scatter_dimension_numbers"]
        window = max(prod(update.shape[dim] for dim in dims.update_window_dims), 1)
        if update.size > window:
            work[Work.SCATTERED_ROW] += update.size / window
            work[Work.SCATTERED_ELEMENT] += update.size
            if lanes := len(dims.input_batching_dims):  # XLA first stores each row's whole index
                parts = lanes + len(dims.scatter_dims_to_operand_dims)
                work[Work.STORED_INDEX] += parts * update.size / window
                filled = (value for value in op.operands if value.splat is not None)
                work[Work.FILLED_BYTE] += sum(value.type.bytes for value in filled)
        else:  # becomes an update in place, behind a check of its bounds
            work[Work.CHECKED_UPDATE] += 1
    elif op.name == "stablehlo.sort":
        length = result.shape[op.get("dimension", -1)]
        work[Work.SORTED_ELEMENT] += result.size * log2(max(length, 2))
    elif op.name == "stablehlo.reduce_window":
        window = prod(op["window_dimensions"])
        is_scan = window > 16 and result.shape == op.operands[0].shape
        work[Work.WINDOW_ELEMENT] += result.size * (16 if is_scan else window)
        work[Work.KERNEL] += is_scan * log2(max(window, 1))
    elif op.name == traits.SELECT_AND_SCATTER:
        work[Work.WINDOW_GRADIENT_ELEMENT] += op.operands[1].size * prod(
            op.get("window_dimensions", ())
        )
    elif op.name == traits.CONVOLUTION:
        _count_convolution(op, work)
    else:
        target = op["call_target_name"] if op.name == traits.CUSTOM_CALL else ""
        if target:
            work[Work.LAPACK_CALL] += 1
            work[Work.LAPACK_MATRIX] += prod(result.shape[:-2]) * target.startswith("lapack_")
        kind = Work.SOLVED_ELEMENT if target.endswith("trsm_ffi") else Work.OTHER_ELEMENT
        work[kind] += max(value.size for value in (result, *op.operands))


def _count_convolution(op: Op, work: Amounts) -> None:
    features = max(op.result.shape[op["dimension_numbers"].output_feature_dimension], 1)
    products = op.result.size * op.operands[1].size / features
    if max(value.type.bytes for value in (op.result, *op.operands)) < _SMALL_CONVOLUTION_BYTES:
        work[Work.PRODUCT_WITHOUT_LIBRARY] += products
    else:
        work[Work.LIBRARY_CALL] += op["feature_group_count"]
        work[Work.CONVOLUTION] += 1
        patches = products / features * op["feature_group_count"]
        depth = op.operands[1].shape[op["dimension_numbers"].kernel_input_feature_dimension]
        work[Work.PATCH_ELEMENT] += patches
        work[Work.PATCH_ROW] += patches / max(depth, 1)
        work[Work.MATRIX_PRODUCT] += products
        if op.operands[1].size == depth * features:  # what a dot pays, beside the copy of patches
            work[Work.DOT_RESULT_ELEMENT] += op.result.size
            work[Work.ROW_OF_A_PRODUCT] += op.result.size / features
