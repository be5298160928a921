"""The step's decisions, with stored results in place of a run of `evaluate`."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from github_runner import outputs, pull_request
from stored_results import document, result, saved, wrong

UNDECIDED = result("a", unsettled=True, message="too noisy")


@pytest.fixture
def evaluate(step, monkeypatch):
    really_run = subprocess.run

    def evaluate(status, *results, **inputs):
        def run(words, **options):
            if words[0] == "git":
                return really_run(words, **options)
            evaluate.words = words[6:]
            if results:
                saved(Path(words[5].removeprefix("--json=")), document(*results, command="gate"))
            return subprocess.CompletedProcess(words, status)

        monkeypatch.setattr(subprocess, "run", run)
        return step("evaluate", **inputs)

    return evaluate


@pytest.mark.parametrize(
    ("status", "found", "fails", "expected"),
    [
        (0, [result("a")], "true", (0, [])),
        (3, [UNDECIDED], "true", (3, ["error"])),
        (3, [UNDECIDED], "false", (0, ["warning"])),
        (1, [UNDECIDED, wrong("b")], "false", (1, ["error", "warning"])),
        (0, [replace(wrong("b"), known="fast math")], "true", (0, [])),
        (3, [], "false", (3, ["error"])),
        (-9, [result("a")], "false", (137, ["error"])),
    ],
)
def test_what_fails_the_step(status, found, fails, expected, evaluate, tmp_path):
    ended, said = evaluate(status, *found, fail_on_undecided=fails)
    assert (ended, [command.name for command in said]) == expected
    report = Path(outputs(tmp_path)["folder"], "report.md").read_text(encoding="utf-8")
    assert report == (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert ("gate passed" in report) == (status == 0)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"fail_on_undecided": "no"}, "true or false"),
        ({"args": "'open"}, "cannot be split"),
        ({"baseline": "auto", "event": pull_request("1" * 40)}, "fetch-depth: 0"),
    ],
)
def test_a_mistake_in_the_workflow_fails_and_says_so_in_the_report(
    inputs, words, evaluate, tmp_path
):
    status, (said,) = evaluate(0, result("a"), **inputs)
    assert status == 2
    assert words in said.message
    assert "failed" in Path(outputs(tmp_path)["folder"], "report.md").read_text()


@pytest.mark.parametrize(
    ("inputs", "words", "warns"),
    [
        ({"baseline": "auto", "event": {"before": "0" * 40}}, [], True),
        ({"baseline": "--v 1"}, ["--baseline=--v 1"], False),
        ({"baseline": "auto", "args": "--baseline=kept"}, ["--baseline=kept"], False),
        ({"baseline": "auto", "args": "--xla"}, ["--xla"], False),
        ({"baseline": "auto", "command": "audit", "args": "'a b'\n$(c)"}, ["a b", "$(c)"], False),
    ],
)
def test_the_command_line(inputs, words, warns, evaluate):
    _, said = evaluate(0, result("a"), **inputs)
    assert (evaluate.words, bool(said)) == (words, warns)


def test_an_annotation_stands_at_the_most_exact_line_in_the_repository(
    evaluate, tmp_path, monkeypatch
):
    def at(name, location, file):
        made = replace(wrong(name), file=file, line=2)
        return replace(made, counterexample=replace(made.counterexample, location=location))

    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.mlir").touch()
    monkeypatch.chdir("sub")
    found = (
        at("op", "a.mlir:5:3", "a.mlir"),
        at("function", "\0:1", "a.mlir"),
        at("far", "", __file__),
    )
    assert [command.properties for command in evaluate(1, *found)[1]] == [
        {"file": "sub/a.mlir", "line": "5", "title": "op: different"},
        {"file": "sub/a.mlir", "line": "2", "title": "function: different"},
        {"title": "far: different"},
    ]


def test_a_pattern_is_annotated_once_and_before_what_github_would_drop(evaluate):
    Path("mine.py").touch()
    found = [replace(wrong(f"p{n}"), blamed=("fold",), defined_at="mine.py:9") for n in range(12)]
    first, *others = (command.properties for command in evaluate(1, *found)[1])
    assert first == {"file": "mine.py", "line": "9", "title": "fold breaks p0"}
    assert others == [{"title": f"p{n}: different"} for n in range(9)]


def test_users_text_stays_text_in_an_annotation(evaluate):
    name, message = "a,line=9::%0A", "50%0A\n::warning::b\r::notice::c"
    Path(name).touch()
    (said,) = evaluate(1, result(name, "different", message=message, file=name, line=1))[1]
    assert said.properties == {"file": name, "line": "1", "title": f"{name}: different"}
    assert said.message == message.replace("\r", r"\r")
