from itertools import cycle

import pytest

from hloeval.evaluator.timing.brief import time_briefly


def side(*microseconds):
    return cycle(each / 1e6 for each in microseconds).__next__


@pytest.mark.parametrize(
    ("baseline", "candidate", "is_slower"),
    [
        ([1000], [1100], True),
        ([1000], [1030], False),  # as two compilations of one module may differ
        ([1000], [500], False),
        ([5], [6], False),  # within a call's fixed cost
        ([1000], [990] * 6 + [9000], False),  # some calls lose their core
        ([1000] * 6 + [9000], [1200], True),
    ],
)
def test_only_a_clear_loss_is_slower(baseline, candidate, is_slower):
    assert time_briefly([side(*baseline), side(*candidate)], 60).is_slower == is_slower


def test_one_call_each_must_show_a_large_loss():
    once = lambda seconds: iter([seconds]).__next__
    assert not time_briefly([once(1.0), once(1.2)], -1).is_slower
    assert time_briefly([once(1.0), once(2.0)], -1).is_slower
