"""Matches the keys of two sets of timings and gives each a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hloeval.evaluator.compare.statistics import (
    Summary,
    Welch,
    benjamini_hochberg,
    interval,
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
    """Of the net change where there is one, else of the times."""
    net: Estimate | None = None
    """The ratio with the baseline's divided out: a machine that is slow today slows both."""
    q: float | None = None
    verdict: Speed | None = None
    note: str = ""
    state: str = ""
    """Why the new side was not timed."""

    @property
    def outcome(self) -> str:
        return self.verdict or self.state or "newly timed"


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
    pairs = {
        key: (old.series[key], after) for key, after in new.series.items() if key in old.series
    }
    changes = _tested([_summarized(key, *pair) for key, pair in pairs.items()])
    changes = _net_of_baselines(changes, list(pairs.values()))
    tests = {index: change.test for index, change in enumerate(changes) if change.test}
    q_values = benjamini_hochberg([test.p for test in tests.values()])
    for (index, test), q in zip(tests.items(), q_values, strict=True):
        change = changes[index]
        verdict, note = _judge(change, test, q)
        # Load can slow a threaded candidate more than its baseline, which moves the net change.
        code = new.series[change.key].code
        if verdict in ("faster", "slower") and code and code == old.series[change.key].code:
            verdict, note = "inconclusive", "the compiled code is the same, so the machine differs"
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


def _summarized(key: Labels, before: Series, after: Series) -> Change:
    old, new = (summarize(side.seconds) if side.seconds else None for side in (before, after))
    if old is None or new is None:
        was, now = before.state or "timed", after.state or "timed"
        note = now if was == now else f"was {was}, now {now}"
        return Change(key, old, new, note=note, state=after.state)
    ratio = new.mean / old.mean if old.mean else None
    if min(old.n, new.n) < 2:
        return Change(key, old, new, ratio, verdict="inconclusive", note="one observation")
    return Change(key, old, new, ratio)


def _tested(changes: Sequence[Change]) -> list[Change]:
    """Add Welch's test of the times, where both sides have enough observations."""
    sides = {k: (c.old, c.new) for k, c in enumerate(changes) if c.old and c.new and not c.verdict}
    tested = list(changes)
    for (k, (old, new)), test in zip(sides.items(), welch(list(sides.values())), strict=True):
        bounds = ratio_interval(old, new, test.df) if changes[k].ratio else None
        tested[k] = changes[k]._replace(interval=bounds, test=test)
    return tested


def _net_of_baselines(
    changes: Sequence[Change], pairs: Sequence[tuple[Series, Series]]
) -> list[Change]:
    """Where both sides were timed against a baseline, test their ratios to it instead."""
    sides = {
        k: (summarize(before.control), summarize(after.control))
        for k, (before, after) in enumerate(pairs)
        if changes[k].test and before.control and after.control
    }
    tested = list(changes)
    for (k, (old, new)), test in zip(sides.items(), welch(list(sides.values())), strict=True):
        net, error = math.exp(new.mean - old.mean), math.hypot(old.error, new.error)
        tested[k] = changes[k]._replace(
            test=test, net=Estimate(net, *interval(net, error, test.df))
        )
    return tested


def _judge(change: Change, test: Welch, q: float) -> tuple[Speed, str]:
    if not (change.ratio and change.interval):  # a side took no time at all
        return _direction(test) if q < ALPHA else "inconclusive" if test.t else "same", ""
    time = Estimate(change.ratio, *change.interval)
    tested = change.net or time
    if q < ALPHA and abs(math.log(tested.ratio)) >= math.log1p(FLOOR):
        # The net change is the candidate's only if its own time shows most of it.
        if math.log(time.ratio) / math.log(tested.ratio) < 0.5:
            return "inconclusive", "the baseline moved"
        return _direction(test), ""
    if change.net and time.verdict in ("faster", "slower"):
        return "inconclusive", "the baseline moved too"
    return "same" if tested.verdict == "same" else "inconclusive", ""


def _direction(test: Welch) -> Speed:
    return "slower" if test.t > 0 else "faster"


def _why_nothing_matches(old: Timings, new: Timings) -> str:
    apart = [
        column
        for index, column in enumerate(new.columns)
        if {key[index] for key in old.series}.isdisjoint(key[index] for key in new.series)
    ]
    if not (apart and old.series and new.series):
        return "no key is on both sides"
    return f"no key is on both sides: they share no value of {', '.join(apart)}; see --ignore"
