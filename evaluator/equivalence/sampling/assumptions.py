"""Keeps drawn inputs within the user's assumptions and the baseline's own promises."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from itertools import chain, islice

import numpy as np

from hloeval.common.dtypes import Array, integer_limits, kind_of
from hloeval.evaluator.equivalence.domains import within
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.judge import Execution, Judge
from hloeval.evaluator.equivalence.reference.state import Endless, OutOfFuel
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, Origin, Trial
from hloeval.evaluator.results.records import Assumption
from hloeval.programs.subject import Domain

_NARROWINGS = ((16, 0), (7, 0), (4, 0), (3, 0), (2, 0), (2, 1), (1, 0), (1, 1), (0, 0), (0, 1))
"""How many low bits of each integer to keep, and what to add: some languages count from 1."""
WATCHED: frozenset[Assumption] = frozenset({"finite", "in-bounds", "no-wrap"})
"""The assumptions that a run can break."""
_MOST_PARTS = 4
_MOST_RUNS, _LEAST_RUNS, _PATIENCE = 24, 4, 5e7
"""Of the baseline, to mend one input; as many as that much work allows."""


class Drop(Enum):
    """Why an input shows nothing. Each value completes "the baseline ..."."""

    LONG = "does not end soon"
    ENDLESS = "never ends"
    UNDEFINED = "breaks its promise of unique or sorted indices"
    ASSUMED = "breaks an assumption"


class Assumptions:
    def __init__(
        self,
        judge: Judge,
        inputs: Inputs,
        domains: Sequence[Domain | None],
        assumed: frozenset[Assumption],
    ) -> None:
        self._judge, self._inputs, self._domains, self._assumed = judge, inputs, domains, assumed
        self._rng = np.random.default_rng(judge.options.seed)
        self._valid: Trial | None = None
        """The first drawn input that was admitted as it is."""
        self._has_searched = False
        affordable = _PATIENCE // (judge.pair.baseline.likely_work[0] + 1)
        self._most_runs = int(np.clip(affordable, _LEAST_RUNS, _MOST_RUNS))

    def admitted(self, trial: Trial) -> tuple[Trial, Execution] | Drop:
        """The trial, or as much of a drawn one as is allowed, with the baseline's run on it."""
        if isinstance(found := self._run(trial), Execution):
            if trial.generic and trial.picks:
                self._valid = self._valid or trial
            return trial, found
        if found in (Drop.LONG, Drop.ENDLESS) or trial.is_real or trial.origin is Origin.NEARBY:
            return found
        trial = replace(trial, origin=Origin.DRAWN)
        return self._with_narrower_integers(trial) or self._mixed(trial) or found

    def _run(self, trial: Trial) -> Execution | Drop:
        assumed = self._assumed
        if "finite" in assumed and not _are_finite(trial.arrays):
            return Drop.ASSUMED
        is_patient = trial.origin not in (Origin.DRAWN, Origin.NEARBY)
        try:
            found = self._judge.baseline_on(
                trial.arrays, is_patient, bool(assumed & {"finite", "no-wrap"})
            )
        except OutOfFuel as error:
            return Drop.ENDLESS if isinstance(error, Endless) else Drop.LONG
        if not found.run.events.isdisjoint(assumed):
            return Drop.ASSUMED
        return Drop.UNDEFINED if "promise" in found.run.events else found

    def _with_narrower_integers(self, trial: Trial) -> tuple[Trial, Execution] | None:
        """Drawn integers seldom make valid indices, or sums that do not wrap."""
        if not self._assumed & {"in-bounds", "no-wrap"}:
            return None
        if self._valid is not None and self._most_runs < len(_NARROWINGS):
            return None
        for bits, offset in _NARROWINGS:
            pairs = zip(trial.arrays, self._domains, strict=True)
            arrays = tuple(self._low_bits(*each, bits, offset) for each in pairs)
            if any(new is not old for new, old in zip(arrays, trial.arrays, strict=True)):
                narrowed = replace(trial, name=f"{trial.name}, narrowed", arrays=arrays)
                if isinstance(found := self._run(narrowed), Execution):
                    self._valid = self._valid or (narrowed if trial.generic else None)
                    return narrowed, found
        return None

    def _low_bits(self, array: Array, domain: Domain | None, bits: int, offset: int) -> Array:
        if kind_of(array.dtype) not in ("signed", "unsigned"):
            return array
        mask = min(2**bits - 1, integer_limits(array.dtype)[1])
        narrow = np.asarray((exact(array) & mask) + offset).astype(array.dtype)
        return array if np.array_equal(narrow, array) else within(narrow, domain, self._rng)

    def _mixed(self, trial: Trial) -> tuple[Trial, Execution] | None:
        """Starts from a valid input, and takes over each part of the trial that keeps it valid.

        One argument may have to be positive while another must be negative to show a fault.
        """
        if (valid := self._valid_trial()) is None:
            return None
        best: tuple[Trial, Execution] | None = None
        runs = iter(range(self._most_runs))

        def takes(parts: dict[int, Array]) -> bool:
            nonlocal best
            arrays = (best[0] if best else valid).arrays
            arrays = tuple(parts.get(position, array) for position, array in enumerate(arrays))
            mixed = replace(trial, name=f"{trial.name}, in part", arrays=arrays)
            if next(runs, None) is None or not isinstance(found := self._run(mixed), Execution):
                return False
            best = mixed, found
            return True

        is_allowed = [_are_finite([x]) or "finite" not in self._assumed for x in trial.arrays]
        positions = [int(n) for n in self._rng.permutation(len(trial.arrays)) if is_allowed[n]]
        positions.sort(key=lambda n: not is_inexact(trial.arrays[n].dtype))
        for position in list(
            _refused(positions, lambda some: takes({n: trial.arrays[n] for n in some}))
        ):
            kept = valid.arrays[position]
            for index in _parts(kept.shape):
                mixed = kept.copy()
                mixed[index] = trial.arrays[position][index]
                kept = mixed if takes({position: mixed}) else kept
        return best

    def _valid_trial(self) -> Trial | None:
        if self._valid is None and not self._has_searched:
            self._has_searched = True
            tame = chain(self._inputs.tame(), self._inputs.search())
            trials = islice(tame, 3 * self._most_runs)
            self._valid = next((x for x in trials if isinstance(self._run(x), Execution)), None)
        return self._valid


def _refused(positions: list[int], takes: Callable[[list[int]], bool]) -> Iterator[int]:
    """Offers the arguments in halves, since a program may have hundreds."""
    for half in (positions[: len(positions) // 2], positions[len(positions) // 2 :]):
        if half and not takes(half):
            yield from half if len(half) == 1 else _refused(half, takes)


def _parts(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """Slices across the shortest axis, whose columns often mean different things."""
    if axes := [axis for axis, size in enumerate(shape) if size > 1]:
        axis = min(axes, key=shape.__getitem__)
        step = -(-shape[axis] // _MOST_PARTS)
        for start in range(0, shape[axis], step):
            yield (*[slice(None)] * axis, slice(start, start + step))


def _are_finite(arrays: Sequence[Array]) -> bool:
    return all(np.isfinite(each).all() for each in arrays if is_inexact(each.dtype))
