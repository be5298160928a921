"""The greedy driver: applies passes to a module until none of their patterns fires."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from jaxlib.mlir import ir

from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, tick
from hloeval.ir.module import Module
from hloeval.ir.types import is_inexact
from hloeval.passes.core.choice import UNPROFITABLE
from hloeval.passes.core.patterns import Pass, Pattern
from hloeval.passes.core.recording import RECORDERS
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.stages import Stages
from hloeval.passes.core.target import Target
from hloeval.passes.core.worklist import stale_ops
from hloeval.passes.outcome import Decision, PassError, PassRun, Remark, Rewrite
from hloeval.passes.settings import Settings

_ROUND_LIMIT = 100


class LimitReached(Exception):
    """`Settings.rewrite_limit` rewrites have been made."""


class Setup(NamedTuple):
    """How one pass runs at its place in a pipeline."""

    options: Any
    settings: Settings


class Driver:
    """The names in its settings are canonical."""

    def __init__(self, module: Module, settings: Settings, target: Target) -> None:
        self.module, self.settings, self.target = module, settings, target
        self.trace: list[Rewrite] = []
        self.remarks: dict[object, Remark] = {}
        self.runs: list[PassRun] = []
        self.decisions: dict[str, Decision] = {}
        self.declines: dict[str, str] = {}
        self.stages = Stages(settings.most_stages)
        self._sweepers: list[_Sweeper] = []

    def run(self, setups: Mapping[Pass, Setup], chosen: Sequence[str]) -> None:
        """Run passes, given in order, to a fixpoint.

        After any change it starts again from the first. Passes that are not `chosen` only support.
        """
        sweepers = [self._sweeper(own, setups, own.name not in chosen) for own in setups]
        for _ in range((_ROUND_LIMIT + self.module.op_count) * len(sweepers)):
            before = len(self.trace)
            sweeper = next((each for each in sweepers if each.unchanged_since != before), None)
            if sweeper is None:
                return
            self._run_once(sweeper)
            if len(self.trace) == before:
                sweeper.unchanged_since = before
        last = self.trace[-1]
        raise PassError(last.pass_name, last.pattern, "it keeps rewriting, round after round")

    def continue_with(self, module: Module) -> None:
        """After a module pass. Any op of the new module may have been rewritten."""
        self.module.close()
        self.module, self._sweepers, module.first_rewrite = module, [], -1

    def _sweeper(self, own: Pass, setups: Mapping[Pass, Setup], supporting: bool) -> "_Sweeper":
        """Reuses the sweeper of an earlier run, which knows the ops that it has tried already."""
        key = own, [setups[each] for each in own.with_needs()]
        found = next((each for each in self._sweepers if each.key == key), None)
        if found is None:
            self._sweepers.append(found := _Sweeper(self, own, setups, supporting))
            found.key = key
        return found

    def verify(self, own: Pass, fired: set[str]) -> None:
        try:
            self.module.verify()
        except ir.MLIRError as error:
            cause = "it produced invalid IR: " + " ".join(str(error).split())[:600]
            raise PassError(
                own.name, fired.pop() if len(fired) == 1 else None, cause, "invalid IR"
            ) from None

    def _run_once(self, sweeper: "_Sweeper") -> None:
        own, start, before = sweeper.own, time.perf_counter(), len(self.trace)
        sweeper.sweep()
        if len(self.trace) > before:
            self.verify(own, {rewrite.pattern for rewrite in self.trace[before:]})
            if own.finish is not None:
                own.finish(sweeper.rewriter)
            if self.trace[-1].supporting:
                self.stages.offer(self.module)
        seconds, text = time.perf_counter() - start, None
        if self.settings.print_ir_after & {own.name, "all"}:
            if len(self.trace) > before or all(run.name != own.name for run in self.runs):
                text = str(self.module)
        self.runs.append(PassRun(own.name, seconds, self.module.op_count, text))


class _Sweeper:
    """Tries the patterns of one pass on the ops of the module."""

    def __init__(
        self, driver: Driver, own: Pass, setups: Mapping[Pass, Setup], supporting: bool
    ) -> None:
        self.own, self._driver, self._supporting = own, driver, supporting
        self._setups, (options, settings) = setups, setups[own]
        self.rewriter = Rewriter(driver.module, settings, driver.target, options, self._run_forced)
        enabled = [found for found in own.patterns if found.name not in settings.disabled]
        self._general = [found for found in enabled if not found.op_names]
        self._by_name = {
            name: [found for found in enabled if name in found.op_names or not found.op_names]
            for name in frozenset[str]().union(*(found.op_names for found in enabled))
        }
        self._restricted = {
            found
            for found in enabled
            if found.assumes - settings.assume or (settings.strict_fp and found.reassociates)
        }
        self._is_watched = bool(self._restricted) or driver.settings.rewrite_limit is not None
        self.key: object = None
        self.unchanged_since: int | None = None
        """The number of rewrites so far, when it last changed nothing."""
        self._tried: dict[Op, int] = {}
        """When no pattern fired on each op."""

    def sweep(self) -> None:
        own, rewriter, by_name, general = self.own, self.rewriter, self._by_name, self._general
        if not general and not any(self._driver.module.census[name] for name in by_name):
            return
        if own.looks_at != "operands":
            rewriter._analyses.clear()
        rewriter._chooser.module_flops = None
        ops = stale_ops(self._driver.module, self._tried, own.looks_at)
        pending = deque(ops if general else [op for op in ops if op.name in by_name])
        queued, budget = set(pending), 10_000 + 20 * self._driver.module.op_count
        while pending:
            op = pending.popleft()
            queued.discard(op)
            if op.erased or op._next is None:  # a terminator or a function
                continue
            for found in by_name.get(op.name, general):
                if (op.plain or found.any_types) and self._apply(found, op):
                    if (budget := budget - 1) < 0:
                        raise PassError(own.name, found.name, "it keeps rewriting its own output")
                    if own.revisits:
                        fresh = [o for o in dict.fromkeys(rewriter._touched) if o not in queued]
                        queued.update(fresh)
                        pending.extendleft(reversed(fresh))
                    rewriter._touched.clear()
                    break
            else:
                self._tried[op] = tick()

    def _apply(self, found: Pattern, op: Op) -> bool:
        driver, rewriter, reason = self._driver, self.rewriter, None
        if self._is_watched or RECORDERS:
            self._before_attempt(found, op)
        changes, start = rewriter._changes, tick()
        try:
            found.rewrite(op, rewriter)
        except Declined as declined:
            reason = str(declined)
        except (Exception, SystemExit) as error:
            raise PassError(
                self.own.name, found.name, describe_error(error, found.function)
            ) from error
        fired = rewriter._changes != changes
        if not (fired or reason or RECORDERS or rewriter._chooser.decisions):
            return False
        if fired and not self._supporting and driver.module.first_rewrite is None:
            driver.module.first_rewrite = start
        if RECORDERS:
            RECORDERS[-1].tried(fired, reason)
        self._record(found, op, fired, reason)
        return fired

    def _before_attempt(self, found: Pattern, op: Op) -> None:
        if len(self._driver.trace) == self._driver.settings.rewrite_limit:
            self._driver.verify(self.own, set())
            raise LimitReached
        is_restricted = found in self._restricted
        self.rewriter._check = partial(self._check, found, op) if is_restricted else None
        if RECORDERS:
            RECORDERS[-1].trying(found, op)

    def _check(self, found: Pattern, op: Op, drafts: Sequence[Op]) -> None:
        """Called at a pattern's first change, so that --explain lists only ops that match."""
        settings = self._driver.settings
        if missing := sorted(found.assumes - settings.assume):
            raise Declined(f"it needs {' '.join(f'--assume {name}' for name in missing)}")
        if callable(found.reassociates):
            reorders = not op.erased and found.reassociates(op)
        else:
            touched = (inner for outer in (op, *drafts) for inner in outer.walk())
            reorders = any(is_inexact(v.dtype) for o in touched for v in o.operands + o.results)
        if reorders:
            raise Declined("it would reorder float arithmetic, and --strict-fp is set")

    def _record(self, found: Pattern, op: Op, fired: bool, reason: str | None) -> None:
        driver, decisions = self._driver, self.rewriter._chooser.decisions
        if fired:
            driver.trace.append(Rewrite(self.own.name, found.name, op.location, self._supporting))
            if not self._supporting:
                driver.stages.offer(driver.module)
        elif reason and not self._supporting and not reason.endswith(UNPROFITABLE):
            driver.declines.setdefault(found.name, reason)
        for decision in decisions:
            driver.decisions[decision.site] = replace(decision, is_lowering=self.own.is_lowering)
        if driver.settings.explain and not self._supporting:
            where = (self.own.name, found.name, op.location)
            for decision in decisions:
                driver.remarks[decision.site] = Remark("cost", *where, _reasoning(decision))
            if fired:
                driver.remarks.pop(where, None)
                driver.remarks[len(driver.trace)] = Remark("fired", *where, found.summary)
            elif reason:
                if reason.endswith(UNPROFITABLE):
                    alone = f"--pass {self.own.name} " if self.own.is_lowering else ""
                    reason += f"; {alone}--force overrules that"
                driver.remarks[where] = Remark("declined", *where, reason)
        decisions.clear()

    def _run_forced(self, module: Module) -> None:
        settings = replace(self._driver.settings, force=True, explain=False, rewrite_limit=None)
        settings = replace(settings, print_ir_after=frozenset(), most_stages=0)
        setups = {own: Setup(self._setups[own].options, settings) for own in self.own.with_needs()}
        Driver(module, settings, self._driver.target).run(setups, [self.own.name])


def describe_error(error: BaseException, function: Callable[..., Any]) -> str:
    """The error, with the innermost line of the function's own file."""
    frames = traceback.extract_tb(error.__traceback__)
    source = getattr(getattr(function, "__code__", None), "co_filename", None)
    frame = ([frame for frame in frames if frame.filename == source] or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"


def _reasoning(decision: Decision) -> str:
    ranked = sorted(decision.costs.items(), key=lambda item: item[1])
    estimates = "; ".join(
        f"{name}: {seconds * 1e6:,.2f} us (mostly {decision.largest_parts[name]})"
        for name, seconds in ranked
    )
    return f"chose {decision.chosen}. Estimates: {estimates}"
