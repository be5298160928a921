"""An outside program as the optimizer. Plain data; imports no JAX."""

import re
import shlex
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers.bisection import fewest_patterns
from hloeval.evaluator.optimizers.optimizer import Blame, Inquiry, Optimizer, Source
from hloeval.evaluator.optimizers.steps import NAME, Steps
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import REWRITING
from hloeval.passes.outcome import Outcome, PassError, PassFailure, PassRun, Rewrite

_CHECK = re.compile(r"check\.(?:expect_|eq\b)")


@dataclass(frozen=True)
class Command(Optimizer):
    line: str
    """--opt-cmd, or the tools and flags of a test's RUN line."""
    steps: Steps

    @classmethod
    def parse(cls, line: str, patterns: tuple[str, ...] = ()) -> Self:
        return cls(line, Steps.parse(line, patterns))

    @property
    def label(self) -> str:
        return self.line

    def rewrite(self, text: str, source: Source | None = None) -> Outcome:
        from hloeval.programs.load import load_printed

        written, start = _as_written(self.steps, source), time.perf_counter()
        printed = self.steps.run(written or text, self.settings.disabled)
        seconds = time.perf_counter() - start
        options = replace(source.options, entry=source.ref.entry) if source and written else None
        try:
            return outcome_of(text, load_printed(printed, "its output", options).text, seconds)
        except UserError as error:
            raise unreadable(error) from None

    def blame(self, inquiry: Inquiry) -> Blame:
        """The fewest patterns with which it still goes wrong."""
        off = self.settings.disabled
        if not (names := [name for name in self._patterns(inquiry) if name not in off]):
            return Blame(self)

        def only(enabled: Sequence[str]) -> Optimizer:
            disabled = off | (set(names) - set(enabled))
            # An empty list is passed on too: a wrapper may choose its patterns in another way.
            steps = replace(self.steps, is_choosing=True)
            return replace(self, steps=steps, settings=replace(self.settings, disabled=disabled))

        def fails_with(enabled: Sequence[str]) -> bool:
            return inquiry.shows_fault(only(enabled))

        likely = [name for name in names if name in inquiry.suspects]
        blamed = fewest_patterns(likely, fails_with) if likely else None
        blamed = fewest_patterns(names, fails_with) if blamed is None else blamed
        if blamed is None:
            return Blame(self, notice="no blame: the fault is gone once patterns can be chosen")
        if not blamed:
            return Blame(self, notice="no blame: the fault stays with every pattern off")
        return Blame(only(blamed), tuple(blamed))

    def _patterns(self, inquiry: Inquiry) -> list[str]:
        """Those of --patterns, or else those that the command writes down before it starts work."""
        if self.steps.patterns:
            return list(self.steps.patterns)
        with tempfile.NamedTemporaryFile(prefix="hloeval-") as file:
            offer, module = Path(file.name), (inquiry.text, inquiry.source)
            with suppress(PassError, WorkerFailure):
                inquiry.worker.call(_ask, self.steps, *module, offer, inquiry.timeout)
            return list(dict.fromkeys(offer.read_text(errors="replace").split()))

    def command_line(self) -> str | None:
        return self.steps.line(self.settings.disabled)

    def flags(self, moved: Callable[[str], str]) -> Sequence[str]:
        line = self.command_line() or self.line
        return [f"--opt-cmd={shlex.join(map(moved, shlex.split(line)))}"]


def outcome_of(baseline: str, candidate: str, seconds: float) -> Outcome:
    """A changed module counts as one rewrite."""
    from hloeval.ir.raw import count_ops, normalized

    before, after = count_ops(baseline), count_ops(candidate)
    runs = (PassRun(NAME, seconds, after, None),)
    spellings = {normalized(text).replace(" public @", " @") for text in {baseline, candidate}}
    if len(spellings) == 1:
        return Outcome(baseline, before, before, passes=runs)
    trace = (Rewrite(NAME, NAME, "", supporting=False),)
    return Outcome(candidate, before, after, trace, passes=runs)


def unreadable(error: UserError, module_pass: str | None = None) -> PassError:
    """The fault of the command or of this pass, for an error in loading its output."""
    from hloeval.programs.files.refusal import ForeignOp

    is_foreign = isinstance(error.__cause__, ForeignOp)
    kind: PassFailure = "other dialect" if is_foreign else "invalid IR"
    return PassError(module_pass or NAME, module_pass, str(error), kind)


def _as_written(steps: Steps, source: Source | None) -> str | None:
    from hloeval.programs.load import as_written

    if source is None or source.ref.private:  # a tool may drop a private function as dead
        return None
    if steps.reads_generic:  # the file as written may hold what jaxlib cannot parse
        return None
    text, options = as_written(source.ref, source.options), source.options
    # Loading turned the constants of StableHLO's own tests into arguments.
    is_lifted = text and options.runnable and options.lifts_inputs and _CHECK.search(text)
    return None if is_lifted else text


def _ask(steps: Steps, text: str, source: Source | None, offer: Path, timeout: float) -> None:
    with stage(REWRITING, timeout):
        steps.run(_as_written(steps, source) or text, offer=offer)
