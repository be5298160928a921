"""The table from an op to its batched form.

A rule gets the op and its operands' lanes, of which at least one varies, and drafts the results
with the lanes as their first dimension. It may raise Declined.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import prod
from typing import Any, TypeAlias

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import remake
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import BOOL, Shape, Type
from hloeval.passes.analysis import accesses
from hloeval.passes.batching import linear, reads, sums, totals, writes
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.targets.bugs import inits, large_reduces

Rule: TypeAlias = Callable[[Batch, Op, Sequence[Batched]], Sequence[Value]]

_SUMMING = frozenset(
    f"stablehlo.{name}"
    for name in ("dot_general", "convolution", "fft", "cholesky", "triangular_solve")
)


def batched(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    if op.name not in RULES or not op.plain:
        raise Declined(f"{op.name} has no batched form")
    if not all(value.size for value in (*op.operands, *op.results)):
        raise Declined(f"{op.name} works on an empty tensor")
    dtypes = (value.dtype for value in (*op.operands, *op.results))
    if _has_free_order(op) and not all(map(batch.rewriter.may_reassociate, dtypes)):
        raise Declined(f"a batched {op.name} may sum in another order, and --strict-fp is set")
    return RULES[op.name](batch, op, operands)


def _has_free_order(op: Op) -> bool:
    if op.name in (traits.REDUCE, "stablehlo.reduce_window"):
        return reductions.combiner_of(op.blocks[0]) not in (traits.MAXIMUM, traits.MINIMUM)
    if op.name == traits.SCATTER:
        write = accesses.as_write(op)
        is_sum = write is not None and write.combiner in (traits.ADD, traits.MULTIPLY)
        return is_sum and write is not None and prod(write.windows.grid) > 1
    return op.name in _SUMMING


def _shifted(dims: Dims) -> Dims:
    return tuple(dim + 1 for dim in dims)


def _with_lanes(batch: Batch, op: Op, operands: Sequence[Value], **changes: Any) -> Sequence[Value]:
    types = [Type((batch.size, *result.shape), result.dtype) for result in op.results]
    return remake(op, operands, types, **changes).results


def _leading(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    """Ops that take any leading dimensions as a batch."""
    return _with_lanes(batch, op, [batch.spread(lanes) for lanes in operands])


def _elementwise(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    """Without dimensions of size 1, which would only stand between this op and the next."""
    shape, values = (batch.size, *op.result.shape), []
    order = (batch.as_stored and _stored_order(operands, shape)) or batch.order(shape)
    stored = tuple(shape[dim] for dim in order)
    for index, (old, lanes) in enumerate(zip(op.operands, operands, strict=True)):
        may_be_scalar = op.name == traits.SELECT and index == 0
        may_be_scalar |= op.name == "stablehlo.clamp" and index != 1
        if may_be_scalar and not lanes.varies and not old.rank:
            values.append(lanes.value)
            continue
        given = op.get("broadcast_dimensions") if old.rank < op.result.rank else None
        dims = _shifted(given) if given else range(len(shape) - old.rank, len(shape))
        wide = views.broadcast(batch.spread(lanes), shape, [0, *dims])
        values.append(views.arrange(wide, order, stored))
    new = remake(op, values, [Type(stored, op.result.dtype)], broadcast_dimensions=None)
    return [views.broadcast(new.result, shape, order)]


def _stored_order(operands: Sequence[Batched], shape: Shape) -> list[int] | None:
    """That of the first operand with all of the dimensions."""
    order = views.long_dims(shape)
    for value, varies in operands:
        origins = views.view_of(value).dims
        if varies and value.shape == shape and all(origins[dim] is not None for dim in order):
            return sorted(order, key=lambda dim: origins[dim] or 0)
    return None


def _view(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    shape, value = (batch.size, *op.result.shape), operands[0].value
    if (origins := views.operand_dims(op)) is not None:
        dims = [origins[d] + 1 if d in origins else None for d in range(op.result.rank)]
        return [views.arrange(value, [0, *dims], shape)]
    stored = (*shape[1:], batch.size) if batch.lanes_last else shape
    return [batch.restored(views.reshape(batch.stored(value), stored))]


def _slice(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    return [slices.cut(operands[0].value, (range(batch.size), *slices.box_of(op)))]


def _reverse(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    dims = [batch.stored_dim(dim) for dim in op["dimensions"]]
    return [batch.restored(slices.reverse(batch.stored(operands[0].value), dims))]


def _concatenate(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    pieces = [batch.stored(batch.spread(lanes)) for lanes in operands]
    return [batch.restored(slices.concatenate(pieces, batch.stored_dim(op["dimension"])))]


def _pad(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    edges = [
        (0, *op[name]) for name in ("edge_padding_low", "edge_padding_high", "interior_padding")
    ]
    value, filler = batch.spread(operands[0]), operands[1]
    if not filler.varies:
        return [slices.pad(value, filler.value, *edges)]
    padded = slices.pad(value, build.full((), 0, value.dtype), *edges)
    is_own = slices.pad(build.full(value.shape, 1, BOOL), build.full((), 0, BOOL), *edges)
    return [ops.select(is_own, padded, views.broadcast(filler.value, padded.shape))]


def _inits_of(op: Op, operands: Sequence[Batched]) -> list[Value]:
    starts = operands[len(op.results) :]
    if any(lanes.varies for lanes in starts):
        raise Declined(f"the initial value of a {op.name} varies")
    return [lanes.value for lanes in starts]


def _reduce(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    values = [batch.spread(lanes) for lanes in operands[: len(op.results)]]
    dims, combiner = _shifted(op["dimensions"]), reductions.combiner_of(op.blocks[0])
    value, init = values[0], operands[-1]
    is_plain = combiner is not None and value.dtype == op.results[0].dtype
    if combiner is None or not is_plain or reductions.identity(combiner, value.dtype) is None:
        return _with_lanes(batch, op, [*values, *_inits_of(op, operands)], dimensions=dims)
    sign_matters = not totals.starts_at_plus_zero(combiner, init.value) and batch.sign_matters(
        op.result
    )
    if init.varies:
        found = totals.total(batch, combiner, value, dims, None, sign_matters, may_contract=False)
        return [ops.elementwise(combiner, views.broadcast(init.value, found.shape), found)]
    if not reductions.may_be_init(combiner, init.value):
        if inits.miscounts_init(value, dims, batch.rewriter):
            raise Declined("XLA would split the reduce, and miscount its initial value")
        return _with_lanes(batch, op, [value, init.value], dimensions=dims)
    if combiner == traits.ADD and not sign_matters:
        if product := sums.contraction(batch.dot_precision, value, dims, shared_only=True):
            return [product]
    if large_reduces.is_library_reduce(op):  # batching exposes it to nothing new
        return [reductions.reduce(combiner, value, dims, init.value)]
    keeps_nan = not large_reduces.nan_comes_back(op)
    return [totals.total(batch, combiner, value, dims, init.value, sign_matters, False, keeps_nan)]


def _window_attributes(op: Op) -> dict[str, Any]:
    names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations")
    changes: dict[str, Any] = {name: (1, *op[name]) for name in names if op.get(name) is not None}
    return changes | (
        {"padding": ((0, 0), *op["padding"])} if op.get("padding") is not None else {}
    )


def _reduce_window(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    values = [batch.spread(lanes) for lanes in operands[: len(op.results)]]
    results = _with_lanes(batch, op, [*values, *_inits_of(op, operands)], **_window_attributes(op))
    pooling = results[0].op
    assert pooling is not None
    if large_reduces.is_library_reduce(pooling) and not large_reduces.is_library_reduce(op):
        return [totals.pooled(batch, pooling, batch.sign_matters(op.result))]
    return results


def _select_and_scatter(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    values = [*map(batch.spread, operands[:2]), *_inits_of(op, operands[1:])]
    return _with_lanes(batch, op, values, **_window_attributes(op))


def _sort(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    """An unstable sort stays one. A stable one would break ties otherwise than it does."""
    dim = op.get("dimension", -1) % op.operands[0].rank + 1
    return _with_lanes(batch, op, [*map(batch.spread, operands)], dimension=dim)


def lane_windows(
    batch: Batch, windows: accesses.Windows, places: Iterable[Batched], own_buffer: bool
) -> accesses.Windows:
    """The windows of all lanes. With `own_buffer`, the buffer too has a dimension of lanes.

    `places` go by position: one value that is two starts in the first sibling need not be in all.
    """
    grid = (batch.size, *windows.grid)
    starts = tuple(map(batch.spread, places))
    if not own_buffer:
        return replace(windows, grid=grid, starts=starts)
    starts = (build.iota(grid, 0), *starts)
    extents, sizes = (batch.size, *windows.extents), (1, *windows.sizes)
    return accesses.Windows(extents, grid, starts, sizes, windows.clamps)


def _dynamic_slice(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    buffer, *starts = operands
    windows = lane_windows(batch, accesses.read_windows(op), starts, buffer.varies)
    return [views.reshape(reads.read(buffer.value, windows), (batch.size, *op.result.shape))]


def _update_slice(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    buffer, update, starts = batch.spread(operands[0]), batch.spread(operands[1]), operands[2:]
    if not any(lanes.varies for lanes in starts):
        places: list[Value | int] = [lanes.value for lanes in starts]
        places.insert(len(places) if batch.lanes_last else 0, 0)
        return [
            batch.restored(slices.update_slice(batch.stored(buffer), batch.stored(update), places))
        ]
    own = accesses.Windows(op.result.shape, (), op.operands[2:], op.operands[1].shape)
    windows = lane_windows(batch, own, starts, True)
    return [writes.write(batch, buffer, windows, views.reshape(update, windows.shape))]


def _gather(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    dims, buffer, indices = op["dimension_numbers"], operands[0], batch.spread(operands[1])
    own = (0,) if buffer.varies else ()
    moved: Callable[[Dims], Dims] = _shifted if buffer.varies else tuple
    wide = replace(
        dims,
        offset_dims=_shifted(dims.offset_dims),
        collapsed_slice_dims=moved(dims.collapsed_slice_dims),
        operand_batching_dims=own + moved(dims.operand_batching_dims),
        start_indices_batching_dims=own + _shifted(dims.start_indices_batching_dims),
        start_index_map=moved(dims.start_index_map),
        index_vector_dim=dims.index_vector_dim + 1,
    )
    sizes = (1,) * buffer.varies + op["slice_sizes"]
    (plain,) = _with_lanes(
        batch, op, [buffer.value, indices], dimension_numbers=wide, slice_sizes=sizes
    )
    assert plain.op is not None
    contents = reads.read(buffer.value, accesses.read_windows(plain.op))
    return [views.arrange(contents, accesses.gathered_dims(plain.op), plain.shape)]


def _scatter(batch: Batch, op: Op, operands: Sequence[Batched]) -> Sequence[Value]:
    dims = op["scatter_dimension_numbers"]
    wide = replace(
        dims,
        update_window_dims=_shifted(dims.update_window_dims),
        inserted_window_dims=_shifted(dims.inserted_window_dims),
        input_batching_dims=(0, *_shifted(dims.input_batching_dims)),
        scatter_indices_batching_dims=(0, *_shifted(dims.scatter_indices_batching_dims)),
        scatter_dims_to_operand_dims=_shifted(dims.scatter_dims_to_operand_dims),
        index_vector_dim=dims.index_vector_dim + 1,
    )
    values = [batch.spread(lanes) for lanes in operands]
    changes = {
        "scatter_dimension_numbers": wide,
        "indices_are_sorted": None,
        "unique_indices": None,
    }
    results = _with_lanes(batch, op, values, **changes)
    assert results[0].op is not None
    found = accesses.as_write(results[0].op)
    if found is None or len(views.squeezed(found.windows.grid)) > 1:
        return results
    sign_matters = batch.sign_matters(op.results[0])
    return [
        writes.write(
            batch, values[0], found.windows, found.update, found.combiner, None, sign_matters
        )
    ]


RULES: dict[str, Rule] = {
    **dict.fromkeys(traits.ELEMENTWISE | traits.BROADCASTING, _elementwise),
    **dict.fromkeys(traits.VIEWS, _view),
    **dict.fromkeys(
        ("stablehlo.bitcast_convert", "stablehlo.fft", "stablehlo.cholesky"),
        _leading,
    ),
    **dict.fromkeys(("stablehlo.triangular_solve", "chlo.top_k"), _leading),
    traits.SLICE: _slice,
    traits.CONCATENATE: _concatenate,
    traits.DYNAMIC_SLICE: _dynamic_slice,
    traits.UPDATE_SLICE: _update_slice,
    traits.GATHER: _gather,
    traits.SCATTER: _scatter,
    traits.REDUCE: _reduce,
    traits.DOT: linear.dot,
    traits.CUSTOM_CALL: linear.custom_call,
    "stablehlo.convolution": linear.convolution,
    "stablehlo.pad": _pad,
    "stablehlo.reverse": _reverse,
    "stablehlo.reduce_window": _reduce_window,
    "stablehlo.select_and_scatter": _select_and_scatter,
    "stablehlo.sort": _sort,
}
