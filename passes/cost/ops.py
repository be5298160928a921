"""The work of the ops within one kernel."""

import re
from collections import defaultdict
from math import ceil, log, log2, prod
from typing import TypeAlias

from hloeval.passes.builders import views
from hloeval.passes.core import traits
from hloeval.passes.core.drafts import is_expansion, producers
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.cost.kernels import SLOW, TREE_WIDTH, Kernel

Work: TypeAlias = defaultdict[str, float]

FLOPS = "flops"
"""By XLA's own estimate, which ignores trip counts."""

_VECTOR_BYTES = 64
_SMALL_CONVOLUTION_BYTES = 2**13
_VECTORIZED = frozenset(
    f"stablehlo.{name}" for name in ("exponential", "log", "logistic", "tanh")
) | {"chlo.erf"}
"""The other transcendental functions are called element by element."""


def count_ops(kernel: Kernel) -> Work:
    work: Work = defaultdict(float)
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
        elif op.name in traits.MOVES:
            _count_move(op, style, work)
        else:
            _count_other(op, work)
    return work


def _library_style(kernel: Kernel) -> str:
    """The library's speed depends on which dimension is reduced, and on broadcasts before it."""
    along, dims = views.long_dims(kernel.root.operands[0].shape), kernel.root.get("dimensions")
    is_inner = not dims or along[-1] in dims
    place = "inner" if is_inner else "outer" if along[0] in dims else "middle"
    return f"{place} reduce{' of broadcasts' * any(map(_breaks_rows, kernel.ops[1:]))}"


def _breaks_rows(op: Op) -> bool:
    """Whether a kernel with this op in it is vectorized along its innermost dimension only."""
    if op.name == traits.BROADCAST:
        return is_expansion(op) and op.operands[0].type.size > 1
    return op.name in (traits.REDUCE, traits.CONCATENATE, traits.GATHER, "stablehlo.pad")


def _innermost(value: Value) -> int:
    return max((views.squeezed(value.shape) or (1,))[-1], 1)


def _rows(value: Value) -> float:
    return value.type.size / _innermost(value)


def _vectors(value: Value, by_rows: bool = True) -> float:
    if not by_rows:
        return ceil(value.type.bytes / _VECTOR_BYTES)
    return _rows(value) * ceil(_innermost(value) * value.dtype.itemsize / _VECTOR_BYTES)


def _count_elementwise(op: Op, style: str | None, by_rows: bool, work: Work) -> None:
    result = op.result
    work[FLOPS] += result.type.size
    kind = "function" if op.name in _VECTORIZED else "division" if op.name in SLOW else "op"
    if op.name in traits.TRANSCENDENTAL and kind == "op":
        work["slow function"] += result.type.size
    elif result.type.size == 1:
        work[f"scalar {kind}"] += 1
    elif style is None:
        work[f"vector {kind}"] += _vectors(result, by_rows)
        work["latency of a function"] += kind != "op"
    else:
        work[f"op in {style}" if kind == "op" else f"library {kind}"] += _vectors(result)


def _count_reduce(op: Op, style: str | None, work: Work) -> None:
    value, dims = op.operands[0], op["dimensions"]
    work[FLOPS] += value.type.size
    if style is not None:
        work[f"op in {style}"] += _vectors(value)
        work[f"row of {style}"] += _rows(value)
    elif len(op.results) > 1:
        work["element of a paired reduce"] += value.type.size
    else:
        longest = max((value.shape[dim] for dim in dims), default=1)
        work["kernel"] += max(ceil(log(max(longest, 1), TREE_WIDTH) - 1e-9) - 1, 0)
        work["latency of a reduce"] += 1
        is_inner = set(views.long_dims(value.shape)[-1:]) <= set(dims)
        way = "along a row" if is_inner else "across rows"
        work[f"element reduced {'in a tree' if longest > TREE_WIDTH else way}"] += value.type.size


