"""A regression reads the same wherever it is shown."""

import re
from dataclasses import replace
from functools import partial

import pytest
from stored_results import document, result, timed, wrong
from synthetic_samples import Machine

from hloeval.evaluator.gate.case import decide
from hloeval.evaluator.gate.decision import CostLimit, GatePlan
from hloeval.evaluator.report.formats import render
from hloeval.evaluator.report.outcome import outcome_of
from hloeval.evaluator.report.rows import firing
from hloeval.evaluator.report.terminal import print_results
from hloeval.evaluator.results.records import Side

PLAN = GatePlan(limits=(CostLimit("run_time", 0.05, 40), CostLimit("compile_time", 0.2, 40)))
CHANGED = result("a", fired={"same": 2, "unroll": 3}, baseline_fired={"batch": 1, "same": 2})


def shown(gated, format_, capsys):
    run = document(gated, command="gate")
    if format_ != "terminal":
        page = re.sub(
            r"(?s)<style>.*</style>| (style|x\d?|cx|width)=\S+", "", render(format_, [run])
        )
        return page.replace("&gt;", ">")
    print_results(run)
    return capsys.readouterr().out


@pytest.mark.parametrize("format_", ["terminal", "markdown", "junit", "html"])
def test_it_is_one_figure_with_one_interval_and_names_the_patterns(format_, capsys):
    slowed = decide(CHANGED, PLAN, partial(Machine(1).sample, slowdown=43))
    size, high, low = (f"{1 / value:.1f}" for value in (slowed.speedup, *slowed.interval))
    text = shown(slowed, format_, capsys)
    assert set(re.findall(r"(\d\d\.\d)x slower", text)) == {size}
    assert set(re.findall(r"(\d+\.\d+)(?: to |, )(\d+\.\d+)", text)) == {(low, high)}
    assert f"{slowed.speedup:.4f}" not in text
    assert not re.search(r"\+[\d.]+%", text)
    assert "firings that changed: batch 1 -> 0, unroll 0 -> 3." in text


@pytest.mark.parametrize("format_", ["terminal", "html"])
def test_a_regression_of_compile_time_is_one_figure_too(format_, capsys):
    slowed = decide(CHANGED, PLAN, partial(Machine(2).sample, slowdown=1, compile_slowdown=3))
    first, *others = re.findall(r"([23]\.\d\d)x slower", shown(slowed, format_, capsys))
    assert set(others) == {first}


def test_the_compile_column_says_its_direction(capsys):
    made = timed("a")
    print_results(document(replace(made, baseline=Side(compile_seconds=0.1125))))
    header, row = capsys.readouterr().out.splitlines()[:2]
    assert (header[-12:], row[-12:]) == ("compile time", "2.25x faster")


def test_where_no_firing_changed_the_patterns_that_fire_are_named():
    assert firing(replace(CHANGED, baseline_fired=CHANGED.fired)).endswith("before: same, unroll.")
    assert firing(replace(CHANGED, baseline_fired=None)) == ""


@pytest.mark.parametrize(
    ("results", "outcome"),
    [
        ([result("a"), replace(wrong("b"), known="fast math")], ("passed", "")),
        ([result("a", unsettled=True)], ("undecided", "1 undecided")),
        ([result("a", unsettled=True), wrong("b")], ("failed", "1 different, 1 undecided")),
        ([result("a", "error", fault="input")], ("failed", "1 error")),
        ([result("a", "inconclusive", skipped="RUN line")], ("undecided", "nothing was judged")),
    ],
)
def test_the_outcome_follows_the_exit_status(results, outcome):
    assert outcome_of(document(*results)) == outcome
