"""Runs a pipeline on a module."""

import gc
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from jaxlib.mlir import ir

from hloeval.common.errors import UserError
from hloeval.common.mlir import new_context
from hloeval.passes import registry
from hloeval.passes.core.graph import Op
from hloeval.passes.core.module import Module
from hloeval.passes.core.patterns import Pass, Pattern
from hloeval.passes.core.rewriter import Declined, Rewriter
from hloeval.passes.outcome import Decision, Outcome, PassError, PassRun, Remark, Rewrite
from hloeval.passes.pipeline import Pipeline, PipelineLike, Stage, as_pipeline, check_settings
from hloeval.passes.settings import Settings

_ROUND_LIMIT = 100


def run_pipeline(text: str, pipeline: PipelineLike, settings: Settings | None = None) -> Outcome:
    """Raises PassError if a pass fails, and UserError if the text or the settings are bad."""
    settings = settings or Settings()
    pipeline = as_pipeline(pipeline)
    check_settings(settings, pipeline)
    with new_context(), ir.Location.unknown(), _rare_collections():
        try:
            module = Module(text)
        except ir.MLIRError as error:
            raise UserError(" ".join(str(error).split())[:1000]) from None
        try:
            return _Run(module, pipeline, settings).outcome(text)
        finally:
            module.close()


