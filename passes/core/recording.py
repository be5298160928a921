"""Lets the fuzzer see what a pattern looks for, so that it can build modules that have it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from hloeval.passes.core.graph import Op, Value
    from hloeval.passes.core.patterns import Pattern


class Recorder(Protocol):
    def trying(self, pattern: Pattern, op: Op) -> None:
        """Before each attempt."""

    def made_by(self, value: Value, names: tuple[str, ...]) -> None:
        """The pattern asks which op defines the value, or whether it is a constant."""

    def attribute(self, op: Op, name: str) -> None:
        """The pattern reads an attribute."""

    def tried(self, fired: bool, reason: str | None) -> None:
        """After each attempt that did not raise, with the reason if it was declined."""


RECORDERS: list[Recorder] = []


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    RECORDERS.append(recorder)
    try:
        yield
    finally:
        RECORDERS.pop()
