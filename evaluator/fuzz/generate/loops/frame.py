"""A `while` op under construction. Carried values can be added while its body is written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.scopes import Scope
from hloeval.ir import editing, ops
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, is_inexact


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
    """Set once the loop is written."""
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
        self.condition: Callable[[], Value] = lambda: b.constant(False, BOOL)
        self._depth = len(b.scopes) - 1
        self._supply_outside = b.operand
        self._body = Scope()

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
        value = Value(first.type)
        if rounded and is_inexact(value.dtype):
            self.b.rounded.add(value)
        self.b.value_count += 2  # with its result, so that an open loop counts in full
        self._body.values.append(value)
        self.carried.append(Carried(first, value, value, value))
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
        with b.inside(Scope()) as condition:
            test = self.condition()
        passed_in = {}
        if self.like_jax or b.choose.one_in(6):
            for value in b.captured(self._body.ops + condition.ops, [test]):
                passed_in[value] = self._carry(value, True).value
                self.carried[-1].wanted = False
        self._place(b.choose.shuffled(self.carried), condition, test, passed_in)
        for carried in self.carried:
            if carried.outer:
                carried.outer.next = carried.result
        return [carried for carried in self.carried if carried.wanted and not carried.outer]

    def _write_as_call(self, body: Callable[[], None]) -> None:
        with self.b.inside(Scope()) as scope:
            body()
        changed = [carried for carried in self.carried if carried.next != carried.value]
        results = self.b.call(scope, [carried.next for carried in changed])
        for carried, result in zip(changed, results, strict=True):
            carried.next = result

    def _place(
        self, order: list[Carried], scope: Scope, test: Value, passed_in: dict[Value, Value]
    ) -> None:
        """The condition was written on the body's arguments, and now gets its own."""
        b, tested = self.b, {each.value: Value(each.value.type) for each in order}
        condition = editing.block_of(tested.values(), scope.ops, [test])
        body = editing.block_of(tested, self._body.ops, [each.next for each in order])
        editing.replace_uses([*condition.all_ops, *body.all_ops], passed_in)
        editing.replace_uses(condition.all_ops, tested)
        results = ops.while_([each.start for each in order], condition, body)
        assert results[0].op is not None
        b.place(results[0].op, rounds=False)
        b.value_count -= len(results)
        for each, result in zip(order, results, strict=True):
            each.result = result
            if each.value in b.rounded:
                b.rounded.add(result)
