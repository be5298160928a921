"""The figures behind the bars that show where the time goes."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from hloeval.evaluator.report.text import is_positive
from hloeval.evaluator.results.records import Phase, Result


class KernelBar(NamedTuple):
    name: str
    baseline: float | None
    candidate: float | None


def phases_of(result: Result) -> list[Phase]:
    """Those that --phases measured, or else what every result holds. Repeats are summed."""
    phases = result.phases or (
        *result.passes,
        Phase("compile", result.candidate.compile_seconds or 0),
        Phase("run", result.candidate.seconds or 0),
    )
    totals: dict[str, Phase] = {}
    for name, seconds, ops in ((p.name, p.seconds, p.ops) for p in phases):
        if is_positive(seconds):
            earlier = totals[name].seconds if name in totals else 0
            totals[name] = Phase(name, earlier + seconds, ops)
    return list(totals.values())


def phases_by_family(results: Sequence[Result]) -> dict[str, list[tuple[Result, list[Phase]]]]:
    families = defaultdict(list)
    for result in results:
        if phases := phases_of(result):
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
