"""Speedups across runs.

A speedup was measured against its own baseline, in turns, so it can be followed from one machine
and day to the next. A time cannot.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from hloeval.evaluator.compare.comparison import environment_warnings
from hloeval.evaluator.compare.stored import NOT_APPLIED, SAME_HLO, environment_of, why_untimed
from hloeval.evaluator.report import text
from hloeval.evaluator.report.page.axis import Axis
from hloeval.evaluator.report.rows import against_baseline, tally
from hloeval.evaluator.results.records import Context, Document, Key, Result

_MOST_LABELS = 5


class Point(NamedTuple):
    x: float
    """Percent of the way from the first run to the last."""
    context: Context
    speedup: float | None
    interval: tuple[float, float] | None
    verdict: str


class Trend(NamedTuple):
    points: list[Point]

    @property
    def axis(self) -> Axis:
        return Axis.around((point.speedup, point.interval) for point in self.points)

    @property
    def lines(self) -> list[tuple[Point, Point]]:
        return [(a, b) for a, b in pairwise(self.points) if a.speedup and b.speedup]

    @property
    def labelled(self) -> list[Point]:
        """As many as there is room for, the newest among them."""
        return self.points[:: -1 - (len(self.points) - 1) // _MOST_LABELS]


class Step(NamedTuple):
    """One run, for the table beside the chart."""

    context: Context
    speedup: float | None
    verdicts: str
    warnings: list[str]


class History:
    def __init__(self, runs: Sequence[Document]) -> None:
        self.runs = runs
        self._results = [{result.key: result for result in run.results} for run in runs]
        # A mean over other programs in each run would move whenever one is added.
        self.common = [
            key
            for key in self._results[-1]
            if all(key in results and known_speedup(results[key]) for results in self._results)
        ]
        self._means = [
            text.mean_ratio(known_speedup(results[key]) for key in self.common)
            for results in self._results
        ]

    def of(self, key: Key) -> Trend:
        points = []
        for at, (run, results) in enumerate(zip(self.runs, self._results, strict=True)):
            if result := results.get(key):
                figures = known_speedup(result), result.interval
                verdict = against_baseline(result).verdict
                points.append(Point(self._x(at), run.context, *figures, verdict))
        return Trend(points)

    @property
    def mean(self) -> Trend:
        pairs = enumerate(zip(self.runs, self._means, strict=True))
        return Trend([Point(self._x(at), r.context, mean, None, "mean") for at, (r, mean) in pairs])

    @property
    def steps(self) -> list[Step]:
        environments = [environment_of(run) for run in self.runs]
        warnings = [[], *(environment_warnings(*pair) for pair in pairwise(environments))]
        return [
            Step(run.context, mean, tally(against_baseline(r).verdict for r in run.results), found)
            for run, mean, found in zip(self.runs, self._means, warnings, strict=True)
        ]

    def _x(self, position: int) -> float:
        return round(100 * position / max(len(self.runs) - 1, 1), 2)


def known_speedup(result: Result) -> float | None:
    """A module that is left as it was, or compiles to the same code, needs no timing: it has 1."""
    if text.is_positive(result.speedup):
        return result.speedup
    return 1.0 if result.passed and why_untimed(result) in (NOT_APPLIED, SAME_HLO) else None
