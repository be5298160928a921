"""From samples to a verdict. Imports no JAX. docs/timing.md explains the method.

Two compilations of one module differ in speed by a few percent, however often each is run. So
a pair of executables yields one observation, and the interval is taken across those.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, quantiles

from hloeval.evaluator.results.records import Speed

FLOOR = 0.03
"""Smaller changes count as none."""
ALPHA = 0.01
"""One minus the confidence of an interval."""

_LOG_FLOOR = math.log1p(FLOOR)
_SMALLEST_MARGIN, _LARGEST_MARGIN = math.log(1.01), math.log(1.2)
_NORMAL_QUARTILES = 1.35
"""The distance between the quartiles of a normal distribution, in standard deviations."""
_PREEMPTED_SECONDS = 250e-6
"""A call that takes this much longer than its quickest neighbour has waited for another process."""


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
        # A 99% interval excludes 1 by chance once in 100, and more often under repeated looks. So
        # it must clear 1 by a margin: a quarter of its width, within bounds. The upper bound makes
        # [1.5, 21] `faster`: however unsure the size of that gain is, chance does not explain it.
        margin = min(max((high - low) / 4, _SMALLEST_MARGIN), _LARGEST_MARGIN)
        return "faster" if low > margin else "slower" if high < -margin else "inconclusive"


def log_ratio(baseline: Sequence[float], candidate: Sequence[float]) -> float:
    """One observation, from samples that pair up by position and alternate which side led.

    A trimmed mean passes over disturbed samples, and does not jump as a median does when
    a module has two speeds. Taking it for each order apart cancels any advantage of running first.
    """
    return _middle([math.log(a / b) for a, b in zip(baseline, candidate, strict=True)])


def log_times(baseline: Sequence[float], candidate: Sequence[float]) -> tuple[float, float]:
    """The typical time of each side, such that the two differ by `log_ratio` exactly.

    Each side's own average would not: the two can come from moments when the machine differed.
    """
    level = _middle([math.log(a * b) / 2 for a, b in zip(baseline, candidate, strict=True)])
    half = log_ratio(baseline, candidate) / 2
    return level + half, level - half


def _middle(values: Sequence[float]) -> float:
    return fmean(_trimmed_mean(half) for half in (values[::2], values[1::2]) if half)


def _trimmed_mean(values: Sequence[float]) -> float:
    """Without a quarter at each end, and at least three. Of up to eight, that is the median."""
    cut = min(max(3, len(values) // 4), (len(values) - 1) // 2)
    return fmean(sorted(values)[cut : len(values) - cut])


def standard_error(baseline: Sequence[float], candidate: Sequence[float]) -> float:
    """Of `log_ratio`, roughly. The quartiles give the spread, so an outlier adds nothing."""
    logs = [math.log(a / b) for a, b in zip(baseline, candidate, strict=True)]
    low, _, high = quantiles(logs)
    return (high - low) / _NORMAL_QUARTILES / math.sqrt(len(logs))


def call_seconds(times: Sequence[float]) -> float:
    """One sample, from calls in a row: their mean, without those that lost their core.

    A module on XLA's threads takes one of a few times, about 65 µs apart, depending on whether it
    waits behind a thread that spins. A median would jump from one of those to the next.
    """
    longest = min(times) + _PREEMPTED_SECONDS
    return fmean(seconds for seconds in times if seconds <= longest)


def estimate(observations: Sequence[float], alpha: float = ALPHA) -> Estimate:
    """Student's interval for the mean of at least two `log_ratio`s."""
    from scipy.special import stdtrit  # takes 0.3 s, which most commands can spare

    count, mean = len(observations), fmean(observations)
    # A few observations can agree by luck, and would give an interval of almost no width. So the
    # sum of squares starts from that of one deviation by FLOOR, as a weak prior on the variance.
    squares = sum((observation - mean) ** 2 for observation in observations) + _LOG_FLOOR**2
    margin = float(stdtrit(count - 1, 1 - alpha / 2)) * math.sqrt(squares / (count - 1) / count)
    margin = min(margin, 100)  # exp must not overflow
    return Estimate(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
