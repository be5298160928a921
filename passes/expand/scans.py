"""Cumulative sums, products, maxima and minima, as a loop over rows.

JAX writes them as windows as long as the dimension, which XLA computes an element at a time.
"""

from math import isqrt

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.barriers import stored
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import combined, is_float_sum, is_wide, is_worth_drafting

_SHORTEST_BLOCK = 16


@matches(traits.REDUCE_WINDOW, reassociates=is_float_sum)
def expand_scan(op: Op, rewriter: Rewriter) -> None:
    """cumsum(x, axis=0) -> for i: total += x[i]; y[i] = total"""
    combiner, found = reductions.combiner_of(op.blocks[0]), _scanned_dim(op)
    if combiner is None or found is None or not is_worth_drafting(op, rewriter):
        return
    (value, init), (dim, is_reversed) = op.operands, found
    if not is_wide(value.dtype) or value.type != op.result.type or value.shape[dim] >= 2**31:
        return
    if not reductions.may_be_init(combiner, init) or reductions.needs_init(combiner, init):
        return
    is_strided = views.long_dims(value.shape)[-1] == dim and value.size > value.shape[dim]

    def draft() -> Value:
        if not is_strided:
            return _scan(op, rewriter, value, dim, is_reversed)
        rows = stored(views.move_dim(value, dim, 0))
        return views.move_dim(stored(_scan(op, rewriter, rows, 0, is_reversed)), 0, dim)

    rewriter.replace(op, *rewriter.choose(op, {"row by row": draft}, replaces=[op]))


def _scan(op: Op, rewriter: Rewriter, value: Value, dim: int, is_reversed: bool) -> Value:
    """Floats go in blocks, each from zero, since the error of one running sum would grow."""
    combiner, init, length = reductions.combiner_of(op.blocks[0]), op.operands[1], value.shape[dim]
    assert combiner is not None
    block = max(isqrt(length), _SHORTEST_BLOCK) if is_float_sum(op) else length
    row = (*value.shape[:dim], 1, *value.shape[dim + 1 :])
    neutral = build.full(row, reductions.neutral(combiner, value.dtype), value.dtype)

    def run(first: Value, count: int, base: Value, out: Value) -> tuple[Value, ...]:
        """Scans `count` rows on top of `base`. Gives their own total too."""

        def step(trip: Value, total: Value, out: Value) -> list[Value]:
            at = build.add(first, trip)
            at = ops.subtract(length - 1, at) if is_reversed else at
            starts = [at if d == dim else 0 for d in range(value.rank)]
            total = ops.elementwise(combiner, total, slices.dynamic_slice(value, starts, row))
            new = reductions.combine(combiner, base, total)
            new = combined(op, rewriter, combiner, [new], init)
            return [total, slices.update_slice(out, new, starts)]

        return build.counted_loop(count, [neutral, out], step)

    def run_block(trip: Value, base: Value, out: Value) -> list[Value]:
        total, out = run(ops.multiply(trip, block), block, base, out)
        return [ops.elementwise(combiner, base, total), out]

    base, out, done = neutral, build.like(value, 0), 0
    if length >= 2 * block:
        base, out = build.counted_loop(length // block, [base, out], run_block)
        done = length - length % block
    return run(ops.constant(done, "int32"), length - done, base, out)[1] if done < length else out


def _scanned_dim(op: Op) -> tuple[int, bool] | None:
    """The dimension, and whether the scan starts from its end."""
    shape, window = op.operands[0].shape, op["window_dimensions"]
    spacings = ("window_strides", "window_dilations", "base_dilations")
    long = views.long_dims(window)
    if len(long) != 1 or any(max(op.get(name) or [1]) > 1 for name in spacings):
        return None
    (dim,), padding = long, list(op.get("padding") or [(0, 0)] * len(shape))
    own, rest = tuple(padding.pop(dim)), window[dim] - 1
    is_scan = window[dim] == shape[dim] and own in ((rest, 0), (0, rest))
    return (dim, not own[0]) if is_scan and not any(map(any, padding)) else None
