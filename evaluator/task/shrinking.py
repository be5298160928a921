"""What `evaluate shrink` does with one program. It only steers a worker, and imports no JAX."""

from dataclasses import dataclass

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.explain.counterexample import annotated, blame
from hloeval.evaluator.explain.reproducer import folder_for, write_reproducer
from hloeval.evaluator.explain.shrink.failures import shrink, shrink_error, shrink_pair
from hloeval.evaluator.results.records import Status
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps, work
from hloeval.evaluator.task.job import Job


@dataclass(frozen=True)
class Shrinking:
    status: Status
    summary: str
    module: str | None = None


def shrink_job(worker: Worker, job: Job, seconds: float) -> Shrinking:
    rewritten, options = steps.rewrite(worker, job), job.method.check
    result = rewritten.result
    if rewritten.pair is None:
        if result.fault == "input":
            raise UserError(result.message)
        if result.fault != "pass":
            return Shrinking(result.status, result.message)
        smallest = shrink_error(worker, worker.call(work.load_subject, job), job.optimizer, seconds)
        return Shrinking(Status.FINDING, result.message, smallest.text)
    subject, candidate = rewritten.pair.subject, rewritten.pair.candidate
    verdict = check_in(worker, subject, candidate, options)
    if verdict.passed:
        return Shrinking(Status.OK, f"{subject.name} is {verdict.equivalence}: nothing to shrink.")
    if (witness := verdict.witness) is None:
        status = steps.judged(result, verdict).status
        return Shrinking(status, f"{subject.name}: {verdict.message}\nNo wrong value to keep.")
    lines, optimizer = [], None if job.candidate else job.optimizer
    if optimizer is None:
        small = shrink_pair(worker, subject, candidate, witness, options)
    else:
        if rewrite := blame(worker, subject, optimizer, witness, options):
            lines.append(f"First wrong rewrite: {rewrite.pattern}, in the pass {rewrite.pass_name}")
        pattern = rewrite.pattern if rewrite else None
        small = shrink(worker, subject, optimizer, witness, options, seconds, pattern)
    lines.append(f"Shrunk from {result.baseline.ops} ops to {small.ops}: {small.witness}")
    if job.method.failures is not None:
        texts = small.subject.text, small.candidate
        folder = folder_for(job.method.failures, subject.name, *texts)
        command = write_reproducer(folder, subject.name, texts, small.witness, options, optimizer)
        lines.append(f"Replay: {command}")
    return Shrinking(Status.FINDING, "\n".join(lines), annotated(small))
