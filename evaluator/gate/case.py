"""One program's new module against its earlier one. Steers a worker; imports no JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.gate.decision import CostLimit, GatePlan, Ruling
from hloeval.evaluator.gate.saved import Earlier
from hloeval.evaluator.results.records import Regression, Result, Side, bounded_ir, noting
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import work
from hloeval.evaluator.task.evaluation import LoadedPair
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.recording import compiled, described, untimed
from hloeval.evaluator.timing.plan import Replica, with_timing

_INSTEAD = "so the unoptimized module stands in for it"


@dataclass(frozen=True)
class GateCase:
    """A candidate that is equivalent to its program, and the module that it is compared with."""

    job: Job
    pair: LoadedPair
    result: Result
    earlier: Earlier | None = None
    """None for the unoptimized module."""

    @property
    def texts(self) -> tuple[str, str]:
        return self.earlier.text if self.earlier else self.pair.subject.text, self.pair.candidate

    @property
    def is_unchanged(self) -> bool:
        old, new = self.texts
        return old.strip() == new.strip()

    @property
    def baseline_fired(self) -> dict[str, int] | None:
        if self.is_unchanged:
            return None
        return self.earlier.fired if self.earlier else {}

    def without_earlier(self, why: str) -> "GateCase":
        return replace(self, earlier=None, result=noting(self.result, f"{why}, {_INSTEAD}"))


def check_earlier(worker: Worker, gated: GateCase) -> GateCase:
    """Put the earlier module in the result's baseline, unless it computes something else.

    Otherwise mending a wrong rewrite, or editing a program, would count as a regression.
    """
    result, subject = gated.result, gated.pair.subject
    old = gated.texts[0]
    if gated.earlier is None or old.strip() == subject.text.strip():
        return gated
    if gated.is_unchanged:
        side = replace(result.candidate, ir=None)
        result = replace(result, baseline=replace(side, ir=bounded_ir(old)), candidate=side)
        return replace(gated, result=replace(result, same_hlo=True))
    try:
        verdict = check_in(worker, subject, old, gated.job.method.check)
        if verdict.equivalence in ("different", "error"):
            return gated.without_earlier(
                f"the baseline's module does not compute this program ({verdict.message})"
            )
        side = Side(worker.call(work.count_ops, old), ir=bounded_ir(old))
    except Exception as error:
        return gated.without_earlier(f"the baseline's module is unusable ({described(error)})")
    baseline = compiled(side, verdict.candidate)
    candidate = replace(result.candidate, ir=bounded_ir(gated.pair.candidate))
    same_hlo = baseline.hlo_digest is not None and baseline.hlo_digest == candidate.hlo_digest
    return replace(
        gated, result=replace(result, baseline=baseline, candidate=candidate, same_hlo=same_hlo)
    )


def time_case(worker: Worker, entry: tuple[GateCase, GatePlan]) -> Result:
    gated, plan = entry
    if not gated.job.method.check.compiles_alike and gated.result.baseline.hlo_digest is None:
        return undecided(gated.result, "the baseline cannot run it, so a slowdown cannot be seen.")

    def sample(plan: GatePlan) -> list[Replica]:
        if plan.confirming:
            worker.restart()  # speed varies between processes too, as with where buffers lie
        subject, options = gated.pair.subject, gated.job.method.check
        return worker.call(work.time_pair, subject, gated.texts, options, plan)

    try:
        return decide(gated.result, plan, sample)
    except Exception as error:
        result = untimed(gated.result, error)
        return undecided(result, "its speed is unknown.") if result.passed else result


def decide(result: Result, plan: GatePlan, sample: Callable[[GatePlan], list[Replica]]) -> Result:
    """Measure, and measure again from scratch whatever is not clear."""
    first = sample(plan)
    limits = tuple(limit for limit in plan.limits if limit.rule(limit.observe(first)) != "clear")
    if not limits:
        return with_timing(result, first)
    second = sample(replace(plan, limits=limits, confirming=True))
    rulings = {limit: limit.settle(limit.observe(first), limit.observe(second)) for limit in limits}
    # The messages and the stored timing come from the same replicas, so that their figures agree.
    shown = second if "regressed" in rulings.values() else first + second
    for limit, ruling in rulings.items():
        result = ruled(result, limit, ruling, limit.observe(shown))
    return with_timing(result, shown)


def ruled(
    result: Result, limit: CostLimit, ruling: Ruling, observations: Sequence[float]
) -> Result:
    match ruling:
        case "regressed":
            return regressed(result, limit.regression(observations))
        case "open":
            return undecided(result, limit.why_undecided(observations))
    return result


def regressed(result: Result, regression: Regression | None) -> Result:
    return replace(result, regressions=(*result.regressions, regression)) if regression else result


def undecided(result: Result, why: str) -> Result:
    return replace(result, unsettled=True, message="\n".join(filter(None, [result.message, why])))


def stopped_firing(gated: GateCase) -> Regression | None:
    earlier, result = gated.earlier, gated.result
    if earlier is None or gated.is_unchanged:
        return None
    was_rewritten = earlier.rewrites
    if was_rewritten is None:
        was_rewritten = earlier.text.strip() != gated.pair.subject.text.strip()
    lost = ", ".join(name for name in earlier.applied if name not in result.applied)
    if was_rewritten and not result.rewrites:
        named = f" ({lost})" if lost else ""
        return Regression("stopped_firing", f"the rewrite stopped firing{named}.")
    # One pattern may take over from another, if it does better.
    is_better = result.speed == "faster" or (result.candidate.ops or 0) < (result.baseline.ops or 0)
    return (
        Regression("stopped_firing", f"{lost} stopped firing.") if lost and not is_better else None
    )


def memory_growth(result: Result, threshold: float | None) -> Regression | None:
    """XLA plans its buffers, so this needs no statistics."""
    old, new = result.baseline.memory_bytes, result.candidate.memory_bytes
    if threshold is None or old is None or new is None or new <= old * (1 + threshold):
        return None
    return Regression(
        "memory", f"memory {old:,} -> {new:,} bytes: past the threshold of {100 * threshold:g}%."
    )
