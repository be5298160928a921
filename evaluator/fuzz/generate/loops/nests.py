"""Whole loops, nests of them, and loops that read what an earlier one wrote."""

from collections.abc import Callable

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.graphs import steps
from hloeval.evaluator.fuzz.generate.loops import buffers, carried, indices
from hloeval.evaluator.fuzz.generate.loops.counters import count
from hloeval.evaluator.fuzz.generate.loops.frame import Loop
from hloeval.evaluator.fuzz.generate.loops.places import Place, elsewhere, place_for, read
from hloeval.evaluator.fuzz.generate.loops.state import fold, store
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, Shape

# What a loop does with each trip's value, and how often: in a plain loop, and in a near miss.
_USES: dict[Callable[[Loop, Value], object], tuple[int, int]] = {
    store: (5, 2),
    fold: (5, 2),
    buffers.accumulate: (2, 1),
    buffers.accumulate_padded: (1, 0),
    buffers.in_place: (2, 6),
    buffers.write_back: (2, 2),
    buffers.store_twice: (2, 2),
    buffers.store_and_read: (2, 2),
    buffers.store_fixed: (1, 0),
    carried.sum_of_products: (2, 0),
    carried.prefix: (2, 1),
    carried.best_so_far: (2, 1),
    carried.recurrence: (2, 1),
    carried.last_value: (2, 1),
    carried.closed_form: (2, 0),
    carried.twins: (1, 1),
    carried.random_bits: (0, 1),
}


def loops(b: Builder, near_miss: bool = False) -> list[Value]:
    return _Loops(b, near_miss).write()


class _Loops:
    def __init__(self, b: Builder, near_miss: bool) -> None:
        self.b, self.near_miss = b, near_miss
        self.tables: list[tuple[Value, Place]] = []
        """Arrays that any loop may read, each with the window to read."""

    def write(self) -> list[Value]:
        b, results = self.b, []
        if b.choose.one_in(6):  # like a gradient: the first loop stacks values for the second
            first = Loop(b, None, self.near_miss)
            stacked = []

            def body() -> None:
                self._start(first)
                stacked.append(store(first, self._computed(first)))

            results += [each.result for each in first.write(body)]
            self.tables = [(out.result, place) for out, place in stacked] * 3
        return results + self._loop(None)

    def _loop(self, outer: Loop | None) -> list[Value]:
        b, loop = self.b, Loop(self.b, outer, self.near_miss)

        def body() -> None:
            self._start(loop)
            b.choose.group(lambda: self._statement(loop))
            b.choose.repeat(lambda: None if b.is_crowded else self._statement(loop), 0, 2, odds=3)

        results = [each.result for each in loop.write(body)]
        if len(results) > 1 and b.choose.one_in(4):
            del results[b.choose.below(len(results))]
        return results or ([] if outer else [loop.carried[0].result])

    def _start(self, loop: Loop) -> None:
        self.b.operand = lambda shape, dtype: self._operand(loop, shape, dtype)
        count(loop)

    def _statement(self, loop: Loop) -> None:
        choose = self.b.choose
        if len(loop.nest) < 3 and loop.trips <= 12 and not self.b.is_crowded and choose.one_in(4):
            for result in self._loop(loop):
                (choose.pick((store, store, fold)) if result.size < 200 else fold)(loop, result)
        else:
            uses = [use for use, weights in _USES.items() for _ in range(weights[self.near_miss])]
            choose.pick(uses)(loop, self._computed(loop))

    def _computed(self, loop: Loop) -> Value:
        b = self.b
        source = b.choose.pick(("read", "read", "read", "read", "table", "counter"))
        if source == "counter":
            x = indices.condition(loop) if b.choose.one_in(3) else indices.expression(loop).value
        elif self.tables and (source == "table" or not loop.outer):
            array, place = b.choose.pick(self.tables)
            x = read(loop, array, elsewhere(loop, place))
        else:
            x = self._read(loop, b.any_shape(), b.any_dtype())
        x = steps(b, x, 0, 1 if b.is_crowded else 3)
        return x if x.size <= 64 and x.rank <= 4 else b.fit(x, ())

    def _operand(self, loop: Loop, shape: Shape, dtype: DType) -> Value:
        b = self.b
        match b.choose.pick(("read", "read", "read", "invariant", "invariant", "counter")):
            case "read" if len(shape) <= 4:
                return self._read(loop, shape, dtype)
            case "counter" if dtype == BOOL:
                return b.splat(indices.condition(loop), shape)
            case "counter":
                return b.splat(b.convert(indices.expression(loop).value, dtype), shape)
        return b.invariant(shape, dtype)

    def _read(self, loop: Loop, shape: Shape, dtype: DType) -> Value:
        b = self.b
        known = [
            (array, place)
            for array, place in self.tables
            if (place.shape, array.dtype) == (shape, dtype) and array not in b.rounded
        ]
        if known and b.choose.one_in(3):
            array, place = b.choose.pick(known)
            return read(loop, array, elsewhere(loop, place))
        place = place_for(loop, shape)
        self.tables.append((b.argument(place.extents, dtype), place))
        return read(loop, *self.tables[-1])
