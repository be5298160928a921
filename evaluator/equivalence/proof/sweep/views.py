"""Strided views, as NumPy has them: any chain of reshapes, transposes, broadcasts and slices."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from math import prod
from operator import mul
from typing import NamedTuple, TypeAlias

from hloeval.evaluator.equivalence.proof.graph.nodes import Node

Axis: TypeAlias = tuple[int, int]
"""A size and a stride."""
JointAxis: TypeAlias = tuple[int, tuple[int, ...]]
"""A size, and the stride of each of several views."""


class View(NamedTuple):
    """Elements of `base` in row-major order. It has no shape, so a reshape leaves it as it is."""

    base: Node
    offset: int
    axes: tuple[Axis, ...]
    """As few as can express it."""

    @property
    def size(self) -> int:
        return prod(size for size, _ in self.axes)

    @property
    def extremes(self) -> tuple[int, int]:
        """The first and the last place in `base` that it holds."""
        spans = [(size - 1) * stride for size, stride in self.axes]
        return (
            self.offset + sum(span for span in spans if span < 0),
            self.offset + sum(span for span in spans if span > 0),
        )


def whole(base: Node) -> View:
    return View(base, 0, ((base.size, 1),) if base.size != 1 else ())


def strided(base: Node, offset: int, axes: Iterable[Axis]) -> View:
    kept: list[Axis] = []
    for size, stride in axes:
        if kept and kept[-1][1] == size * stride:
            kept[-1] = kept[-1][0] * size, stride
        elif size != 1:
            kept.append((size, stride))
    return View(base, offset, tuple(kept))


def composed(outer: View, inner: View) -> View | None:
    """The elements of `inner` at the places that `outer` lists, if one view can express them.

    A place has a digit for each axis of `inner`. It can, if no step of `outer` carries over.
    """
    sizes, strides = [size for size, _ in inner.axes], [stride for _, stride in inner.axes]
    units = [prod(sizes[n + 1 :]) for n in range(len(sizes))]
    digits = [outer.offset // unit % size for unit, size in zip(units, sizes, strict=True)]
    lows, highs, axes, pending = [*digits], [*digits], list[Axis](), list(outer.axes[::-1])
    while pending:
        size, stride = pending.pop()
        n = next((n for n, unit in enumerate(units) if unit <= abs(stride)), None)
        if n is None:
            axes.append((size, 0))
            continue
        step, rest = divmod(stride, units[n])
        fitting = sizes[n] // abs(step)
        if rest:
            return None
        if size > fitting > 1 and size % fitting == 0:
            pending += [(fitting, stride), (size // fitting, fitting * stride)]
            continue
        (highs if step > 0 else lows)[n] += (size - 1) * step
        axes.append((size, step * strides[n]))
    if any(low < 0 or high >= size for low, high, size in zip(lows, highs, sizes, strict=True)):
        return None
    return strided(inner.base, inner.offset + sum(map(mul, digits, strides)), axes)


def split(axes: Sequence[Axis], shape: Sequence[int]) -> list[list[Axis]] | None:
    """The axes of each dimension. None if a dimension ends in the middle of an axis."""
    pending, groups = list(axes[::-1]), []
    for length in shape:
        group = []
        while length > 1:
            size, stride = pending.pop()
            if length % size:
                if size % length:
                    return None
                pending.append((size // length, stride))
                size, stride = length, stride * (size // length)
            group.append((size, stride))
            length //= size
        groups.append(group)
    return groups


def joint(each: Sequence[Sequence[Axis]]) -> list[JointAxis] | None:
    """The axes along which several views of one size can be walked together."""
    ends = sorted({1}.union(*(accumulate((size for size, _ in axes), mul) for axes in each)))
    if any(end % start for start, end in pairwise(ends)):
        return None
    sizes = [end // start for start, end in pairwise(ends)]
    strides = ([group[0][1] for group in split(axes, sizes) or ()] for axes in each)
    return list(zip(sizes, zip(*strides, strict=True), strict=True))


def in_memory_order(axes: Iterable[JointAxis]) -> list[int]:
    """The positions of the axes, by falling strides. Transposing the views does not change it."""
    strides = [strides for _, strides in axes]
    return sorted(range(len(strides)), key=lambda n: [-abs(each) for each in strides[n]])


def merged(axes: Iterable[JointAxis]) -> list[JointAxis]:
    kept: list[JointAxis] = []
    for size, strides in axes:
        if kept and kept[-1][1] == tuple(size * stride for stride in strides):
            kept[-1] = kept[-1][0] * size, strides
        else:
            kept.append((size, strides))
    return kept


def sliced(axes: Sequence[Axis], taken: range) -> tuple[int, list[Axis]] | None:
    """The offset and the axes of a part of one dimension, if they can express it."""
    if not axes:
        return 0, []
    (_, stride), inner = axes[0], prod(size for size, _ in axes[1:])
    (first, start), last = divmod(taken[0], inner), taken[-1] // inner
    if len(axes) == 1:
        return first * stride, [(len(taken), stride * taken.step)]
    if first == last:
        within = range(start, start + len(taken) * taken.step, taken.step)
        found = sliced(axes[1:], within)
        return found and (first * stride + found[0], found[1])
    if taken.step == 1 and start == 0 and len(taken) % inner == 0:
        return first * stride, [(len(taken) // inner, stride), *axes[1:]]
    return None
