"""What every kind of optimizer can do. Plain data; imports no JAX."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import REWRITING
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import Outcome
from hloeval.passes.settings import Settings
from hloeval.programs.ref import LoadOptions, ProgramRef
from hloeval.programs.subject import Mode

if TYPE_CHECKING:
    from hloeval.passes.pipeline import Pipeline


class Source(NamedTuple):
    """Where a module was loaded from. An optimizer may read the file as it is written instead."""

    ref: ProgramRef
    options: LoadOptions
    mode: Mode = "primal"
    size: int | None = None


@dataclass(frozen=True)
class Blame:
    optimizer: "Optimizer"
    """With only the guilty patterns on, if possible, so that shrinking keeps to the fault."""
    patterns: tuple[str, ...] = ()
    pass_name: str | None = None
    location: str | None = None
    notice: str | None = None
    """Why no pattern is to blame."""
    defined_at: str | None = None
    """FILE:LINE of the guilty pattern."""
    sides: tuple[str, str] | None = None
    """The module before and after the guilty rewrite."""


@dataclass(frozen=True)
class Inquiry:
    """A fault for which an optimizer is to find the patterns to blame."""

    worker: Worker
    text: str
    source: Source | None
    shows_fault: Callable[["Optimizer"], bool]
    """Whether this variant of the optimizer has the same fault on the module."""
    timeout: float
    """For one run of the optimizer."""
    suspects: Collection[str] = ()
    """Patterns to try first, as one faulty pattern often shows in many programs."""


@dataclass(frozen=True, kw_only=True)
class Optimizer(ABC):
    settings: Settings = field(default_factory=Settings)
    plugins: tuple[Path, ...] = ()

    @property
    @abstractmethod
    def label(self) -> str:
        """What results call it."""

    @abstractmethod
    def rewrite(self, text: str, source: Source | None = None) -> Outcome:
        """Raises PassError. It can crash or hang, so use `rewritten` in a worker."""

    @abstractmethod
    def blame(self, inquiry: Inquiry) -> Blame: ...

    def on(self, backend: str, assume: frozenset[str] = frozenset()) -> Self:
        """For this backend's target, and free to make these assumptions."""
        settings = replace(self.settings, backend=backend, assume=self.settings.assume | assume)
        return replace(self, settings=settings)

    @property
    def is_shipped(self) -> bool:
        """Whether it consists of hloeval's own passes alone."""
        return False

    def command_line(self) -> str | None:
        """What --opt-cmd would take to do the same, if it is a command and one line can say it."""
        return None

    def checked(self) -> Self:
        """In canonical form. Raises UserError for an unknown name, so load the plugins first."""
        return self

    def passes(self) -> "Pipeline | None":
        """If it consists of passes whose patterns can be watched at work."""
        return None

    @abstractmethod
    def flags(self, moved: Callable[[str], str]) -> Sequence[str]:
        """That choose it on a command line. `moved` maps each word that may name a file."""


def rewritten(
    optimizer: Optimizer, text: str, source: Source | None = None, timeout: float | None = None
) -> Outcome:
    """For a worker to call."""
    from hloeval.evaluator.optimizers.plugins import load_plugins

    load_plugins(optimizer.plugins)
    with stage(REWRITING, timeout):
        return optimizer.rewrite(text, source)
