"""Counts the kinds of work that ops amount to on a CPU. The model puts a price on each kind."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, log2, prod
from typing import TypeAlias

from hloeval.passes.analysis.accesses import READS, WRITES
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.cost.kernels import SLOW, Kernel, kernels_of
from hloeval.passes.ir import traits, views
from hloeval.passes.ir.drafts import is_expansion
from hloeval.passes.ir.graph import CONSTANT, Op, Value

Work: TypeAlias = defaultdict[str, float]

_VECTOR_BYTES = 64
_CACHE_BYTES = 2**20
_LAST_CACHE_BYTES = 2**24
_TREE_WIDTH = 32
"""A longer reduce in a loop kernel becomes a tree, with a kernel for each level."""
_FEW_TRIPS = 4
_NEVER_IN_ONE_KERNEL = ("library call", "scattered row", "sorted element", "other element")
_COMPILED_IN = {"kernel": "kernel in compiled loop", "trip": "trip of compiled loop"}


def count_work(ops: Sequence[Op], outputs: Sequence[Value], small_loop_bytes: float) -> Work:
    """A loop whose body touches fewer than `small_loop_bytes` is compiled into one kernel."""
    work: Work = defaultdict(float)
    for kernel in kernels_of(ops, outputs):
        root = kernel.root
        if root.name in traits.CONTROL_FLOW:
            _count_control_flow(root, small_loop_bytes, work)
        elif not kernel.is_free:
            _count_kernel(kernel, work)
    return work


def _count_control_flow(op: Op, small_loop_bytes: float, work: Work) -> None:
    blocks = op.blocks[1:] if op.name == traits.WHILE else op.blocks
    times = _expected_trips(op) if op.name == traits.WHILE else 1 / len(blocks)
    for block in blocks:
        inner = count_work(block.ops, block.returns, small_loop_bytes)
        inner["trip"] += 1
        is_small = op.name == traits.WHILE and inner["touched"] < small_loop_bytes
        is_small &= not any(inner[kind] for kind in _NEVER_IN_ONE_KERNEL)
        for kind, amount in inner.items():
            # XLA's own estimates, which the two of them stand for, ignore trip counts.
            once = kind in ("touched", "static flop")
            work[_COMPILED_IN.get(kind, kind) if is_small else kind] += amount * (
                1 if once else times
            )


def _expected_trips(op: Op) -> float:
    """Where the inputs decide, few are assumed: the case in which batching would lose."""
    loop, ranges = Loop(op), Ranges()
    if loop.trips is not None:
        return loop.trips
    most = ranges.most_trips(loop)
    if loop.bound is None or most is None:
        return _FEW_TRIPS
    ends = (loop.bound.limit, loop.counters[loop.bound.position].start)
    is_triangular = all(end.constant is not None or ranges.exactly(end) is not None for end in ends)
    return most / 2 if is_triangular else min(most, _FEW_TRIPS)


def _count_kernel(kernel: Kernel, work: Work) -> None:
    root, members = kernel.root, set(kernel.ops)
    work["library call" if kernel.in_library else "kernel"] += 1
    reads: dict[object, int] = {}
    for op in kernel.ops:
        for value in op.operands[_is_in_place(op) :]:
            if value.op not in members and not (value.op and value.op.name == CONSTANT):
                is_part = op.name in READS and value is op.operands[0]
                reads[op if is_part else value] = (op.result if is_part else value).type.bytes
    written = [_update_of(root)] if _is_in_place(root) else root.results
    for size in (*reads.values(), *(value.type.bytes for value in written)):
        work["touched"] += size
        work["byte"] += size
        work["byte beyond cache"] += size * (size > _CACHE_BYTES)
    work["fresh byte"] += sum(v.type.bytes for v in written if v.type.bytes > _LAST_CACHE_BYTES)
    by_rows = any(_breaks_rows(op) for op in kernel.ops)
    for op in kernel.ops:
        if op.plain and op.results:
            _count_op(op, kernel.in_library, by_rows, work)


def _is_in_place(op: Op) -> bool:
    return op.name in WRITES and len(op.results) == 1


def _update_of(write: Op) -> Value:
    return write.operands[1 if write.name == traits.UPDATE_SLICE else 2]


def _breaks_rows(op: Op) -> bool:
    """Whether a kernel with this op in it is vectorized along its innermost dimension only."""
    if op.name == traits.BROADCAST:
        return is_expansion(op) and op.operands[0].type.size > 1
    return op.name in (traits.REDUCE, traits.CONCATENATE, traits.GATHER, "stablehlo.pad")


def _innermost(value: Value) -> int:
    return (views.squeezed(value.shape) or (1,))[-1]


def _vectors(value: Value, by_rows: bool) -> float:
    row = _innermost(value) if by_rows else value.type.size
    return value.type.size / max(row, 1) * ceil(row * value.dtype.itemsize / _VECTOR_BYTES)


def _count_op(op: Op, in_library: bool, by_rows: bool, work: Work) -> None:
    result = op.results[0]
    if op.name in traits.ELEMENTWISE or op.name in traits.BROADCASTING:
        kind = (
            "function"
            if op.name in traits.TRANSCENDENTAL
            else "division"
            if op.name in SLOW
            else "op"
        )
        work["static flop"] += result.type.size
        if result.type.size == 1:
            work[f"scalar {kind}"] += 1
        else:
            work[f"{'library' if in_library else 'vector'} {kind}"] += _vectors(result, by_rows)
    elif op.name == traits.REDUCE:
        _count_reduce(op, in_library, work)
    elif op.name == traits.DOT:
        _count_dot(op, work)
    elif op.name in traits.MOVES:
        _count_move(op, in_library, work)
    else:
        _count_other(op, work)


def _count_reduce(op: Op, in_library: bool, work: Work) -> None:
    value, dims = op.operands[0], op["dimensions"]
    is_inner = bool(set(views.long_dims(value.shape)[-1:]) & set(dims))
    work["static flop"] += value.type.size
    if in_library:
        work["library op"] += _vectors(value, True)
        work["library row reduced" if is_inner else "library row"] += value.type.size / _innermost(
            value
        )
        return
    longest = max((value.shape[dim] for dim in dims), default=1)
    work["kernel"] += max(ceil(log2(max(longest, 1)) / log2(_TREE_WIDTH)) - 1, 0)
    if len(op.results) > 1:
        work["element of a paired reduce"] += value.type.size
    else:
        work["element reduced along a row" if is_inner else "element reduced across rows"] += (
            value.type.size
        )


def _count_dot(op: Op, work: Work) -> None:
    (lhs, rhs), dims = op.operands, op["dot_dimension_numbers"]
    depth = max(prod(lhs.shape[dim] for dim in dims.lhs_contracting_dimensions), 1)
    batch = max(prod(lhs.shape[dim] for dim in dims.lhs_batching_dimensions), 1)
    rows, columns = sorted(value.type.size // (depth * batch) for value in (lhs, rhs))
    products = batch * rows * columns * depth
    work["static flop"] += 2 * products
    if lhs.dtype.kind != "f":
        work["product without library"] += products
    elif depth == 1:
        work["vector op"] += _vectors(op.result, True)
    elif rows > 1:
        work["library call"] += 1
        work["matrix in a batch"] += batch
        work["matrix product"] += (
            batch * max(rows, 4) * max(columns, 16) * depth * lhs.dtype.itemsize / 4
        )
    else:
        work["vector product"] += products
        work["matrix in a batch"] += batch * (columns > 1) * (batch > 1)
        work["short dot"] += batch * columns * (depth < 16)


def _count_move(op: Op, in_library: bool, work: Work) -> None:
    result = op.result
    if op.name == traits.GATHER:
        work["gathered row"] += result.type.size / max(prod(op["slice_sizes"]), 1)
    elif result.type.size == 1:
        work["scalar move"] += op.name not in traits.VIEWS
    elif op.name == traits.BROADCAST and _breaks_rows(op):
        work["library row" if in_library else "row"] += result.type.size / _innermost(result)
    elif op.name in (traits.CONCATENATE, "stablehlo.pad", "stablehlo.reverse"):
        work["placed element"] += result.type.size
    if _is_strided(op):
        moved = op.operands[1] if op.name == traits.UPDATE_SLICE else result
        is_copied = op.name != traits.BROADCAST or not in_library
        work["strided element"] += (moved if is_copied else op.operands[0]).type.size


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
    work["static flop"] += result.type.size * (op.name != traits.SCATTER)
    if op.name == traits.SCATTER:
        update, dims = op.operands[-1], op["scatter_dimension_numbers"]
        rows = update.type.size / max(prod(update.shape[dim] for dim in dims.update_window_dims), 1)
        if rows > 1:
            work["scattered row"] += rows
            work["scattered element"] += update.type.size
            work["static flop"] += update.type.size
        else:  # becomes an update in place, behind a check of its bounds
            work["kernel"] += 2 * (result.rank > 1)
            work["scalar move"] += 2
    elif op.name == "stablehlo.sort":
        work["sorted element"] += result.type.size * log2(
            max(result.shape[op.get("dimension", -1)], 2)
        )
    elif op.name == "stablehlo.reduce_window":
        window = prod(op["window_dimensions"])
        is_scan = window > 16 and result.shape == op.operands[0].shape
        work["window element"] += result.type.size * (16 if is_scan else window)
        work["kernel"] += 3 * is_scan * log2(max(window, 1)) / 4
    elif op.name == "stablehlo.convolution":
        features = result.shape[op["dimension_numbers"].output_feature_dimension]
        products = result.type.size * op.operands[1].type.size / max(features, 1)
        work["library call"] += 1
        work["convolution product"] += products * (8 if op["feature_group_count"] > 1 else 1)
    else:
        work["other element"] += max(value.type.size for value in (result, *op.operands))
