"""Jobs whose candidates are given, not made."""

from dataclasses import replace
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.session import Session
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.task.sweep import Sweep
from hloeval.programs.ref import ProgramRef


def paired_jobs(
    session: Session, baseline: str, candidate: str, plugins: tuple[Path, ...], method: Method
) -> list[Job]:
    """One program on each side makes a pair, whatever their names. Several pair up by name."""
    if baseline == candidate == "-":
        raise UserError("only one of the two modules can come from standard input.")
    sweep = Sweep(backends=(method.check.backend,))
    firsts, seconds = (
        session.jobs([spec], [Passes(plugins=plugins)], method, sweep)
        for spec in (baseline, candidate)
    )
    if len(firsts) == len(seconds) == 1:
        return [replace(firsts[0], candidate=seconds[0].ref)]
    by_name = {job.ref.name: job.ref for job in seconds}
    # Within one file of several programs, each name starts with the file's own.
    stems = Path(baseline).stem, Path(candidate).stem
    found = [
        by_name.get(job.ref.name) or by_name.get(job.ref.name.replace(*stems, 1)) for job in firsts
    ]
    if not any(found):
        raise UserError(
            f"{baseline} holds {len(firsts)} programs and {candidate} {len(seconds)}, and no "
            "names match. Give one program on each side; --entry chooses a function."
        )
    return [
        replace(job, candidate=ref or _missing(job.ref.name, candidate))
        for job, ref in zip(firsts, found, strict=True)
    ]


def _missing(name: str, where: str) -> ProgramRef:
    return ProgramRef(name, "module", error=f"{where} holds no program {name!r} to compare with.")
