"""The ways in which a loop updates an array."""

from hloeval.evaluator.fuzz.elements import combiners
from hloeval.evaluator.fuzz.generate.loops.frame import Loop
from hloeval.evaluator.fuzz.generate.loops.places import beside, read, write
from hloeval.evaluator.fuzz.generate.loops.state import (
    buffer_for,
    fold,
    guarded,
    mixed,
    state,
    store,
)
from hloeval.ir.graph import Value
from hloeval.ir.types import I32


def accumulate(loop: Loop, x: Value) -> None:
    """out[i] += x, which is a histogram when the index is data"""
    (out, place), combiner = buffer_for(loop, x), loop.b.choose.pick(combiners(x.dtype))
    out.next = guarded(loop, out.value, lambda: write(loop, out.value, place, x, combiner), 8)


def accumulate_padded(loop: Loop, x: Value) -> None:
    """out += zeros.at[i].set(x), as in the gradient of a read"""
    b, (out, place) = loop.b, buffer_for(loop, x)
    out.next = b.op("add", out.value, write(loop, b.full(0, out.value), place, x))


def in_place(loop: Loop, x: Value) -> None:
    """out[i] = f(out[j], x), where j is i or else another trip's index"""
    b, (out, place) = loop.b, buffer_for(loop, x)
    moved = b.choose.one_in(2 if loop.near_miss else 8)
    old = read(loop, out.value, beside(loop, place) if moved else place)
    new = guarded(loop, old, lambda: mixed(loop, old, x))
    out.next = write(loop, out.value, place, new)


def write_back(loop: Loop, x: Value) -> None:
    """out[i] = out[j], or what out[j] was before the loop"""
    out, place = buffer_for(loop, x)
    origin = out.start if loop.b.choose.one_in(2) else out.value
    source = beside(loop, place) if loop.b.choose.one_in(2 if loop.near_miss else 6) else place
    out.next = write(loop, out.value, place, read(loop, origin, source))


def store_twice(loop: Loop, x: Value) -> None:
    """out[i] = x; out[j] = y"""
    b, (out, place) = loop.b, store(loop, x)
    second = beside(loop, place) if b.choose.one_in(2) else place
    if b.choose.one_in(4):
        loop.b.choose.pick((store, fold))(loop, read(loop, out.next, place))
    combiner = b.choose.pick((None, None, None, "add"))
    out.next = write(loop, out.next, second, b.operand(x.shape, x.dtype), combiner)


def store_and_read(loop: Loop, x: Value) -> None:
    """out[i] = x; use(out[j]), or use the whole of out"""
    b, (out, place) = loop.b, store(loop, x)
    seen = out.value if b.choose.one_in(4) else out.next
    if loop.near_miss and b.choose.one_in(3):
        fold(loop, seen)
    else:
        where = beside(loop, place) if b.choose.one_in(2) else place
        b.choose.pick((store, fold))(loop, read(loop, seen, where))


def store_fixed(loop: Loop, x: Value) -> None:
    """out[k] = x for a constant k; x may be the same on every trip"""
    b = loop.b
    out = state(loop, (4, *x.shape), x.dtype)
    for _ in range(b.choose.pick((1, 1, 2))):
        rows = b.choose.pick((1, 1, 2, 4))
        x = b.invariant(x.shape, x.dtype) if b.choose.one_in(2) else x
        block = b.broadcast(x, (rows, *x.shape), range(1, x.rank + 1))
        starts = [b.constant(n, I32) for n in (b.choose.pick((1, 0, 2, 5, -1)), *[0] * x.rank)]
        out.next = b.dynamic_update_slice(out.next, block, starts)
