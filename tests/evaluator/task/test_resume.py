import time
from pathlib import Path

import pytest
from stored_results import document, result

from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.store import read_results
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.evaluator.task import resume
from hloeval.evaluator.task.digests import digests_of
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.resume import ResultFile
from hloeval.evaluator.task.steps import failed, untimed
from hloeval.programs.ref import ProgramRef

CONTEXT = document().context


def sweep(path, results):
    """The file of a run that has these results and has not ended yet."""
    file = ResultFile(path, CONTEXT, [each.key for each in results])
    for each in results:
        file.add(each)
    return file


def resumed(path, results):
    return list(ResultFile(path, CONTEXT, []).resume({r.key: r.digest for r in results}).values())


def test_a_long_sweep_writes_a_few_times_its_size(tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(resume, "write_file", lambda _, text: written.append(len(text)))
    sweep(tmp_path / "r.json", [result(f"p{k}") for k in range(1000)]).close()
    assert sum(written) < 8 * written[-1]


def test_a_killed_sweep_leaves_a_whole_file_and_loses_no_result(tmp_path):
    path, results = tmp_path / "r.json", [result(f"p{k}") for k in range(100)]
    sweep(path, results)
    assert 75 <= len(read_results(path).results) < 100
    with (tmp_path / ".r.json.journal").open("a") as journal:
        journal.write('{"program": "cut sh')
    assert resumed(path, results) == results
    assert list(read_results(path).results) == results
    assert list(tmp_path.iterdir()) == [path]


def test_what_a_limit_or_a_killed_worker_cut_short_is_done_again(tmp_path):
    with Worker(Limits(timeout=0.001)) as worker, pytest.raises(WorkerFailure) as late:
        worker.call(time.sleep, 60)
    killed = WorkerFailure("crash", "rewriting", "the worker crashed (Killed)")
    results = [
        result("sound"),
        result("wrong", "different"),
        failed(result("killed"), killed, "pass"),
        result("late", "inconclusive", message=str(late.value)),
        untimed(result("late to time"), late.value),
    ]
    sweep(tmp_path / "r.json", results).close()
    assert resumed(tmp_path / "r.json", results) == results[:2]


@pytest.mark.parametrize(
    ("optimizer", "edited"),
    [
        (Optimizer(command="./tool.sh"), "tool.sh"),
        (Optimizer(command="sh -c 'cat | sh tool.sh'"), "tool.sh"),
        (Optimizer(command="sed --file=tool.sh"), "tool.sh"),
        (Optimizer(command="env mine.py"), "rules/inner.py"),
        (Optimizer(plugins=(Path("mine.py"),)), "rules/inner.py"),
    ],
)
def test_a_digest_follows_the_code_that_runs(tmp_path, monkeypatch, optimizer, edited):
    monkeypatch.chdir(tmp_path)
    Path("rules").mkdir()
    Path("mine.py").write_text("import os, rules")
    Path("rules/__init__.py").write_text("from . import inner")
    Path(edited).write_text("# one")
    job = Job(ProgramRef("a", "module"), optimizer)
    before = digests_of([job])
    Path("unrelated.py").write_text("")
    assert digests_of([job]) == before
    Path(edited).write_text("# two")
    assert digests_of([job]) != before
