import math
from collections import Counter

import pytest
from synthetic_samples import Machine

from hloeval.evaluator.results.records import Result
from hloeval.evaluator.timing.plan import Plan, Replica, Run, run_time_estimate, with_timing
from hloeval.evaluator.timing.statistics import Estimate, estimate, log_ratio


def verdicts(machine, slowdown, trials):
    return Counter(
        run_time_estimate(machine.sample(Plan(), slowdown)).verdict for _ in range(trials)
    )


@pytest.mark.parametrize(
    ("ratio", "low", "high", "verdict"),
    [
        (2.0, 1.8, 2.2, "faster"),
        (0.9, 0.87, 0.93, "slower"),
        (1.02, 1.015, 1.025, "same"),  # real, but under the floor
        (1.0, 0.7, 1.4, "inconclusive"),
        (1.2, 1.02, 1.41, "inconclusive"),  # too near 1 for so wide an interval
        (5.6, 1.49, 21.0, "faster"),  # wide, but far from 1
        (1 / 5.6, 1 / 21.0, 1 / 1.49, "slower"),
        (5.6, 1.1, 28.5, "inconclusive"),
        (1.2, 0.95, 1.5, "inconclusive"),
    ],
)
def test_verdict_of_an_interval(ratio, low, high, verdict):
    assert Estimate(ratio, low, high).verdict == verdict


def test_the_interval_is_students():
    found = estimate([0.0, 1.0, 2.0, 3.0], alpha=0.05)
    margin = 3.1824 * math.sqrt(5 / 3 / 4)
    assert math.log(found.ratio) == pytest.approx(1.5)
    assert math.log(found.high) == pytest.approx(1.5 + margin, abs=1e-3)


def test_observations_that_agree_exactly_claim_no_certainty():
    assert estimate([0.04, 0.04]).verdict == "inconclusive"


def test_the_advantage_of_going_first_cancels():
    assert log_ratio([1.0, 1.3] * 4, [1.3, 1.0] * 4) == pytest.approx(0)


def test_the_ratio_of_many_samples_does_not_jump_between_two_speeds():
    def ratio(slow):
        return math.exp(log_ratio([2.0] * slow + [1.0] * (96 - slow), [1.0] * 96))

    assert 1.3 < ratio(46) < ratio(50) < 1.5


def test_an_interruption_does_not_move_the_ratio():
    assert log_ratio([2.0] * 7 + [90.0], [1.0] * 8) == pytest.approx(math.log(2))


@pytest.mark.parametrize("noise", [0.012, 0.08], ids=["quiet", "busy"])
def test_a_module_is_rarely_told_from_itself(noise):
    seen = verdicts(Machine(1, noise), 1.0, 400)
    assert seen["faster"] + seen["slower"] <= 2


def test_a_slowdown_of_a_tenth_is_caught_when_quiet():
    assert verdicts(Machine(2), 1.1, 100)["slower"] >= 95


def test_noise_never_turns_a_slowdown_into_a_gain():
    assert verdicts(Machine(3, 0.08, 0.3), 1.1, 100)["faster"] == 0


def test_sampling_stops_early_when_clear_and_at_the_budget_when_not():
    assert len(Machine(4).sample(Plan(seconds=5), 0.5)) == 4
    assert len(Machine(4, 0.3).sample(Plan(seconds=5))) == 20


def test_a_result_holds_the_speedup_within_its_interval():
    result = with_timing(Result("p", "q", "cpu", "primal"), Machine(5).sample(Plan(), 0.5))
    assert result.speed == "faster"
    assert result.interval[0] < 2 < result.interval[1]
    assert result.baseline.seconds / result.candidate.seconds == pytest.approx(2, rel=0.05)


def replicas_of(*pairs):
    return [Replica(Run(a, 0.1, 0), Run(b, 0.1, 0)) for a, b in pairs]


def test_the_two_times_give_the_speedup():
    steady, drifting = ((6.0,) * 4, (2.0,) * 4), ((9.0, 30.0, 8.0, 12.0), (1.0, 3.0, 4.0, 2.0))
    result = with_timing(Result("p", "default", "cpu", "primal"), replicas_of(steady, drifting))
    assert result.baseline.seconds / result.candidate.seconds == pytest.approx(result.speedup)
    assert 6 < result.baseline.seconds < 12 and 1 < result.candidate.seconds < 4


def test_a_clear_gain_of_unclear_size_is_sampled_further():
    replicas = replicas_of(*(((ratio,) * 2, (1.0,) * 2) for ratio in (6.0, 10.0, 7.0, 9.0)))
    assert run_time_estimate(replicas).verdict == "faster"
    assert not Plan().is_done(replicas, elapsed=1) and Plan().is_done(replicas * 4, elapsed=1)
