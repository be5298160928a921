"""Whether an input meets the user's assumptions and the baseline's own promises."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import cached_property

import numpy as np

from hloeval.common.dtypes import Array, integer_limits, kind_of
from hloeval.evaluator.equivalence.domains import within
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.sampling.inputs import Origin, Trial
from hloeval.evaluator.equivalence.sampling.judge import Judge
from hloeval.evaluator.equivalence.sampling.mismatches import far_apart
from hloeval.evaluator.equivalence.sampling.pair import Pair
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, NoOracle, Runnable, TooCostly
from hloeval.evaluator.equivalence.sampling.variants.unsigned_zeros import with_unsigned_zeros
from hloeval.evaluator.equivalence.sampling.variants.violations import violations_in
from hloeval.evaluator.results.records import Assumption
from hloeval.programs.subject import Domain

_NARROWINGS = ((16, 0), (7, 0), (4, 0), (3, 0), (2, 0), (2, 1), (1, 0), (1, 1), (0, 0), (0, 1))
"""How many low bits of each integer to keep, and what to add: some languages count from 1."""


class Drop(Enum):
    """Why an input shows nothing. Each value completes "the baseline ..."."""

    ENDLESS = "does not end soon"
    UNDEFINED = "breaks its promise of unique or sorted indices"
    ASSUMED = "breaks an assumption"
    COSTLY = "is too large to tell rounding from a fault so far from its example"


class Assumptions:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._baseline = judge, judge.pair.baseline
        self._rng = np.random.default_rng(judge.options.seed)
        self._valid: dict[frozenset[Assumption], Trial] = {}
        """The first input that met these assumptions."""

    def broken_by(self, inputs: Arrays) -> set[Assumption]:
        """Those that the baseline's run breaks. Raises NoOracle if that cannot be told."""
        variant = self._baseline.sanitized()
        return violations_in(run[0]) if variant and (run := variant(inputs)) else set()

    def objection(self, inputs: Arrays, assumed: frozenset[Assumption]) -> Drop | None:
        if "finite" in assumed and not _are_finite(inputs):
            return Drop.ASSUMED
        if assumed - {"no-signed-zeros"} and self.broken_by(inputs) & assumed:
            return Drop.ASSUMED
        return Drop.UNDEFINED if self._baseline.breaks_promise(inputs) else None

    def admitted(self, trial: Trial, assumed: frozenset[Assumption]) -> Trial | Drop:
        """Drawn integers seldom make valid indices. Others are tried before the floats are lost."""
        why = self.objection(trial.arrays, assumed)
        if why is None:
            self._valid.setdefault(assumed, trial)
            return trial
        others = self._with_other_integers(trial, assumed)
        for each in others if trial.origin in (Origin.ORDINARY, Origin.DRAWN) else ():
            if self.objection(each.arrays, assumed) is None:
                self._valid.setdefault(assumed, each)
                return each
        return why

    def _with_other_integers(self, trial: Trial, assumed: frozenset[Assumption]) -> Iterator[Trial]:
        if "finite" in assumed and not _are_finite(trial.arrays):
            return
        valid, pairs = (
            self._valid.get(assumed),
            list(zip(trial.arrays, self._judge.domains, strict=True)),
        )
        if assumed & {"in-bounds", "no-wrap"} and (valid is None or self._baseline.is_cheap):
            for bits, offset in _NARROWINGS:
                arrays = tuple(self._low_bits(*each, bits, offset) for each in pairs)
                if any(new is not old for new, old in zip(arrays, trial.arrays, strict=True)):
                    yield replace(trial, name=f"{trial.name}, narrowed", arrays=arrays)
        if valid is not None and len({is_inexact(x.dtype) for x in trial.arrays}) > 1:
            both = zip(trial.arrays, valid.arrays, strict=True)
            arrays = tuple(new if is_inexact(new.dtype) else old for new, old in both)
            yield replace(trial, name=f"{trial.name}, valid indices", arrays=arrays)

    def _low_bits(self, array: Array, domain: Domain | None, bits: int, offset: int) -> Array:
        if kind_of(array.dtype) not in ("signed", "unsigned"):
            return array
        mask = min(2**bits - 1, integer_limits(array.dtype)[1])
        narrow = np.asarray((exact(array) & mask) + offset).astype(array.dtype)
        return array if np.array_equal(narrow, array) else within(narrow, domain, self._rng)

    def is_zero_sign(self, inputs: Arrays, a: Arrays, b: Arrays) -> bool:
        """Whether the difference between `a` and `b` goes when zeros have no sign."""
        with suppress(NoOracle, TooCostly):
            if (pair := self._unsigned) is not None:
                x, y = pair.baseline(inputs), pair.candidate(inputs)
                is_moved = bool(far_apart(a, x) or far_apart(b, y))
                return is_moved and not replace(self._judge, pair=pair)(inputs, x, y).faults
        return False

    @cached_property
    def _unsigned(self) -> Pair | None:
        def unsigned(module: Runnable) -> Runnable:
            text = with_unsigned_zeros(module.text)
            return (
                Runnable(module.role, text, module.runner, is_plain=True) if text else module.plain
            )

        pair = self._judge.pair
        baseline, candidate = unsigned(pair.baseline), unsigned(pair.candidate)
        is_blind = baseline is pair.baseline.plain and candidate is pair.candidate.plain
        return None if is_blind else Pair(baseline, candidate)


def _are_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(each).all() for each in arrays if is_inexact(each.dtype))
