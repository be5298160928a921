"""A compilation to validate, and the step to blame in it. Plain data. Imports no JAX."""

from dataclasses import dataclass
from pathlib import Path

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.xla.dump import UNNAMED, Step, compilations_in
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class Target:
    subject: Subject
    options: CheckOptions
    folder: Path
    """Of the dump."""
    first: Path | None = None
    """In a user's dump, the file that the subject was loaded from. Then nothing is compiled."""
    work: float = 6e8
    """Of the interpreter, in about nanoseconds, after which no more inputs are drawn."""

    @property
    def is_given(self) -> bool:
        return self.first is not None

    @property
    def last_inputs(self) -> Path:
        """Of the run that is under way, in case it takes the worker down."""
        return self.folder / "inputs.npz"

    @property
    def steps(self) -> list[Step]:
        """A worker that was restarted has compiled the module twice; the longer dump is whole."""
        found = compilations_in(self.folder).values()
        own = [steps for steps in found if self.first in (None, steps[0].path)]
        return max(own, key=len, default=[])


@dataclass(frozen=True)
class Culprit:
    suspects: tuple[str, ...]
    """One step, or several if the modules between them cannot be interpreted."""
    before: str | None = None
    after: str | None = None
    """HLO. The source stands before the import, and nothing after code generation."""

    @property
    def blamed(self) -> tuple[str, ...]:
        return self.suspects if len(self.suspects) == 1 and UNNAMED not in self.suspects else ()
