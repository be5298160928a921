"""The table of steps. A step takes a value and writes an op, or a few, that uses it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.values import TINY, Value

Apply: TypeAlias = Callable[[Builder, Value], Value]
Test: TypeAlias = Callable[[Value], object]


@dataclass(frozen=True)
class Step:
    apply: Apply
    needs: tuple[Test, ...]
    tiny: bool

    def suits(self, x: Value) -> bool:
        return (self.tiny or x.element not in TINY) and all(test(x) for test in self.needs)


class Steps(list[Step]):
    def add(self, *needs: Test, weight: int = 1, tiny: bool = False) -> Callable[[Apply], Apply]:
        """Register a step for the values that pass every test; with `tiny`, 4-bit and f8 too."""

        def register(apply: Apply) -> Apply:
            self.extend([Step(apply, needs, tiny)] * weight)
            return apply

        return register

    def __call__(self, b: Builder, x: Value) -> Value:
        suitable = [step for step in self if step.suits(x)]
        return b.choose.pick(suitable).apply(b, x) if suitable else x


def exact(x: Value) -> bool:
    return not x.rounded


def real(x: Value) -> bool:
    return x.kind != "complex"


def numeric(x: Value) -> bool:
    return x.kind != "bool"


def integer(x: Value) -> bool:
    return x.kind in ("signed", "unsigned")


def floating(x: Value) -> bool:
    return x.kind == "float"


def ranked(x: Value) -> bool:
    return x.rank > 0


def small(x: Value) -> bool:
    """Leaves room for a step that makes it larger."""
    return x.rank <= 3 and x.size <= 48
