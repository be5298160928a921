"""`evaluate run`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import (
    CHECKING,
    OUTPUT,
    TIMING,
    CheckFlags,
    ExplainFlags,
    FileFlags,
    Json,
    PassFlags,
    Programs,
    ProofOnly,
    Scheduler,
    SweepFlags,
    TimingFlags,
    TuneFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Status
from hloeval.evaluator.runtime import forkserver

if TYPE_CHECKING:
    from hloeval.evaluator.task.job import Method


@Parameter(name="*", group=TIMING)
@dataclass(frozen=True, kw_only=True)
class ProfileFlags:
    ablate: bool = False
    """For each pattern that fired, also time the rewrite without it."""
    phases: bool = False
    """Time each step from tracing to running; by default at all sizes, primal and reverse."""
    kernels: bool = False
    """Time each kernel with the XLA profiler, before and after."""
    kernel_pattern: Annotated[tuple[str, ...], Parameter(metavar="NAME=PATTERN")] = ()
    """Keep the kernels that match. PATTERN may end in :regex, :exact or :startswith."""
    group_by_pattern: bool = False
    """One row for each --kernel-pattern, not for each kernel."""

    def applied_to(self, method: "Method") -> "Method":
        from hloeval.evaluator.timing.kernel_groups import parse_grouping

        is_wanted = self.kernels or self.kernel_pattern or self.group_by_pattern
        grouping = parse_grouping(self.kernel_pattern, self.group_by_pattern) if is_wanted else None
        return replace(method, ablate=self.ablate, phases=self.phases, kernels=grouping)


def command(
    *programs: Programs,
    passes: PassFlags = PassFlags(),
    tuning: TuneFlags = TuneFlags(),
    explaining: ExplainFlags = ExplainFlags(),
    sweeping: SweepFlags = SweepFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    proof_only: ProofOnly = False,
    no_declined: Annotated[bool, Parameter(group=CHECKING)] = False,
    timing: TimingFlags = TimingFlags(),
    profiling: ProfileFlags = ProfileFlags(),
    json: Json = None,
    resume: Annotated[bool, Parameter(group=OUTPUT)] = False,
    workers: WorkerFlags = WorkerFlags(),
    scheduler: Scheduler = None,
) -> Status:
    """Rewrite programs, check the results, and time them.

    Without PROGRAMS, it takes the built-in programs that concern the passes.

    Args:
        no_declined: Do not check and time the rewrites that a named pass declines.
        resume: Keep what the --json file holds, and do only the rest.
    """
    forkserver.client()  # JAX loads there while this process imports the rest
    from hloeval.evaluator.cli.session import context_of, explain_context, method_of, open_session
    from hloeval.evaluator.timing.phases import DEFAULT_PROGRAMS

    if profiling.phases:
        programs = programs or DEFAULT_PROGRAMS
        modes, sizes = sweeping.mode or ("primal", "reverse"), sweeping.size or ("all",)
        sweeping = replace(sweeping, mode=modes, size=sizes)
    optimizers = [explaining.applied_to(optimizer) for optimizer in passes.optimizers()]
    sweep = sweeping.sweep()
    method = profiling.applied_to(method_of(files, checking, timing, passes.strict_fp, proof_only))
    # An outside optimizer gets the file as it is written, constants and all.
    load = replace(method.load, locations=explaining.explain, lifts_weights=passes.opt_cmd is None)
    method = replace(method, load=load, tune=tuning.budget(passes), tries_declined=not no_declined)
    if proof_only and (method.tune or method.phases or method.kernels):
        raise UserError(
            "--proof-only runs nothing, so it takes none of --tune, --phases and --kernels."
        )
    if method.ablate and (method.plan is None or method.tune or passes.opt_cmd is not None):
        raise UserError(
            "--ablate times the passes as they are, without each pattern. "
            "It takes none of --no-timing, --proof-only, --tune and --opt-cmd."
        )
    with open_session(workers, json, scheduler) as session:
        context = context_of(
            "run",
            checking.seed,
            passes,
            tuning,
            sweeping,
            files,
            checking,
            timing,
            proof_only=proof_only,
            no_declined=no_declined,
        )
        if explaining.explain:
            explain_context(context)
        jobs = session.jobs(programs, optimizers, method, sweep)
        document = session.evaluate(jobs, context, resume)
    return session.conclude(document)
