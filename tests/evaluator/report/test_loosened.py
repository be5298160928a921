"""A setting that lets more pass is shown wherever the verdict is."""

from dataclasses import replace

import pytest
from stored_results import document, timed, wrong

from hloeval import Result
from hloeval.evaluator.report.formats import render
from hloeval.evaluator.report.terminal import print_results

SETTINGS = {"assumed": ("finite",), "tolerance": {"rtol": 0.1}, "domains": {"x": "positive"}}
WORDS = "assuming finite, within rtol 0.1, for arguments x positive"
RESULTS = [replace(result, **SETTINGS) for result in (timed("a"), wrong("a"))]


@pytest.mark.parametrize("result", RESULTS, ids=["passed", "different"])
@pytest.mark.parametrize("command", ["run", "audit"])
def test_every_format_shows_them(result, command, capsys):
    run = document(result, command=command)
    print_results(run)
    given = Result(**vars(result))
    shown = {name: render(name, [run]) for name in ("markdown", "html", "junit", "csv")}
    shown |= {"terminal": capsys.readouterr().out, "repr": repr(given)}
    shown["notebook"] = given._repr_html_()
    assert [name for name, text in shown.items() if WORDS not in text] == []