@contextmanager
def _rare_collections() -> Iterator[None]:
    """The handles are many and long-lived; at its usual pace the collector doubles the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, 20, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class _LimitReached(Exception):
    pass


class _Run:
    def __init__(self, module: Module, pipeline: Pipeline, settings: Settings) -> None:
        self.module, self.pipeline, self.settings = module, pipeline, settings
        self.disabled = set(map(registry.canonical, settings.disabled))
        self.printed = {
            n if n == "all" else registry.find_pass(n).name for n in settings.print_ir_after
        }
        self.trace: list[Rewrite] = []
        self.remarks: dict[object, Remark] = {}
        self.runs: list[PassRun] = []
        self.decisions: dict[str, Decision] = {}

    def outcome(self, text: str) -> Outcome:
        ops_before = self.module.op_count
        try:
            for stage in self.pipeline.stages:
                self.run_stage(stage)
        except _LimitReached:
            pass
        is_cut_short = self.settings.rewrite_limit is not None and self.trace
        changed = is_cut_short or any(not rewrite.supporting for rewrite in self.trace)
        return Outcome(
            str(self.module) if changed else text,
            ops_before,
            self.module.op_count if changed else ops_before,
            tuple(self.trace),
            tuple(self.remarks.values()),
            tuple(self.runs),
            tuple(self.decisions.values()),
        )

    def run_stage(self, stage: Stage) -> None:
        """After any change, start again from the first pass, until none changes anything."""
        chosen = stage.passes
        needed = [registry.find_pass(name) for own in chosen for name in own.needs]
        order = list({own.name: own for own in [*needed, *chosen]}.values())
        options = {own.name: self.pipeline.options_of(own, stage, self.settings) for own in order}
        at_rest: dict[str, int] = {}
        for _ in range((_ROUND_LIMIT + self.module.op_count) * len(order)):
            own = next((own for own in order if at_rest.get(own.name) != len(self.trace)), None)
            if own is None:
                return
            before = len(self.trace)
            self.run_pass(own, options[own.name], own.name not in self.pipeline.pass_names)
            if len(self.trace) == before:
                at_rest[own.name] = before
        last = self.trace[-1]
        raise PassError(last.pass_name, last.pattern, "it keeps rewriting, round after round")

    def run_pass(self, own: Pass, options: Any, supporting: bool) -> None:
        start, before = time.perf_counter(), len(self.trace)
        rewriter = Rewriter(self.module, self.settings, options, partial(self.force, own, options))
        try:
            self.sweep(own, rewriter, supporting)
        finally:
            self.decisions |= {decision.site: decision for decision in rewriter._decisions}
        if len(self.trace) > before:
            self.verify(own, {rewrite.pattern for rewrite in self.trace[before:]})
            if own.finish is not None:
                own.finish(self.module)
        seconds = time.perf_counter() - start
        is_first = all(run.name != own.name for run in self.runs)
        is_shown = self.printed & {own.name, "all"} and (is_first or len(self.trace) > before)
        text = str(self.module) if is_shown else None
        self.runs.append(PassRun(own.name, seconds, self.module.op_count, text))

    def force(self, own: Pass, options: Any, module: Module) -> None:
        settings = Settings(True, self.settings.strict_fp, self.settings.disabled)
        stage = Stage(own.name, tuple(asdict(options).items()), own)
        _Run(module, Pipeline((stage,)), settings).run_stage(stage)

    def sweep(self, own: Pass, rewriter: Rewriter, supporting: bool) -> None:
        enabled = [found for found in own.patterns if found.name not in self.disabled]
        general = [found for found in enabled if not found.op_names]
        by_name = {
            name: [found for found in enabled if name in found.op_names or not found.op_names]
            for found in enabled
            for name in found.op_names
        }
        ops = [op for op in self.module.ops() if general or op.name in by_name]
        pending, queued = deque(ops), set(ops)
        budget = 10_000 + 20 * self.module.op_count
        while pending:
            op = pending.popleft()
            queued.discard(op)
            if op.erased or op.parent is None or op is op.parent.terminator:
                continue
            for found in by_name.get(op.name, general):
                takes = op.plain or found.any_types
                if takes and self.apply(own, found, op, rewriter, supporting):
                    if (budget := budget - 1) < 0:
                        raise PassError(own.name, found.name, "it keeps rewriting its own output")
                    if own.revisits:
                        fresh = [
                            new for new in dict.fromkeys(rewriter._touched) if new not in queued
                        ]
                        queued.update(fresh)
                        pending.extendleft(reversed(fresh))
                    rewriter._touched.clear()
                    break

    def apply(
        self, own: Pass, found: Pattern, op: Op, rewriter: Rewriter, supporting: bool
    ) -> bool:
        if len(self.trace) == self.settings.rewrite_limit:
            self.verify(own, set())
            raise _LimitReached
        changes, decided, reason = rewriter._changes, len(rewriter._decisions), None
        try:
            found.rewrite(op, rewriter)
        except Declined as declined:
            reason = str(declined)
        except (Exception, SystemExit) as error:
            raise PassError(own.name, found.name, _describe(error, found)) from error
        fired = rewriter._changes != changes
        if fired:
            self.trace.append(Rewrite(own.name, found.name, op.location, supporting))
        if self.settings.explain and not supporting:
            where = (own.name, found.name, op.location if fired or reason else "")
            for decision in rewriter._decisions[decided:]:
                self.remarks[decision.site] = Remark("cost", *where, _reasoning(decision))
            if fired:
                self.remarks.pop(where, None)
                self.remarks[len(self.trace)] = Remark("fired", *where, found.summary)
            elif reason:
                self.remarks[where] = Remark("declined", *where, reason)
        return fired

    def verify(self, own: Pass, fired: set[str]) -> None:
        try:
            self.module.verify()
        except ir.MLIRError as error:
            cause = "it produced invalid IR: " + " ".join(str(error).split())[:600]
            raise PassError(own.name, fired.pop() if len(fired) == 1 else None, cause) from None


def _describe(error: BaseException, found: Pattern) -> str:
    """The error, with the innermost line of the pattern's own file."""
    frames = traceback.extract_tb(error.__traceback__)
    source = getattr(getattr(found.rewrite, "__code__", None), "co_filename", None)
    frame = ([frame for frame in frames if frame.filename == source] or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"


def _reasoning(decision: Decision) -> str:
    ranked = sorted(decision.costs.items(), key=lambda item: item[1])
    estimates = "; ".join(
        f"{name}: {seconds * 1e6:,.2f} us (mostly {decision.largest_parts[name]})"
        for name, seconds in ranked
    )
    return f"chose {decision.chosen}. Estimates: {estimates}"
