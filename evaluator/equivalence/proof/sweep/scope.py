"""What the baseline computes in `@main`, or on one trip of a loop."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.proof.graph.nodes import Node
from hloeval.evaluator.equivalence.proof.sweep.runs import Run
from hloeval.evaluator.equivalence.proof.sweep.views import View


@dataclass
class Scope:
    outer: "Scope | None" = None
    bases: set[Node] = field(default_factory=set)
    """Of all its values, and those of the outer scopes."""
    matched: set[Node] = field(default_factory=set)
    """The bases that the candidate has been found to compute too."""
    views: dict[tuple[int, DType], dict[View, None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """Its values, by size and type."""
    samples: dict[tuple[int, DType], Array] = field(default_factory=dict)
    """Some simulated elements of each."""
    runs: list[Run] = field(default_factory=list)
    merged: dict[Hashable, View] = field(default_factory=dict)
    """What has become of the candidate's values that were looked up here."""

    def add(self, view: View) -> None:
        self.bases.add(view.base)
        self.views[view.size, view.base.dtype][view] = None

    def inner(self) -> "Scope":
        return Scope(self, set(self.bases), set(self.matched))

    @property
    def depth(self) -> int:
        return self.outer.depth + 1 if self.outer else 0

    def outwards(self) -> Iterator["Scope"]:
        yield self
        yield from self.outer.outwards() if self.outer else ()
