"""Matches the keys of two sets of timings and gives each a verdict."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hloeval.evaluator.compare.statistics import (
    Summary,
    Welch,
    benjamini_hochberg,
    ratio_interval,
    summarize,
    welch,
)
from hloeval.evaluator.compare.timings import Labels, Series, Timings
from hloeval.evaluator.results.records import Speed
from hloeval.evaluator.timing.statistics import ALPHA, FLOOR, Estimate


class Change(NamedTuple):
    """One key that both sides have. What cannot be computed is None."""

    key: Labels
    old: Summary | None
    new: Summary | None
    ratio: float | None = None
    """The new mean over the old."""
    interval: tuple[float, float] | None = None
    test: Welch | None = None
    q: float | None = None
    verdict: Speed | None = None
    note: str = ""


@dataclass(frozen=True)
class Comparison:
    columns: tuple[str, ...]
    changes: list[Change]
    only_old: list[Labels]
    only_new: list[Labels]
    warnings: list[str]
    by_row: bool
    """Some observations are rows of a trace, not compilations."""


def compare(old: Timings, new: Timings) -> Comparison:
    """Both have the same columns."""
    changes = [
        _measure(key, old.series[key], series)
        for key, series in new.series.items()
        if key in old.series
    ]
    tests = {index: change.test for index, change in enumerate(changes) if change.test}
    q_values = benjamini_hochberg([test.p for test in tests.values()])
    for (index, test), q in zip(tests.items(), q_values, strict=True):
        change = changes[index]
        verdict, note = _judge(change, test, q, old.series[change.key], new.series[change.key])
        changes[index] = change._replace(q=q, verdict=verdict, note=note)
    return Comparison(
        new.columns,
        changes,
        only_old=[key for key in old.series if key not in new.series],
        only_new=[key for key in new.series if key not in old.series],
        warnings=[
            *environment_warnings(old.environment, new.environment),
            *(f"old: {notice}" for notice in old.notices),
            *(f"new: {notice}" for notice in new.notices),
            *([] if changes else [_why_nothing_matches(old, new)]),
        ],
        by_row=old.by_row or new.by_row,
    )


def environment_warnings(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [
        f"{name} differs: {old[name]} before, {value} now"
        for name, value in new.items()
        if value and old.get(name) and old[name] != value
    ]


def _measure(key: Labels, before: Series, after: Series) -> Change:
    old, new = (summarize(side.seconds) if side.seconds else None for side in (before, after))
    if old is None or new is None:
        was, now = before.state or "timed", after.state or "timed"
        return Change(key, old, new, note=now if was == now else f"was {was}, now {now}")
    ratio, test = new.mean / old.mean if old.mean else None, welch(old, new)
    if test is None:
        return Change(key, old, new, ratio, verdict="inconclusive", note="one observation")
    return Change(key, old, new, ratio, ratio_interval(old, new, test.df) if ratio else None, test)


def _judge(change: Change, test: Welch, q: float, old: Series, new: Series) -> tuple[Speed, str]:
    if q < ALPHA and (not change.ratio or _past_floor(math.log(change.ratio))):
        if doubt := _doubt(old, new, test):
            return "inconclusive", doubt
        return "slower" if test.t > 0 else "faster", ""
    if change.ratio and change.interval:
        same = Estimate(change.ratio, *change.interval).verdict == "same"
    else:
        same = not test.t
    return "same" if same else "inconclusive", ""


def _doubt(old: Series, new: Series, test: Welch) -> str:
    """A machine that is slower today slows the baseline too. Only a change beside it counts."""
    if not (old.control and new.control):
        return ""
    before, after = summarize(old.control), summarize(new.control)
    control = welch(before, after)
    if control is None or not _past_floor(after.mean - before.mean) or control.t * test.t < 0:
        return "the baseline moved too"
    return "" if control.p < ALPHA else "not clear beside the baseline"


def _past_floor(log_ratio: float) -> bool:
    return abs(log_ratio) >= math.log1p(FLOOR)


def _why_nothing_matches(old: Timings, new: Timings) -> str:
    apart = [
        column
        for index, column in enumerate(new.columns)
        if {key[index] for key in old.series}.isdisjoint(key[index] for key in new.series)
    ]
    if not (apart and old.series and new.series):
        return "no key is on both sides"
    return f"no key is on both sides: they share no value of {', '.join(apart)}; see --ignore"
