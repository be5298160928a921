"""Proves two modules equal by way of the modules that the optimizer went through.

Those are only suggestions: each link is proved, so a wrong one can only cost time. Equality of
results, and that a module promises no more than the one before it, carry over from link to link.
What does not carry over is ruled out by `Prover`.
"""

from collections.abc import Callable, Sequence

from hloeval.evaluator.equivalence.proof.outcome import Proof


def by_links(modules: Sequence[str], link: Callable[[str, str, bool], Proof]) -> Proof:
    """From the first module to the last, which are known not to be proved at once.

    A stretch that is not proved is halved. `link` is told whether that is still possible.
    The result is the weakest link.
    """
    weakest, pending = Proof("exact"), _halves(0, len(modules) - 1)
    while pending:
        first, last = pending.pop()
        proof = link(modules[first], modules[last], last - first > 1)
        if proof.holds:
            weakest = weakest if proof.grade == "exact" else proof
        elif last - first > 1:
            pending += _halves(first, last)
        else:
            return proof
    return weakest


def _halves(first: int, last: int) -> list[tuple[int, int]]:
    """The earlier one last."""
    middle = (first + last) // 2
    return [(middle, last), (first, middle)]
