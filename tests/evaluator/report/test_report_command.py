import json
import subprocess
import sys
from dataclasses import replace

import pytest
from stored_results import document, mixed, saved, timed

from hloeval.evaluator.cli.main import evaluate
from hloeval.evaluator.report.history import result_files, runs_of
from hloeval.evaluator.results.records import Hardware
from hloeval.evaluator.results.store import read_results


@pytest.fixture
def folder(tmp_path):
    """The names' order is not that of the dates."""
    for name, day, after in [("b.json", 1, 1e-3), ("c.JSON", 2, 1e-3), ("a.json", 3, 2e-3)]:
        saved(tmp_path / "runs" / name, document(timed("p", after=after, seed=day), day=day))
    return tmp_path / "runs"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("r.md", "### hloeval"),
        ("r.HTML", "<!doctype html>"),
        ("r.csv", "program,"),
        ("r.xml", "<?xml"),
        ("r.json", "["),
    ],
)
def test_the_name_of_the_output_tells_the_format(tmp_path, name, start):
    results = saved(tmp_path / "results.json", mixed())
    assert evaluate(["report", results, "-o", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_the_newest_run_is_the_current_one(folder, capsys):
    assert evaluate(["report", str(folder), str(folder / "a.json")]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("### hloeval: 1 slower\n\nResults of `3abcdef")
    assert "stored time of `2abcdef" in printed


def test_previous_overrules_the_dates(folder, capsys):
    assert evaluate(["report", str(folder), "--previous", str(folder / "a.json")]) == 0
    assert capsys.readouterr().out.startswith("### hloeval: 1 faster\n\nResults of `2abcdef")


def test_parts_of_one_commit_make_one_run(tmp_path):
    elsewhere = Hardware("Other CPU", 4)
    saved(tmp_path / "1.json", document(timed("a")))
    saved(tmp_path / "2.json", document(timed("b"), hardware=elsewhere))
    saved(tmp_path / "3.json", document(timed("a", seed=1)))
    saved(tmp_path / "4.json", document(timed("c"), day=2))
    runs = runs_of(map(read_results, result_files([tmp_path])))
    assert [[r.program for r in run.results] for run in runs] == [["a", "b"], ["a"], ["c"]]
    assert [r.machine for r in runs[0].results] == [None, str(elsewhere)]


@pytest.mark.parametrize("format_", ["markdown", "html", "csv", "junit"])
def test_a_file_with_only_the_required_fields(tmp_path, capsys, format_):
    names = {"program": "bare", "pipeline": "default", "backend": "cpu", "mode": "primal"}
    figures = {"rewrites": 1, "equivalence": "identical", "speed": "faster", "speedup": 2}
    content = {"format": 1, "context": {}, "results": [names | figures | {"interval": [1.5, 3]}]}
    (tmp_path / "bare.json").write_text(json.dumps(content))
    assert evaluate(["report", str(tmp_path / "bare.json"), "--format", format_]) == 0
    assert "faster" in capsys.readouterr().out


def test_refusals_lose_nothing(folder, tmp_path, capsys):
    first, second = str(folder / "a.json"), str(folder / "b.json")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    (tmp_path / "empty").mkdir()
    for arguments, message in [
        ([], "name a result file"),
        ([str(tmp_path / "empty")], "holds no .json file"),
        ([first, "-o", first], "it is an input"),
        ([first, "-o", second], "it holds results"),
        ([first, "-o", f"{second}/r.md"], "cannot write"),
        ([first, "-o", str(tmp_path / "r.pdf")], "does not tell the format"),
        ([first, "--previous", first], "both the current run and the previous"),
    ]:
        assert evaluate(["report", *arguments]) == 2
        assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_neither_command_imports_jax(tmp_path):
    old = saved(tmp_path / "old.json", mixed())
    new = saved(tmp_path / "new.json", replace(mixed(2), results=mixed(2).results[1:]))
    script = f"""
import sys
from hloeval.evaluator.cli.main import evaluate
assert evaluate(["compare", {old!r}, {new!r}]) == 0
assert evaluate(["report", {old!r}, {new!r}, "--format", "html"]) == 0
assert not {{"jax", "jaxlib"}} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def test_files_of_another_command_are_named_when_they_are_left_out(folder, capsys):
    saved(folder / "other.json", document(timed("q"), day=2, command="diff"))
    assert evaluate(["report", str(folder)]) == 0
    (warning,) = capsys.readouterr().err.splitlines()
    assert "other.json is left out: it is from `evaluate diff`" in warning
    assert evaluate(["report", str(folder), "--format", "csv"]) == 0
    assert not capsys.readouterr().err
