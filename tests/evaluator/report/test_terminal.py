import re
from dataclasses import replace
from pathlib import Path

import pytest
from stored_results import document, result, wrong

from hloeval.evaluator.report.terminal import print_results
from hloeval.evaluator.results.records import Side
from hloeval.evaluator.results.store import read_results

SAMPLE = Path(__file__).parents[1] / "results" / "samples" / "format_1.json"


@pytest.mark.parametrize(("columns", "widest"), [(160, 160), (80, 80), (20, 80)])
def test_a_terminal_of_any_width_shows_every_figure_whole(columns, widest, capsys, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": str(columns)}.items():
        monkeypatch.setenv(name, value)
    document = read_results(SAMPLE)
    print_results(replace(document, results=document.results[:1]))
    printed = re.sub("\x1b.*?m", "", capsys.readouterr().out)
    assert max(map(len, printed.splitlines())) <= widest
    for whole in ("sorts", "4 -> 2", "identical", "422 µs", "1.46x", "[1.34, 1.58]", "faster"):
        assert whole in printed


def test_the_summary_says_why_nothing_changed_and_what_a_finding_needs(capsys):
    sized = {"baseline": Side(3), "candidate": Side(3)}
    print_results(
        document(
            result("unmatched", **sized),
            result("unprofitable", declined=True, **sized),
            result("undone", rewrites=2, same_hlo=True, **sized),
            replace(wrong("infinite"), needs=("finite",)),
        )
    )
    printed = capsys.readouterr().out
    assert re.search("unmatched +not applied: no match", printed)
    assert re.search("unprofitable +not applied: declined", printed)
    assert "4 results, 1 rewritten (and 1 that XLA compiles to the same HLO" in printed
    assert re.search("declined 1 of the 2 not applied: --explain .* --force", printed)
    assert "  only with a NaN or an infinity; passes under --assume finite\n" in printed
