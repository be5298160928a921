"""Where windows land: in a regular pattern, at computed places, or who knows."""

from math import prod
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.graph import Value
from hloeval.passes.analysis.accesses import Windows
from hloeval.passes.analysis.arithmetic import is_integer
from hloeval.passes.analysis.indices import KNOWN_LIMIT, Affine, affine, fit, known
from hloeval.passes.analysis.ranges import Ranges


class Placement(NamedTuple):
    """Starts that need no clamping: `base + form`, where the base is known only at run time."""

    form: Affine
    base: Value | None = None


def known_starts(windows: Windows, dim: int) -> Array | None:
    """As int64, after clamping; -1 for a window that is dropped."""
    room = windows.room(dim)
    if windows.clamps and not room:
        return np.broadcast_to(np.int64(0), windows.grid)
    array = known(windows.starts[dim])
    if array is None or array.size > KNOWN_LIMIT:
        return None
    array = (np.minimum(array, 2**62) if array.dtype == np.uint64 else array).astype(np.int64)
    if windows.clamps:
        return np.asarray(np.clip(array, 0, room))
    return np.where((array < 0) | (array > room), -1, array)


def fits(windows: Windows, dim: int, ranges: Ranges) -> bool:
    low, high = ranges.of(windows.starts[dim])
    return low >= 0 and high <= windows.room(dim)


def place(windows: Windows, dim: int, ranges: Ranges) -> Placement | None:
    """A base with a form that is all zero may be out of range, if the windows clamp."""
    start, room, flat = windows.starts[dim], windows.room(dim), (0,) * len(windows.grid)
    if windows.clamps and not room:
        return Placement(Affine(0, flat))
    if (form := affine(start)) is not None:
        low, high = form.bounds(windows.grid)
        if low >= 0 and high <= room:
            return Placement(form)
    if (array := known_starts(windows, dim)) is not None:
        form = fit(array) if array.min() >= 0 else None
        return None if form is None else Placement(form)
    if _is_uniform(start) and (windows.clamps or fits(windows, dim, ranges)):
        return Placement(Affine(0, flat), reductions.scalar_of(start))
    if is_integer(start.dtype) and fits(windows, dim, ranges):
        return _with_base(start, ranges.of(start)[1])
    return None


def _is_uniform(value: Value) -> bool:
    return all(views.repeats_along(value, dim) for dim in range(value.rank))


def _with_base(start: Value, highest: int) -> Placement | None:
    """A sum of one affine term and of terms that are the same all over the grid."""
    source, dims, _ = views.view_of(start)
    terms, uniform, forms = [source], [], []
    for term in terms:
        if (form := affine(term)) is not None:
            forms.append(form)
        elif _is_uniform(term):
            uniform.append(reductions.scalar_of(term))
        elif (op := term.made_by(traits.ADD)) and len(terms) < 16:
            terms += op.operands
        else:
            return None
    form = Affine(0, (0,) * source.rank)
    for other in forms:
        form = form.plus(other)
    low, high = form.bounds(source.shape)
    if highest + high - low >= 2 ** (8 * start.dtype.itemsize):
        return None
    base = build.full((), low, start.dtype)
    for term in uniform:
        base = build.add(term, base)
    steps = tuple(0 if dim is None else form.steps[dim] for dim in dims)
    return Placement(Affine(form.offset - low, steps), base)


def are_disjoint(windows: Windows, placements: list[Placement | None]) -> bool:
    """Whether no two windows overlap: each axis of the grid alone moves them apart somewhere."""
    separated = {axis for axis, count in enumerate(windows.grid) if count == 1}
    for size, placement in zip(windows.sizes, placements, strict=True):
        if placement is not None:
            steps = [(abs(s), axis) for axis, s in enumerate(placement.form.steps) if s]
            span, is_nested = size, True
            for step, axis in sorted(steps):
                is_nested &= step >= span
                span += step * (windows.grid[axis] - 1)
            separated |= {axis for _, axis in steps if is_nested}
    return len(separated) == len(windows.grid)


def may_precede(first: Windows, second: Windows, same_trip: bool) -> bool:
    """Whether a window of `second` may overlap one of `first` from an earlier trip.

    The first axis of each grid is the trip. With `same_trip`, the same trip counts as earlier.
    """
    ranges = Ranges()
    dims = [d for d in range(len(first.extents)) if first.room(d) or second.room(d)]
    pairs = {d: (place(first, d, ranges), place(second, d, ranges)) for d in dims}
    if any(
        a and b and _stays_apart(first, second, d, a, b, same_trip) for d, (a, b) in pairs.items()
    ):
        return False
    starts = {d: (known_starts(first, d), known_starts(second, d)) for d in dims}
    a = {d: x for d, (x, y) in starts.items() if x is not None and y is not None}
    b = {d: y for d, (x, y) in starts.items() if x is not None and y is not None}
    cells = prod(first.extents[d] for d in a)
    earlier, later = _cells(first, a), _cells(second, b)
    if earlier is None or later is None or cells > 4 * KNOWN_LIMIT:
        return True
    soonest = np.full(cells, first.grid[0])
    np.minimum.at(soonest, earlier[1], earlier[0])
    return bool((soonest[later[1]] < later[0] + same_trip).any())


def _stays_apart(
    first: Windows, second: Windows, dim: int, a: Placement, b: Placement, same_trip: bool
) -> bool:
    """In a dimension along which both move in step, `second` is ahead of all of `first` so far."""
    if a.base is not None or b.base is not None or a.form.steps[0] != b.form.steps[0]:
        return False
    a_low, a_high = a.form.bounds((1, *first.grid[1:]))
    b_low, b_high = b.form.bounds((1, *second.grid[1:]))
    step = a.form.steps[0]
    lead = 0 if same_trip else step
    is_above = b_low + lead >= a_high + first.sizes[dim]
    is_below = b_high + second.sizes[dim] + lead <= a_low
    return (step >= 0 and is_above) or (step <= 0 and is_below)


def _cells(windows: Windows, starts: dict[int, Array]) -> tuple[Array, Array] | None:
    """The trip and the flat position, within the given dimensions, of each element touched."""
    if prod(windows.grid) * prod(windows.sizes[d] for d in starts) > 4 * KNOWN_LIMIT:
        return None
    trips = np.arange(windows.grid[0]).repeat(prod(windows.grid[1:]))
    cells, is_kept = np.zeros((len(trips), 1), np.int64), np.ones(len(trips), bool)
    for dim, start in starts.items():
        along = start.reshape(-1, 1) + np.arange(windows.sizes[dim])
        cells = (cells[:, :, None] * windows.extents[dim] + along[:, None]).reshape(len(trips), -1)
        is_kept &= start.reshape(-1) >= 0
    return trips[is_kept].repeat(cells.shape[1]), cells[is_kept].reshape(-1)
