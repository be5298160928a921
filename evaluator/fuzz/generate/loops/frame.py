"""A `while` op under construction. Carried values can be added while its body is written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.values import Value
from hloeval.evaluator.fuzz.generate.writer import Block, renamed, returning, types


@dataclass(frozen=True)
class Index:
    """An integer scalar in a loop's body."""

    value: Value
    taken: tuple[int, ...]
    """For a counter, every value that it can take. Otherwise an estimate, to size arrays by."""


@dataclass(eq=False)
class Carried:
    start: Value
    value: Value
    next: Value
    result: Value
    wanted: bool = True
    """Whether the code after the loop should use the result."""
    outer: "Carried | None" = None
    """The enclosing loop's value that this one continues."""


class Loop:
    def __init__(self, b: Builder, outer: "Loop | None", near_miss: bool) -> None:
        self.b, self.outer, self.near_miss = b, outer, near_miss
        self.like_jax: bool = outer.like_jax if outer else b.choose.one_in(4)
        """Captured values are carried along, indices wrap, and the body may be a call."""
        self.carried: list[Carried] = []
        self.counters: list[Index] = []
        self.trips = 0
        """At most."""
        self.condition: Callable[[], Value] = lambda: b.constant(False, "i1")
        self._depth = len(b.blocks) - 1
        self._supply_outside = b.operand
        self._body = Block()

    @property
    def nest(self) -> list["Loop"]:
        """This loop, then those around it."""
        return [self, *(self.outer.nest if self.outer else [])]

    @contextmanager
    def outside(self) -> Iterator[None]:
        """Write ahead of the loop."""
        supply, self.b.operand = self.b.operand, self._supply_outside
        with self.b.at_depth(self._depth):
            yield
        self.b.operand = supply

    def carry(self, start: Callable[[], Value], rounded: bool = True) -> Carried:
        """A new carried value, unchanged until its `next` is set."""
        with self.outside():
            return self._carry(start(), rounded)

    def _carry(self, first: Value, rounded: bool) -> Carried:
        value = self.b.fresh(first.shape, first.element, rounded)
        self._body.values.append(value)
        self.carried.append(Carried(first, value, value, self.b.like(value)))
        return self.carried[-1]

    def write(self, body: Callable[[], None]) -> list[Carried]:
        """Returns the carried values whose results the caller should use."""
        b = self.b
        with b.inside(self._body):
            if self.like_jax and b.choose.one_in(2):
                self._write_as_call(body)
            else:
                body()
        b.operand = self._supply_outside
        with b.inside(Block()) as condition:
            condition.lines.append(returning("stablehlo.return", [self.condition()]))
        new_names = {}
        if self.like_jax or b.choose.one_in(6):
            both = Block(self._body.lines + condition.lines)
            for value in b.captured(both):
                new_names[value.name] = self._carry(value, True).value.name
                self.carried[-1].wanted = False
        self._emit(b.choose.shuffled(self.carried), condition, new_names)
        for carried in self.carried:
            if carried.outer:
                carried.outer.next = carried.result
        return [carried for carried in self.carried if carried.wanted and not carried.outer]

    def _write_as_call(self, body: Callable[[], None]) -> None:
        with self.b.inside(Block()) as block:
            body()
        changed = [carried for carried in self.carried if carried.next != carried.value]
        results = self.b.call(block, [carried.next for carried in changed])
        for carried, result in zip(changed, results, strict=True):
            carried.next = result

    def _emit(self, order: list[Carried], condition: Block, new_names: dict[str, str]) -> None:
        self._body.lines.append(returning("stablehlo.return", [each.next for each in order]))
        starts = ", ".join(f"{each.value.name} = {each.start.name}" for each in order)
        results = [each.result for each in order]
        regions = renamed(f"cond {{\n{condition.text()}}} do {{\n{self._body.text()}}}", new_names)
        self.b.emit(results, f"stablehlo.while({starts}) : {types(results)}\n{regions}")
