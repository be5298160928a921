"""Decides which inputs the interpreter gets, once it has used up its share of the time.

The backend runs a large module a hundred times as fast. It still runs both modules on every
input, and only one on which they disagree is then interpreted.
"""

import time
from enum import Enum, auto

import numpy as np

from hloeval.evaluator.equivalence.judge import BASELINE, CANDIDATE, Judge
from hloeval.evaluator.equivalence.measurement import Measurement
from hloeval.evaluator.equivalence.mismatches import far_apart
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.rule import less_accurate
from hloeval.evaluator.equivalence.sampling.inputs import Origin, Trial

_SHARE = {"exact": 5e7, "reordered": 2e8, None: 1.5e9}
"""The work after which inputs are screened, by what is proved."""
_MOST_WORK = 4e10
_SECONDS = {True: 3.0, False: 6.0}
"""No further input is screened after so long, by whether it is optional."""
_NEAR_SHARE = 32
"""An input near the example says little more than that, so it must be so many times as cheap."""


class Step(Enum):
    EXAMINE = auto()
    AGREED = auto()
    SKIP = auto()
    TOO_LONG = auto()


class Screen:
    def __init__(self, judge: Judge) -> None:
        self._judge, is_proved = judge, judge.is_proved
        self._share = _SHARE[(judge.proof.grade or "exact") if is_proved else None]
        self._start = judge.spent
        # On a CPU, a busy machine should try as many inputs as an idle one.
        self._clock = time.process_time if judge.options.backend == "cpu" else time.monotonic
        self.seconds, self._last = 0.0, self._clock()

    def forgive(self, work: float) -> None:
        """Work on an example does not count, so that an example only adds evidence."""
        self._start += work

    def restart_clock(self) -> None:
        """Only drawing and screening count against the seconds."""
        self._last = self._clock()

    def is_out_of_time(self, is_optional: bool) -> bool:
        return self.seconds > _SECONDS[is_optional]

    @property
    def is_exhausted(self) -> bool:
        """No more work can go into disagreements."""
        return self._judge.spent - self._start > _MOST_WORK

    def step_for(self, trial: Trial) -> Step:
        judge = self._judge
        work = judge.likely_work * (_NEAR_SHARE if trial.origin is Origin.NEARBY else 2)
        if judge.spent - self._start + work < self._share:
            return Step.EXAMINE
        if judge.is_proved and any(each.facts.has_open_loop for each in judge.modules):
            return Step.SKIP  # a meter for its loops would cost two more compilations
        try:
            return Step.EXAMINE if self._disagree(trial) else Step.AGREED
        except OutOfFuel:
            return Step.TOO_LONG
        finally:
            self.seconds += self._clock() - self._last
            self.restart_clock()

    def _disagree(self, trial: Trial) -> bool:
        judge, (baseline, candidate) = self._judge, self._judge.modules
        a = baseline.if_it_ends(trial.arrays, judge.backend_fuel(BASELINE))
        try:
            b = candidate.if_it_ends(trial.arrays, judge.backend_fuel(CANDIDATE))
        except OutOfFuel:
            return True
        if not (apart := far_apart(a, b)) or not judge.is_proved:
            return bool(apart)
        # Under a proof, a difference that other last bits of the input cause too is just chaos.
        spread = Measurement(trial.arrays, a, baseline.on_backend, lambda _: None, np.inf, 0)
        return bool(less_accurate(apart, spread, b))
