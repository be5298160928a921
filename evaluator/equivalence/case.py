"""Holds both modules' runs on one input to the rule."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property, partial

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.backend.compiled import Arrays
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.judge import BACKEND_WORK, BASELINE, CANDIDATE, Execution, Judge
from hloeval.evaluator.equivalence.measurement import InterpretedMeasurement, Measurement
from hloeval.evaluator.equivalence.mismatches import Mismatches, worst_of
from hloeval.evaluator.equivalence.reference.arithmetic import WIDE
from hloeval.evaluator.equivalence.reference.interpreter import Settings
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.verdict import Witness

_MOST_KEPT = 2**26


class Cause(Enum):
    """Why a difference is a fault. Each value is the reason that the user reads."""

    FORMULA = "the difference remains in higher precision"
    DELIBERATE = "the difference remains in higher precision, where deliberate rounding is kept"
    ACCURACY = "they agree in higher precision, but the candidate loses accuracy or range"
    BACKEND = "as the backend runs it, the candidate loses accuracy or range"
    UNEXPLAINED = "rounding does not explain that"
    TOLERANCE = "that is outside the given tolerance"
    ORDER = "the arithmetic was reordered, which --strict-fp forbids"


@dataclass(frozen=True)
class Fault:
    cause: Cause
    elements: Mismatches
    baseline: Arrays
    candidate: Arrays
    may_be_luck: bool = False
    """Any order of a sum is now and then exact, so a drawn input must show this more than once."""

    def witness(self, inputs: Arrays) -> Witness:
        return worst_of(self.elements, inputs, self.baseline, self.candidate)

    def is_new(self, is_special: Callable[[Array], Array]) -> bool:
        """Whether the candidate has such a value where the baseline has a finite one."""
        return any(
            (
                np.isfinite(exact(x.of(self.baseline))) & is_special(exact(x.of(self.candidate)))
            ).any()
            for x in self.elements
        )


@dataclass(frozen=True, eq=False)
class Case:
    """Both modules on one input."""

    judge: Judge
    inputs: Arrays
    executions: tuple[Execution, Execution]
    unsigned_zeros: bool = False
    _measurements: dict[tuple[int, bool, bool], Measurement] = field(default_factory=dict)

    @property
    def is_interpreted(self) -> bool:
        return all(each.is_interpreted for each in self.executions)

    @property
    def outputs(self) -> tuple[Arrays, Arrays]:
        return self.executions[BASELINE].run.outputs, self.executions[CANDIDATE].run.outputs

    @cached_property
    def suspects(self) -> Mismatches:
        return rule.noticeable(*self.outputs)

    def fault(self, judges_accuracy: bool) -> Fault | None:
        """Accuracy is judged on inputs without exact coincidences, and where the baseline has
        no rounding of its own to be lucky with."""
        options, outputs = self.judge.options, self.outputs
        if options.has_tolerance:
            beyond = rule.beyond_tolerance(*outputs, options)
            return Fault(Cause.TOLERANCE, beyond, *outputs) if beyond else None
        fault = self._measured(judges_accuracy) if self.suspects else None
        if fault is None and options.strict_fp and self._shows_order:
            if changed := Mismatches.of(*outputs).beyond(lambda _: 0.0):
                return Fault(Cause.ORDER, changed, *outputs)
        return fault

    @property
    def _shows_order(self) -> bool:
        """Whether a changed bit means another order. In f64 the higher precision keeps a trace of
        the order within a `reduce`, which is the compiler's to choose. So does the backend."""
        if (grade := self.judge.proof.grade) in ("exact", "reordered"):
            return grade == "reordered"
        pair = self.judge.pair
        return self.is_interpreted and not pair.both_accumulate_doubles

    def _measured(self, judges_accuracy: bool) -> Fault | None:
        a, b = (self.measurement(side, is_local=True) for side in (BASELINE, CANDIDATE))
        pair, suspects, outputs, moved = self.judge.pair, self.suspects, self.outputs, None
        if isinstance(b, InterpretedMeasurement) and pair.new_constants:
            moved = partial(b.moved_by, pair.new_constants)
        if not a.has_truth or not (self.judge.is_proved or b.has_truth):
            far = rule.less_accurate(suspects, a, b.written, moved)
            return Fault(Cause.UNEXPLAINED, far, *outputs) if far else None
        # A proof settles the formula. Only a run that seems to contradict it is looked into.
        if not self.judge.is_proved or rule.less_accurate(suspects, a, b.written):
            if b.has_truth and (wrong := rule.of_another_formula(suspects, a, b, moved)):
                cause = Cause.DELIBERATE if pair.drops_deliberate else Cause.FORMULA
                return Fault(cause, wrong, *outputs)
        rounded = pair.shared[BASELINE].rounded_outputs
        exact_ones = suspects.where(lambda each: np.full(len(each.at), each.output not in rounded))
        if self.is_interpreted and (worse := rule.less_accurate(exact_ones, a, b.written, moved)):
            return Fault(Cause.ACCURACY, worse, *outputs)
        if judges_accuracy and (worse := rule.less_accurate(suspects, a, b.written, moved)):
            return Fault(Cause.ACCURACY, worse, *outputs, may_be_luck=True)
        if judges_accuracy and (lost := self._lost_digits(a)):
            return Fault(Cause.ACCURACY, lost, *outputs, may_be_luck=True)
        return None

    def _lost_digits(self, local: Measurement) -> Mismatches:
        written = self.outputs[CANDIDATE]
        if not (suspects := rule.digits_lost(self.suspects, local, written, refines=False)):
            return suspects
        whole = self.measurement(BASELINE, is_local=False)
        if not isinstance(whole, InterpretedMeasurement) or whole.is_costly:
            return Mismatches([])
        return rule.digits_lost(suspects, whole, written, refines=True)

    def chaotic(self) -> Mismatches:
        """The elements on which this input could not have shown a fault."""
        if not self.suspects or self.judge.is_proved or self.judge.options.has_tolerance:
            return Mismatches([])
        a, b = (self.measurement(side, is_local=True) for side in (BASELINE, CANDIDATE))
        return rule.without_digits(self.suspects, a, b, self.judge.pair.coarsest)

    def truth_at_hand(self, sums_narrow: bool = False) -> Arrays | None:
        """The baseline's outputs in higher precision, unless that would cost a compilation."""
        is_cheap = self.executions[BASELINE].is_interpreted or (
            self.judge.is_proved and self.executions[CANDIDATE].is_interpreted
        )
        if not is_cheap and (BASELINE, False, sums_narrow) not in self._measurements:
            return None
        measured = self.measurement(BASELINE, False, sums_narrow)
        return measured.truth if measured.has_truth else None

    def bare(self) -> "Case | None":
        """Without its measurements, to be kept for later. None if even that is too large."""
        if sum(array.nbytes for array in (*self.inputs, *self.outputs[BASELINE])) > _MOST_KEPT:
            return None
        return Case(self.judge, self.inputs, self.executions)

    def responds(self, output: int) -> bool:
        """Whether rounding moves most of this output, but only slightly. An input that saturates
        the program does not, and hides a fault as chaos does."""
        measured = self.measurement(BASELINE, is_local=False)
        if not is_inexact(measured.written[output].dtype):
            return True
        for _ in range(3):
            measured.refine()
        error, size = measured.error[output], np.abs(exact(measured.truth[output]))
        most = rule.slight_share(self.judge.pair.coarsest) * np.maximum(size, size.mean())
        return bool(2 * np.count_nonzero((error > 0) & (error <= most)) > error.size)

    def with_unsigned_zeros(self) -> "Case | None":
        """None if the interpreter cannot tell."""
        if not self.is_interpreted:
            return None
        try:
            a, b = (
                Execution(module.interpreted(self.inputs, self._settings(side, False, True)), True)
                for side, module in enumerate(self.judge.modules)
            )
        except OutOfFuel:
            return None
        return Case(self.judge, self.inputs, (a, b), unsigned_zeros=True)

    def _settings(self, side: int, is_local: bool, unsigned_zeros: bool) -> Settings:
        is_local = is_local and self.is_interpreted and not unsigned_zeros
        settings = self.judge.settings(side, self.executions[BASELINE], is_local)
        return replace(settings, unsigned_zeros=unsigned_zeros)

    def measurement(self, side: int, is_local: bool, sums_narrow: bool = False) -> Measurement:
        """A local one leaves out the rounding that both modules share."""
        key = side, is_local and self.is_interpreted, sums_narrow
        if key not in self._measurements:
            self._measurements[key] = self._new_measurement(*key)
        return self._measurements[key]

    def _new_measurement(self, side: int, is_local: bool, sums_narrow: bool) -> Measurement:
        judge, run = self.judge, self.executions[side].run
        module, seed = judge.modules[side], judge.options.seed
        if self.executions[side].is_interpreted:
            settings = self._settings(side, is_local, self.unsigned_zeros)
            return InterpretedMeasurement(
                module, self.inputs, run.outputs, settings, run.work, seed, sums_narrow
            )

        def run_wide(inputs: Arrays) -> Arrays | None:
            if judge.is_proved and self.executions[1 - side].is_interpreted:  # the same formula
                settings = replace(self._settings(1 - side, False, False), arithmetic=WIDE)
                return judge.modules[1 - side].interpreted(inputs, settings).outputs
            if judge.pair.deliberate[BASELINE]:  # the backend would widen that rounding away
                return None
            form = module.compiled.wide(module.facts.has_open_loop)
            return form(inputs) if form else None

        stand_in = partial(judge.stand_in, module)
        return Measurement(self.inputs, run.outputs, stand_in, run_wide, 2 * BACKEND_WORK, seed)
