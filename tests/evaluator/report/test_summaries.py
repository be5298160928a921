"""What each report counts in its headline figures."""

import pytest
from stored_results import document, result, timed

from hloeval.evaluator.report.audit import audit_text
from hloeval.evaluator.report.markdown import render_markdown
from hloeval.evaluator.report.page.render import render_page
from hloeval.evaluator.report.terminal import print_results
from hloeval.evaluator.results.records import Side


@pytest.fixture(params=["terminal", "markdown", "html"])
def render(request, capsys):
    return {
        "terminal": lambda run: print_results(run) or capsys.readouterr().out,
        "markdown": render_markdown,
        "html": lambda run: render_page([run]),
    }[request.param]


def test_an_unchanged_module_does_not_count_as_proved(render):
    results = result("left", proof="exact"), result("rewritten", proof="exact", rewrites=1)
    assert "1 proved, 1 unchanged" in render(document(*results))
    assert "1 proved, 1 unchanged" in audit_text(results)


def test_declined_rewrites_are_shown_and_judged_apart(render):
    def declined(name, after):
        sides = {"baseline": Side(20), "candidate": Side(20)}
        return result(name, declined=True, forced=timed(name, 1e-3, after, spread=0), **sides)

    applied = (timed(name, spread=0) for name in "ab")
    report = render(document(*applied, declined("loss", 5e-3), declined("gain", 0.8e-3)))
    assert (
        "2 declined rewrites, tried with --force: 1 rightly declined, 1 would be faster" in report
    )
    assert "geometric mean speedup of 2 timed: 0.500x" in report
    assert "declined a gain" in report
    assert "5.00 ms" in report
    assert "4 timed" not in report
