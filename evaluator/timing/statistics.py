"""From samples to a verdict. Imports no JAX. docs/timing.md explains the method.

Two compilations of one module differ in speed by a few percent, however often each is run. So
a pair of compilations yields one observation, and the interval is taken across those.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from hloeval.evaluator.results.records import Speed

FLOOR = 0.03
"""Smaller changes count as none."""
ALPHA = 0.01
"""One minus the confidence of an interval."""

_LOG_FLOOR = math.log1p(FLOOR)


@dataclass(frozen=True)
class Estimate:
    """Baseline time over candidate time, with its confidence interval."""

    ratio: float
    low: float
    high: float

    @property
    def verdict(self) -> Speed:
        middle, low, high = math.log(self.ratio), math.log(self.low), math.log(self.high)
        if abs(middle) < _LOG_FLOOR:
            return "same" if max(-low, high) < 3 * _LOG_FLOOR else "inconclusive"
        # Just excluding 1 would err once in 100, and more often as sampling stops at a verdict.
        gap = max(_LOG_FLOOR / 3, (high - middle) / 2)
        return "faster" if low > gap else "slower" if high < -gap else "inconclusive"


def log_ratio(baseline: Sequence[float], candidate: Sequence[float]) -> float:
    """One observation, from samples that pair up by position and alternate which side led.

    The median passes over disturbed samples. Taking it for each order apart cancels any
    advantage of running first.
    """
    ratios = [math.log(a / b) for a, b in zip(baseline, candidate, strict=True)]
    return fmean(median(half) for half in (ratios[::2], ratios[1::2]) if half)


def estimate(observations: Sequence[float], alpha: float = ALPHA) -> Estimate:
    """Student's interval for the mean of at least two `log_ratio`s."""
    from scipy.special import stdtrit  # takes 0.3 s, which most commands can spare

    count, mean = len(observations), fmean(observations)
    # The added term keeps a few observations that agree by luck from claiming precision.
    squares = sum((observation - mean) ** 2 for observation in observations) + _LOG_FLOOR**2
    margin = float(stdtrit(count - 1, 1 - alpha / 2)) * math.sqrt(squares / (count - 1) / count)
    margin = min(margin, 100)  # exp must not overflow
    return Estimate(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
