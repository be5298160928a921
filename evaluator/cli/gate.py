"""`evaluate gate`."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.compilers import CompilerFlags
from hloeval.evaluator.cli.options import (
    GATE,
    XLA,
    CheckFlags,
    FileFlags,
    Json,
    PassFlags,
    Programs,
    SweepFlags,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.cli.values import PERCENT
from hloeval.evaluator.results.records import Document, Status, worst


@Parameter(name="*", group=GATE)
@dataclass(frozen=True, kw_only=True)
class GateFlags:
    baseline: Annotated[str | None, Parameter(metavar="DIR|GIT_REF")] = None
    """Compare with saved modules, or with the passes of a ref. Else with the unoptimized ones."""
    save: Annotated[Path | None, Parameter(metavar="DIR")] = None
    """Write the rewritten modules here as a baseline, unless there is a finding."""
    threshold: Annotated[float, PERCENT] = 0.05
    """Fail on a confirmed slowdown past this."""
    compile_threshold: Annotated[float | None, PERCENT] = None
    """Fail too if compile time grows by more."""
    memory_threshold: Annotated[float | None, PERCENT] = None
    """Fail too if a module's memory grows by more."""
    pass_threshold: Annotated[float | None, PERCENT] = None
    """Fail too if the passes' own time grows by more. Needs a git ref as the baseline."""


def command(
    *programs: Programs,
    gating: GateFlags = GateFlags(),
    passes: PassFlags = PassFlags(),
    xla: Annotated[bool, Parameter(group=XLA)] = False,
    compilers: CompilerFlags = CompilerFlags(),
    sweeping: SweepFlags = SweepFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    timing: TimingFlags = TimingFlags(),
    json: Json = None,
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Fail on a wrong result, a failing pass, a rewrite that stopped firing, or a slowdown.

    Args:
        xla: Gate XLA itself, as `evaluate xla` judges it. --option and --against imply this.
    """
    from hloeval.evaluator.cli.known import KnownFindings
    from hloeval.evaluator.cli.session import context_of, method_of, open_session
    from hloeval.evaluator.gate.checkout import checked_out
    from hloeval.evaluator.gate.decision import GatePlan, Thresholds
    from hloeval.evaluator.gate.procedure import Gate
    from hloeval.evaluator.gate.saved import read_baseline, read_index, save_baseline

    if xla := xla or compilers.is_given:
        _check_xla_flags(gating, passes)
    optimizers, method = passes.optimizers(), method_of(files, checking, timing, passes.strict_fp)
    folder = Path(gating.baseline) if gating.baseline and Path(gating.baseline).is_dir() else None
    ref = None if folder else gating.baseline
    is_timed = not timing.no_timing and not (gating.save and gating.baseline is None)
    is_timed = is_timed and (compilers.is_given or not xla)
    _check_flags(gating, is_timed, ref)
    known = KnownFindings()
    thresholds = Thresholds(
        gating.threshold, gating.compile_threshold, gating.pass_threshold, gating.memory_threshold
    )
    with ExitStack() as stack:
        tree = None if ref is None else stack.enter_context(checked_out(ref))
        if tree is not None:
            tree.check_command(optimizers[0])
        session = stack.enter_context(open_session(workers, json))
        groups = (gating, compilers if xla else passes, sweeping, files, checking, timing)
        context = context_of("gate", checking.seed, *groups, xla=xla)
        if xla:
            optimizer, method, context = compilers.resolved(
                session, method, context, sweeping.sweep()
            )
            optimizers = [replace(optimizer, plugins=passes.plugin)]
        commit = read_index(folder).commit if folder else tree.commit if tree else None
        context = replace(context, baseline_commit=commit)
        jobs = session.jobs(programs, optimizers, method, sweeping.sweep())
        baseline = read_baseline(folder, jobs) if folder else tree
        seconds = (timing.time_budget or GatePlan.seconds) if is_timed else None
        gate = Gate(session.local, baseline, thresholds, seconds)
        checked = gate.check(jobs)
        refs = [job.ref for job in jobs]
        results = known.mark(refs, gate.compare(checked))
        document = Document(session.with_devices(context, jobs), results)
        status = session.conclude(document, saves=True, epilogue=known.suggestion(refs, results))
    if gating.save is not None:
        if worst(result.status for result in document.results) == Status.FINDING:
            print(f"Nothing was saved in {gating.save}, as there is a finding.", file=sys.stderr)
        else:
            sound = [pair for pair in checked if pair[1].result.status != Status.FINDING]
            save_baseline(gating.save, sound, context.commit)
    return status


def _check_xla_flags(gating: GateFlags, passes: PassFlags) -> None:
    if gating.baseline or gating.save or replace(passes, plugin=()) != PassFlags():
        raise UserError(
            "with --xla, --option or --against the gate compiles the programs as they are. "
            "It then takes no --baseline, no --save, and no flag or setting that chooses passes."
        )


def _check_flags(gating: GateFlags, is_timed: bool, ref: str | None) -> None:
    from hloeval.evaluator.gate.saved import read_index
    from hloeval.evaluator.results.files import check_writable_folder

    if gating.pass_threshold is not None and ref is None:
        raise UserError("--pass-threshold needs --baseline GIT_REF, to run the old passes now.")
    if not is_timed and gating.baseline and (gating.pass_threshold or gating.compile_threshold):
        raise UserError("--pass-threshold and --compile-threshold need timing. Drop --no-timing.")
    if gating.save is not None:
        check_writable_folder(gating.save)
        read_index(gating.save)
