"""The step that runs `evaluate`, and writes the reports, the summary and the annotations."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.action import runner
from hloeval.evaluator.action.annotations import annotate
from hloeval.evaluator.explain.reproducer import BASELINE
from hloeval.evaluator.report.formats import render
from hloeval.evaluator.report.markdown import fitted
from hloeval.evaluator.results.context import git
from hloeval.evaluator.results.records import Document, Status
from hloeval.evaluator.results.store import read_results

REPORT = "report.md"
_RESULTS = "results.json"
_FAILURES = "hloeval-failures"
_LONGEST_SUMMARY = 2**20
_NO_RESULTS = "### hloeval: failed without results\n\nThe log of the job says why.\n"


def evaluation_step() -> int:
    folder = Path(tempfile.mkdtemp(prefix="hloeval-", dir=os.environ["RUNNER_TEMP"]))
    # Whatever ends this step, the comment must not go on saying that an earlier commit passed.
    (folder / REPORT).write_text(_NO_RESULTS, encoding="utf-8")
    runner.set_output("folder", folder)
    undecided_fails = runner.is_on("fail-on-undecided")
    words = [sys.executable, "-P", "-m", "hloeval", *_arguments(folder / _RESULTS)]
    with runner.commands_stopped():
        # One stream, so that nothing arrives after commands are read again.
        done = subprocess.run(words, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    status = done.returncode if done.returncode >= 0 else 128 - done.returncode
    runner.set_output("status", status)
    if not (folder / _RESULTS).exists() or status not in list(Status):
        runner.add_to_summary(_NO_RESULTS)
        runner.issue("error", f"evaluate ended with status {status} before it had its results.")
        return status or Status.UNDECIDED
    run = read_results(folder / _RESULTS)
    _write_reports(run, folder)
    annotate(run.results, Path(os.environ["GITHUB_WORKSPACE"]).resolve(), undecided_fails)
    return Status.OK if status == Status.UNDECIDED and not undecided_fails else status


def _arguments(results: Path) -> list[str]:
    try:
        own = shlex.split(runner.given("args"))
    except ValueError as error:
        raise UserError(f"the input args cannot be split into words: {error}.") from None
    command, flags = runner.given("command"), {word.partition("=")[0] for word in own}
    has_own = flags & {"--baseline", "--xla", "--option", "--against"}
    baseline = _baseline() if command == "gate" and not has_own else None
    return [command, f"--json={results}", *([f"--baseline={baseline}"] if baseline else []), *own]


def _baseline() -> str | None:
    if (chosen := runner.given("baseline")) not in ("auto", ""):
        return None if chosen == "none" else chosen
    base = runner.event("pull_request", "base", "sha") or runner.event("merge_group", "base_sha")
    if base:
        if not _is_commit(base):
            raise UserError(
                f"the base commit {base} was not fetched. Give actions/checkout `fetch-depth: 0`."
            )
        return str(base)
    if (before := runner.event("before")) and _is_commit(before):
        return str(before)
    runner.issue(
        "warning",
        "There is no earlier commit to compare with, as after a first or a forced push, or without "
        "`fetch-depth: 0`. The unoptimized modules stand in for it.",
    )
    return None


def _is_commit(name: str) -> bool:
    return bool(git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"))


def _write_reports(run: Document, folder: Path) -> None:
    markdown = render("markdown", [run])
    (folder / REPORT).write_text(markdown, encoding="utf-8")
    runner.add_to_summary(fitted(markdown, _LONGEST_SUMMARY))
    (folder / "report.html").write_text(render("html", [run]), encoding="utf-8")
    (folder / "junit.xml").write_text(render("junit", [run]), encoding="utf-8")
    failures = Path(run.context.settings.get("failures", _FAILURES))
    for module in failures.glob(f"*/{BASELINE}"):
        shutil.copytree(module.parent, folder / _FAILURES / module.parent.name)
