"""Finds the one rewrite that broke a module. Imports no JAX."""

from collections.abc import Callable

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
