"""Runs both modules on one input, and holds the runs to the rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property, partial
from typing import Any

import numpy as np

from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.backend.compiled import AMPLE_FUEL, Arrays
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.measurement import InterpretedMeasurement, Measurement
from hloeval.evaluator.equivalence.mismatches import Mismatches
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.pair import Pair
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.evaluator.equivalence.reference.arithmetic import WIDE
from hloeval.evaluator.equivalence.reference.interpreter import Run, Settings
from hloeval.evaluator.equivalence.reference.state import Endless, Event, OutOfFuel
from hloeval.evaluator.equivalence.reference.watch import are_finite

BASELINE, CANDIDATE = 0, 1
_MOST_WORK = 2e10
"""Of a run that the interpreter takes on."""
_MANY_STEPS, _MOST_WORK_IN_LOOPS = 10**5, {True: 2e8, False: 1e9}
"""A long loop of small ops is far quicker on the backend, so less is taken on, and still less if
the pair is proved."""
_LEAST_FUEL, _AMPLE_FUEL, _HEADROOM = 2e7, 1e9, 16
_MOST_KEPT = 2**26
_BACKEND_WORK = 1e7
"""What a run on the backend counts as."""


class Cause(Enum):
    """Why a difference is a fault. Each value is the reason that the user reads."""

    FORMULA = "the difference remains in higher precision"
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

    @property
    def is_new_non_finite(self) -> bool:
        return any(
            (
                np.isfinite(exact(each.of(self.baseline)))
                & ~np.isfinite(exact(each.of(self.candidate)))
            ).any()
            for each in self.elements
        )


@dataclass(frozen=True)
class Execution:
    """One module's run on one input, as it is written."""

    run: Run
    is_interpreted: bool
    """If not, the backend stood in for the interpreter, and most events are unknown."""


class Judge:
    """What holds for all inputs of one check."""

    def __init__(self, pair: Pair, options: CheckOptions, proof: Proof) -> None:
        self.pair, self.options, self.proof = pair, options, proof
        self.modules = pair.baseline, pair.candidate
        self.is_proved = (proof.holds and options.allows_reordering) or pair.is_same
        self.trusts_backend = self.is_proved
        """Under a proof, the usual compilation may stand in until it shows a difference."""
        self._is_slow = [_is_slow(module, self.is_proved) for module in self.modules]
        self._fuel = _LEAST_FUEL + _HEADROOM * pair.baseline.likely_work[0]
        self._backend_fuel = AMPLE_FUEL // 2**9
        self._on_backend = 0.0

    @property
    def spent(self) -> float:
        """The work so far, in about nanoseconds."""
        interpreters = {
            m.interpreter for m, slow in zip(self.modules, self._is_slow, strict=True) if not slow
        }
        return self._on_backend + sum(each.spent for each in interpreters if each)

    @property
    def likely_work(self) -> float:
        """Of one run of each module."""
        pairs = zip(self.modules, self._is_slow, strict=True)
        return sum(_BACKEND_WORK if slow else module.likely_work[0] for module, slow in pairs)

    def baseline_on(self, inputs: Arrays, is_patient: bool, watches: bool) -> Execution:
        """Raises OutOfFuel. With patience, the run gets more fuel and then the backend."""
        saved = self._sources.values()
        settings = Settings(saved=frozenset(saved), watches=watches, fuel=self._fuel)
        if is_patient:
            settings = replace(settings, fuel=max(self._fuel, _AMPLE_FUEL))
        return self._executed(BASELINE, inputs, settings, is_patient)

    def candidate_on(self, inputs: Arrays, baseline: Execution) -> Execution:
        """Raises OutOfFuel. It starts from the values that it shares with the baseline."""
        if self.pair.is_same:
            return baseline
        most = max(baseline.run.work, self.pair.candidate.likely_work[0])
        settings = self.settings(CANDIDATE, baseline, is_local=True)
        return self._executed(
            CANDIDATE, inputs, replace(settings, fuel=_AMPLE_FUEL + _HEADROOM * most), True
        )

    def note_ordinary(self, baseline: Execution) -> None:
        """Other inputs may take several times the work of this one."""
        self._fuel = max(self._fuel, _HEADROOM * baseline.run.work * baseline.is_interpreted)
        if not baseline.is_interpreted:
            self._is_slow[BASELINE] = True
            self._backend_fuel = max(self._backend_fuel, int(_HEADROOM * baseline.run.work))

    def backend_fuel(self, side: int) -> int:
        return int(max(self._backend_fuel, self._fuel / 4)) * (_HEADROOM if side else 1)

    def _executed(
        self, side: int, inputs: Arrays, settings: Settings, is_patient: bool
    ) -> Execution:
        module = self.modules[side]
        if not self._is_slow[side]:
            try:
                return Execution(module.interpreted(inputs, settings), True)
            except OutOfFuel as error:
                if isinstance(error, Endless) or not is_patient:
                    raise
        fuel = max(self.backend_fuel(side), AMPLE_FUEL if is_patient else 0)
        outputs = self.stand_in(module, inputs, fuel)
        events = frozenset[Event](
            () if are_finite([*map(exact, (*inputs, *outputs))]) else ["finite"]
        )
        return Execution(Run(list(outputs), events, module.device.fuel_used), False)

    def stand_in(self, module: Module, inputs: Arrays, fuel: int = AMPLE_FUEL) -> Arrays:
        self._on_backend += _BACKEND_WORK
        run = module.if_it_ends if self.trusts_backend else module.on_plain_backend
        return run(inputs, fuel)

    def watched(self, inputs: Arrays) -> frozenset[Event] | None:
        """All events of the baseline's run, or None if the interpreter would take too long."""
        baseline = self.pair.baseline
        if baseline.interpreter is None or baseline.likely_work[0] > _MOST_WORK / 4:
            return None
        try:
            return baseline.interpreted(inputs, Settings(watches=True, fuel=_MOST_WORK / 4)).events
        except OutOfFuel:
            return None

    @cached_property
    def _sources(self) -> Mapping[tuple[int, int], int]:
        """For each side and slot of its frontier, the baseline's slot with that value."""
        if any(self._is_slow) or self.pair.is_same:
            return {}
        main, shared = self.pair.baseline.graph.main, self.pair.shared
        slots = {
            shared[BASELINE].numbers[slot]: slot for node in main.nodes for slot in node.results
        }
        found = {
            (side, slot): slots.get(shared[side].numbers[slot])
            for side in (BASELINE, CANDIDATE)
            for slot in shared[side].frontier
        }
        # The baseline may compute a shared value only inside a loop or a branch.
        return {} if None in found.values() else found  # type: ignore[return-value]

    def settings(self, side: int, baseline: Execution, is_local: bool) -> Settings:
        """For runs of the interpreter. In a local one, shared ops round as written."""
        pair, fuel = self.pair, _AMPLE_FUEL + 2 * _HEADROOM * self.modules[side].likely_work[0]
        # If the baseline has a freedom of its own, both take the stable order.
        reverses_ties = side == CANDIDATE and not pair.baseline.facts.has_unstable_sort
        settings = Settings(kept=pair.deliberate[side], reverses_ties=reverses_ties, fuel=fuel)
        if not is_local or not baseline.is_interpreted:
            return settings
        settings = replace(settings, kept=pair.deliberate[side] | pair.shared[side].nodes)
        if not self._sources:
            return settings
        known: dict[int, Any] = {
            slot: baseline.run.saved[source]
            for (own, slot), source in self._sources.items()
            if own == side
        }
        return replace(settings, known=known, skipped=pair.shared[side].skipped)


