"""Plain loops over the rows of a table, for the kinds that vary what a trip does."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.loops.frame import Carried, Loop
from hloeval.ir.graph import Value
from hloeval.ir.types import I32

Function: TypeAlias = Callable[[Value], Value]
Step: TypeAlias = Callable[..., Sequence[Value]]
"""From the counter and the carried values to the next ones."""


def count_to(loop: Loop, limit: Callable[[], Value], test: str = "LT", dtype: DType = I32) -> Value:
    b = loop.b
    counter = loop.carry(lambda: b.constant(0, dtype))
    counter.next, counter.wanted = b.with_number("add", counter.value, 1), False
    loop.condition = lambda: b.compare(test, counter.value, limit())
    return counter.value


def row(b: Builder, table: Value, i: Value | int) -> Value:
    shape = table.shape[1:]
    if isinstance(i, int):
        return b.reshape(b.slice(table, [range(i, i + 1), *map(range, shape)]), shape)
    starts = [i, *(b.constant(0, I32) for _ in shape)]
    return b.reshape(b.dynamic_slice(table, starts, (1, *shape)), shape)


def with_row(b: Builder, table: Value, i: Value, x: Value) -> Value:
    starts = [i, *(b.constant(0, I32) for _ in x.shape)]
    return b.dynamic_update_slice(table, b.reshape(x, (1, *x.shape)), starts)


def repeated(b: Builder, trips: int, starts: Sequence[Value], step: Step) -> list[Value]:
    """The carried values after `carried = step(i, *carried)` for each trip."""
    loop, carried = Loop(b, None, False), list[Carried]()

    def body() -> None:
        i = count_to(loop, lambda: b.constant(trips, I32))
        carried.extend(loop.carry(partial(lambda start: start, each)) for each in starts)
        for each, new in zip(carried, step(i, *(each.value for each in carried)), strict=True):
            each.next = new

    loop.write(body)
    return [each.result for each in carried]


def mapped(b: Builder, table: Value, function: Function) -> Value:
    """The function of each row, stacked."""
    loop, trips = Loop(b, None, False), table.shape[0]

    def body() -> None:
        i = count_to(loop, lambda: b.constant(trips, I32))
        y = function(row(b, table, i))
        out = loop.carry(lambda: b.constant(0, y.dtype, (trips, *y.shape)))
        out.next = with_row(b, out.value, i, y)

    return loop.write(body)[0].result
