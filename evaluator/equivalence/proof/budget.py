"""The prover's own limits on time and memory."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import psutil

from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle

T = TypeVar("T")

_TELLING_SECONDS = 0.3
_STEP = 1000
"""One NumPy step costs about as much as this many elements do."""
_LOOK_EVERY = 200_000
_BYTES_AN_ELEMENT = 96
"""A fingerprint's parts, and the temporaries of one op on them."""


class Budget:
    """Time is this thread's CPU time, so that a busy machine proves as much as an idle one."""

    def __init__(self, seconds: float, memory: int) -> None:
        self._deadline, self.memory = time.thread_time() + seconds, memory
        self._process = psutil.Process()
        self._most_resident = self._process.memory_info().rss + memory
        self._next_look = _LOOK_EVERY
        self.work = 0
        """Elements computed so far."""
        self._most_work = math.inf

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.thread_time()

    def part(self, seconds: float) -> "Budget":
        return Budget(min(seconds, self.seconds_left), self.memory)

    @contextmanager
    def limited(self, work: int) -> Iterator[None]:
        """Gives up once so many more elements have been computed."""
        outer, self._most_work = self._most_work, min(self._most_work, self.work + work)
        try:
            yield
        finally:
            self._most_work = outer

    def paced(self, steps: Sequence[T]) -> Iterator[T]:
        """The steps of a loop. It gives up as soon as the first ones show that time will not do."""
        start = self.seconds_left
        for done, step in enumerate(steps):
            used = start - (left := self.seconds_left)
            if used > _TELLING_SECONDS and used * (len(steps) - done) > left * done:
                raise GaveUp(Obstacle.TIME)
            yield step

    def spend(self, elements: int = 0) -> None:
        """Call before computing so many elements at once."""
        if elements * _BYTES_AN_ELEMENT > self.memory:
            raise GaveUp(Obstacle.MEMORY)
        self.work += elements + _STEP
        if self.work >= self._next_look:
            if self.seconds_left <= 0 or self.work > self._most_work:
                raise GaveUp(Obstacle.TIME)
            if self._process.memory_info().rss > self._most_resident:
                raise GaveUp(Obstacle.MEMORY)
            self._next_look = self.work + _LOOK_EVERY