def _is_slow(module: Module, is_proved: bool) -> bool:
    work, steps = module.likely_work
    most = _MOST_WORK_IN_LOOPS[is_proved] if steps > _MANY_STEPS else _MOST_WORK
    return work > most or module.interpreter is None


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
            if not judges_accuracy:  # on equal terms, a long sum drifts further than runs spread
                suspects = suspects.far_apart(a.written, least=np.sqrt(pair.coarsest))
            far = rule.less_accurate(suspects, a, b.written, moved)
            return Fault(Cause.UNEXPLAINED, far, *outputs) if far else None
        # A proof settles the formula. Only a run that seems to contradict it is looked into.
        if not self.judge.is_proved or rule.less_accurate(suspects, a, b.written):
            if b.has_truth and (wrong := rule.of_another_formula(suspects, a, b, moved)):
                return Fault(Cause.FORMULA, wrong, *outputs)
        rounded = pair.shared[BASELINE].rounded_outputs
        exact_ones = suspects.where(lambda each: np.full(len(each.at), each.output not in rounded))
        if self.is_interpreted and (worse := rule.less_accurate(exact_ones, a, b.written, moved)):
            return Fault(Cause.ACCURACY, worse, *outputs)
        if judges_accuracy and (worse := rule.less_accurate(suspects, a, b.written, moved)):
            return Fault(Cause.ACCURACY, worse, *outputs, may_be_luck=True)
        return None

    def chaotic(self) -> Mismatches:
        """The elements on which this input could not have shown a fault."""
        if not self.suspects or self.judge.is_proved or self.judge.options.has_tolerance:
            return Mismatches([])
        a, b = (self.measurement(side, is_local=True) for side in (BASELINE, CANDIDATE))
        return rule.without_digits(self.suspects, a, b, self.judge.pair.coarsest)

    def truth_at_hand(self) -> Arrays | None:
        """The baseline's outputs in higher precision, unless that would cost a compilation."""
        is_cheap = self.executions[BASELINE].is_interpreted or (
            self.judge.is_proved and self.executions[CANDIDATE].is_interpreted
        )
        if not is_cheap and (BASELINE, False, False) not in self._measurements:
            return None
        measured = self.measurement(BASELINE, is_local=False)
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
        return Measurement(self.inputs, run.outputs, stand_in, run_wide, 2 * _BACKEND_WORK, seed)
