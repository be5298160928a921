"""One program's new module against its earlier one. Steers a worker; imports no JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.gate.decision import Bar, GatePlan
from hloeval.evaluator.gate.saved import Earlier
from hloeval.evaluator.results.records import Regression, Result, Side, bounded_ir
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import work
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.steps import Pair, compiled, described, noting, untimed
from hloeval.evaluator.timing.plan import Replica, with_timing

_INSTEAD = "so the unoptimized module stands in for it"


@dataclass(frozen=True)
class Contest:
    """A candidate that is equivalent to its program, and what it is up against."""

    job: Job
    pair: Pair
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

    def without_earlier(self, why: str) -> "Contest":
        return replace(self, earlier=None, result=noting(self.result, f"{why}, {_INSTEAD}"))


def admit(worker: Worker, contest: Contest) -> Contest:
    """Put the earlier module in the result's baseline, unless it computes something else.

    Else mending a wrong rewrite, or editing a program, would count as a regression.
    """
    result, subject = contest.result, contest.pair.subject
    old = contest.texts[0]
    if contest.earlier is None or old.strip() == subject.text.strip():
        return contest
    if contest.is_unchanged:
        side = replace(result.candidate, ir=None)
        result = replace(result, baseline=replace(side, ir=bounded_ir(old)), candidate=side)
        return replace(contest, result=replace(result, same_hlo=True))
    try:
        verdict = check_in(worker, subject, old, contest.job.method.check)
        if verdict.equivalence in ("different", "error"):
            return contest.without_earlier(
                f"the baseline's module does not compute this program ({verdict.message})"
            )
        side = Side(worker.call(work.count_ops, old), ir=bounded_ir(old))
    except Exception as error:
        return contest.without_earlier(f"the baseline's module is unusable ({described(error)})")
    baseline = compiled(side, verdict.candidate)
    candidate = replace(result.candidate, ir=bounded_ir(contest.pair.candidate))
    same_hlo = baseline.hlo_digest is not None and baseline.hlo_digest == candidate.hlo_digest
    return replace(
        contest, result=replace(result, baseline=baseline, candidate=candidate, same_hlo=same_hlo)
    )


def race(worker: Worker, entry: tuple[Contest, GatePlan]) -> Result:
    contest, plan = entry

    def sample(plan: GatePlan) -> list[Replica]:
        if plan.confirming:
            worker.restart()  # a process has luck of its own, such as where its buffers lie
        subject, options = contest.pair.subject, contest.job.method.check
        return worker.call(work.time_pair, subject, contest.texts, options, plan)

    try:
        return decide(contest.result, plan, sample)
    except Exception as error:
        result = untimed(contest.result, error)
        return doubting(result, "its speed is unknown.") if result.passed else result


def decide(result: Result, plan: GatePlan, sample: Callable[[GatePlan], list[Replica]]) -> Result:
    """Measure, and measure again from scratch whatever is not clear."""
    first = sample(plan)
    bars = tuple(bar for bar in plan.bars if bar.rule(bar.observe(first)) != "clear")
    if not bars:
        return with_timing(result, first)
    second = sample(replace(plan, bars=bars, confirming=True))
    for bar in bars:
        result = settled(result, bar, bar.observe(first), bar.observe(second))
    return with_timing(result, second if result.regressions else first + second)


def settled(result: Result, bar: Bar, first: Sequence[float], second: Sequence[float]) -> Result:
    match bar.settle(first, second):
        case "regressed":
            return regressed(result, bar.regression(second))
        case "open":
            return doubting(result, bar.doubt([*first, *second]))
    return result


def regressed(result: Result, regression: Regression | None) -> Result:
    return replace(result, regressions=(*result.regressions, regression)) if regression else result


def doubting(result: Result, why: str) -> Result:
    return replace(result, unsettled=True, message="\n".join(filter(None, [result.message, why])))


def stopped_firing(contest: Contest) -> Regression | None:
    earlier, result = contest.earlier, contest.result
    if earlier is None or contest.is_unchanged:
        return None
    was_rewritten = earlier.rewrites
    if was_rewritten is None:
        was_rewritten = earlier.text.strip() != contest.pair.subject.text.strip()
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
