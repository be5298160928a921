import shlex
import time
from pathlib import Path

import pytest
from command_line import chain
from stored_results import document, result

from hloeval.evaluator.results.store import read_results
from hloeval.evaluator.runtime.errors import WorkerFailure, failure_of
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.evaluator.task import resume
from hloeval.evaluator.task.recording import failed, untimed
from hloeval.evaluator.task.resume import ResultFile

CONTEXT = document().context


def sweep(path, results):
    """The file of a run that has these results and has not ended yet."""
    file = ResultFile(path, CONTEXT, [each.key for each in results])
    for each in results:
        file.add(each)
    return file


def resumed(path, results):
    return list(ResultFile(path, CONTEXT, []).resume(results).values())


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
        result("late", "inconclusive", failure=failure_of(late.value)),
        untimed(result("late to time"), late.value),
    ]
    sweep(tmp_path / "r.json", results).close()
    assert resumed(tmp_path / "r.json", results) == results[:1]


def run(cli, line):
    done = cli("-j1 --no-timing --json r.json --resume", *shlex.split(line))
    return done, read_results(Path("r.json")).results


def test_a_pass_does_not_outlive_the_program_behind_a_wrapper(cli):
    Path("a.mlir").write_text(chain("abs"))
    Path("wrapper").write_text('#!/bin/sh\nexec sed -f "$(echo hidden).sed"\n')
    Path("wrapper").chmod(0o755)
    Path("hidden.sed").write_text("")
    assert run(cli, "a.mlir --opt-cmd ./wrapper")[0].status == 0
    assert "1 of 1 results were there" in run(cli, "a.mlir --opt-cmd ./wrapper")[0].err
    Path("hidden.sed").write_text("s/abs/negate/")
    done, (found,) = run(cli, "a.mlir --opt-cmd ./wrapper")
    assert (done.status, found.equivalence) == (1, "different")


def test_a_row_does_not_outlive_its_tolerance(cli):
    Path("a.mlir").write_text(chain("sine"))
    Path("b.mlir").write_text(chain("abs"))
    wrong = "--opt-cmd 'sed s/sine/cosine/'"
    done, (loose,) = run(cli, f"a.mlir {wrong} --atol 1e38")
    assert (done.status, loose.tolerance) == (0, {"atol": 1e38}) and "within atol 1e+38" in done.out
    done, kept = run(cli, f"b.mlir {wrong}")
    assert (done.status, kept) == (2, (loose,)) and "--atol 1e+38" in done.err
    assert run(cli, f"a.mlir {wrong}")[1][0].equivalence == "different"
