"""--option and --against, which `xla` and `gate` share."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import XLA
from hloeval.evaluator.results.records import Context

if TYPE_CHECKING:
    from hloeval.evaluator.cli.session import Session
    from hloeval.evaluator.optimizers.xla import Xla
    from hloeval.evaluator.task.job import Method
    from hloeval.evaluator.task.sweep import Sweep


@Parameter(name="*", group=XLA)
@dataclass(frozen=True, kw_only=True)
class CompilerFlags:
    option: Annotated[
        tuple[str, ...], Parameter(metavar="NAME=VALUE", allow_leading_hyphen=True)
    ] = ()
    """Check and time XLA with this option against XLA without it. Repeatable."""
    against: Annotated[str | None, Parameter(metavar="PYTHON")] = None
    """Check and time this jaxlib against that of another environment."""

    @property
    def is_given(self) -> bool:
        return bool(self.option) or self.against is not None

    def resolved(
        self, session: "Session", method: "Method", context: Context, sweep: "Sweep"
    ) -> tuple["Xla", "Method", Context]:
        """Raises UserError for what XLA does not know, and for a Python without jax."""
        from hloeval.evaluator.optimizers.xla import Xla
        from hloeval.evaluator.runtime.errors import WorkerFailure
        from hloeval.evaluator.task import work
        from hloeval.evaluator.xla.option_syntax import parse_options

        method = replace(method, load=replace(method.load, lifts_weights=True))
        if not self.is_given:
            return Xla(), method, context
        given = parse_options(self.option)
        python = None if self.against is None else _interpreter(self.against)
        try:
            with session.local.borrowed() as worker:
                own, versions = worker.call(work.probe_xla, given, python, sweep.backends[0])
        except WorkerFailure as failure:
            raise UserError(f"XLA fails on a trivial module: {failure}") from None
        check = replace(
            method.check,
            candidate_xla_options=own.options,
            candidate_xla_flags=own.flags,
            baseline_python=python,
        )
        named = {f"baseline {name}": version for name, version in versions.items()}
        settings = tuple(f"{name}={value}" for name, value in given.items())
        return (
            Xla(settings, python, versions.get("jaxlib")),
            replace(method, check=check),
            replace(context, versions=context.versions | named),
        )


def _interpreter(name: str) -> str:
    """Its links are not followed: a virtual environment's Python is a link to another."""
    path = Path(name).expanduser()
    found = shutil.which(path / "bin" / "python" if name and path.is_dir() else path)
    if found is None:
        raise UserError(f"--against: {name!r} is not an executable file, nor on the PATH.")
    return str(Path(found).absolute())
