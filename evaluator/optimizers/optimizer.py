"""Whatever makes a candidate: a pipeline or an outside command. Plain data; imports no JAX."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers import opt_cmd
from hloeval.evaluator.runtime.inside import stage
from hloeval.passes.outcome import Outcome, PassError, PassRun, Rewrite
from hloeval.passes.settings import Settings

if TYPE_CHECKING:
    from hloeval.passes.pipeline import Pipeline, PipelineLike


@dataclass(frozen=True)
class Optimizer:
    pipeline: str = "default"
    settings: Settings = field(default_factory=Settings)
    plugins: tuple[Path, ...] = ()
    command: str | None = None
    """--opt-cmd, which takes the place of the pipeline."""
    given: "Pipeline | None" = None
    """A pipeline that holds pattern or pass objects. `pipeline` is then only its label."""

    @classmethod
    def of(cls, pipeline: "PipelineLike", settings: Settings | None = None) -> "Optimizer":
        """For a spec, a pattern, a pass or a list of those. One with objects does not pickle."""
        from hloeval.passes.pipeline import as_pipeline

        parsed = as_pipeline(pipeline)
        has_objects = any(stage.given for stage in parsed.stages)
        return cls(str(parsed), settings or Settings(), given=parsed if has_objects else None)

    def parsed(self) -> "Pipeline":
        """Names are looked up now, so load the plugins first."""
        from hloeval.passes.pipeline import parse_pipeline

        return self.given or parse_pipeline(self.pipeline)

    def __call__(self, text: str) -> Outcome:
        """Raises PassError. A pass can crash or hang, so this belongs in a worker."""

        from hloeval.evaluator.optimizers.plugins import load_plugins

        load_plugins(self.plugins)
        with stage("rewriting"):
            if self.command is not None:
                return _outside(self.command, text)
            from hloeval.passes.driver import run_pipeline

            return run_pipeline(text, self.parsed(), self.settings)


def _outside(command: str, text: str) -> Outcome:
    """A changed module counts as one rewrite."""
    from hloeval.common.modules import count_ops, normalized
    from hloeval.programs.load import load_printed

    start = time.perf_counter()
    printed = opt_cmd.run_command(command, text)
    seconds = time.perf_counter() - start
    try:
        rewritten = load_printed(printed, "its output").text
    except UserError as error:
        raise PassError(opt_cmd.NAME, None, str(error)) from None
    before, after = count_ops(text), count_ops(rewritten)
    runs = (PassRun(opt_cmd.NAME, seconds, after, None),)
    if normalized(rewritten) == normalized(text):
        return Outcome(text, before, before, passes=runs)
    trace = (Rewrite(opt_cmd.NAME, opt_cmd.NAME, "", supporting=False),)
    return Outcome(rewritten, before, after, trace, passes=runs)
