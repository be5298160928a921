"""What a module relies on beyond its formulas: promises about indices, and that its loops end.

The candidate may rely only on what the baseline relies on too.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.graph.indexing import Promise
from hloeval.evaluator.equivalence.proof.outcome import Obstacle

_ALWAYS = 1
"""The fingerprint of true."""

_Fact: TypeAlias = tuple[int, int]
"""What is relied on, and the fingerprint of the condition under which."""


class Obligations:
    def __init__(self) -> None:
        self.in_candidate = False
        self._granted: set[_Fact] = set()
        self._needed: dict[_Fact, Obstacle] = {}

    def unmet(self) -> Obstacle | None:
        unmet = {
            obstacle
            for (fact, condition), obstacle in self._needed.items()
            if not {(fact, condition), (fact, _ALWAYS)} & self._granted
        }
        return next((obstacle for obstacle in Obstacle if obstacle in unmet), None)

    @contextmanager
    def discarded(self) -> Iterator[None]:
        """For an evaluation whose results are not kept."""
        kept, (self._granted, self._needed) = (self._granted, self._needed), (set(), {})
        try:
            yield
        finally:
            self._granted, self._needed = kept

    def add(self, obstacle: Obstacle, facts: Array, conditions: Array | int = _ALWAYS) -> None:
        pairs = zip(
            *(a.reshape(-1).tolist() for a in np.broadcast_arrays(facts, conditions)), strict=True
        )
        for pair in pairs:
            if not self.in_candidate:
                self._granted.add(pair)
            elif pair[1] and self._needed.get(pair) is not Obstacle.PROMISE:
                self._needed[pair] = obstacle

    def promise(self, algebra: Algebra, promise: Promise, indices: Tensor) -> None:
        """`indices` is [batch, window, component]. What the known ones settle needs no promise."""
        components = [algebra.settled(indices[:, :, each]) for each in range(indices.shape[2])]
        known = {n: each.spread(each.values) for n, each in enumerate(components) if each.is_known}
        is_kept = np.asarray(False)
        if promise.is_sorted and len(known) == len(components):
            is_kept = _are_sorted(list(known.values()))
        elif not promise.is_sorted and known:
            is_kept = _are_apart(known, promise)
        if is_kept.all():
            return
        keys = indices[:, :, 0].spread(algebra.digest(indices, 2))
        if promise.is_sorted:
            keys = algebra.field.hash("sorted", keys, np.arange(keys.shape[-1]))
        sizes = () if promise.is_sorted else (*promise.sizes, *promise.limits)
        # A baseline whose writes have no order allows any, but it does not promise anything.
        facts = algebra.field.hash("indices", keys.sum(-1), *sizes)
        facts, is_kept = np.broadcast_arrays(facts, is_kept)
        facts = facts[~is_kept]
        if promise.obstacle is Obstacle.PROMISE:
            self.add(promise.obstacle, algebra.field.hash("promised", facts))
        if promise.obstacle is not Obstacle.PROMISE or not self.in_candidate:
            self.add(promise.obstacle, facts)


def _are_sorted(components: list[Array]) -> Array:
    """In lexicographic order."""
    is_rising: Array = np.asarray(True)
    for values in components[::-1]:
        steps = np.sign(np.diff(values * 1.0))
        is_rising = (steps > 0) | ((steps == 0) & is_rising)
    return np.asarray(np.atleast_1d(is_rising).all(-1))


def _are_apart(components: dict[int, Array], promise: Promise) -> Array:
    """Whether no element lies in two windows. Those that are out of range are dropped."""
    cells: Array = np.zeros((1, 1), np.int64)
    is_inside = np.asarray(True)
    for position, starts in components.items():
        size, limit = promise.sizes[position], promise.limits[position]
        is_inside = is_inside & (starts >= 0) & (starts <= limit)
        cells = cells[..., None] * (limit + size) + starts[..., None, None] + np.arange(size)
        cells = cells.reshape(*cells.shape[:-2], -1)
    cells = np.sort(np.where(is_inside[..., None], cells, -1).reshape(*cells.shape[:-2], -1))
    return np.asarray(((cells[..., 1:] != cells[..., :-1]) | (cells[..., 1:] < 0)).all(-1))
