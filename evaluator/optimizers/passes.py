"""A pipeline of Python passes as the optimizer. Plain data; imports no JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.optimizers.bisection import shortest_failing_prefix
from hloeval.evaluator.optimizers.optimizer import Blame, Inquiry, Optimizer, Source, rewritten
from hloeval.passes.outcome import Outcome, PassError, Rewrite
from hloeval.passes.settings import Settings

if TYPE_CHECKING:
    from hloeval.passes.pipeline import Pipeline, PipelineLike


@dataclass(frozen=True)
class Passes(Optimizer):
    pipeline: str = "default"
    given: "Pipeline | None" = None
    """A pipeline that holds pattern or pass objects. `pipeline` is then only its label."""

    @classmethod
    def of(cls, pipeline: "PipelineLike", settings: Settings | None = None) -> Self:
        """For a spec, a pattern, a pass or a list of those. One with objects does not pickle."""
        from hloeval.passes.pipeline import as_pipeline

        parsed = as_pipeline(pipeline)
        has_objects = any(stage.given for stage in parsed.stages)
        return cls(str(parsed), parsed if has_objects else None, settings=settings or Settings())

    @property
    def label(self) -> str:
        return self.pipeline

    @property
    def is_shipped(self) -> bool:
        return not (self.plugins or self.given)

    def passes(self) -> "Pipeline":
        """Names are looked up now, so load the plugins first."""
        from hloeval.passes.pipeline import parse_pipeline

        return self.given or parse_pipeline(self.pipeline)

    def priced_settings(self) -> Settings:
        """With the prices that were fitted for the machine that this runs on."""
        return replace(self.settings, prices=prices.stored(self.settings.backend))

    def rewrite(self, text: str, source: Source | None = None) -> Outcome:
        from hloeval.passes.driver import run_pipeline

        return run_pipeline(text, self.passes(), self.priced_settings())

    def blame(self, inquiry: Inquiry) -> Blame:
        """The pattern that raised or else, by bisection, the first wrong rewrite."""
        try:
            trace = inquiry.worker.call(rewritten, self, inquiry.text, None, inquiry.timeout).trace
        except PassError as error:
            return Blame(self, (error.pattern,) if error.pattern else (), error.pass_name)

        def fails_after(count: int) -> bool:
            settings = replace(self.settings, rewrite_limit=count)
            return inquiry.shows_fault(replace(self, settings=settings))

        if not trace or not inquiry.shows_fault(self):
            return Blame(
                self, notice="no blame: it did not happen again. Is the pass deterministic?"
            )
        number = shortest_failing_prefix(len(trace), fails_after) - 1
        guilty = trace[number]
        if inquiry.source is not None and not inquiry.source.options.locations:
            guilty = inquiry.worker.call(_in_the_file, self, inquiry.source, number, guilty)
        return Blame(self, (guilty.pattern,), guilty.pass_name, guilty.location or None)

    def checked(self) -> Self:
        from hloeval.passes.pipeline import check_settings

        try:
            check_settings(Settings(options=self.settings.options))
        except UserError as error:
            raise UserError(f"pyproject.toml: [tool.hloeval.passes]: {error}") from None
        check_settings(self.settings, pipeline := self.passes())
        return replace(self, pipeline=str(pipeline))

    def flags(self, moved: Callable[[str], str]) -> Sequence[str]:
        settings = self.settings
        return [
            f"--pipeline={self.pipeline}",
            f"--force={settings.force}",
            f"--strict-fp={settings.strict_fp}",
            *(f"--disable={pattern}" for pattern in sorted(settings.disabled)),
        ]


def _in_the_file(optimizer: Passes, source: Source, number: int, rewrite: Rewrite) -> Rewrite:
    """Runs in a worker. A rewrite's location is a line of the module as loaded, which the user
    never sees. So the passes run again on the module with its source locations."""
    from hloeval.programs.load import load

    try:
        text = load(
            source.ref, source.mode, source.size, replace(source.options, locations=True)
        ).text
        trace = rewritten(optimizer, text).trace
    except (UserError, PassError):
        return rewrite
    is_same = number < len(trace) and trace[number].pattern == rewrite.pattern
    return trace[number] if is_same else rewrite
