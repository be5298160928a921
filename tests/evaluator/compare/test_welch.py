import math

import numpy as np
import pytest
from scipy import stats

from hloeval.evaluator.compare.statistics import (
    benjamini_hochberg,
    ratio_interval,
    summarize,
    welch,
)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 40), (25, 7), (1000, 1000)])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_agrees_with_scipy(sizes, scale):
    rng = np.random.default_rng(sum(sizes))
    old, new = scale * rng.normal(10, 1, sizes[0]), scale * rng.normal(10.5, 3, sizes[1])
    found = welch(summarize(list(old)), summarize(list(new)))
    expected = stats.ttest_ind(new, old, equal_var=False)
    assert found[:3] == pytest.approx((expected.statistic, expected.df, expected.pvalue), rel=1e-9)


def test_summary_and_effect_size():
    old, new = summarize([1, 2, 6]), summarize([7, 8, 9, 12])
    assert old == pytest.approx((3, 3, 2, math.sqrt(7)))
    assert welch(old, new).effect == pytest.approx((9 - 3) / math.sqrt((14 + 14) / 5))


def test_equal_values_differ_by_no_rounding_error():
    assert welch(summarize([0.1] * 3), summarize([0.1] * 7)).p == 1


def test_sides_that_do_not_vary():
    found = welch(summarize([2, 2]), summarize([1, 1]))
    assert (found.p, found.effect) == (0, -math.inf)


def test_one_observation_is_not_tested():
    assert welch(summarize([1]), summarize([5, 6, 7])) is None


def test_q_values_agree_with_scipy():
    p_values = [*np.random.default_rng(0).random(200) ** 3, 0.5, 0.5, 0, 1]
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))
    assert benjamini_hochberg([]) == []


def test_the_interval_holds_the_true_ratio_99_times_in_100():
    rng, misses = np.random.default_rng(0), 0
    for _ in range(2000):
        old, new = (summarize(list(rng.normal(mean, mean / 20, 6))) for mean in (1, 3))
        low, high = ratio_interval(old, new, welch(old, new).df)
        misses += not low < 3 < high
    assert 5 <= misses <= 35
