"""Whatever makes a candidate: a pipeline or an outside command. Plain data; imports no JAX."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.optimizers.opt_cmd import Command
from hloeval.evaluator.runtime.inside import stage
from hloeval.passes.outcome import Outcome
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
    steps: Command | None = None
    """What runs in place of `command`, which then only names it, as for a test's RUN line."""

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

    def on(self, backend: str, assume: frozenset[str] = frozenset()) -> "Optimizer":
        """For this backend's target, and free to make these assumptions."""
        settings = replace(self.settings, backend=backend, assume=self.settings.assume | assume)
        return replace(self, settings=settings)

    @property
    def outside(self) -> Command | None:
        return None if self.command is None else self.steps or Command.parse(self.command)

    def __call__(self, text: str) -> Outcome:
        """Raises PassError. A pass can crash or hang, so this belongs in a worker."""

        from hloeval.evaluator.optimizers.plugins import load_plugins

        load_plugins(self.plugins)
        with stage("rewriting"):
            if (outside := self.outside) is not None:
                return outside.rewrite(text, self.settings.disabled or None)
            from hloeval.passes.driver import run_pipeline

            return run_pipeline(text, self.parsed(), self.priced_settings())

    def priced_settings(self) -> Settings:
        """With the prices that were fitted for the machine that this runs on."""
        return replace(self.settings, prices=prices.stored(self.settings.backend))
