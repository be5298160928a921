"""Sorts what needs attention into groups, the plainest findings first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hloeval.common.assumptions import ASSUMPTIONS, Assumption
from hloeval.evaluator.results.records import Result, Skip, Status

_SHOWN_BY: dict[Assumption, str] = {
    "finite": "a NaN or an infinity",
    "in-bounds": "an index out of bounds",
    "no-wrap": "an integer overflow",
    "no-signed-zeros": "the sign of a zero",
}
_SKIPS: dict[Skip, str] = {
    "no RUN line": "no RUN line uses a --tool",
    "RUN line": "the RUN line needs more than the tools",
    "expected failure": "the test expects a failure",
    "condition": "the optimizer fails, and the test has a condition",
    "other dialect": "the input is in another dialect; --lower can translate it",
    "other dialect in the output": "the output is in another dialect; --lower can translate it",
    "lowering failed": "--lower failed",
    "function removed": "the pass removes the function",
    "signature changed": "the pass changes the signature",
    "cannot be loaded": "the program cannot be loaded",
    "cannot be run": "XLA cannot run the input",
}


@dataclass(frozen=True)
class Group:
    title: str
    results: tuple[Result, ...]
    is_excused: bool = False
    """Known findings, and those that have gone, change no exit status."""


def needs(result: Result) -> str:
    """Such as "only with a NaN or an infinity; passes under --assume finite"."""
    names = [name for name in ASSUMPTIONS if name in result.needs]
    if not names:
        return ""
    causes = ", or ".join(_SHOWN_BY[name] for name in names)
    return f"only with {causes}; passes under --assume {','.join(names)}"


def is_gone(result: Result) -> bool:
    """Listed as a known finding, and fine now."""
    return result.known is not None and result.unexcused_status == Status.OK


def groups_of(results: Iterable[Result]) -> list[Group]:
    found = defaultdict(list)
    for result in results:
        if place := _place(result):
            found[place].append(result)
    return [
        Group(title, tuple(members), members[0].known is not None)
        for (_, title), members in sorted(found.items(), key=lambda item: item[0])
    ]


def _place(result: Result) -> tuple[tuple[int, ...], str] | None:
    """A rank, and the title of the group."""
    if result.known is not None and result.status == Status.OK:
        if is_gone(result):
            return (7,), "Known findings that have gone; take them off the list"
        return (8,), "Known findings"
    if result.status == Status.OK:
        return None
    if result.forced_fault:
        return (1, 1), "A rewrite that the cost model declined is wrong"
    if result.equivalence == "different" and result.needs:
        order = sorted(map(ASSUMPTIONS.index, result.needs))
        return (2, len(order), *order), f"Different {needs(result)}"
    if result.equivalence == "different":
        return (0,), "Different on ordinary inputs"
    if result.fault == "pass":
        return (1,), "The optimizer fails, hangs or makes invalid IR"
    if result.regressions:
        return (3,), "Regressions"
    return ((4,), "Errors") if result.equivalence == "error" else ((5,), "Undecided")


def skips_of(results: Iterable[Result]) -> list[Group]:
    """By cause, the commonest first."""
    found = defaultdict(list)
    for result in results:
        if result.skipped:
            found[_SKIPS[result.skipped]].append(result)
    ranked = sorted(found.items(), key=lambda item: -len(item[1]))
    return [Group(title, tuple(members), is_excused=True) for title, members in ranked]


def blame_tally(results: Sequence[Result]) -> str:
    """Such as "pad_pad (3), slice_slice"."""
    counts = Counter(" + ".join(result.blamed) for result in results if result.blamed)
    return ", ".join(name + f" ({count})" * (count > 1) for name, count in counts.most_common())
