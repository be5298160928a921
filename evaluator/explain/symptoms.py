"""Tells whether another module, or another variant of the optimizer, has the same fault.

Blame and shrinking ask only this, so they work alike for every kind of fault. It only steers a
worker, and imports no JAX.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hloeval.common.dtypes import Array
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict, Witness
from hloeval.evaluator.optimizers.optimizer import Optimizer, Source, rewritten
from hloeval.evaluator.results.records import Failure
from hloeval.evaluator.runtime.errors import WorkerFailure, failure_of
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import Outcome, PassError
from hloeval.programs.subject import Subject

_HANG_SECONDS = 10.0
"""A search runs the optimizer many times, so it takes one for hung sooner than --timeout does."""


@dataclass(frozen=True)
class Evidence:
    """A module that shows a fault."""

    subject: Subject
    candidate: str | None = None
    """None if the optimizer itself fails."""
    witness: Witness | None = None
    """Of a wrong value."""


@dataclass
class Symptom(ABC):
    worker: Worker
    options: CheckOptions

    @property
    def timeout(self) -> float:
        limit = self.worker.limits.timeout
        return min(limit, max(_HANG_SECONDS, limit / 6))

    @abstractmethod
    def shown_by(
        self, optimizer: Optimizer, subject: Subject, source: Source | None = None
    ) -> bool:
        """For blame, on the module of the finding."""

    @abstractmethod
    def on_smaller(
        self, optimizer: Optimizer, subject: Subject, fires: str | None
    ) -> Evidence | None:
        """For shrinking. `fires` is a pattern that must still do so."""

    def confirmed(self, evidence: Evidence) -> Evidence | None:
        """What `on_smaller` gave, if that stands a closer look."""
        return evidence

    def _outcome(
        self,
        optimizer: Optimizer,
        subject: Subject,
        source: Source | None,
        fires: str | None = None,
    ) -> Outcome | None:
        """None unless it rewrites the module. Whatever else it does would be another fault."""
        with suppress(PassError, UserError, WorkerFailure):
            outcome = self.worker.call(rewritten, optimizer, subject.text, source, self.timeout)
            return outcome if (outcome.fired[fires] if fires else outcome.rewrites) else None
        return None


@dataclass
class WrongValue(Symptom):
    witness: Witness
    _differs: dict[str, bool] = field(default_factory=dict)
    """By candidate. Many variants of an optimizer give the same one."""

    def shown_by(
        self, optimizer: Optimizer, subject: Subject, source: Source | None = None
    ) -> bool:
        if (outcome := self._outcome(optimizer, subject, source)) is None:
            return False
        if outcome.text not in self._differs:
            found = self.on_inputs(Evidence(subject, outcome.text), self.witness.inputs)
            self._differs[outcome.text] = found is not None
        return self._differs[outcome.text]

    def on_inputs(self, evidence: Evidence, inputs: Sequence[Array]) -> Evidence | None:
        assert evidence.candidate is not None
        with suppress(UserError):
            found = check_in(
                self.worker, evidence.subject, evidence.candidate, self.options, inputs
            )
            if found.witness:
                subject = with_examples(evidence.subject, found.witness.inputs)
                return Evidence(subject, evidence.candidate, found.witness)
        return None

    def on_smaller(
        self, optimizer: Optimizer, subject: Subject, fires: str | None
    ) -> Evidence | None:
        if (outcome := self._outcome(optimizer, subject, None, fires)) is None:
            return None
        with suppress(UserError, WorkerFailure):
            inputs, is_gross = self.worker.call(_quick_check, subject, outcome.text, self.options)
            if inputs is not None:
                likely = Evidence(with_examples(subject, inputs), outcome.text)
                return likely if is_gross else self.on_inputs(likely, inputs)
        return None

    def confirmed(self, evidence: Evidence) -> Evidence | None:
        """A quick check can mistake rounding for a fault, so a full one decides."""
        examples = [each.example for each in evidence.subject.arguments if each.example is not None]
        return evidence if evidence.witness else self.on_inputs(evidence, examples)


@dataclass
class FailingOptimizer(Symptom):
    """It raises, crashes, hangs or gives no valid module."""

    failure: Failure

    def shown_by(
        self, optimizer: Optimizer, subject: Subject, source: Source | None = None
    ) -> bool:
        return self.fails_on(optimizer, subject.text, source)

    def fails_on(
        self, optimizer: Optimizer, text: str, source: Source | None = None, by: str | None = None
    ) -> bool:
        try:
            self.worker.call(rewritten, optimizer, text, source, self.timeout)
        except (PassError, WorkerFailure) as error:
            is_other = isinstance(error, PassError) and by and error.pattern not in (None, by)
            return failure_of(error).kind == self.failure.kind and not is_other
        except UserError:
            pass
        return False

    def on_smaller(
        self, optimizer: Optimizer, subject: Subject, fires: str | None
    ) -> Evidence | None:
        return Evidence(subject) if self.fails_on(optimizer, subject.text, by=fires) else None


@dataclass
class UnusableOutput(Symptom):
    """The rewritten module has another signature, or XLA cannot compile it or gets it wrong."""

    equivalence: str
    failure: Failure | None

    def shown_by(
        self, optimizer: Optimizer, subject: Subject, source: Source | None = None
    ) -> bool:
        outcome = self._outcome(optimizer, subject, source)
        return outcome is not None and self._is_alike(subject, outcome.text)

    def on_smaller(
        self, optimizer: Optimizer, subject: Subject, fires: str | None
    ) -> Evidence | None:
        outcome = self._outcome(optimizer, subject, None, fires)
        is_alike = outcome is not None and self._is_alike(subject, outcome.text)
        return Evidence(subject, outcome.text) if outcome and is_alike else None

    def _is_alike(self, subject: Subject, candidate: str) -> bool:
        try:
            found: Verdict = check_in(self.worker, subject, candidate, self.options)
        except UserError:
            return False
        is_alike = (found.equivalence, found.failure) == (self.equivalence, self.failure)
        return is_alike and found.witness is None


def with_examples(subject: Subject, inputs: Sequence[Array]) -> Subject:
    pairs = zip(subject.arguments, inputs, strict=True)
    arguments = tuple(replace(argument, example=array) for argument, array in pairs)
    return replace(subject, arguments=arguments, expected=())


def _quick_check(
    subject: Subject, candidate: str, options: CheckOptions
) -> tuple[Sequence[Array] | None, bool]:
    from hloeval.evaluator.explain.shrink.quick_check import quick_check

    return quick_check(subject, candidate, options)
