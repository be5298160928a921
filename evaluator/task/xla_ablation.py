"""What each of XLA's passes is worth on a program. It only steers a worker, and imports no JAX."""

from dataclasses import replace

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.results.records import Ablated, Result
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.runtime.xla_options import Compiler, without_passes
from hloeval.evaluator.task import work
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.timing.plan import run_time_estimate
from hloeval.evaluator.xla.comparison import SideCheck, checked_side, self_contained
from hloeval.evaluator.xla.dump import IMPORT, UNNAMED
from hloeval.programs.subject import Subject

_SLOWER, _LEAST_SECONDS = 1000, 5.0
"""A run that takes so much longer without a pass is given up: some loops then never end."""


def with_ablation(worker: Worker, job: Job, subject: Subject, result: Result) -> Result:
    """Each variant is checked, and then timed against XLA with all of its passes."""
    options = job.method.check
    whole, checkable = options.compilers[1], self_contained(worker, subject, options)
    own = checked_side(worker, checkable, options, SideCheck(whole))
    if own.verdict.candidate is None:
        raise BackendError(own.verdict.message)
    limit = min(worker.limits.timeout, max(_LEAST_SECONDS, _SLOWER * own.run_seconds))
    speedup = result.speedup or 1.0
    timings = {own.verdict.candidate.fingerprint: (1.0, Ablated("same HLO"))}
    found: dict[str, tuple[float | None, Ablated]] = {}
    for name in dict.fromkeys(name for name in own.passes if name not in (IMPORT, UNNAMED)):
        variant = without_passes(whole, [name])
        check = SideCheck(variant, baseline=whole, run_seconds=limit)
        try:
            verdict = checked_side(worker, checkable, options, check).verdict
            if not verdict.passed or verdict.candidate is None:
                found[name] = None, _untimed(verdict, limit)
                continue
            if (fingerprint := verdict.candidate.fingerprint) not in timings:
                timings[fingerprint] = _timed(worker, job, subject, (whole, variant), speedup)
            ratio, ablated = timings[fingerprint]
            found[name] = speedup * ratio, ablated
        except (BackendError, UserError, WorkerFailure) as error:
            is_crash = isinstance(error, WorkerFailure) and error.kind == "crash"
            found[name] = None, Ablated("needed" if is_crash else "undecided", message=str(error))
    return replace(
        result,
        ablation={name: each[0] for name, each in found.items()},
        ablated={name: each[1] for name, each in found.items()},
    )


def _timed(
    worker: Worker, job: Job, subject: Subject, compilers: tuple[Compiler, Compiler], speedup: float
) -> tuple[float, Ablated]:
    """The ratio is to XLA with all passes; a record's interval is to the result's baseline."""
    assert job.method.plan is not None
    texts, options = (subject.text, subject.text), job.method.check
    replicas = worker.call(work.time_pair, subject, texts, options, job.method.plan, compilers)
    found = run_time_estimate(replicas)
    return found.ratio, Ablated(found.verdict, (speedup * found.low, speedup * found.high))


def _untimed(verdict: Verdict, limit: float) -> Ablated:
    if verdict.fault == "pass" and verdict.failure and verdict.failure.kind == "timeout":
        return Ablated("needed", message=f"a run does not end within {limit:.3g} s")
    is_needed = verdict.equivalence == "different" or verdict.fault == "pass"
    unless = f", unless {', '.join(verdict.needs)} is assumed" * bool(verdict.needs)
    return Ablated("needed" if is_needed else "undecided", message=verdict.message + unless)
