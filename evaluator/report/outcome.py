"""What a report says of a whole run: whether it passed, and against which baseline."""

from typing import Literal, NamedTuple

from hloeval.evaluator.report.rows import problem, tally
from hloeval.evaluator.report.xla import baseline_compiler
from hloeval.evaluator.results.records import Context, Document, Status, worst


class Outcome(NamedTuple):
    word: Literal["passed", "failed", "undecided"]
    """As the exit status has it."""
    causes: str
    """Such as "1 different, 2 regression"."""


def outcome_of(run: Document) -> Outcome:
    if all(result.skipped for result in run.results):
        return Outcome("undecided", "nothing was judged")
    open_ = [result for result in run.results if result.status != Status.OK]
    causes = tally(filter(None, map(problem, open_)))
    if not open_:
        return Outcome("passed", causes)
    is_undecided = worst(result.status for result in open_) == Status.UNDECIDED
    return Outcome("undecided" if is_undecided else "failed", causes)


class Baseline(NamedTuple):
    words: str
    name: str = ""
    """Follows the words. It is the user's text."""


def baseline_of(context: Context) -> Baseline:
    if compiler := baseline_compiler(context):
        return Baseline("", compiler)
    name, commit = context.settings.get("baseline"), context.baseline_commit
    if context.command == "run" or (context.command == "gate" and name is None):
        return Baseline("the unoptimized module")
    if context.command != "gate":
        return Baseline("the baseline")
    if not commit:
        return Baseline("the baseline", str(name))
    is_hash = len(str(name)) >= 7 and commit.startswith(str(name))
    return Baseline("the baseline", commit[:7] if is_hash else f"{commit[:7]} ({name})")
