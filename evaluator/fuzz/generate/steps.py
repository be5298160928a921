"""The table of steps. A step takes a value and writes an op, or a few, that uses it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from hloeval.evaluator.fuzz.elements import TINY
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.ir.graph import Value
from hloeval.ir.table import INTEGER
from hloeval.ir.types import Type

Apply: TypeAlias = Callable[[Builder, Value], Value]
Test: TypeAlias = Callable[[Value], object]


@dataclass(frozen=True)
class _Step:
    apply: Apply
    needs: tuple[Test, ...]
    tiny: bool
    exact: bool

    def suits(self, x: Value, is_rounded: bool) -> bool:
        if (self.exact and is_rounded) or (not self.tiny and x.dtype in TINY):
            return False
        return all(test(x) for test in self.needs)


class StepTable:
    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._suitable: dict[tuple[Type, bool], list[_Step]] = {}

    def add(
        self, *needs: Test, weight: int = 1, tiny: bool = False, exact: bool = False
    ) -> Callable[[Apply], Apply]:
        """Register a step for the values whose type passes every test.

        With `tiny` it takes 4-bit and f8 types too, and with `exact` no value that is rounded.
        """

        def register(apply: Apply) -> Apply:
            self._steps += [_Step(apply, needs, tiny, exact)] * weight
            return apply

        return register

    def __call__(self, b: Builder, x: Value) -> Value:
        if (key := (x.type, x in b.rounded)) not in self._suitable:
            self._suitable[key] = [step for step in self._steps if step.suits(x, key[1])]
        suitable = self._suitable[key]
        return b.choose.pick(suitable).apply(b, x) if suitable else x


def real(x: Value) -> bool:
    return x.kind != "complex"


def numeric(x: Value) -> bool:
    return x.kind != "bool"


def integer(x: Value) -> bool:
    return x.kind in INTEGER


def floating(x: Value) -> bool:
    return x.kind == "float"


def ranked(x: Value) -> bool:
    return x.rank > 0


def small(x: Value) -> bool:
    """Leaves room for a step that makes it larger."""
    return x.rank <= 3 and x.size <= 48
