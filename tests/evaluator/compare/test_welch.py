import math

import numpy as np
import pytest
from scipy import stats

from hloeval.evaluator.compare import statistics
from hloeval.evaluator.compare.comparison import compare
from hloeval.evaluator.compare.statistics import benjamini_hochberg, ratio_interval, summarize
from hloeval.evaluator.compare.timings import Series, Timings


def welch(old, new):
    return statistics.welch([(old, new)])[0]


@pytest.mark.parametrize("sizes", [(2, 2), (3, 40), (25, 7), (1000, 1000)])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_summaries_give_the_test_of_the_raw_samples(sizes, scale):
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
    old = Timings(("key",), {("a",): Series([1]), ("b",): Series([1, 2])})
    new = Timings(("key",), {("a",): Series([5, 6, 7]), ("b",): Series([5, 6, 7])})
    lone, tested = compare(old, new).changes
    assert (lone.test, lone.verdict, lone.note) == (None, "inconclusive", "one observation")
    assert tested.test.t == pytest.approx(4.5 / math.sqrt(1 / 4 + 1 / 3))


def test_q_values():
    assert benjamini_hochberg([0.04, 0.01, 0.03, 1]) == pytest.approx([0.16 / 3, 0.04, 0.16 / 3, 1])
    assert benjamini_hochberg([0.2]) == [0.2]
    assert benjamini_hochberg([]) == []


def test_the_interval_holds_the_true_ratio_99_times_in_100():
    rng, misses = np.random.default_rng(0), 0
    pairs = [[summarize(list(rng.normal(m, m / 20, 6))) for m in (1, 3)] for _ in range(2000)]
    for pair, test in zip(pairs, statistics.welch(pairs), strict=True):
        low, high = ratio_interval(*pair, test.df)
        misses += not low < 3 < high
    assert 5 <= misses <= 35
