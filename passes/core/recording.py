"""Lets the fuzzer see what a pattern looks for, so that it can build modules that have it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from hloeval.ir.graph import OBSERVERS, Observer, Op
from hloeval.passes.core.patterns import Pass, Pattern


class Recorder(Observer, Protocol):
    def trying(self, pattern: Pattern, op: Op) -> None:
        """Before each attempt."""

    def editing(self, own: Pass) -> None:
        """Before a module pass runs, which counts as one attempt."""

    def edited(self, before: str, after: str | None) -> None:
        """After a module pass that did not raise. `after` is None if it changed nothing."""

    def tried(self, fired: bool, reason: str | None) -> None:
        """After each attempt that did not raise, with the reason if it was declined."""


RECORDERS: list[Recorder] = []


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    RECORDERS.append(recorder)
    OBSERVERS.append(recorder)
    try:
        yield
    finally:
        RECORDERS.pop()
        OBSERVERS.pop()
