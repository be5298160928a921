"""Decides whether a fault that one input seems to show is really one."""

from collections.abc import Callable

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.case import Case, Cause, Fault
from hloeval.evaluator.equivalence.execution import OnBackend, fault_on_backend, on_backend
from hloeval.evaluator.equivalence.judge import CANDIDATE, Judge
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.sampling.assumptions import WATCHED, Assumptions, Drop
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, Origin, Trial

_COSTLY = 2e7
_REDRAWS = {False: (8, 6), True: (2, 2)}
"""A loss of accuracy on a drawn input counts if, of 8 more of its kind, 6 show it too. A module
whose runs are costly has so many roundings that luck plays a smaller part."""

_NAN_RECURRENCES = 2


def suspected(trial: Trial, case: Case) -> tuple[Fault | None, OnBackend | None]:
    """What the rule says of this input, and the backend's runs if it came to those."""
    fault = case.fault(trial.measures_accuracy)
    if fault and "no-signed-zeros" in case.judge.options.assume and is_zero_sign(case):
        return None, None
    if fault or trial.is_extreme or "promise" in case.executions[CANDIDATE].run.events:
        return fault, None
    seen, is_exact = on_backend(case), case.judge.proof.grade == "exact"
    return fault_on_backend(
        case, seen, trial.is_real if is_exact else trial.measures_accuracy
    ), seen


def is_zero_sign(case: Case) -> bool:
    """Whether the difference goes when zeros have no sign."""
    if (unsigned := case.with_unsigned_zeros()) is None:
        return False
    is_moved = any(map(rule.noticeable, case.outputs, unsigned.outputs))
    return is_moved and unsigned.fault(judges_accuracy=False) is None


def _is_special(values: Array) -> Array:
    return ~np.isfinite(values)


class Confirmation:
    def __init__(
        self, judge: Judge, inputs: Inputs, assumptions: Assumptions, doubt: Callable[[str], None]
    ) -> None:
        """`doubt` gets the reason if a fault can be neither confirmed nor ruled out."""
        self._judge, self._inputs, self._assumptions = judge, inputs, assumptions
        self._doubt = doubt

    def stands(self, trial: Trial, case: Case, fault: Fault) -> bool:
        if "promise" in case.executions[CANDIDATE].run.events:
            return False
        if not case.is_interpreted and not self._stands_on_backend(trial, fault):
            return False
        if not fault.may_be_luck or trial.is_real or not self._inputs.are_open:
            return True
        if trial.origin is Origin.ORDINARY and fault.is_new(_is_special):
            return True
        return self._recurs(trial, fault)

    def _stands_on_backend(self, trial: Trial, fault: Fault) -> bool:
        """The backend does not say what a run broke, and may have no higher precision."""
        pair, assumed = self._judge.pair, self._judge.options.assume
        witness = fault.witness(trial.arrays)
        if fault.cause is Cause.UNEXPLAINED:
            if not fault.elements.far_apart(fault.baseline, least=np.sqrt(pair.coarsest)):
                # On other inputs, such as equal terms, a long sum drifts further than runs spread.
                if trial.generic:
                    self._doubt(
                        f"{witness}, and the run is too long to tell whether that is rounding"
                    )
                return False
        if not (assumed & WATCHED or pair.baseline.facts.has_promise):
            return True
        if (events := self._judge.watched(trial.arrays)) is None:
            self._doubt(
                f"{witness}, but the run is too long to see whether {trial} keep the assumptions "
                "and promises"
            )
        return events is not None and events.isdisjoint({*assumed, "promise"})

    def _recurs(self, trial: Trial, fault: Fault) -> bool:
        """Not where the baseline leaves the range too: which order of a product survives that is
        luck. An underflow explains only lost digits, on inputs near the end of the range."""
        judge, losses = self._judge, 0
        redraws, needed = _REDRAWS[judge.likely_work > _COSTLY]
        if fault.is_new(np.isnan):  # no order is that unlucky twice
            needed = min(needed, _NAN_RECURRENCES)
        excuses = {"overflow"}
        if trial.is_extreme and not fault.is_new(_is_special):
            excuses.add("underflow")
        for number in range(redraws):
            if excuses & judge.events_behind(trial.arrays, [x.output for x in fault.elements]):
                return False
            if not isinstance(found := self._assumptions.admitted(self._inputs.again(trial)), Drop):
                trial, baseline = found
                try:
                    executions = baseline, judge.candidate_on(trial.arrays, baseline)
                except OutOfFuel:
                    return False
                losses += suspected(trial, Case(judge, trial.arrays, executions))[0] is not None
            if number + 1 - losses > redraws - needed:
                return False
        return True
