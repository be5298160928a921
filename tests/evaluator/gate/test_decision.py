from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import pytest
from synthetic_samples import Machine

from hloeval.evaluator.gate.case import decide
from hloeval.evaluator.gate.decision import CostLimit, GatePlan
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.timing.plan import Replica

EQUIVALENT = Result("p", "q", "cpu", "primal", 1, "equivalent")
PLAN = GatePlan(limits=(CostLimit("run_time", 0.05, comparisons=40),))


def statuses(machine, slowdown, trials):
    sample = partial(machine.sample, slowdown=slowdown)
    return Counter(decide(EQUIVALENT, PLAN, sample).status for _ in range(trials))


def test_an_unchanged_speed_passes():
    assert statuses(Machine(1), 1.0, 200) == {Status.OK: 200}


def test_a_noisy_machine_never_fails_an_unchanged_speed():
    assert Status.FINDING not in statuses(Machine(2, 0.1, 0.3), 1.0, 50)


def test_a_slowdown_under_the_threshold_passes():
    assert statuses(Machine(3), 1.03, 30) == {Status.OK: 30}


def test_a_slowdown_of_a_tenth_fails():
    assert statuses(Machine(4), 1.1, 100)[Status.FINDING] >= 95


@dataclass(frozen=True)
class LaxLimit(CostLimit):
    alpha = 0.2  # so that a few hundred trials show the rate


def test_a_slowdown_at_the_threshold_is_convicted_within_the_stated_rate():
    """Testing at the full rate at each of these 19 looks convicts 77 of the 200."""
    limit, machine = LaxLimit("run_time", 0.05), Machine(9, 0.1, samples=2)
    plan = GatePlan(limits=(limit,), confirming=True)
    rulings = Counter(limit.rule(limit.observe(machine.sample(plan, 1.05))) for _ in range(200))
    assert 0 < rulings["regressed"] / 200 <= limit.alpha / 2  # the interval has two sides


def test_a_conviction_waits_for_a_scheduled_look():
    plan = replace(PLAN, confirming=True)
    slowed = Replica(Machine(10).run(1e-3), Machine(10).run(2e-3))
    assert [n for n in range(1, 20) if plan.is_done([slowed] * n, elapsed=0)] == [4, 8, 16]
    assert plan.is_done([slowed] * 6, elapsed=plan.seconds)


def test_a_suspect_that_fresh_compilations_clear_passes():
    machine = Machine(5)
    result = decide(EQUIVALENT, PLAN, lambda p: machine.sample(p, 1.0 if p.confirming else 1.3))
    assert result.status == Status.OK


def test_what_the_budget_cannot_decide_is_undecided_and_says_why():
    result = decide(EQUIVALENT, PLAN, partial(Machine(6, 0.2).sample, slowdown=1.05))
    assert result.status == Status.UNDECIDED
    assert "too noisy" in result.message


@pytest.mark.parametrize(("slowdown", "compilations"), [(0.05, 2), (0.6, 3)])
def test_a_large_gain_costs_few_compilations(slowdown, compilations):
    assert len(Machine(7).sample(PLAN, slowdown)) == compilations


def test_more_comparisons_demand_more_evidence():
    observations = [-0.09, -0.11, -0.08, -0.12, -0.10, -0.10]
    assert CostLimit("run_time", 0.05, 1).rule(observations) == "regressed"
    assert CostLimit("run_time", 0.05, 200).rule(observations) == "open"


@pytest.mark.parametrize(("slowdown", "kinds"), [(1.0, []), (1.6, ["compile_time"])])
def test_compile_time_is_judged_apart_from_run_time(slowdown, kinds):
    plan = GatePlan(limits=(*PLAN.limits, CostLimit("compile_time", 0.2)))
    result = decide(EQUIVALENT, plan, partial(Machine(8).sample, compile_slowdown=slowdown))
    assert [regression.kind for regression in result.regressions] == kinds
