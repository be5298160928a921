"""A pipeline of passes as the optimizer. Plain data; imports no JAX."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.optimizers.bisection import shortest_failing_prefix
from hloeval.evaluator.optimizers.command import unreadable
from hloeval.evaluator.optimizers.definitions import defined_at
from hloeval.evaluator.optimizers.optimizer import Blame, Inquiry, Optimizer, Source, rewritten
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.passes.outcome import Outcome, PassError, Rewrite
from hloeval.passes.settings import Settings
from hloeval.programs.ref import LoadOptions

if TYPE_CHECKING:
    from hloeval.passes.pipeline import Pipeline, PipelineLike

_MOST_STAGES = 96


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
        has_native = "(" in self.pipeline
        return not (self.plugins or self.given or has_native)

    def passes(self) -> "Pipeline":
        """Names are looked up now, so load the plugins first."""
        from hloeval.passes.pipeline import parse_pipeline

        return self.given or parse_pipeline(self.pipeline)

    def priced_settings(self) -> Settings:
        """With the prices that were fitted for the machine that this runs on."""
        return replace(self.settings, prices=prices.stored(self.settings.backend))

    def rewrite(self, text: str, source: Source | None = None) -> Outcome:
        from hloeval.passes.driver import run_pipeline

        pipeline, options = self.passes(), source.options if source else LoadOptions()
        outcome = run_pipeline(text, pipeline, self.priced_settings())
        is_edited = any(outcome.fired[own.name] for own in pipeline.module_passes)
        return self._loaded(text, outcome, options) if is_edited and options.runnable else outcome

    def _loaded(self, text: str, outcome: Outcome, options: LoadOptions) -> Outcome:
        """A module pass can write whatever a command can, such as ops of another dialect."""
        from hloeval.passes.driver import run_pipeline
        from hloeval.programs.load import load_text

        options = replace(options, entry=None, shapes=(), lifts_inputs=False, lifts_weights=False)

        def is_refused(count: int) -> bool:
            settings = replace(self.priced_settings(), rewrite_limit=count)
            try:
                load_text(run_pipeline(text, self.passes(), settings).text, "its output", options)
            except UserError:
                return True
            return False

        try:
            return replace(outcome, text=load_text(outcome.text, "its output", options).text)
        except UserError as error:
            if is_refused(0):  # no pass is to blame for what the input holds already
                return outcome
            guilty = outcome.trace[shortest_failing_prefix(len(outcome.trace), is_refused) - 1]
            raise unreadable(error, guilty.pass_name) from None

    def choosing(self, choices: Mapping[str, str]) -> "Passes":
        """The same passes, with these choices of --tune in place of the cost model's."""
        return replace(self, settings=replace(self.settings, choices=choices, is_tuning=True))

    def intermediates(self, text: str) -> tuple[str, ...]:
        """For a worker to call. Some of the modules on the way, in order."""
        load_plugins(self.plugins)
        settings = replace(self.settings, most_stages=_MOST_STAGES)
        return replace(self, settings=settings).rewrite(text).stages

    def blame(self, inquiry: Inquiry) -> Blame:
        """The pattern that raised or else, by bisection, the first wrong rewrite."""
        try:
            blame = self._first_wrong(inquiry)
        except PassError as error:
            blame = Blame(self, (error.pattern,) if error.pattern else (), error.pass_name)
        except WorkerFailure as failure:
            blame = self._last_started(inquiry, failure)
        if not blame.patterns:
            return blame
        place = inquiry.worker.call(defined_at, self, blame.pass_name, blame.patterns[0])
        return replace(blame, defined_at=place)

    def _first_wrong(self, inquiry: Inquiry) -> Blame:
        def cut(count: int | None) -> "Passes":
            return replace(self, settings=replace(self.settings, rewrite_limit=count))

        def outcome_after(count: int | None) -> Outcome:
            return inquiry.worker.call(rewritten, cut(count), inquiry.text, None, inquiry.timeout)

        trace = outcome_after(None).trace

        if not trace or not inquiry.shows_fault(self):
            return Blame(
                self, notice="no blame: it did not happen again. Is the pass deterministic?"
            )
        number = shortest_failing_prefix(len(trace), lambda n: inquiry.shows_fault(cut(n))) - 1
        guilty = trace[number]
        if inquiry.source is not None and not inquiry.source.options.locations:
            guilty = inquiry.worker.call(_in_the_file, self, inquiry.source, number, guilty)
        blame = Blame(self, (guilty.pattern,), guilty.pass_name, guilty.location or None)
        try:
            return replace(
                blame, sides=(outcome_after(number).text, outcome_after(number + 1).text)
            )
        except PassError:  # the passes may go through a form that cannot be loaded
            return blame

    def _last_started(self, inquiry: Inquiry, failure: WorkerFailure) -> Blame:
        """A crash or a hang leaves no trace, so the pipeline is cut short instead."""
        stages = inquiry.worker.call(_stages, self)

        def fails_after(count: int) -> bool:
            spec = ",".join(spec for spec, _ in stages[:count])
            return inquiry.shows_fault(replace(self, pipeline=spec))

        if not any(name for _, name in stages):
            return Blame(self)
        count = shortest_failing_prefix(len(stages), fails_after)
        # The search gives up on a slow run sooner than the finding did, which is then no hang.
        if count == len(stages) and failure.kind != "crash" and not fails_after(count):
            return Blame(self)
        spec, name = stages[count - 1]
        return Blame(self, (name,), name) if name else Blame(self, notice=f"it happens in {spec}")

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


def _stages(optimizer: Passes) -> list[tuple[str, str | None]]:
    """Runs in a worker. Each stage as it is written, and its name if it is a module pass."""
    load_plugins(optimizer.plugins)
    stages = optimizer.passes().one_by_one()
    return [(str(each), each.passes[0].name if each.passes[0].edit else None) for each in stages]


def _in_the_file(optimizer: Passes, source: Source, number: int, rewrite: Rewrite) -> Rewrite:
    """Runs in a worker. A rewrite's location is a line of the module as loaded, which the user
    never sees. So the passes run again on the module with its source locations."""
    from hloeval.programs.load import load

    if not rewrite.location:  # a module pass changes no one place
        return rewrite
    try:
        text = load(
            source.ref, source.mode, source.size, replace(source.options, locations=True)
        ).text
        trace = rewritten(optimizer, text).trace
    except (UserError, PassError):
        return rewrite
    is_same = number < len(trace) and trace[number].pattern == rewrite.pattern
    return trace[number] if is_same else rewrite