def _count_dot(op: Op, work: Work) -> None:
    (lhs, rhs), dims = op.operands, op["dot_dimension_numbers"]
    depth = max(prod(lhs.shape[dim] for dim in dims.lhs_contracting_dimensions), 1)
    batch = max(prod(lhs.shape[dim] for dim in dims.lhs_batching_dimensions), 1)
    rows, columns = sorted(value.type.size // (depth * batch) for value in (lhs, rhs))
    products = batch * rows * columns * depth * lhs.dtype.itemsize / 4
    work[FLOPS] += 2 * products
    for value, shared, summed in (
        (lhs, dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions),
        (rhs, dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions),
    ):
        roles = [
            "b" if d in shared else "s" if d in summed else "f"
            for d in views.long_dims(value.shape)
        ]
        if not re.fullmatch("b*(s*f*|f*s*)", "".join(roles)):  # no matrix as it lies
            work["transposed element"] += value.type.size
    if lhs.dtype.kind != "f":
        work["product without library"] += products
    elif depth == 1:
        work["vector op"] += _vectors(op.result)
    elif rows > 1:
        work["library call"] += 1
        work["matrix in a batch"] += batch
        work["matrix product"] += products * max(8 / rows, 1) * max(16 / columns, 1)
    else:
        work["matrix-vector product"] += products
        work["matrix in a batch"] += batch * (columns > 1 < batch)
        work["short dot"] += batch * columns * (depth < 16)
        matrix = max(op.operands, key=lambda value: value.type.size)
        work["scalar op in a dot"] += matrix.type.size * _ops_after_transposing(matrix)


def _ops_after_transposing(matrix: Value) -> int:
    """XLA fuses these into a matrix-vector product, and does not vectorize them there."""
    ops = producers([matrix], lambda value: bool(value.made_by(*traits.ELEMENTWISE)))
    inputs = (value.made_by(traits.TRANSPOSE) for op in ops for value in op.operands)
    if not any(transpose and _is_strided(transpose) for transpose in inputs):
        return 0
    return sum(4 if op.name in traits.TRANSCENDENTAL else 1 for op in ops)


def _count_move(op: Op, style: str | None, work: Work) -> None:
    result = op.result
    if op.name == traits.GATHER:
        work["gathered row"] += result.type.size / max(prod(op["slice_sizes"]), 1)
    elif result.type.size == 1:
        work["scalar move"] += op.name not in traits.VIEWS
    elif op.name == traits.BROADCAST and _breaks_rows(op) and style is None:
        work["row"] += _rows(result)
    elif op.name in (traits.CONCATENATE, "stablehlo.pad", "stablehlo.reverse"):
        work["placed row"] += _rows(result)
        work["vector op"] += 2 * _vectors(result)
    if _is_strided(op):
        moved = op.operands[1] if op.name == traits.UPDATE_SLICE else result
        moved = op.operands[0] if op.name == traits.BROADCAST else moved
        is_near = op.name == traits.SLICE and _innermost(op.operands[0]) <= 8
        work["strided element, near" if is_near else "strided element"] += moved.type.size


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
        return part.type.size > 1 and (is_stepped or part.shape[along[-1]] == 1)
    return False


def _count_other(op: Op, work: Work) -> None:
    result = op.results[0]
    work[FLOPS] += (op.operands[-1] if op.name == traits.SCATTER else result).type.size
    if op.name == traits.SCATTER:
        update, dims = op.operands[-1], op["scatter_dimension_numbers"]
        window = max(prod(update.shape[dim] for dim in dims.update_window_dims), 1)
        if update.type.size > window:
            work["scattered row"] += update.type.size / window
            work["scattered element"] += update.type.size
        else:  # becomes an update in place, behind a check of its bounds
            work["checked update"] += 1
    elif op.name == "stablehlo.sort":
        length = result.shape[op.get("dimension", -1)]
        work["sorted element"] += result.type.size * log2(max(length, 2))
    elif op.name == "stablehlo.reduce_window":
        window = prod(op["window_dimensions"])
        is_scan = window > 16 and result.shape == op.operands[0].shape
        work["window element"] += result.type.size * (16 if is_scan else window)
        work["kernel"] += is_scan * log2(max(window, 1))
    elif op.name == "stablehlo.convolution":
        _count_convolution(op, work)
    else:
        work["other element"] += max(value.type.size for value in (result, *op.operands))


def _count_convolution(op: Op, work: Work) -> None:
    features = max(op.result.shape[op["dimension_numbers"].output_feature_dimension], 1)
    products = op.result.type.size * op.operands[1].type.size / features
    if max(value.type.bytes for value in (op.result, *op.operands)) < _SMALL_CONVOLUTION_BYTES:
        work["product without library"] += products
    else:
        work["library call"] += op["feature_group_count"]
        work["patch element"] += products / features * op["feature_group_count"]
        work["matrix product"] += products
