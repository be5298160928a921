"""No output replaces an input or a file of another kind, and no failed write goes unnoticed."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from command_line import EVALUATE, chain, write
from stored_results import document, mixed, saved, timed

from hloeval.evaluator.report.formats import render
from hloeval.evaluator.results.files import claimed
from hloeval.evaluator.results.outputs import Kind, kind_of


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--json a.mlir b.mlir", "a.mlir: it holds a module, not results"),
        ("diff a.mlir b.mlir --json mine.py", "not results"),
        ("gate b.mlir --json package.json", "it holds other JSON"),
        ("fuzz --json a.mlir", "it holds a module"),
        ("list --json r.json", "it holds results"),
        ("opt a.mlir -o r.json", "it holds results"),
        ("opt a.mlir -o a.mlir", "it is an input"),
        ("opt a.mlir -o link.mlir", "it is an input"),
        ("opt b.mlir --out-dir .", "it is an input"),
        ("shrink a.mlir -o a.mlir", "it is an input"),
        ("shrink a.mlir -o mine.py", "not a module"),
        ("report r.json -o trace.csv", "it holds a CSV trace"),
        ("report r.json --format html -o a.mlir", "it holds a module"),
        ("compare r.json r.json --json a.mlir", "it holds a module"),
    ],
)
def test_an_output_replaces_only_an_earlier_one(cli, line, cause):
    write(a="// RUN: opt\n" + chain("abs"), b=chain("negate"))
    Path("link.mlir").hardlink_to("a.mlir")
    Path("package.json").write_text('{"name": "mine"}')
    Path("trace.csv").write_text("kernel_name,duration_us\ndot,1\n")
    saved(Path("r.json"), mixed())
    before = contents()
    done = cli(line)
    assert (done.status, cause in done.err) == (2, True), done.err
    assert contents() == before


@pytest.mark.parametrize("format_", ["markdown", "html", "csv", "junit", "benchmark"])
def test_a_report_is_known_by_its_content(format_, tmp_path):
    (path := tmp_path / "out").write_text(render(format_, [mixed()]))
    assert kind_of(path) == Kind.REPORT


def test_results_are_known_however_they_were_reformatted(tmp_path):
    saved(path := tmp_path / "out", mixed())
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True), encoding="utf-16")
    assert kind_of(path) == Kind.RESULTS


def test_a_report_on_a_folder_ignores_its_own_output_there(cli):
    saved(Path("runs/r.json"), document(timed("a")))
    assert cli("compare runs/r.json runs/r.json --json runs/changes.json").status == 0
    assert [cli("report runs -o runs/benchmark.json").status for _ in range(2)] == [0, 0]


def test_a_second_run_is_kept_from_a_result_file(cli):
    write(a=chain("abs"))
    with claimed(Path("r.json")):
        done = cli("a.mlir --json r.json")
    assert (done.status, "another run is writing it" in done.err) == (2, True)
    assert cli("a.mlir --json r.json --no-timing -j 1").status == 0
    assert sorted(map(str, contents())) == ["a.mlir", "mine.py", "r.json"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_one_message_and_status_2(tmp_path, unbuffered):
    results = saved(tmp_path / "r.json", mixed())
    with (tmp_path / "out").open("w") as out:
        done = subprocess.run(
            [
                "sh",
                "-c",
                'ulimit -f 1; exec "$@"',
                "sh",
                *EVALUATE,
                "report",
                results,
                "--format=html",
            ],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
        )
    assert done.stderr == "evaluate: cannot write standard output: File too large.\n"
    assert done.returncode == 2
