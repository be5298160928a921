"""The figures behind the bars that show where the time goes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from hloeval.evaluator.report.text import is_positive
from hloeval.evaluator.results.records import Phase, Result

_FIXED_COLOURS = {
    "compile before": "compile-before",
    "compile after": "compile-after",
    "run before": "run-before",
    "run after": "run-after",
}
_COLOURS = 9
"""The classes c0, c1 and so on in page.css."""


class KernelBar(NamedTuple):
    name: str
    baseline: float | None
    candidate: float | None


def phases_of(result: Result) -> list[Phase]:
    """Those that --phases measured, or else what every result holds. Repeats are summed."""
    totals: dict[str, Phase] = {}
    for phase in result.phases or _recorded_phases(result):
        if is_positive(phase.seconds):
            earlier = totals[phase.name].seconds if phase.name in totals else 0
            totals[phase.name] = replace(phase, seconds=earlier + phase.seconds)
    return list(totals.values())


def _recorded_phases(result: Result) -> list[Phase]:
    """Named as --phases names them. The compilations of a check share the machine: not those."""
    sides = {"before": result.baseline, "after": result.candidate} if result.speedup else {}
    return [
        *(replace(run, name=f"pass {run.name}") for run in result.passes),
        *(Phase(f"compile {when}", side.compile_seconds or 0) for when, side in sides.items()),
        *(Phase(f"run {when}", side.seconds or 0) for when, side in sides.items()),
    ]


def phases_by_family(results: Sequence[Result]) -> dict[str, list[tuple[Result, list[Phase]]]]:
    """Of the results whose whole way was timed."""
    families = defaultdict(list)
    for result in results:
        if (result.phases or result.speedup) and (phases := phases_of(result)):
            families[result.family].append((result, phases))
    return families


def kernels_of(result: Result) -> list[KernelBar]:
    """The slowest first."""
    times = {(k.side, k.name): median(k.samples) for k in result.kernels if k.samples}
    bars = [
        KernelBar(name, times.get(("baseline", name)), times.get(("candidate", name)))
        for name in dict.fromkeys(name for _, name in times)
    ]
    return sorted(bars, key=lambda bar: -max(bar.baseline or 0, bar.candidate or 0))


def colours(names: Iterable[str]) -> dict[str, str]:
    """A CSS class for each phase."""
    free = [name for name in dict.fromkeys(names) if name not in _FIXED_COLOURS]
    return {name: f"c{at % _COLOURS}" for at, name in enumerate(free)} | _FIXED_COLOURS
