"""Where the generators' decisions come from. The first alternative is always the simplest."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

T = TypeVar("T")


class Choices(ABC):
    @abstractmethod
    def below(self, count: int) -> int:
        """One of 0 to `count - 1`."""

    def group(self, make: Callable[[], T]) -> T:
        """Marks the decisions within `make` as a unit that shrinking may drop."""
        return make()

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1

    def pick(self, options: Sequence[T]) -> T:
        """An option that is listed twice is twice as likely."""
        return options[self.below(len(options))]

    def subset(self, options: Sequence[T]) -> list[T]:
        return [option for option in options if self.one_in(2)]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in options]

    def repeat(self, action: Callable[[], object], least: int, most: int, odds: int = 2) -> None:
        """Past `least`, each further round happens one time in `odds`."""

        def perhaps(is_required: bool) -> None:
            # Every round takes the decision, so that shrinking can move one into another's place.
            if self.one_in(odds) or is_required:
                action()

        for done in range(most):
            self.group(partial(perhaps, done < least))


class Seeded(Choices):
    """The same decisions for the same seed, on every machine."""

    def __init__(self, seed: str, given: dict[int, float] | None = None) -> None:
        self._random = random.Random(seed)
        self._given = given or {}
        self.drawn: list[float] = []
        """One number from 0 to 1 for each decision."""

    def below(self, count: int) -> int:
        position = len(self.drawn)
        # random() is the one method that Python keeps stable.
        self.drawn.append(self._given.get(position) or self._random.random())
        return int(self.drawn[-1] * count)

    @classmethod
    def like(cls, drawn: Sequence[float], seed: str) -> "Seeded":
        """The decisions `drawn` with a few changed, which gives a related module."""
        choose, given = cls(f"{seed} edits"), dict(enumerate(drawn))
        for _ in range(choose.pick((1, 2, 4, 8))):
            start = choose.below(len(drawn))
            for position in range(start, start + choose.pick((1, 1, 1, 2, 8))):
                given.pop(position, None)
        return cls(seed, given)


class Sparse(Choices):
    """Mostly the simplest alternative, so that one or two things are unusual and not all."""

    def __init__(self, source: Choices) -> None:
        self._source = source

    def below(self, count: int) -> int:
        return self._source.below(count) if self._source.one_in(3) else 0


class Replay(Choices):
    """Repeats its decisions after each `rewind`, to build the same ops on other operands."""

    def __init__(self, source: Choices) -> None:
        self._source = source
        self._recorded: list[int] = []
        self._position = 0
        self._flaw: int | None = None

    def below(self, count: int) -> int:
        position = self._position
        self._position += 1
        if position == len(self._recorded):
            self._recorded.append(self._source.below(count))
        return (self._recorded[position] + (position == self._flaw)) % count

    def rewind(self, flawed: bool = False) -> None:
        """With `flawed`, one decision comes out differently this time."""
        self._position = 0
        self._flaw = self._source.below(len(self._recorded)) if flawed and self._recorded else None
