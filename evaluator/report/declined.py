"""What reports say of the rewrites that the cost model declined, and that were tried anyway."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from hloeval.evaluator.report import text
from hloeval.evaluator.results.records import Result


def trials_of(results: Iterable[Result]) -> list[Result]:
    return [result.forced for result in results if result.forced]


def at_fault(result: Result) -> Result:
    """The result that holds the finding, which is the declined rewrite's if that is wrong."""
    if (fault := result.forced_fault) is None:
        return result
    message = f"the rewrite that was declined, and that --force applies: {fault.message}"
    return replace(fault, message=message, remarks=result.remarks)


def choice(trial: Result) -> str:
    """Whether the cost model was right."""
    if trial.speed in ("slower", "same"):
        return "rightly declined"
    return "declined a gain" if trial.speed == "faster" else "declined"


def summary(results: Iterable[Result]) -> str:
    """Such as "12 declined rewrites were tried too: 9 rightly declined, 3 would be faster"."""
    if not (trials := trials_of(results)):
        return ""
    kinds = Counter(map(_kind, trials))
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    line = f"{text.counted(len(trials), 'declined rewrite')}, tried with --force: {counts}"
    if speedups := [trial.speedup for trial in trials if trial.speedup]:
        mean = text.figure(text.mean_ratio(speedups))
        line += f"; geometric mean speedup of {len(speedups):,} timed: {mean}x"
    return f"{line}."


def _kind(trial: Result) -> str:
    if not trial.passed or trial.speed is None:
        return trial.equivalence
    kinds = {"faster": "would be faster", "inconclusive": "too close to call"}
    return kinds.get(trial.speed, "rightly declined")
