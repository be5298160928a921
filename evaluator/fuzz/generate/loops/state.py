"""Carried values, guards, and the two basic uses of a trip's value: to store it, or fold it in."""

from collections.abc import Callable

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.elements import combiners, identity
from hloeval.evaluator.fuzz.generate.elementwise import either_way, elementwise
from hloeval.evaluator.fuzz.generate.graphs import branch
from hloeval.evaluator.fuzz.generate.loops.frame import Carried, Loop
from hloeval.evaluator.fuzz.generate.loops.indices import condition
from hloeval.evaluator.fuzz.generate.loops.places import Place, place_for, write
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, I32, Shape, is_inexact


def state(loop: Loop, shape: Shape, dtype: DType, neutral: float = 0) -> Carried:
    """A carried value. In a nest it may be carried by the outer loops too."""
    b = loop.b
    if loop.outer and b.choose.one_in(2):
        outer = state(loop.outer, shape, dtype, neutral)
        carried = loop.carry(lambda: outer.value)
        carried.outer = outer
        return carried
    if b.choose.one_in(2):
        return loop.carry(lambda: b.splat(b.constant(neutral, dtype), shape))
    return loop.carry(
        lambda: b.operand(shape, dtype) if len(shape) < 2 else b.argument(shape, dtype)
    )


def guard(loop: Loop) -> Value:
    return loop.b.operand((), BOOL) if loop.b.choose.one_in(2) else condition(loop)


def guarded(loop: Loop, old: Value, new: Callable[[], Value], odds: int = 5) -> Value:
    """Mostly `new()`; otherwise that on some trips, and `old` on the rest."""
    b = loop.b
    if not b.choose.one_in(odds):
        return new()
    arms: list[Callable[[], Value]] = [new, lambda: old]
    test, arms = guard(loop), b.choose.shuffled(arms)
    match b.choose.pick(("select", "select", "if", "case")):
        case "select":
            return b.select(test, arms[0](), arms[1]())
        case "if":
            return branch(b, test, arms, old)
    return branch(b, b.convert(test, I32), arms, old)


def buffer_for(loop: Loop, x: Value) -> tuple[Carried, Place]:
    place = place_for(loop, x.shape)
    return state(loop, place.extents, x.dtype), place


def mixed(loop: Loop, old: Value, x: Value) -> Value:
    b = loop.b
    names = (*combiners(x.dtype), *(() if x.kind == "bool" else ("subtract", "subtract")))
    if x.kind == "float" and x not in b.rounded and b.choose.one_in(6):
        return b.op("divide", old, x)
    y = either_way(b, b.choose.pick(names), old, x)
    z = elementwise(b, y) if b.choose.one_in(4) and not is_inexact(x.dtype) else y
    return z if z.type == y.type else y


def store(loop: Loop, x: Value) -> tuple[Carried, Place]:
    """out[i] = x"""
    out, place = buffer_for(loop, x)
    out.next = guarded(loop, out.value, lambda: write(loop, out.value, place, x), 8)
    return out, place


def fold(loop: Loop, x: Value) -> Carried:
    """total += x, for any combiner, and perhaps masked"""
    b = loop.b
    combiner = b.choose.pick(combiners(x.dtype))
    total = state(loop, x.shape, x.dtype, identity(combiner, x.dtype))
    if b.choose.one_in(8):
        x = b.select(guard(loop), x, b.full(identity(combiner, x.dtype), x))

    def updated() -> Value:
        name = "subtract" if x.kind != "bool" and b.choose.one_in(8) else combiner
        once = either_way(b, name, total.value, x)
        if not b.choose.one_in(6):
            return once
        again = b.choose.pick(combiners(x.dtype)) if loop.near_miss else combiner
        return either_way(b, again, once, b.operand(x.shape, x.dtype))

    total.next = guarded(loop, total.value, updated)
    return total
