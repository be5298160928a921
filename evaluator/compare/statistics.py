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


def welch(pairs: Sequence[tuple[Summary, Summary]]) -> list[Welch]:
    """The two-sided test of equal means for each (old, new). Each side has two observations.

    All go to SciPy in one call: one call for each of 20,000 keys would take seconds.
    """
    if not pairs:
        return []
    # These take most of a second to import, which --help and a report of one run can spare.
    import numpy as np
    from scipy.stats import ttest_ind_from_stats

    sides = np.array([[(side.mean, side.deviation, side.n) for side in pair] for pair in pairs])
    with np.errstate(divide="ignore", invalid="ignore"):
        t, p = ttest_ind_from_stats(*sides[:, 1].T, *sides[:, 0].T, equal_var=False)
    is_tie = np.isnan(t)  # 0 / 0: the sides are equal, and neither varies
    t[is_tie], p[is_tie] = 0, 1
    return [
        Welch(each_t, _degrees_of_freedom(*pair), each_p, _cohens_d(*pair))
        for pair, each_t, each_p in zip(pairs, t.tolist(), p.tolist(), strict=True)
    ]


def _degrees_of_freedom(old: Summary, new: Summary) -> float:
    """By Welch and Satterthwaite. SciPy uses them, but does not return them."""
    if not (error := math.hypot(old.error, new.error)):
        return old.n + new.n - 2
    return 1 / sum((side.error / error) ** 4 / (side.n - 1) for side in (old, new))


def _cohens_d(old: Summary, new: Summary) -> float:
    difference = new.mean - old.mean
    pooled = math.hypot(*(side.deviation * math.sqrt(side.n - 1) for side in (old, new)))
    if not pooled:
        return math.copysign(math.inf, difference) if difference else 0.0
    return difference / pooled * math.sqrt(old.n + new.n - 2)


def interval(ratio: float, log_error: float, df: float) -> tuple[float, float]:
    """Student's interval for a ratio whose logarithm has the standard error `log_error`."""
    from scipy.special import stdtrit

    factor = math.exp(min(float(stdtrit(df, 1 - ALPHA / 2)) * log_error, 100))
    return ratio / factor, ratio * factor


def ratio_interval(old: Summary, new: Summary, df: float) -> tuple[float, float]:
    """For the new mean over the old, by the delta method."""
    return interval(new.mean / old.mean, math.hypot(old.error / old.mean, new.error / new.mean), df)


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """The q of each p."""
    if not p_values:
        return []
    from scipy.stats import false_discovery_control

    return [float(q) for q in false_discovery_control(p_values, method="bh")]
