"""Finds the plainest input that shows a difference, and the assumptions that would hide it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.results.records import Assumption

_WEAKEST_FIRST: tuple[Assumption, ...] = ("no-signed-zeros", "in-bounds", "no-wrap", "finite")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    excuses: frozenset[Assumption] = frozenset()
    """Any one of these assumptions would rule its input out."""
    is_ordinary: bool = False
    """Its input holds no special values."""


def plainest(first: Finding, compare_under: Callable[[frozenset[Assumption]], Finding]) -> Verdict:
    """Compares again under more assumptions, the fewest first, until the modules pass.

    Only a set that rules out every finding so far can do that. A finding that no assumption
    rules out ends the search.
    """
    findings, undecided = [first], list[tuple[Assumption, ...]]()
    for needs in _subsets():
        if any(each.excuses.isdisjoint(needs) for each in findings):
            continue
        if any(set(each) <= set(needs) for each in undecided):
            continue
        found = compare_under(frozenset(needs))
        if found.verdict.passed:
            return replace(_plainest(findings).verdict, needs=needs)
        if found.verdict.equivalence == "different":
            findings.append(found)
        else:
            undecided.append(needs)
    best = _plainest(findings)
    # With no input left under them, assumptions explain only what special values caused.
    hiding = (x for x in undecided if all(not each.excuses.isdisjoint(x) for each in findings))
    return best.verdict if best.is_ordinary else replace(best.verdict, needs=next(hiding, ()))


def _subsets() -> Iterator[tuple[Assumption, ...]]:
    for size in range(1, len(_WEAKEST_FIRST) + 1):
        yield from combinations(_WEAKEST_FIRST, size)


def _plainest(findings: list[Finding]) -> Finding:
    return min(findings, key=lambda each: (len(each.excuses), not each.is_ordinary))
