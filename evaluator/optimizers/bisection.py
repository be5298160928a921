"""The searches behind blame."""

from collections.abc import Callable, Sequence
from functools import partial


def shortest_failing_prefix(length: int, fails: Callable[[int], bool]) -> int:
    """The whole is known to fail, and the empty prefix not to."""
    good, bad = 0, length
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if fails(middle) else (middle, bad)
    return bad


def fewest_patterns(
    patterns: Sequence[str], fails: Callable[[Sequence[str]], bool]
) -> list[str] | None:
    """Patterns that fail together, and of which none can be left out. None if all do not fail.

    Bisection finds the shortest prefix that fails. Its last pattern is needed, and the search goes
    on among those before it. So k culprits among n patterns cost about k * log2(n) runs. The answer
    was seen to fail, even if one pattern can hide another's fault.
    """

    def fails_with(rest: list[str], needed: list[str], count: int) -> bool:
        return fails(rest[:count] + needed)

    needed: list[str] = []
    rest = list(patterns)
    if not fails(rest):
        return None
    while rest and not fails(needed):
        bad = shortest_failing_prefix(len(rest), partial(fails_with, rest, needed))
        rest, needed = rest[: bad - 1], [rest[bad - 1], *needed]
    for pattern in needed[1:]:  # the first was found last, with all the others on
        if fails(fewer := [other for other in needed if other != pattern]):
            needed = fewer
    return needed
