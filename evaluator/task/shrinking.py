"""What `evaluate shrink` does with one program. It only steers a worker, and imports no JAX."""

from dataclasses import dataclass

from hloeval.common.errors import UserError
from hloeval.evaluator.explain.finding import Effort, explained
from hloeval.evaluator.results.records import Status
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.job import Job


@dataclass(frozen=True)
class Shrinking:
    status: Status
    summary: str
    module: str | None = None


def shrink_job(worker: Worker, job: Job, seconds: float) -> Shrinking:
    done = steps.checked(worker, job, steps.rewrite(worker, job))
    result, ops = done.result, done.result.baseline.ops
    if result.fault == "input":
        raise UserError(result.message)
    if result.passed:
        return Shrinking(Status.OK, f"{result.program} is {result.equivalence}: nothing to shrink.")
    if (finding := steps.finding_in(job, done)) is None:
        return Shrinking(result.status, f"{result.program}: {result.message}\nNo fault to keep.")
    finding = explained(worker, finding, Effort(seconds, keeps_small=True))
    result, found, lines = finding.result, finding.result.counterexample, []
    if found and found.pass_name:
        lines.append(f"First wrong rewrite: {found.pattern}, in the pass {found.pass_name}")
    elif result.blamed:
        lines.append(f"Patterns to blame: {', '.join(result.blamed)}")
    shrunk = f"Shrunk from {ops} ops to {result.baseline.ops}: " if found else ""
    lines += [f"{shrunk}{result.message}", *result.notices[len(done.result.notices) :]]
    lines += [f"Replay: {found.command}"] if found and found.command else []
    module = (found and found.module) or finding.evidence.subject.text
    return Shrinking(result.status, "\n".join(lines), module)
