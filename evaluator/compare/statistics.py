"""Welch's test, effect size and false discovery rate, for independent observations."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from hloeval.evaluator.timing.statistics import ALPHA


class Summary(NamedTuple):
    n: int
    mean: float
    median: float
    deviation: float
    """The sample's standard deviation; 0 for a single observation."""

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return self.deviation / math.sqrt(self.n)


class Welch(NamedTuple):
    t: float
    """Positive if the new mean is the larger; infinite if neither side varies."""
    df: float
    p: float
    effect: float
    """Cohen's d: the difference of the means in pooled standard deviations."""


def summarize(values: Sequence[float]) -> Summary:
    n, middle = len(values), median(values)
    # Centred on the median, equal values have exactly their own mean and no deviation.
    mean = middle + fmean([value - middle for value in values])
    spread = math.hypot(*[value - mean for value in values])
    return Summary(n, mean, middle, spread / math.sqrt(max(n - 1, 1)))


def welch(old: Summary, new: Summary) -> Welch | None:
    """The two-sided test of equal means. None unless each side has two observations."""
    from scipy.special import stdtr  # takes 0.3 s, which --help can spare

    if min(old.n, new.n) < 2:
        return None
    difference, error = new.mean - old.mean, math.hypot(old.error, new.error)
    pooled_df = old.n + new.n - 2
    if not error:
        t = math.copysign(math.inf, difference) if difference else 0.0
        return Welch(t, pooled_df, float(not difference), t)
    t = difference / error
    df = 1 / sum((side.error / error) ** 4 / (side.n - 1) for side in (old, new))
    pooled = math.hypot(*(side.deviation * math.sqrt(side.n - 1) for side in (old, new)))
    effect = difference / pooled * math.sqrt(pooled_df)
    return Welch(t, df, 2 * float(stdtr(df, -abs(t))), effect)


def interval(ratio: float, log_error: float, df: float) -> tuple[float, float]:
    """Student's interval for a ratio whose logarithm has the standard error `log_error`."""
    from scipy.special import stdtrit

    factor = math.exp(min(float(stdtrit(df, 1 - ALPHA / 2)) * log_error, 100))
    return ratio / factor, ratio * factor


def ratio_interval(old: Summary, new: Summary, df: float) -> tuple[float, float]:
    """For the new mean over the old, by the delta method."""
    return interval(new.mean / old.mean, math.hypot(old.error / old.mean, new.error / new.mean), df)


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """The q of each p. SciPy has this in scipy.stats, which takes a second to import."""
    count, smallest = len(p_values), 1.0
    q_values = [1.0] * count
    order = sorted(range(count), key=p_values.__getitem__)
    for rank in range(count, 0, -1):
        index = order[rank - 1]
        q_values[index] = smallest = min(smallest, p_values[index] * count / rank)
    return q_values
