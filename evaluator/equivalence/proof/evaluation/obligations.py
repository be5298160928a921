"""What a module relies on beyond its formulas: promises about indices, and that its loops end.

The candidate may rely only on what the baseline relies on too, and only where the baseline
does: a promise in a branch that is not taken, or on a trip that is not made, grants nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.graph.indexing import Promise
from hloeval.evaluator.equivalence.proof.outcome import Obstacle

_ALWAYS = 1
"""The fingerprint of true."""


@dataclass
class Ledger:
    """A fact is the hash of what is relied on, and a guard the fingerprint of where."""

    granted: dict[int, set[int]] = field(default_factory=dict)
    """The guards of each fact of the baseline."""
    needed: dict[tuple[int, int], Obstacle] = field(default_factory=dict)
    """For each fact and guard of the candidate."""

    @property
    def is_empty(self) -> bool:
        return not (self.granted or self.needed)


class Obligations:
    def __init__(self, algebra: Algebra) -> None:
        self.in_candidate = False
        self._algebra, self._ledger = algebra, Ledger()

    def unmet(self) -> Obstacle | None:
        unmet = {why for need, why in self._ledger.needed.items() if not self._is_granted(*need)}
        return next((obstacle for obstacle in Obstacle if obstacle in unmet), None)

    def _is_granted(self, fact: int, guard: int) -> bool:
        """Guards are 0 or 1, so those of branches that exclude each other add up."""
        guards = self._ledger.granted.get(fact, set())
        return not {guard, _ALWAYS}.isdisjoint({*guards, sum(guards) % self._algebra.field.p})

    @contextmanager
    def discarded(self) -> Iterator[Ledger]:
        """For an evaluation that stands for no real run. Gives what it would have recorded."""
        kept, self._ledger = self._ledger, Ledger()
        try:
            yield self._ledger
        finally:
            self._ledger = kept

    def add(self, obstacle: Obstacle, facts: Array, guards: Array) -> None:
        ledger = self._ledger
        columns = (each.reshape(-1).tolist() for each in np.broadcast_arrays(facts, guards))
        for fact, guard in zip(*columns, strict=True):
            if not self.in_candidate:
                ledger.granted.setdefault(fact, set()).add(guard)
            elif guard and ledger.needed.get((fact, guard)) is not Obstacle.PROMISE:
                ledger.needed[fact, guard] = obstacle

    def promise(self, promise: Promise, indices: Tensor, guard: Tensor) -> None:
        """`indices` is [batch, window, component]. What the known ones settle needs no promise."""
        algebra = self._algebra
        components = [algebra.settled(indices[:, :, each]) for each in range(indices.shape[2])]
        known = {n: each.spread(each.values) for n, each in enumerate(components) if each.is_known}
        is_kept = np.asarray(False)
        if promise.is_sorted and len(known) == len(components):
            is_kept = _are_sorted(list(known.values()), are_all=True)
        elif promise.is_sorted and 0 in known:
            leading = takewhile(known.__contains__, range(len(components)))
            is_kept = _are_sorted([known[each] for each in leading], are_all=False)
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
        guards = np.asarray(algebra.parts(guard)[0])[..., None]
        facts, guards, is_kept = np.broadcast_arrays(facts, guards, is_kept)
        facts, guards = facts[~is_kept], guards[~is_kept]
        if promise.obstacle is Obstacle.PROMISE:
            self.add(promise.obstacle, algebra.field.hash("promised", facts), guards)
        if promise.obstacle is not Obstacle.PROMISE or not self.in_candidate:
            self.add(promise.obstacle, facts, guards)


def _are_sorted(components: list[Array], are_all: bool) -> Array:
    """In lexicographic order. Unless these `are_all` of the components, they must leave no tie."""
    is_rising: Array = np.asarray(are_all)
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
