import re
from dataclasses import replace
from pathlib import Path

import pytest

from hloeval.evaluator.report.terminal import print_results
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
