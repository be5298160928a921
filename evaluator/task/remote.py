"""An evaluation on another machine, whose reproducer must come back to this one."""

import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from hloeval.evaluator.results.context import hardware
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.steps import Evaluation, evaluate

Files = dict[str, bytes]


def evaluate_remotely(worker: Worker, job: Job) -> tuple[Evaluation, Files]:
    """The evaluation, and the files that it would have written under the folder of failures."""
    home = job.method.failures
    with tempfile.TemporaryDirectory(prefix="hloeval-") as scratch:
        folder = Path(scratch) if home else None
        done = evaluate(worker, replace(job, method=replace(job.method, failures=folder)))
        files = {
            str(path.relative_to(scratch)): path.read_bytes().replace(
                scratch.encode(), bytes(home or Path())
            )
            if path.suffix != ".npz"
            else path.read_bytes()
            for path in Path(scratch).rglob("*")
            if path.is_file()
        }
    result = replace(done.result, machine=str(hardware()))
    if (found := result.counterexample) and found.folder and found.command:
        words = [word.replace(scratch, str(home)) for word in shlex.split(found.command)]
        there = found.folder.replace(scratch, str(home))
        found = replace(found, folder=there, command=shlex.join(words))
        result = replace(result, counterexample=found)
    return replace(done, result=result), files


def bring_home(job: Job, answer: tuple[Evaluation, Files]) -> Evaluation:
    evaluation, files = answer
    if home := job.method.failures:
        for name, content in files.items():
            write_file(home / name, content)
    return evaluation
