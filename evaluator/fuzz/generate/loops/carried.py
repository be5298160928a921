"""The ways in which a value passes from trip to trip."""

from hloeval.evaluator.fuzz.elements import combiners, identity
from hloeval.evaluator.fuzz.generate.elementwise import either_way
from hloeval.evaluator.fuzz.generate.graphs import same_type
from hloeval.evaluator.fuzz.generate.loops.frame import Loop
from hloeval.evaluator.fuzz.generate.loops.places import write
from hloeval.evaluator.fuzz.generate.loops.state import (
    buffer_for,
    fold,
    guarded,
    mixed,
    state,
    store,
)
from hloeval.ir import ops
from hloeval.ir.graph import Value
from hloeval.ir.types import F32, U32, U64


def sum_of_products(loop: Loop, x: Value) -> None:
    """total += x * y, or out[i, j] += x * y"""
    b = loop.b
    if x.rank == 1 and b.choose.one_in(2):  # an outer product
        shape = (x.shape[0], b.choose.pick((2, 3)))
        y = b.broadcast(b.operand(shape[1:], x.dtype), shape, [1])
        product = b.op("multiply", b.broadcast(x, shape, [0]), y)
    else:
        product = b.op("multiply", x, b.operand(x.shape, x.dtype))
    if loop.outer and b.choose.one_in(2):
        out, place = (
            buffer_for(loop.outer, product) if b.choose.one_in(2) else buffer_for(loop, product)
        )
        if out not in loop.carried:
            outer, out = out, loop.carry(lambda: out.value)
            out.outer = outer
        out.next = write(loop, out.value, place, product, "add")
    else:
        total = state(loop, product.shape, x.dtype)
        total.next = either_way(b, "add", total.value, product)


def prefix(loop: Loop, x: Value) -> None:
    """total += x; out[i] = total, before or after"""
    total = fold(loop, x)
    total.wanted = loop.b.choose.one_in(2)
    seen = total.value if loop.b.choose.one_in(3) else total.next
    loop.b.choose.pick((store, store, store, fold))(loop, seen)


def best_so_far(loop: Loop, x: Value) -> None:
    """if x > best: best, where = x, i"""
    b = loop.b
    if x in b.rounded or x.kind == "complex":
        x = b.operand(x.shape, F32)
    direction = b.choose.pick(("GT", "LT", "GE", "LE"))
    combiner = "maximum" if direction[0] == "G" else "minimum"
    first = b.choose.pick((identity(combiner, x.dtype),) * 3 + (0, 2))
    best = loop.carry(lambda: b.full(first, x), rounded=False)
    label = b.splat(loop.counters[0].value, x.shape)
    if b.choose.one_in(4):
        label = b.operand(x.shape, b.any_dtype())
    where = loop.carry(lambda: b.invariant(x.shape, label.dtype))
    sides = [best.value, x] if b.choose.one_in(4) else [x, best.value]
    better = b.compare(direction, sides[0], sides[1])
    by_select = not b.choose.one_in(3)
    best.next = b.select(better, x, best.value) if by_select else b.op(combiner, best.value, x)
    where.next = b.select(better, label, where.value)
    if loop.near_miss and b.choose.one_in(2):
        store(loop, where.next)


def recurrence(loop: Loop, x: Value) -> None:
    """h = f(h, x), and perhaps out[i] = h"""
    b, h = loop.b, state(loop, x.shape, x.dtype)
    h.next = mixed(loop, same_type(b, h.value), x)
    if x.kind == "float":
        h.next = b.op("tanh", h.next)
    if b.choose.one_in(2):
        store(loop, h.next)


def last_value(loop: Loop, x: Value) -> None:
    """last = x, with others that lag behind it, copy it, or take turns with it"""
    b = loop.b
    last = state(loop, x.shape, x.dtype)
    last.next = guarded(loop, last.value, lambda: x, 4)
    for _ in range(b.choose.pick((0, 1, 2))):
        previous, last = last, state(loop, x.shape, x.dtype)
        last.next = b.choose.pick((previous.value, previous.next))
        previous.wanted = b.choose.one_in(2)
        if b.choose.one_in(3):
            previous.next = mixed(loop, last.value, x) if b.choose.one_in(2) else last.value


def twins(loop: Loop, x: Value) -> None:
    """Two values that are updated alike. They are equal if they start alike."""
    b, combiner = loop.b, loop.b.choose.pick(combiners(x.dtype))
    first = loop.carry(lambda: b.operand(x.shape, x.dtype))
    differs = b.choose.one_in(2 if loop.near_miss else 6)
    second = loop.carry(lambda: b.operand(x.shape, x.dtype) if differs else first.start)
    first.next = b.op(combiner, first.value, x)
    second.next = first.next if b.choose.one_in(2) else b.op(combiner, second.value, x)


def closed_form(loop: Loop, x: Value) -> None:
    """v = v + k, v = k, v = f(v) or v = v, for an invariant k"""
    b = loop.b
    v = state(loop, x.shape, x.dtype)
    with loop.outside():
        k = b.operand(x.shape, x.dtype)
    match b.choose.pick(("combined", "combined", "combined", "replaced", "mapped", "unchanged")):
        case "combined":
            v.next = mixed(loop, v.value, k)
        case "replaced":
            v.next = k
        case "mapped":
            v.next = same_type(b, v.value)
    if b.choose.one_in(3):
        store(loop, v.value)


def random_bits(loop: Loop, x: Value) -> None:
    """A generator's state goes from trip to trip."""
    b = loop.b
    key = loop.carry(lambda: b.argument((2,), U64))
    key.next, drawn = ops.rng_bit_generator(key.value, x.shape[:1], U32, "THREE_FRY")
    store(loop, b.put(drawn))
