"""What the steps of an evaluation hand on to each other. Imports no JAX."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict, Witness
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import PassRun
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class LoadedPair:
    subject: Subject
    candidate: str

    @property
    def texts(self) -> tuple[str, str]:
        return self.subject.text, self.candidate


@dataclass(frozen=True)
class Evaluation:
    """A result so far, with the modules that the next step needs."""

    result: Result
    subject: Subject | None = None
    """None if loading failed."""
    candidate: str | None = None
    """None if rewriting failed too."""
    witness: Witness | None = None
    dumps: tuple[PassRun, ...] = ()
    """What --print-ir-after asked for."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The alternative that was taken at each place."""

    @property
    def pair(self) -> LoadedPair | None:
        return LoadedPair(self.subject, self.candidate) if self.subject and self.candidate else None


Announce: TypeAlias = Callable[[Result], None]
Check: TypeAlias = Callable[[Worker, Subject, str, CheckOptions], Verdict]
