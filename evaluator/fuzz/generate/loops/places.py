"""Reads and writes of arrays at indices that depend on the counters."""

import math
from dataclasses import dataclass, replace

from hloeval.common.dtypes import integer_limits
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.loops.frame import Loop
from hloeval.evaluator.fuzz.generate.loops.indices import position
from hloeval.ir import ops
from hloeval.ir.attributes import Dims, GatherDims, ScatterDims
from hloeval.ir.graph import Value
from hloeval.ir.types import I32, Shape

_MOST_ELEMENTS = 4000


@dataclass(frozen=True)
class Axis:
    extent: int
    size: int
    start: Value | int = 0
    squeezed: bool = False


@dataclass(frozen=True)
class Place:
    """A window in an array."""

    axes: tuple[Axis, ...]

    @property
    def extents(self) -> Shape:
        return tuple(axis.extent for axis in self.axes)

    @property
    def sizes(self) -> Shape:
        return tuple(axis.size for axis in self.axes)

    @property
    def squeezed(self) -> Dims:
        return tuple(number for number, axis in enumerate(self.axes) if axis.squeezed)

    @property
    def shape(self) -> Shape:
        """Of the value that is read or written."""
        return tuple(axis.size for axis in self.axes if not axis.squeezed)


def place_for(loop: Loop, shape: Shape) -> Place:
    """Rows, columns, blocks or diagonals of a new array that is about large enough."""
    choose = loop.b.choose
    axes = [Axis(size, size) for size in shape]
    if axes and choose.one_in(5):
        at = choose.below(len(axes))
        axes[at] = Axis(shape[at] + 2, shape[at], choose.pick((1, 0, 2)))
    drivers = [loop, *(outer for outer in loop.nest[1:] if not choose.one_in(3))]
    if len(drivers) > 1 and choose.one_in(8):
        del drivers[0]
    for driver in [*drivers, loop] if choose.one_in(10) else drivers:
        i, free = position(driver), [n for n, axis in enumerate(axes) if axis.start == 0]
        start, last = i.value, max(*i.taken, 0)
        if free and choose.one_in(4):  # blocks that tile the axis, overlap, or leave gaps
            at = choose.pick(free)
            size, squeezed = axes.pop(at).size, False
            if (stride := choose.pick((size, size, 1, size + 1))) > 1:
                start, last = loop.b.with_number("multiply", start, stride), last * stride
        else:
            at, size, squeezed = choose.pick((0, *range(len(axes) + 1))), 1, True
        room = _MOST_ELEMENTS // max(1, math.prod(axis.extent for axis in axes))
        extent = min(last + size + choose.pick((0, 0, 0, 0, 0, 1, 2, -1, -3)), room, 270)
        axes.insert(at, Axis(max(extent, size), size, start, squeezed))
    return Place(tuple(axes))


def elsewhere(loop: Loop, place: Place) -> Place:
    """The same array at new indices."""
    axes = [
        replace(axis, start=position(loop).value) if isinstance(axis.start, Value) else axis
        for axis in place.axes
    ]
    return Place(tuple(axes))


def beside(loop: Loop, place: Place) -> Place:
    """The same array, moved along one axis: mostly a neighbouring trip's window."""
    b, axes = loop.b, list(place.axes)
    at = b.choose.pick([n for n, axis in enumerate(axes) if axis.extent > axis.size] or [0])
    start, distance = axes[at].start, b.choose.pick((-1, 1, 2, -2, 0))
    if isinstance(start, int):
        axes[at] = replace(
            axes[at], start=(start + distance) % (axes[at].extent - axes[at].size + 1)
        )
    elif b.choose.one_in(5):
        axes[at] = replace(axes[at], start=b.choose.pick((b.full(0, start), position(loop).value)))
    else:
        axes[at] = replace(axes[at], start=b.with_number("add", start, distance))
    return Place(tuple(axes))


def read(loop: Loop, array: Value, place: Place) -> Value:
    b = loop.b
    if b.choose.one_in(6):
        indices, mapped = _index_vector(loop, place, keep_inside=False)
        offsets = tuple(range(len(place.shape)))
        dims = GatherDims(offsets, place.squeezed, start_index_map=mapped)
        return b.put(ops.gather(array, indices, dims, place.sizes))
    return b.reshape(b.dynamic_slice(array, _starts(loop, place), place.sizes), place.shape)


def write(loop: Loop, array: Value, place: Place, x: Value, combiner: str | None = None) -> Value:
    """Set the window to `x`, or combine it with `x`."""
    b = loop.b
    if b.choose.one_in(2 if loop.like_jax or combiner else 4):
        indices, mapped = _index_vector(loop, place, keep_inside=True)
        offsets = tuple(range(x.rank))
        dims = ScatterDims(offsets, place.squeezed, scatter_dims_to_operand_dims=mapped)
        return b.scatter((array, indices, x), dims, combiner, b.choose.one_in(2))
    if combiner:
        x = b.op(combiner, *b.choose.shuffled([read(loop, array, place), x]))
    return b.dynamic_update_slice(
        array, b.expand(x, place.sizes, place.squeezed), _starts(loop, place)
    )


def _starts(loop: Loop, place: Place) -> list[Value]:
    b = loop.b
    dtype = next(axis.start.dtype for axis in place.axes if isinstance(axis.start, Value))
    if max(place.extents) > integer_limits(dtype)[1]:
        dtype = I32  # XLA misplaces a write whose index type cannot reach the array's end
    starts = [
        b.constant(axis.start, dtype)
        if isinstance(axis.start, int)
        else b.convert(axis.start, dtype)
        for axis in place.axes
    ]
    if not loop.like_jax or starts[0].kind == "unsigned":
        return starts
    return [
        _wrapped(b, start, axis.extent) if axis.start != 0 or b.choose.one_in(4) else start
        for start, axis in zip(starts, place.axes, strict=True)
    ]


def _wrapped(b: Builder, i: Value, extent: int) -> Value:
    """Python's negative indices."""
    return b.select(b.compare("LT", i, b.full(0, i)), b.with_number("add", i, extent), i)


def _index_vector(loop: Loop, place: Place, keep_inside: bool) -> tuple[Value, Dims]:
    """The starts as one vector, and the axes that they are for.

    Backends disagree on a scatter whose window is partly outside, so `keep_inside` clamps those.
    """
    b = loop.b
    mapped = tuple(number for number, axis in enumerate(place.axes) if axis.start != 0)
    axes = tuple(place.axes[number] for number in mapped)
    parts = []
    for axis, start in zip(axes, _starts(loop, Place(axes)), strict=True):
        if keep_inside and axis.size > 1:
            start = b.clamp(0, start, min(axis.extent - axis.size, 127))
        parts.append(b.expand(start, (1,), [0]))
    return b.concatenate(parts, 0) if len(parts) > 1 else parts[0], mapped
