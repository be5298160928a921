"""Holds a compiled module's runs against the reference interpreter's, input by input."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.backend.compiled import Arrays, Device
from hloeval.evaluator.equivalence.effects import without_callbacks
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.facts import varying_slots
from hloeval.evaluator.equivalence.judge import Execution, Judge
from hloeval.evaluator.equivalence.measurement import nudged
from hloeval.evaluator.equivalence.mismatches import Mismatches, worst_of
from hloeval.evaluator.equivalence.module import Module, NoJudge
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.pair import Pair
from hloeval.evaluator.equivalence.proof.outcome import Hint, Proof
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.sampling.assumptions import WATCHED, Assumptions, Drop
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, Origin, Trial
from hloeval.evaluator.equivalence.sampling.needs import Finding, plainest
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.results.records import Assumption, Equivalence
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.xla.reference import Reference
from hloeval.evaluator.xla.target import Target
from hloeval.programs.subject import Argument, Subject, TensorType

Run: TypeAlias = Callable[[Arrays], Arrays]
"""From inputs to outputs. It is called only on inputs on which the module ends."""

_WORK_PER_OP = 3e5
"""A larger module takes longer to compile, and so may take longer to check."""
_WORK_PER_INPUT, _WORK_PER_ELEMENT = 1e6, 30
_SECONDS_PER_WORK = 2e-9
_MOST_WORK_IN_LOOPS = 5e9
_NUDGES, _RECURRENCES = 4, 2
_SECONDS_FOR_AN_INPUT = 10.0
"""How much longer it looks for a first input that the assumptions admit."""


def self_contained(subject: Subject, options: CheckOptions) -> Subject:
    """With stand-ins for its callbacks, and its random numbers as fixed arguments."""
    subject, _ = without_callbacks(subject, subject.text)
    module = Module(Role.BASELINE, subject.text, Device(options.backend))
    if module.text == subject.text:
        return subject
    rng = np.random.default_rng(options.seed)
    drawn = [each.drawn(rng) for each in module.facts.random_values]
    more = (Argument(TensorType(x.shape, x.dtype), example=x, is_fixed=True) for x in drawn)
    return replace(subject, text=module.text, arguments=(*subject.arguments, *more))


class RunCheck:
    """For a subject that is self-contained.

    `overflows` says whether the compiled form overflows or underflows on an input. A difference
    that needs this counts like one that needs an infinity in the module as it is written.
    """

    def __init__(
        self,
        subject: Subject,
        options: CheckOptions,
        run: Run,
        overflows: Callable[[Arrays], bool] | None = None,
        work: float = Target.work,
    ) -> None:
        self.subject, self.options, self.run = subject, options, run
        self.overflows, self.work = overflows, work
        self.module = Module(Role.BASELINE, subject.text, Device(options.backend))

    def verdict(self, hints: Sequence[Hint] | None = None, only: Arrays | None = None) -> Verdict:
        """On inputs of every kind, or on those that the `hints` aim at, or `only` on this one."""

        def under(more: frozenset[Assumption]) -> Finding:
            search = _Search(self, self.options.assume | more)
            if only is not None:
                return search.among(search.inputs.given(only))
            is_aimed = hints is not None and not more
            if is_aimed:
                return search.among(search.inputs.aimed_at(hints or ()))
            return search.among(search.inputs.for_backend(hints or ()))

        with np.errstate(all="ignore"):
            first = under(frozenset())
            return plainest(first, under) if first.excuses and only is None else first.verdict

    def outputs_on(self, reference: Reference) -> Arrays:
        """Those that are held against this reference."""
        return self.run(reference.inputs)

    def reference_on(self, inputs: Arrays) -> Reference:
        """Raises OutOfFuel."""
        judge = self.judge_under(self.options.assume)
        return Reference(judge, inputs, judge.baseline_on(inputs, is_patient=True, watches=False))

    def judge_under(self, assume: frozenset[Assumption]) -> Judge:
        pair, options = Pair(self.module, self.module), replace(self.options, assume=assume)
        judge = Judge(pair, options, Proof(), _MOST_WORK_IN_LOOPS)
        judge.trusts_backend = False
        return judge


class _Search:
    def __init__(self, check: RunCheck, assumed: frozenset[Assumption]) -> None:
        self._check, self._assumed, self._judge = check, assumed, check.judge_under(assumed)
        subject = check.subject
        self.inputs = Inputs(subject, check.module.facts, self._judge.options)
        self._assumptions = Assumptions(self._judge, self.inputs, subject.domains, assumed)
        self._so_far = Verdict("identical", judge="reference")
        self._dropped = Counter[str]()
        self._tested: set[int] = set()

    def among(self, trials: Iterable[Trial]) -> Finding:
        judge, ops = self._judge, sum(1 for _ in self._check.module.graph.main.walk())
        limit = judge.spent + self._check.work + _WORK_PER_OP * ops
        # The count of work leaves out the compiled module, and the library calls of both sides.
        deadline = time.process_time() + (limit - judge.spent) * _SECONDS_PER_WORK
        try:
            for trial in trials:
                # Outputs that are NaN or chaotic so far are worth a longer search.
                spare = 3 * self._check.work if self._untested else 0
                patience = deadline + _SECONDS_FOR_AN_INPUT
                has_patience = not self._dropped or time.process_time() < patience
                is_due = trial.is_real or (not self._so_far.compared and has_patience)
                is_late = time.process_time() > deadline + spare * _SECONDS_PER_WORK
                if not is_due and (is_late or judge.spent + judge.likely_work / 2 > limit + spare):
                    break
                if found := self._examine(trial):
                    return found
                limit -= _WORK_PER_INPUT + _WORK_PER_ELEMENT * sum(x.size for x in trial.arrays)
        except NoJudge as error:
            return self._ruled("inconclusive", str(error))
        if not self._so_far.compared:
            why = next(iter(self._dropped), Drop.UNDEFINED.value)
            return self._ruled(
                "inconclusive", f"the module {why} on every input tried. Give one with --inputs"
            )
        if untested := self._untested:
            return self._ruled(
                "inconclusive",
                f"output {untested[0]} is NaN, infinite or chaotic on every input tried. "
                "Give a tamer one with --inputs",
            )
        return self._ruled(self._so_far.equivalence, "")

    @cached_property
    def _open_outputs(self) -> set[int]:
        graph = self._check.module.graph
        slots = varying_slots(graph, set(graph.main.arguments))
        return {n for n, slot in enumerate(graph.main.results) if slot in slots}

    @property
    def _untested(self) -> list[int]:
        return sorted(self._open_outputs - self._tested)

    def _ruled(self, equivalence: Equivalence, message: str) -> Finding:
        dropped = self._dropped.total()
        return Finding(
            replace(self._so_far, equivalence=equivalence, message=message, dropped=dropped)
        )

    def _examine(self, trial: Trial) -> Finding | None:
        if isinstance(found := self._assumptions.admitted(trial), Drop):
            self._dropped[found.value] += 1
            return None
        trial, execution = found
        if "unspecified" in execution.run.events:
            self._dropped["does what StableHLO leaves to the compiler"] += 1
            return None
        if trial.is_real or trial.origin is Origin.ORDINARY:
            self._judge.note_ordinary(execution)
        reference = Reference(self._judge, trial.arrays, execution)
        outputs = self._check.outputs_on(reference)
        if wrong := reference.contradicted_by(outputs):
            witness = worst_of(wrong, trial.arrays, reference.outputs, outputs)
            message = f"{witness} ({trial.name or 'no'} inputs)"
            if not execution.is_interpreted:
                doubt = (
                    "as XLA gives without its optimizations, and the run is too long to interpret"
                )
                return self._ruled("inconclusive", f"{message}, {doubt}") if trial.generic else None
            excuses = self._excuses(trial, reference, wrong)
            if excuses & self._assumed or self._is_luck(trial, wrong):
                return None
            verdict = replace(self._so_far, equivalence="different", message=message)
            return Finding(
                replace(verdict, witness=witness, max_error=None), excuses, trial.generic
            )
        self._add(trial, reference, outputs)
        return None

    def _add(self, trial: Trial, reference: Reference, outputs: Arrays) -> None:
        so_far = replace(self._so_far, compared=self._so_far.compared + 1)
        if not reference.execution.is_interpreted:
            so_far = replace(so_far, judge="backend")
        if changed := Mismatches.of(reference.outputs, outputs):
            so_far = replace(so_far, equivalence="equivalent")
        if so_far.max_error is None and (trial.is_real or trial.origin is Origin.ORDINARY):
            so_far = replace(so_far, max_error=rule.largest_difference(changed, reference.outputs))
            if (truth := reference.case.truth_at_hand(sums_narrow=True)) is not None:
                before, after = (
                    rule.error_in_ulps([each], truth, reference.outputs)
                    for each in (reference.outputs, outputs)
                )
                so_far = replace(so_far, errors=(before, after))
        if self._untested:
            self._tested |= reference.informative_outputs(outputs)
        self._so_far = so_far

    def _excuses(
        self, trial: Trial, reference: Reference, wrong: Mismatches
    ) -> frozenset[Assumption]:
        """The assumptions that rule this input out."""
        events = self._judge.watched(trial.arrays) or reference.execution.run.events
        excuses: set[Assumption] = {each for each in WATCHED if each in events}
        overflows = self._check.overflows
        if "finite" not in excuses and overflows and trial.is_extreme and overflows(trial.arrays):
            excuses.add("finite")
        if reference.depends_on_zero_signs(wrong) or self._needs_negative_zero(trial.arrays):
            excuses.add("no-signed-zeros")
        return frozenset(excuses)

    def _needs_negative_zero(self, inputs: Arrays) -> bool:
        unsigned = [_unsigned(array) for array in inputs]
        return bool(Mismatches.of(inputs, unsigned)) and self._is_wrong_on(unsigned) is False

    def _is_luck(self, trial: Trial, wrong: Mismatches) -> bool:
        """A subnormal may be flushed or not at will, and a near tie may fall either way."""
        if trial.is_extreme and all(np.isfinite(each.size).all() for each in wrong):
            if "underflow" in (self._judge.watched(trial.arrays) or ()):
                return True
        if trial.is_real or not trial.measures_accuracy:
            return False
        rng = np.random.default_rng(self._judge.options.seed)
        again = (self._is_wrong_on(nudged(trial.arrays, rng)) is not False for _ in range(_NUDGES))
        return sum(again) < _RECURRENCES

    def _is_wrong_on(self, inputs: Arrays) -> bool | None:
        """None if the input shows nothing."""
        try:
            execution: Execution = self._judge.baseline_on(inputs, is_patient=False, watches=False)
        except OutOfFuel:
            return None
        if execution.run.events & {"unspecified", "promise"}:
            return None
        reference = Reference(self._judge, inputs, execution)
        return bool(reference.contradicted_by(self._check.outputs_on(reference)))


def _unsigned(array: Array) -> Array:
    return np.where(array == 0, np.zeros_like(array), array) if is_inexact(array.dtype) else array
