"""What sampling yields, and when it has yielded enough. Imports no JAX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import NamedTuple

from hloeval.evaluator.results.records import Result, Side
from hloeval.evaluator.timing.statistics import (
    ALPHA,
    FLOOR,
    Estimate,
    estimate,
    log_ratio,
    log_times,
)

FEWEST_REPLICAS = 4
_MOST_REPLICAS = 200
_COMPILING = 0.2
"""The share of the time for further samples of the compile time."""
_WIDEST = 1.5
"""The ratio of an interval's ends at which sampling may stop early."""


class Run(NamedTuple):
    """One executable of one side."""

    samples: tuple[float, ...]
    compile_seconds: float
    memory_bytes: int
    is_fresh: bool = True
    """Otherwise it was loaded again, or compiled beside other work: it gives no compile time."""


class Replica(NamedTuple):
    """Both sides, compiled or loaded afresh, and timed in turns."""

    baseline: Run
    candidate: Run


def run_time_estimate(replicas: Sequence[Replica], alpha: float = ALPHA) -> Estimate:
    return estimate([log_ratio(a.samples, b.samples) for a, b in replicas], alpha)


@dataclass(frozen=True)
class Plan:
    """Sample until the verdict is clear or the time is up."""

    seconds: float = 3.0

    def is_done(self, replicas: Sequence[Replica], elapsed: float) -> bool:
        # Replicas alternate which side goes first, so only an even number is balanced.
        if len(replicas) < FEWEST_REPLICAS or len(replicas) % 2:
            return False
        return elapsed >= self.seconds or len(replicas) >= _MOST_REPLICAS or self.decides(replicas)

    def wants_compile_time(self, replicas: Sequence[Replica]) -> bool:
        """Whether the next replica is compiled, though loading it again would do for the speed."""
        spent = [a.compile_seconds + b.compile_seconds for a, b in replicas if a.is_fresh]
        return not spent or sum(spent) + spent[-1] < _COMPILING * self.seconds

    def decides(self, replicas: Sequence[Replica]) -> bool:
        found = run_time_estimate(replicas)
        if found.verdict == "same":
            return max(found.high, 1 / found.low) < (1 + FLOOR) ** 2
        # Stopping early takes more than a verdict: the interval's nearer end must be beyond the
        # floor and show half of the change, and the size of a large change must be known too.
        nearest = min(abs(math.log(found.low)), abs(math.log(found.high)))
        needed = max(math.log1p(FLOOR), abs(math.log(found.ratio)) / 2)
        is_narrow = found.high < _WIDEST * found.low
        return found.verdict != "inconclusive" and nearest > needed and is_narrow


def with_timing(result: Result, replicas: Sequence[Replica], alpha: float = ALPHA) -> Result:
    found = run_time_estimate(replicas, alpha)
    logs = [log_times(a.samples, b.samples) for a, b in replicas]
    before, after = (math.exp(fmean(side)) for side in zip(*logs, strict=True))
    return replace(
        result,
        speed=found.verdict,
        speedup=found.ratio,
        interval=(found.low, found.high),
        baseline=_timed(result.baseline, [replica.baseline for replica in replicas], before),
        candidate=_timed(result.candidate, [replica.candidate for replica in replicas], after),
    )


def _timed(side: Side, runs: Sequence[Run], seconds: float) -> Side:
    compile_times = [run.compile_seconds for run in runs if run.is_fresh]
    return replace(
        side,
        seconds=seconds,
        samples=tuple(tuple(float(f"{sample:.5g}") for sample in run.samples) for run in runs),
        compile_seconds=median(compile_times),
        compile_samples=tuple(round(each, 6) for each in compile_times),
        memory_bytes=runs[0].memory_bytes,
    )
