"""An evaluation on another machine, whose paths and reproducer must come back to this one."""

import json
import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from hloeval.evaluator.results.context import hardware
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.steps import evaluate


@dataclass(frozen=True)
class RemoteEvaluation:
    evaluation: Evaluation
    paths: list[str]
    """Where the job's files were over there."""
    files: dict[Path, bytes]
    """What was written under the folder of failures."""


def evaluate_remotely(worker: Worker, job: Job) -> RemoteEvaluation:
    with tempfile.TemporaryDirectory(prefix="hloeval-") as scratch:
        folder = Path(scratch)
        job = replace(job, method=replace(job.method, failures=job.method.failures and folder))
        done = evaluate(worker, job)
        written = filter(Path.is_file, folder.rglob("*"))
        files = {path.relative_to(folder): path.read_bytes() for path in written}
    done = replace(done, result=replace(done.result, machine=str(hardware())))
    return RemoteEvaluation(done, _paths(job), files)


def localized_evaluation(job: Job, answer: RemoteEvaluation) -> Evaluation:
    def here(text: str) -> str:
        for theirs, ours in zip(answer.paths, _paths(job), strict=True):
            text = text.replace(theirs, ours)
        return text

    def localized(value: object, key: str = "") -> object:
        if isinstance(value, dict):
            return {name: localized(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [localized(item) for item in value]
        if not isinstance(value, str):
            return value
        return shlex.join(map(here, shlex.split(value))) if key == "command" else here(value)

    def localized_result(result: Result) -> Result:
        if (found := result.counterexample) and found.folder and found.command:
            command = str(localized(found.command, "command"))
            found = replace(found, folder=here(found.folder), command=command)
        return replace(
            result,
            message=here(result.message),
            notices=tuple(map(here, result.notices)),
            file=result.file and here(result.file),
            counterexample=found,
            forced=result.forced and localized_result(result.forced),
        )

    for path, content in answer.files.items():
        if path.suffix == ".json":
            content = json.dumps(localized(json.loads(content)), indent=2).encode()
        write_file((job.method.failures or Path()) / path, content)
    return replace(answer.evaluation, result=localized_result(answer.evaluation.result))


def _paths(job: Job) -> list[str]:
    plugins = [path.resolve() for path in job.optimizer.plugins]
    paths = [job.ref.path, job.method.check.inputs, job.method.failures, *plugins]
    return [str(path) for path in paths if path is not None]
