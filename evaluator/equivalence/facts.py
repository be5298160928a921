"""What the check reads off a module without running it."""

from dataclasses import dataclass, field, replace

import numpy as np

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.equivalence.backend.random_values import RandomValues
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.reference.graph import Block, Graph, Node

_LISTED = 64
"""Distinct values that one constant contributes."""
_PROMISES = ("unique_indices", "indices_are_sorted")


@dataclass
class Facts:
    dtypes: set[DType] = field(default_factory=set)
    dimensions: set[int] = field(default_factory=set)
    integers: set[int] = field(default_factory=set)
    """Values of constants, like `floats`."""
    floats: set[float] = field(default_factory=set)
    non_finite: set[str] = field(default_factory=set)
    """Which of `nan`, `inf` and `-inf` are among the constants."""
    has_open_loop: bool = False
    """A loop may not end on some inputs."""
    has_promise: bool = False
    """It promises unique or sorted indices."""
    has_unstable_sort: bool = False
    random_values: tuple[RandomValues, ...] = ()
    """Its last arguments, which stand for `rng` ops."""

    def __or__(self, other: "Facts") -> "Facts":
        """With the other module's numbers too: a fault may lie beside a constant that it added."""
        return replace(
            self,
            dimensions=self.dimensions | other.dimensions,
            integers=self.integers | other.integers,
            floats=self.floats | other.floats,
            has_promise=self.has_promise or other.has_promise,
        )

    @property
    def inexact(self) -> set[DType]:
        return set(filter(is_inexact, self.dtypes))


def facts_of(graph: Graph) -> Facts:
    facts = Facts(has_open_loop=_has_open_loop(graph))
    for shape, dtype in set(graph.types):
        if dtype is not None:
            facts.dtypes.add(dtype)
            facts.dimensions.update(size for size in shape if size >= 0)
    for node in graph.main.walk():
        if node.name == "constant":
            _note_constant(node, facts)
        elif node.name in ("gather", "scatter"):
            facts.has_promise |= any(node.scalar(name, False) for name in _PROMISES)
        elif node.name == "sort":
            facts.has_unstable_sort |= not node.scalar("is_stable", False)
    return facts


def _note_constant(node: Node, facts: Facts) -> None:
    if node.value is None or not node.value.size or kind_of(node.dtype) == "bool":
        return
    values = node.value.flat[: 2**16 if any(node.value.strides) else 1]
    values = np.concatenate([values.real, values.imag]) if node.dtype.kind == "c" else values
    if len(values) > 1:
        values = np.unique(values)
        values = np.append(values[:: max(1, len(values) // _LISTED)], values[-1])
    if not is_inexact(node.dtype):
        facts.integers.update(values.tolist())
        return
    facts.floats.update(values[np.isfinite(values)].tolist())
    facts.non_finite.update(map(str, values[~np.isfinite(values)].tolist()))


def varying_slots(graph: Graph, sources: set[int]) -> set[int]:
    """These slots, and all that one of them can influence."""
    varying = set(sources)

    def spread(block: Block) -> None:
        for node in block.nodes:
            if node.name == "while":
                spread_around(node)
            elif not varying.isdisjoint(node.reads):
                varying.update(node.results)
            for region in node.regions if node.name != "while" else ():
                spread(region)
                varying.update(() if varying.isdisjoint(region.results) else node.results)

    def spread_around(loop: Node) -> None:
        (condition, trip), before = loop.regions, -1
        carried = list(zip(condition.arguments, trip.arguments, loop.results, strict=True))
        while before != len(varying):
            before = len(varying)
            for first, later, slots in zip(loop.operands, trip.results, carried, strict=True):
                varying.update(slots if first in varying or later in varying else ())
            spread(condition)
            spread(trip)
            varying.update(loop.results if condition.results[0] in varying else ())

    spread(graph.main)
    return varying


def _has_open_loop(graph: Graph) -> bool:
    """One whose end depends on an argument, or on the precision of floats."""
    if not (loops := [node for node in graph.main.walk() if node.name == "while"]):
        return False
    floats = (slot for slot, type_ in enumerate(graph.types) if type_.is_inexact)
    varying = varying_slots(graph, {*graph.main.arguments, *floats})
    return any(loop.regions[0].results[0] in varying for loop in loops)
