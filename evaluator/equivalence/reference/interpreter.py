"""Turns a module into closures once, and then runs it on any input, in any arithmetic."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference import watch
from hloeval.evaluator.equivalence.reference.arithmetic import NEAREST, Arithmetic
from hloeval.evaluator.equivalence.reference.formats import stored
from hloeval.evaluator.equivalence.reference.graph import Block, Graph, Node, Unsupported
from hloeval.evaluator.equivalence.reference.ops import (  # noqa: F401  (they fill BUILDERS)
    control,
    elementwise,
    indexing,
    linear_algebra,
    movement,
    products,
    reductions,
    sorting,
)
from hloeval.evaluator.equivalence.reference.ops.foreign import on_backend
from hloeval.evaluator.equivalence.reference.state import (
    BUILDERS,
    Backend,
    Event,
    Kernel,
    OutOfFuel,
    State,
)
from hloeval.evaluator.equivalence.reference.work import STEP, work_of

_ANY_SHAPE = elementwise.ELEMENTWISE | {
    *("set_dimension_size", "get_dimension_size", "reduce", "reduce_window", "sort", "pad"),
    *("transpose", "reverse", "concatenate", "while", "if", "case", "optimization_barrier"),
}
"""Their kernels take the sizes from their operands."""
_RANDOM_SLOWDOWN = 5
_LARGE = 4096
"""A value of more elements is freed after its last use."""


@dataclass(frozen=True)
class Settings:
    """How one run goes. The defaults run the module as it is written."""

    arithmetic: Arithmetic = NEAREST
    kept: Collection[Node] = ()
    """Ops that round as written, whatever the arithmetic."""
    known: Mapping[int, Any] = field(default_factory=dict)
    """Values by slot, to take in place of the module's own."""
    skipped: Collection[Node] = ()
    """Ops of `@main` that need not run, since `known` has what is used of their results."""
    saved: Collection[int] = ()
    """Slots of `@main` whose values the caller wants."""
    watches: bool = False
    """Look for `finite`, `no-wrap` and, in ops that are not kept, `overflow` and `underflow`.
    That takes time."""
    unsigned_zeros: bool = False
    """Every -0.0 becomes 0.0."""
    reverses_ties: bool = False
    fuel: float = float("inf")


@dataclass(frozen=True)
class Run:
    outputs: list[Array]
    """In their own types, or in wider ones if the arithmetic is not as written."""
    events: frozenset[Event] = frozenset()
    work: float = 0.0
    trips: int = 0
    """Of the longest loop."""
    saved: Mapping[int, Any] = field(default_factory=dict)


