"""Pooling with small windows, as one strided slice for each place in a window."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.batching import totals
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import MOST_TERMS, combined, expand, is_expandable, is_float_sum


def taps_of(
    value: Value,
    window: Sequence[int],
    counts: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> Iterator[Value]:
    """For each place in a window, in row-major order, that element of every window."""
    for place in product(*map(range, window)):
        axes = zip(place, counts, strides, dilations, strict=True)
        yield slices.cut(
            value, [range(at * gap, at * gap + n * step, step) for at, n, step, gap in axes]
        )


def padded(value: Value, filler: Value, padding: Sequence[tuple[int, int]]) -> Value:
    low, high = zip(*padding, strict=True) if padding else ((), ())
    return slices.pad(value, filler, low, high, [0] * value.rank) if padding else value


@matches(traits.REDUCE_WINDOW, reassociates=is_float_sum)
def expand_pool(op: Op, rewriter: Rewriter) -> None:
    """max_pool(x, 2) -> maximum(x[0::2], x[1::2])"""
    window, combiner = op["window_dimensions"], reductions.combiner_of(op.blocks[0])
    if combiner is None or not 2 <= prod(window) <= MOST_TERMS:
        return
    if not is_expandable(op, rewriter) or max(op.get("base_dilations") or [1]) > 1:
        return
    (value, init), ones = op.operands, [1] * len(window)
    if not reductions.may_be_init(combiner, init) or reductions.needs_init(combiner, init):
        return

    def draft() -> Value:
        spacing = (op.get(name) or ones for name in ("window_strides", "window_dilations"))
        wider = padded(value, init, op.get("padding", ()))
        terms = list(taps_of(wider, window, op.result.shape, *spacing))
        return combined(op, rewriter, combiner, terms, init)

    expand(op, rewriter, draft)


@matches(traits.REDUCE_WINDOW)
def expand_upsampling(op: Op, rewriter: Rewriter) -> None:
    """sum_pool([0, a, 0, b, 0], 2, stride=1) -> [a, a, b, b], the gradient of average pooling"""
    pad, window = op.operands[0].made_by("stablehlo.pad"), op["window_dimensions"]
    if pad is None or reductions.combiner_of(op.blocks[0]) != traits.ADD:
        return
    gaps = tuple(size - 1 for size in window)
    if not any(gaps) or any(tuple(pad[name]) != gaps for name in ("low", "high", "interior")):
        return
    spacings = ("window_strides", "window_dilations", "base_dilations")
    if any(max(op.get(name) or [1]) > 1 for name in spacings) or any(
        map(any, op.get("padding", ()))
    ):
        return
    (value, filler), init = pad.operands, op.operands[1]
    if not is_expandable(op, rewriter) or not value.size:
        return
    if not all(totals.starts_at_plus_zero(traits.ADD, zero) for zero in (filler, init)):
        return

    def draft() -> Value:
        shape = [size for pair in zip(value.shape, window, strict=True) for size in pair]
        repeated = views.broadcast(value, shape, range(0, len(shape), 2))
        return combined(op, rewriter, traits.ADD, [views.reshape(repeated, op.result.shape)], init)

    expand(op, rewriter, draft, [pad] if pad.result.user_count == 1 else [])


@matches(traits.SELECT_AND_SCATTER)
def expand_pool_gradient(op: Op, rewriter: Rewriter) -> None:
    """the gradient of max_pool(x, 2) -> interleave(where(x[0::2] >= x[1::2], g, 0), ...)"""
    window, (value, source, init) = op.get("window_dimensions", ()), op.operands
    is_tiling = window == op.get("window_strides") and not any(map(any, op.get("padding", ())))
    if not is_tiling or not 2 <= prod(window) <= MOST_TERMS or not is_expandable(op, rewriter):
        return
    chooser = op.blocks[0]
    test = chooser.returns[0].made_by(traits.COMPARE)
    if test is None or test.operands != chooser.arguments or init.splat != 0:
        return
    if reductions.combiner_of(op.blocks[1]) != traits.ADD:
        return

    def draft() -> Value:
        # The selected element stays while the comparison holds, so ties and NaN go as they did.
        best, *others = taps_of(value, window, source.shape, window, [1] * value.rank)
        chosen = [build.full(source.shape, True, test.result.dtype)]
        for other in others:
            stays = ops.clone(test, [best, other], [chosen[0].type]).result
            best = ops.select(stays, best, other)
            chosen = [*(ops.and_(each, stays) for each in chosen), ops.not_(stays)]
        given = combined(op, rewriter, traits.ADD, [source], init)
        pieces = [ops.select(each, given, views.broadcast(init, source.shape)) for each in chosen]
        for dim in reversed(range(value.rank)):
            rows = range(0, len(pieces), window[dim])
            pieces = [_interleaved(pieces[at : at + window[dim]], dim) for at in rows]
        rest = [(0, old - new) for old, new in zip(value.shape, pieces[0].shape, strict=True)]
        return padded(pieces[0], init, rest)

    expand(op, rewriter, draft)


def _interleaved(pieces: Sequence[Value], dim: int) -> Value:
    shape = list(pieces[0].shape)
    shape[dim] *= len(pieces)
    stacked = slices.concatenate([views.insert_dim(each, dim + 1) for each in pieces], dim + 1)
    return views.reshape(stacked, shape)
