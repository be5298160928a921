"""Finds the one rewrite, or the fewest patterns, that broke a module. Imports no JAX."""

from collections.abc import Callable, Sequence

from hloeval.passes.outcome import Outcome, Rewrite


def first_bad_rewrite(
    rewrite: Callable[[int | None], Outcome], differs: Callable[[str], bool]
) -> Rewrite | None:
    """By bisection. `rewrite` takes a `Settings.rewrite_limit`. None if the failure is gone."""
    whole = rewrite(None)
    good, bad = 0, len(whole.trace)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if differs(rewrite(middle).text) else (middle, bad)
    if bad == 0 or (bad == len(whole.trace) > 1 and not differs(whole.text)):
        return None
    return whole.trace[bad - 1]


def fewest_patterns(
    patterns: Sequence[str], fails: Callable[[Sequence[str]], bool]
) -> list[str] | None:
    """Patterns that fail together, and of which none can be left out. None if all do not fail.

    Bisection finds the shortest prefix that fails. Its last pattern is needed, and the search goes
    on among those before it. So k culprits among n patterns cost about k * log2(n) runs. The answer
    was seen to fail, even if one pattern can hide another's fault.
    """
    needed: list[str] = []
    rest = list(patterns)
    if not fails(rest):
        return None
    while rest and not fails(needed):
        good, bad = 0, len(rest)
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if fails(rest[:middle] + needed) else (middle, bad)
        rest, needed = rest[: bad - 1], [rest[bad - 1], *needed]
    for pattern in needed[1:]:  # the first was found last, with all the others on
        if fails(fewer := [other for other in needed if other != pattern]):
            needed = fewer
    return needed