class Interpreter:
    """Raises Unsupported. A run raises OutOfFuel. For one thread at a time."""

    def __init__(
        self, graph: Graph, backend: Backend | None = None, is_partial: bool = False
    ) -> None:
        """A partial one takes any op on a bounded dimension. Its runs raise Unsupported once they
        get there, or Misfit."""
        if graph.unsupported:
            raise Unsupported(graph.unsupported)
        self.graph, self.backend, self._is_partial = graph, backend, is_partial
        self.state, self.in_place = State(), set[Node]()
        self.spent = 0.0
        """The work of all runs so far. One that rounds at random takes several times as long."""
        self._settings, self._is_plain, self._work = Settings(), True, 0.0
        self._constants: list[Any] = [None] * len(graph.types)
        for node in graph.main.walk():
            self._constants[node.results[0]] = node.value
        self._values = list(self._constants)
        self._shadow = cache(lambda node: BUILDERS[node.name](watch.in_floats(node), self))
        with np.errstate(all="ignore"):
            self._main = self._steps(graph.main)

    def run(self, inputs: Sequence[Array], settings: Settings | None = None) -> Run:
        self._settings = settings = settings or Settings()
        self._is_plain, self._work = not (settings.watches or settings.unsigned_zeros), 0.0
        main, types, values, state = self.graph.main, self.graph.types, self._values, self.state
        state.arithmetic, state.kept = settings.arithmetic, settings.kept
        state.reverses_ties, state.events, state.trips = settings.reverses_ties, set(), 0
        try:
            with np.errstate(all="ignore"):
                for slot, array in zip(main.arguments, inputs, strict=True):
                    dtype = types[slot].dtype
                    values[slot] = array if dtype is None else stored(array, dtype)[()]
                for slot, value in settings.known.items():
                    values[slot] = value
                saved = self._run_main()
                outputs = [self._output(slot) for slot in main.results]
            return Run(outputs, frozenset(state.events), self._work, state.trips, saved)
        finally:
            self.spent += self._work * (_RANDOM_SLOWDOWN if settings.arithmetic.is_random else 1)
            values[:], self._settings = self._constants, Settings()

    def _run_main(self) -> dict[int, Any]:
        main, values, settings = self.graph.main, self._values, self._settings
        if settings.unsigned_zeros:
            self._drop_signs(range(len(values)))
        if settings.watches and not watch.are_finite([values[slot] for slot in main.arguments]):
            self.state.events.add("finite")
        for node, step, dead in self._main:
            if node not in settings.skipped:
                self._spend(work_of(node))
                step() if self._is_plain else self._inspected(node, step)
            for slot in dead:
                if slot not in settings.saved:
                    values[slot] = None
        if settings.watches and not watch.are_finite([values[slot] for slot in main.results]):
            self.state.events.add("finite")
        return {slot: values[slot] for slot in settings.saved}

    def _output(self, slot: int) -> Array:
        value, dtype = np.asarray(self._values[slot]), self.graph.types[slot].dtype
        is_wide = self._settings.arithmetic is not NEAREST and value.dtype.kind in "fc"
        return value if dtype is None or is_wide else value.astype(dtype, copy=False)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > self._settings.fuel:
            raise OutOfFuel

    def function(self, block: Block) -> Callable[..., list[Any]]:
        values, arguments, results = self._values, block.arguments, block.results
        listed, work = self._steps(block), STEP + sum(map(work_of, block.nodes))
        steps = [step for _, step, _ in listed]
        is_small = not any(dead for _, _, dead in listed)

        def run(*given: Any) -> list[Any]:
            self._spend(work)
            for slot, value in zip(arguments, given):  # noqa: B905  (the check would slow loops)
                values[slot] = value
            if is_small and self._is_plain:
                for step in steps:
                    step()
            else:
                for node, step, dead in listed:
                    step() if self._is_plain else self._inspected(node, step)
                    for slot in dead:
                        values[slot] = None
            return [values[slot] for slot in results]

        return run

    def _steps(self, block: Block) -> list[tuple[Node, Callable[[], None], list[int]]]:
        """Each op's step, with the large values of the block that nothing reads after it."""
        nodes = [node for node in block.nodes if node.name != "constant"]
        types = self.graph.types
        large = {slot for node in nodes for slot in node.results if types[slot].size > _LARGE}
        large.difference_update(block.results)
        steps = []
        for node in reversed(nodes):
            shapes = (each.shape for each in node.types + node.operand_types)
            if node.name in _ANY_SHAPE or not any(-1 in shape for shape in shapes):
                kernel = BUILDERS.get(node.name, on_backend)(node, self)
            elif self._is_partial:
                kernel = partial(movement.on_bounded_dimension, node)
            else:
                raise Unsupported(f"it cannot run {node.op.name} on a bounded dimension")
            dead = large & node.reads
            large -= dead
            steps.append((node, _step(self._values, node, kernel), list(dead)))
        return steps[::-1]

    def _inspected(self, node: Node, step: Callable[[], None]) -> None:
        values, events = self._values, self.state.events
        operands = [values[slot] for slot in node.operands]
        may_wrap = self._settings.watches and "no-wrap" not in events and watch.can_wrap(node)
        if may_wrap and node in self.in_place:
            operands[0] = operands[0].copy()
        if self._settings.watches and watch.multiplies(node) and node not in self._settings.kept:
            with np.errstate(under="call", call=lambda *_: events.add("underflow")):
                step()
        else:
            step()
        if self._settings.unsigned_zeros:
            self._drop_signs(node.results)
        results = [values[slot] for slot in node.results]
        if may_wrap and watch.has_wrapped(node, self._shadow(node), operands, results[0]):
            events.add("no-wrap")
        if self._settings.watches and "overflow" not in events and watch.rounds(node):
            found = watch.float_events(node, operands, results)
            events |= found - {"overflow"} if node in self._settings.kept else found

    def _drop_signs(self, slots: Collection[int]) -> None:
        for slot in slots:
            if self._values[slot] is not None and self.graph.types[slot].is_inexact:
                self._values[slot] = self._values[slot] + 0


def _step(values: list[Any], node: Node, kernel: Kernel) -> Callable[[], None]:
    """The common cases have their own closures, since a scalar loop spends its time here."""
    operands, results = node.operands, node.results
    result, (first, second) = results[0], (*operands, 0, 0)[:2]

    def unary() -> None:
        values[result] = kernel(values[first])

    def binary() -> None:
        values[result] = kernel(values[first], values[second])

    def single() -> None:
        values[result] = kernel(*[values[slot] for slot in operands])

    def several() -> None:
        for slot, value in zip(results, kernel(*[values[slot] for slot in operands]), strict=True):
            values[slot] = value

    return several if len(results) > 1 else {1: unary, 2: binary}.get(len(operands), single)
