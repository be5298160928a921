"""How compiling and running go wrong. Imports no JAX."""

from typing import Literal

from hloeval.common.errors import UserError
from hloeval.evaluator.results.records import Failure
from hloeval.evaluator.runtime.stages import Role, Stage, Work
from hloeval.passes.outcome import PassError


class BackendError(Exception):
    """XLA refused to compile a module, or failed while running it."""


class MissingBackend(UserError):
    """This machine cannot run the backend that was asked for."""


class TooLarge(UserError):
    """Running a module would need more memory than the limit allows."""


class WorkerFailure(Exception):
    """A worker died or was stopped. `stage` is the innermost `stage()` that it was in."""

    def __init__(
        self, kind: Literal["crash", "timeout", "memory"], stage: Stage, cause: str
    ) -> None:
        super().__init__(kind, stage, cause)
        self.kind, self.stage, self.cause = kind, stage, cause

    @property
    def role(self) -> Role | None:
        """Of the module that the worker was busy with."""
        return self.stage.role if isinstance(self.stage, Work) else None

    def __str__(self) -> str:
        return f"while {self.stage}: {self.cause}" if self.stage else self.cause


def failure_of(error: PassError | WorkerFailure) -> Failure:
    return Failure(error.kind, "rewriting" if isinstance(error, PassError) else str(error.stage))


class RemoteError(Exception):
    """Stands for an exception of a worker that cannot cross the process boundary."""
