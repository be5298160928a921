"""When a slowdown counts as confirmed, and when as ruled out. Imports no JAX.

An observation is the logarithm of the baseline's cost over the candidate's.

Each look at a growing sample is another chance of a false conviction. So conviction is a group
sequential test: it has a fixed schedule of looks, and each look spends an equal share of the error
rate. By the union bound the whole test keeps that rate. scripts/simulate_timing.py measures it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, TypeAlias

from hloeval.evaluator.report.factors import factor, factor_with_interval
from hloeval.evaluator.results.records import Regression
from hloeval.evaluator.timing.plan import FEWEST_REPLICAS, Plan, Replica, run_time_estimate
from hloeval.evaluator.timing.statistics import ALPHA, Estimate, estimate, log_ratio

Cost: TypeAlias = Literal["run_time", "compile_time", "pass_time"]
Ruling: TypeAlias = Literal["clear", "regressed", "open"]

_FAMILY_ALPHA = 0.05
_INTERIM_LOOKS = (4, 8, 16, 32, 64, 128)
"""The counts of observations at which sampling may stop for a conviction."""
LOOKS = len(_INTERIM_LOOKS) + 1
"""The last is when the time is up, which does not depend on what was observed."""


@dataclass(frozen=True)
class Thresholds:
    """How much each cost may grow, as a fraction. None leaves that cost alone."""

    run_time: float = 0.05
    compile_time: float | None = None
    pass_time: float | None = None
    memory: float | None = None


@dataclass(frozen=True)
class CostLimit:
    """How far one cost may grow. `comparisons` counts all the tests of this run of the gate."""

    cost: Cost
    threshold: float
    comparisons: int = 1

    @property
    def alpha(self) -> float:
        """The highest chance of a false conviction, with Bonferroni's correction."""
        return min(ALPHA, _FAMILY_ALPHA / self.comparisons)

    def rule(self, observations: Sequence[float]) -> Ruling:
        """`regressed` keeps its error rate only if it is acted on at no more than LOOKS counts."""
        bound = 1 / (1 + self.threshold)
        if estimate(observations).low > bound:
            return "clear"
        return "regressed" if self._interval(observations).high < bound else "open"

    def is_suspect(self, observations: Sequence[float]) -> bool:
        found = estimate(observations)
        return found.high < 1 and found.ratio < 1 / (1 + self.threshold)

    def settle(self, first: Sequence[float], second: Sequence[float]) -> Ruling:
        """Only the second measurement convicts, as the first was picked for looking bad."""
        if self.rule(second) == "regressed" and fmean(first) < 0:
            return "regressed"
        return "clear" if "clear" in (self.rule(second), self.rule([*first, *second])) else "open"

    def regression(self, observations: Sequence[float]) -> Regression:
        """It gives the interval that the tables do, which lies within the one that convicted."""
        found = estimate(observations)
        change = factor_with_interval(found.ratio, (found.low, found.high))
        return Regression(self.cost, f"{self._name} {change}: past {self._threshold_text}.")

    def why_undecided(self, observations: Sequence[float]) -> str:
        return (
            f"{self._name} {factor(estimate(observations).ratio)}, but too noisy to confirm or "
            f"rule out a slowdown past {self._threshold_text}. "
            "A larger --time-budget may decide it."
        )

    def observe(self, replicas: Sequence[Replica]) -> list[float]:
        if self.cost == "run_time":
            return [log_ratio(old.samples, new.samples) for old, new in replicas]
        return [math.log(old.compile_seconds / new.compile_seconds) for old, new in replicas]

    def _interval(self, observations: Sequence[float]) -> Estimate:
        return estimate(observations, self.alpha / LOOKS)

    @property
    def _threshold_text(self) -> str:
        return f"the threshold of {100 * self.threshold:g}%"

    @property
    def _name(self) -> str:
        return self.cost.replace("_", " ")


@dataclass(frozen=True)
class GatePlan(Plan):
    """Sample until each cost is within its limit or suspect; if `confirming`, until a ruling."""

    seconds: float = 10.0
    limits: tuple[CostLimit, ...] = ()
    confirming: bool = False

    def is_done(self, replicas: Sequence[Replica], elapsed: float) -> bool:
        if 2 <= len(replicas) < FEWEST_REPLICAS and not self.confirming:
            # Compiling is most of the gate's time, and a rewrite that is far ahead needs little.
            return self.is_clear(replicas) and run_time_estimate(replicas).low > 1
        return super().is_done(replicas, elapsed)

    def wants_compile_time(self, replicas: Sequence[Replica]) -> bool:
        """The gate rules on it."""
        return True

    def is_clear(self, replicas: Sequence[Replica]) -> bool:
        return all(limit.rule(limit.observe(replicas)) == "clear" for limit in self.limits)

    def decides(self, replicas: Sequence[Replica]) -> bool:
        return all(self._decides(limit, limit.observe(replicas)) for limit in self.limits)

    def _decides(self, limit: CostLimit, observations: Sequence[float]) -> bool:
        ruling = limit.rule(observations)
        if not self.confirming:
            return ruling != "open" or limit.is_suspect(observations)
        return ruling == "clear" or (ruling == "regressed" and len(observations) in _INTERIM_LOOKS)
