"""Runs the stopping rules and verdicts on simulated timings, and prints how often they err.

    .venv/bin/python scripts/simulate_timing.py [--trials 10000]

The model of the machine is that of the tests: log-normal noise, and 0.25 s a pair of compilations.
It exits with 1 if the gate convicts a slowdown at its threshold more often than it states.
"""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from hloeval.evaluator.gate.case import decide
from hloeval.evaluator.gate.decision import CostLimit, GatePlan, Thresholds
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.timing.plan import Plan, run_time_estimate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from synthetic_samples import Machine

NOISES = (0.01, 0.03, 0.1)
"""The standard deviation of the logarithm of one compilation's time."""
GATE = GatePlan(limits=(CostLimit("run_time", Thresholds.run_time),))
EQUIVALENT = Result("", "", "", "", equivalence="equivalent")


def speed(machine, slowdown):
    return run_time_estimate(machine.sample(Plan(), slowdown)).verdict


def ruling(machine, slowdown):
    return decide(EQUIVALENT, GATE, partial(machine.sample, slowdown=slowdown)).status


def rates(judge, slowdown, outcomes, trials):
    """For each of NOISES, the share of trials that end in one of `outcomes`."""
    for seed, noise in enumerate(NOISES):
        machine = Machine(seed, noise, interruptions=0, samples=2)
        seen = Counter(judge(machine, slowdown) for _ in range(trials))
        yield sum(seen[outcome] for outcome in outcomes) / trials


def row(title, *arguments):
    found = list(rates(*arguments))
    print(f"| {title} |", *(f"{rate:.2%} |" for rate in found), flush=True)
    return max(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=10_000, help="for each rate of errors")
    trials = parser.parse_args().trials
    few = max(1, trials // 10)
    print("| Noise of a compilation |", *(f"{noise:.0%} |" for noise in NOISES))
    print("|---|" + "--:|" * len(NOISES))
    row("`run`: no change is `faster` or `slower`", speed, 1, ["faster", "slower"], trials)
    row("`run`: a gain of 1.5 times is `faster`", speed, 1 / 1.5, ["faster"], few)
    at_threshold = 1 + Thresholds.run_time
    false = row("`gate`: a slowdown of 5% fails", ruling, at_threshold, [Status.FINDING], trials)
    row("`gate`: a slowdown of 10% fails", ruling, 1.1, [Status.FINDING], few)
    row("`gate`: a slowdown of 10% passes", ruling, 1.1, [Status.OK], few)
    row("`gate`: no change passes", ruling, 1, [Status.OK], few)
    return int(false > GATE.limits[0].alpha)


if __name__ == "__main__":
    sys.exit(main())
