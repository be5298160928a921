"""The output elements on which two runs differ, and what is allowed for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import changed, distance, epsilon, magnitude, typical
from hloeval.evaluator.equivalence.verdict import Witness, index_of, show


@dataclass(frozen=True, eq=False)
class Mismatch:
    """Some elements of one output."""

    output: int
    at: Array
    """Flat positions."""
    size: Array
    allowed: Array
    """The most that has been allowed so far."""

    def of(self, outputs: Sequence[Array]) -> Array:
        """These elements of some run."""
        flat = outputs[self.output].reshape(-1)
        return flat if len(self.at) == len(flat) else flat[self.at]

    def between(self, first: Sequence[Array], second: Sequence[Array]) -> Array:
        return distance(self.of(first), self.of(second))

    def where(self, mask: Array) -> "Mismatch":
        return Mismatch(self.output, self.at[mask], self.size[mask], self.allowed[mask])


class Mismatches:
    """False once no element is left."""

    def __init__(self, mismatches: Sequence[Mismatch]) -> None:
        self._gaps = [mismatch for mismatch in mismatches if len(mismatch.at)]

    @classmethod
    def of(cls, first: Sequence[Array], second: Sequence[Array]) -> "Mismatches":
        """Wherever the bits differ."""
        places = [changed(a, b) for a, b in zip(first, second, strict=True)]
        empty = [
            Mismatch(k, at, np.zeros(len(at)), np.zeros(len(at))) for k, at in enumerate(places)
        ]
        return cls(empty).between(first, second)

    def __bool__(self) -> bool:
        return bool(self._gaps)

    def __iter__(self) -> Iterator[Mismatch]:
        return iter(self._gaps)

    def between(self, first: Sequence[Array], second: Sequence[Array]) -> "Mismatches":
        """The same elements, measured between two other runs, with nothing allowed yet."""
        return Mismatches(
            [Mismatch(g.output, g.at, g.between(first, second), np.zeros(len(g.at))) for g in self]
        )

    def beyond(self, allowance: Callable[[Mismatch], Array | float]) -> "Mismatches":
        """The elements that are further apart than this and every earlier allowance."""
        mismatches = [
            Mismatch(g.output, g.at, g.size, np.fmax(g.allowed, allowance(g))) for g in self
        ]
        return Mismatches(
            [mismatch.where(mismatch.size > mismatch.allowed) for mismatch in mismatches]
        )

    def afresh(self) -> "Mismatches":
        """With nothing allowed yet."""
        return Mismatches([replace(each, allowed=np.zeros(len(each.at))) for each in self])

    def where(self, keep: Callable[[Mismatch], Array]) -> "Mismatches":
        return Mismatches([mismatch.where(keep(mismatch)) for mismatch in self])

    def without(self, others: "Mismatches") -> "Mismatches":
        places = {mismatch.output: mismatch.at for mismatch in others}
        return self.where(lambda mismatch: ~np.isin(mismatch.at, places.get(mismatch.output, ())))

    def far_apart(self, first: Sequence[Array], least: float = 0.0) -> "Mismatches":
        """A quick look, which decides whether a closer one is worth its runs.

        A difference below `least`, relative to the outputs `first`, never counts.
        """

        def slight(mismatch: Mismatch) -> Array:
            output = first[mismatch.output]
            scale = np.maximum(magnitude(mismatch.of(first)), typical(output))
            return np.asarray(max(min(1024 * epsilon(output.dtype), 0.01), least) * scale)

        return self.beyond(slight)


def worst_of(
    mismatches: Mismatches, inputs: Sequence[Array], right: Sequence[Array], wrong: Sequence[Array]
) -> Witness:
    """The element that is furthest off."""
    worst = max(mismatches, key=lambda each: each.size.max())
    at = int(worst.at[np.argmax(worst.size)])
    a, b = right[worst.output], wrong[worst.output]
    return Witness(tuple(inputs), worst.output, index_of(at, a), show(a.flat[at]), show(b.flat[at]))


def far_apart(first: Sequence[Array], second: Sequence[Array]) -> Mismatches:
    return Mismatches.of(first, second).far_apart(first)
