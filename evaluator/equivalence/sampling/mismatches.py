"""The output elements on which two runs differ, and what is allowed for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import changed, distance, epsilon, magnitude, typical


@dataclass(frozen=True, eq=False)
class Gap:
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

    def where(self, mask: Array) -> "Gap":
        return Gap(self.output, self.at[mask], self.size[mask], self.allowed[mask])


class Gaps:
    """False once no element is left."""

    def __init__(self, gaps: Sequence[Gap]) -> None:
        self._gaps = [gap for gap in gaps if len(gap.at)]

    @classmethod
    def of(cls, first: Sequence[Array], second: Sequence[Array]) -> "Gaps":
        """Wherever the bits differ."""
        places = [changed(a, b) for a, b in zip(first, second, strict=True)]
        empty = [Gap(k, at, np.zeros(len(at)), np.zeros(len(at))) for k, at in enumerate(places)]
        return cls(empty).between(first, second)

    def __bool__(self) -> bool:
        return bool(self._gaps)

    def __iter__(self) -> Iterator[Gap]:
        return iter(self._gaps)

    def between(self, first: Sequence[Array], second: Sequence[Array]) -> "Gaps":
        """The same elements, measured between two other runs, with nothing allowed yet."""
        return Gaps(
            [Gap(g.output, g.at, g.between(first, second), np.zeros(len(g.at))) for g in self]
        )

    def beyond(self, allowance: Callable[[Gap], Array | float]) -> "Gaps":
        """The elements that are further apart than this and every earlier allowance."""
        gaps = [Gap(g.output, g.at, g.size, np.fmax(g.allowed, allowance(g))) for g in self]
        return Gaps([gap.where(gap.size > gap.allowed) for gap in gaps])

    def nearer(self, first: Sequence[Array], second: Sequence[Array]) -> "Gaps":
        """What is left if each element counts as close as these two runs have it."""
        gaps = [replace(g, size=np.minimum(g.size, g.between(first, second))) for g in self]
        return Gaps(gaps).beyond(lambda _: 0.0)

    def where(self, keep: Callable[[Gap], Array]) -> "Gaps":
        return Gaps([gap.where(keep(gap)) for gap in self])

    def without(self, others: "Gaps") -> "Gaps":
        places = {gap.output: gap.at for gap in others}
        return self.where(lambda gap: ~np.isin(gap.at, places.get(gap.output, ())))


def far_apart(first: Sequence[Array], second: Sequence[Array]) -> Gaps:
    """A quick look, which decides whether a closer one is worth its compilations."""

    def slight(gap: Gap) -> Array:
        output = first[gap.output]
        scale = np.maximum(magnitude(gap.of(first)), typical(output))
        return np.asarray(min(1024 * epsilon(output.dtype), 0.01) * scale)

    return Gaps.of(first, second).beyond(slight)
