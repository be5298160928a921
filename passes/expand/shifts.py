"""Elements at known positions along one dimension, as a few shifted slices and selects.

The neighbours on a board or a ring lie at a fixed distance, but for those at its edges.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import ops
from hloeval.ir.builders import build, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Value
from hloeval.passes.barriers import stored_if_large

_MOST_SHIFTS = 4


class Shift(NamedTuple):
    """Where `mask` holds, element `i` comes from the position `start + step * i`."""

    start: int
    step: int
    mask: Array

    @property
    def last(self) -> int:
        return self.start + self.step * (len(self.mask) - 1)


Plan: TypeAlias = Mapping[int, list[Shift]]
"""The shifts along each of some dimensions."""


def shifts_of(positions: Array) -> list[Shift]:
    """A greedy cover of the positions, of which a negative one may be anything."""
    left, places, found = positions >= 0, np.arange(len(positions)), list[Shift]()
    while left.any():
        if len(found) == _MOST_SHIFTS:
            raise Declined("the positions are too irregular for a few shifts")
        options = []
        for step in (0, 1):
            starts = positions - step * places
            values, counts = np.unique(starts[left], return_counts=True)
            start = int(values[counts.argmax()])
            options.append(Shift(start, step, left & (starts == start)))
        found.append(max(options, key=lambda shift: int(shift.mask.sum())))
        left = left & ~found[-1].mask
    return found


class Shifter:
    """Pads a tensor once, so that each shift of the plans is a slice."""

    def __init__(self, value: Value, plans: Iterable[Plan]) -> None:
        low, high = [0] * value.rank, [0] * value.rank
        for dim, shifts in (item for plan in plans for item in plan.items()):
            low[dim] = max(low[dim], *(-shift.start for shift in shifts))
            high[dim] = max(high[dim], *(shift.last + 1 - value.shape[dim] for shift in shifts))
        padded = slices.pad(value, build.full((), 0, value.dtype), low, high, [0] * value.rank)
        self._padded, self._low = value if padded is value else stored_if_large(padded), low

    def take(self, plan: Plan) -> Value:
        """The plan must cover each dimension that any plan has padded."""
        value = self._padded
        for dim, shifts in plan.items():
            shape = (*value.shape[:dim], len(shifts[0].mask), *value.shape[dim + 1 :])
            parts = (range(s.start + self._low[dim], s.last + 1 + self._low[dim]) for s in shifts)
            value, *others = (
                views.broadcast(slices.cut_dim(value, dim, part), shape) for part in parts
            )
            for shift, other in zip(shifts[1:], others, strict=True):
                value = ops.select(mask_along(shift.mask, shape, dim), other, value)
        return value


def mask_along(mask: Array, shape: tuple[int, ...], dim: int) -> Value:
    return views.broadcast(ops.constant(mask), shape, [dim])
