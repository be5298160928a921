"""Ops that move elements about."""

import math
from collections.abc import Sequence

from hloeval.evaluator.fuzz.rules.repair import Fit, Rules
from hloeval.ir.shapes import (
    concatenate_shape,
    dilated,
    inserted,
    pad_shape,
    resized,
    slice_shape,
    transpose_shape,
)
from hloeval.ir.table import INTEGER
from hloeval.ir.types import I32, Shape, Type

RULES = Rules()

STEPS = range(1, 1 << 16), (1, 1, 1, 1, 2)
"""What is valid and what is drawn, for a stride or a dilation."""


def window_sizes(shape: Shape) -> list[tuple[range, Sequence[int]]]:
    return [(range(n + 1), [n] * (n + 1) + [*range(1, min(n, 8))]) for n in shape]


def _factored(f: Fit, shape: Shape) -> Shape:
    """Another shape with as many elements: a dimension comes, goes, splits or merges."""
    for _ in range(f.choose.pick((1, 1, 2))):
        axis = f.choose.below(len(shape) + 1)
        head, tail = shape[:axis], shape[axis:]
        options = [inserted(shape, axis, 1), tuple(n for n in shape if n != 1), shape[::-1]]
        options.append((math.prod(shape),))
        options += [(*head, tail[0] * tail[1], *tail[2:])] * 2 if len(tail) > 1 else []
        options += [
            (*head, n, tail[0] // n, *tail[1:]) for n in (2, 3) if tail and tail[0] % n == 0
        ]
        shape = f.choose.pick(options)
    return shape


def _reshaped(f: Fit, shape: Shape, before: Shape, now: Shape) -> Shape:
    """`shape` was a reshape of `before`. This is one of `now`, and as like it as can be."""
    size = math.prod(now)
    renamed = dict(zip(before, now, strict=False)) | {1: 1}
    sizes = iter([new for old, new in zip(before, now, strict=False) if old != 1])
    options = [tuple(n if n == 1 else next(sizes, 1) for n in shape), shape]
    options.append(tuple(renamed.get(n, n) for n in shape))
    for axis in sorted(range(len(shape)), key=lambda axis: -shape[axis]):
        options.append(resized(shape, axis, size // (math.prod(resized(shape, axis, 1)) or 1)))
    fitting = [option for option in options if math.prod(option) == size]
    return shape if before == now and shape in fitting else next(iter(fitting), _factored(f, now))


@RULES.forward("reshape")
def reshape(f: Fit) -> Type:
    shape, dtype, _ = f.take(0)
    if f.old is None:
        return Type(_factored(f, shape), dtype)
    return Type(_reshaped(f, f.old.shape, f.was(0).shape, shape), dtype)


@RULES.backward("reshape")
def unreshape(f: Fit, wanted: Type) -> None:
    assert f.old is not None
    shape = f[0].shape
    if math.prod(shape) != wanted.size:
        shape = _reshaped(f, shape, f.old.shape, wanted.shape)
    f.mark_fitted(f.want(0, shape, wanted.dtype))


@RULES.forward("broadcast_in_dim")
def broadcast_in_dim(f: Fit) -> Type:
    x = f.take(0)
    rank = max(f.old.rank, x.rank) if f.old else x.rank + f.choose.pick((1, 1, 0, 2))
    shape = list(f.ranked(f.old.shape if f.old else (), rank))
    usual = sorted(f.choose.shuffled(range(rank))[: x.rank])
    axes = f.axes("broadcast_dimensions", range(rank), x.rank, usual)
    for axis, size in zip(axes, x.shape, strict=True):
        shape[axis] = shape[axis] if size == 1 else size
    return Type(tuple(shape), x.dtype)


@RULES.backward("broadcast_in_dim")
def unbroadcast(f: Fit, wanted: Type) -> None:
    before = dict(zip(f.attributes["broadcast_dimensions"], f[0].shape, strict=False))
    axes = f.axes("broadcast_dimensions", range(wanted.rank))
    f.want(0, (1 if before.get(axis) == 1 else wanted.shape[axis] for axis in axes), wanted.dtype)


@RULES.forward("transpose")
def transpose(f: Fit) -> Type:
    x = f.take(0)
    order = f.axes("permutation", range(x.rank), x.rank)
    return Type(transpose_shape(x.shape, order), x.dtype)


@RULES.backward("transpose")
def untranspose(f: Fit, wanted: Type) -> None:
    order = f.axes("permutation", range(wanted.rank), wanted.rank)
    f.want(0, (wanted.shape[order.index(axis)] for axis in range(wanted.rank)), wanted.dtype)


@RULES.forward("reverse")
def reverse(f: Fit) -> Type:
    f.axes("dimensions", range(f.take(0).rank))
    return f[0]


@RULES.forward("slice")
def slice_(f: Fit) -> Type:
    shape, dtype, _ = f.take(0)
    f.follow("limit_indices")
    starts = f.each(
        "start_indices", ((range(n or 1), [0] * (n // 2) + [*range(n or 1)]) for n in shape)
    )
    ends = (range(start, n + 1) for start, n in zip(starts, shape, strict=True))
    limits = f.each(
        "limit_indices", ((end, [end[-1]] * (len(end) // 2 or 1) + [*end[1:]]) for end in ends)
    )
    strides = f.each("strides", [STEPS] * len(shape))
    return Type(slice_shape(starts, limits, strides), dtype)


@RULES.backward("slice")
def unslice(f: Fit, wanted: Type) -> None:
    strides = f.each("strides", [STEPS] * wanted.rank)
    spans = list(map(dilated, wanted.shape, strides))
    shape = list(map(max, f.ranked(f[0].shape, wanted.rank), spans))
    room = [range(n - span + 1) for n, span in zip(shape, spans, strict=True)]
    starts = f.each("start_indices", zip(room, room, strict=True))
    f.attributes["limit_indices"] = tuple(map(sum, zip(starts, spans, strict=True)))
    f.mark_fitted(f.want(0, shape, wanted.dtype))


def _padding(f: Fit, sizes: Shape) -> list[Shape]:
    """Low, high and interior."""
    interior = f.each("interior_padding", [(range(1 << 16), (0, 0, 0, 1))] * len(sizes))
    left = [dilated(n, gap + 1) for n, gap in zip(sizes, interior, strict=True)]
    edges = []
    for name in ("edge_padding_low", "edge_padding_high"):
        drawn = ((0, 1, 2, 0, 1, -1 if n > 1 else 0) for n in left)
        edges.append(f.each(name, zip((range(-n, 1 << 16) for n in left), drawn, strict=True)))
        left = [n + min(edge, 0) for n, edge in zip(left, edges[-1], strict=True)]
    return [*edges, interior]


@RULES.forward("pad", operands=2)
def pad(f: Fit) -> Type:
    x = f.want(0, f[0].shape, f.take(f.lead).dtype)
    f.want_type(1, x.scalar)
    return Type(pad_shape(x.shape, *_padding(f, x.shape)), x.dtype)


@RULES.backward("pad")
def unpad(f: Fit, wanted: Type) -> None:
    rows = []
    for size, low, high, gap in zip(wanted.shape, *_padding(f, wanted.shape), strict=True):
        options = [(low, high, gap), (low, high, 0), (low, 0, 0), (0, high, 0), (0, 0, 0)]
        for low, high, gap in options:
            inner, remainder = divmod(size - low - high + gap, gap + 1)
            if inner > 0 and not remainder:
                break
        rows.append((low, high, gap, inner))
    for column, name in enumerate(("edge_padding_low", "edge_padding_high", "interior_padding")):
        f.attributes[name] = tuple(row[column] for row in rows)
    f.want(0, (row[3] for row in rows), wanted.dtype)


@RULES.forward("concatenate", operands=2)
def concatenate(f: Fit) -> Type:
    x = f.take(f.lead, least_rank=1)
    axis = f.one("dimension", range(x.rank), range(x.rank))
    sizes = [f.ranked(f[position].shape, x.rank)[axis] for position in range(len(f))]
    for position, size in enumerate(sizes):
        f.want(position, resized(x.shape, axis, size), x.dtype)
    return Type(concatenate_shape([value.shape for value in f.op.operands], axis), x.dtype)


@RULES.backward("concatenate")
def unconcatenate(f: Fit, wanted: Type) -> None:
    if not wanted.rank:
        return
    axis = f.one("dimension", range(wanted.rank), range(wanted.rank))
    left = wanted.shape[axis]
    for position in range(len(f)):
        later = len(f) - 1 - position
        size = f.ranked(f[position].shape, wanted.rank)[axis] if later else left
        size = min(size, max(left - later, 0))
        f.want(position, resized(wanted.shape, axis, size), wanted.dtype)
        left -= size


def _starts(f: Fit, first: int, rank: int) -> None:
    """One index for each dimension, all of one type."""
    like = f[max(f.lead, first)].dtype if len(f) > first else I32
    dtype = like if f.dtype(like, INTEGER) == like else I32
    f.op.operands = f.op.operands[: first + rank]
    for position in range(first, first + rank):
        f.want(position, (), dtype)


@RULES.forward("dynamic_slice")
def dynamic_slice(f: Fit) -> Type:
    x = f.take(0, least_rank=1)  # MLIR cannot read back one of a scalar
    _starts(f, 1, x.rank)
    f.follow("slice_sizes")
    return Type(f.each("slice_sizes", window_sizes(x.shape)), x.dtype)


@RULES.backward("dynamic_slice")
def undynamic_slice(f: Fit, wanted: Type) -> None:
    f.attributes["slice_sizes"] = wanted.shape
    shape = map(max, f.ranked(f[0].shape, wanted.rank), wanted.shape)
    f.mark_fitted(f.want(0, shape, wanted.dtype))


@RULES.forward("dynamic_update_slice", operands=2)
def dynamic_update_slice(f: Fit) -> Type:
    rank, dtype = f.take(int(f.lead == 1)).rank, f[int(f.lead == 1)].dtype
    shape, update = f.ranked(f[0].shape, rank), f.ranked(f[1].shape, rank)
    if f.is_new and f.lead == 0:
        update = tuple(f.choose.pick(drawn) for _, drawn in window_sizes(shape))
    shape = tuple(map(max, shape, update)) if f.lead == 1 else shape
    f.want(1, map(min, shape, update), dtype)
    _starts(f, 2, rank)
    return f.want(0, shape, dtype)


@RULES.backward("reverse", "dynamic_update_slice")
def same_as_first(f: Fit, wanted: Type) -> None:
    f.want_type(0, wanted)
