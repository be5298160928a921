"""What the ops of one run share, and the table from which each op gets its kernel."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference.arithmetic import NEAREST, Arithmetic
from hloeval.evaluator.equivalence.reference.graph import Block, Node

Event: TypeAlias = Literal[
    "finite", "in-bounds", "no-wrap", "overflow", "underflow", "promise", "unspecified"
]
"""An assumption that the run broke; an overflow in arithmetic, or an underflow in a product; a
broken promise of unique or sorted indices; or a result that StableHLO leaves to the backend,
such as that of a singular system."""

Kernel: TypeAlias = Callable[..., Any]
"""From the operands to the result, or to a list of them unless there is exactly one."""
Backend: TypeAlias = Callable[[str, Sequence[Array]], Sequence[Array]]
"""Runs a module of one op that only a backend knows."""


class OutOfFuel(Exception):
    """A run took more work than it was given."""


class Misfit(Exception):
    """A tensor with a bounded dimension has a size at run time that its op cannot take."""


class Endless(OutOfFuel):
    """A loop came back to a state that it had been in, so it never ends."""


@dataclass
class State:
    arithmetic: Arithmetic = NEAREST
    kept: Collection[Node] = ()
    """These round as written, whatever the arithmetic."""
    reverses_ties: bool = False
    """A sort that is not stable uses its freedom."""
    events: set[Event] = field(default_factory=set)
    trips: int = 0
    """Of the longest loop so far."""

    def arithmetic_of(self, node: Node) -> Arithmetic:
        return NEAREST if node in self.kept else self.arithmetic


class Machine(Protocol):
    state: State
    backend: Backend | None
    in_place: set[Node]
    """Updates that may write into their operand, since their loop owns it."""

    def function(self, block: Block) -> Callable[..., list[Any]]:
        """From the block's arguments to its results."""


Builder: TypeAlias = Callable[[Node, Machine], Kernel]
BUILDERS: dict[str, Builder] = {}


def implements(names: str) -> Callable[[Builder], Builder]:
    """A builder reads the op's attributes once. Its kernel then serves every run."""

    def register(builder: Builder) -> Builder:
        BUILDERS.update(dict.fromkeys(names.split(), builder))
        return builder

    return register
