"""What a loop does with the value that it computes on each trip."""

from collections.abc import Callable
from typing import TypeAlias

from hloeval.testing.generate.elementwise import either_way, elementwise
from hloeval.testing.generate.graphs import branch, same_type
from hloeval.testing.generate.loops.frame import Carried, Loop
from hloeval.testing.generate.loops.indices import condition
from hloeval.testing.generate.loops.places import Place, beside, place_for, read, write
from hloeval.testing.generate.values import Shape, Value, combiners, identity, is_inexact

Use: TypeAlias = Callable[[Loop, Value], object]


def state(loop: Loop, shape: Shape, element: str, neutral: float = 0) -> Carried:
    """A carried value. In a nest it may be carried by the outer loops too."""
    b = loop.b
    if loop.outer and b.choose.one_in(2):
        outer = state(loop.outer, shape, element, neutral)
        carried = loop.carry(lambda: outer.value)
        carried.outer = outer
        return carried
    if b.choose.one_in(2):
        return loop.carry(lambda: b.splat(b.constant(neutral, element), shape))
    return loop.carry(
        lambda: b.operand(shape, element) if len(shape) < 2 else b.argument(shape, element)
    )


def guard(loop: Loop) -> Value:
    return loop.b.operand((), "i1") if loop.b.choose.one_in(2) else condition(loop)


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
    return branch(b, b.convert(test, "i32"), arms, old)


def _buffer(loop: Loop, x: Value) -> tuple[Carried, Place]:
    place = place_for(loop, x.shape)
    return state(loop, place.extents, x.element), place


def store(loop: Loop, x: Value) -> tuple[Carried, Place]:
    """out[i] = x"""
    out, place = _buffer(loop, x)
    out.next = guarded(loop, out.value, lambda: write(loop, out.value, place, x), 8)
    return out, place


def accumulate(loop: Loop, x: Value) -> None:
    """out[i] += x, which is a histogram when the index is data"""
    (out, place), combiner = _buffer(loop, x), loop.b.choose.pick(combiners(x.element))
    out.next = guarded(loop, out.value, lambda: write(loop, out.value, place, x, combiner), 8)


def accumulate_padded(loop: Loop, x: Value) -> None:
    """out += zeros.at[i].set(x), as in the gradient of a read"""
    b, (out, place) = loop.b, _buffer(loop, x)
    out.next = b.op("add", out.value, write(loop, b.full(0, out.value), place, x))


def in_place(loop: Loop, x: Value) -> None:
    """out[i] = f(out[j], x), where j is i or else another trip's index"""
    b, (out, place) = loop.b, _buffer(loop, x)
    moved = b.choose.one_in(2 if loop.near_miss else 8)
    old = read(loop, out.value, beside(loop, place) if moved else place)
    new = guarded(loop, old, lambda: _mixed(loop, old, x))
    out.next = write(loop, out.value, place, new)


def write_back(loop: Loop, x: Value) -> None:
    """out[i] = out[j], or what out[j] was before the loop"""
    out, place = _buffer(loop, x)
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
    out.next = write(loop, out.next, second, b.operand(x.shape, x.element), combiner)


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
    out = state(loop, (4, *x.shape), x.element)
    for _ in range(b.choose.pick((1, 1, 2))):
        rows = b.choose.pick((1, 1, 2, 4))
        x = b.invariant(x.shape, x.element) if b.choose.one_in(2) else x
        block = b.broadcast(x, (rows, *x.shape), range(1, x.rank + 1))
        starts = [b.constant(n, "i32") for n in (b.choose.pick((1, 0, 2, 5, -1)), *[0] * x.rank)]
        out.next = b.dynamic_update_slice(out.next, block, starts)


def fold(loop: Loop, x: Value) -> Carried:
    """total += x, for any combiner, and perhaps masked"""
    b = loop.b
    combiner = b.choose.pick(combiners(x.element))
    total = state(loop, x.shape, x.element, identity(combiner, x.element))
    if b.choose.one_in(8):
        x = b.select(guard(loop), x, b.full(identity(combiner, x.element), x))

    def updated() -> Value:
        name = "subtract" if x.kind != "bool" and b.choose.one_in(8) else combiner
        once = either_way(b, name, total.value, x)
        if not b.choose.one_in(6):
            return once
        again = b.choose.pick(combiners(x.element)) if loop.near_miss else combiner
        return either_way(b, again, once, b.operand(x.shape, x.element))

    total.next = guarded(loop, total.value, updated)
    return total


def sum_of_products(loop: Loop, x: Value) -> None:
    """total += x * y, or out[i, j] += x * y"""
    b = loop.b
    if x.rank == 1 and b.choose.one_in(2):  # an outer product
        shape = (x.shape[0], b.choose.pick((2, 3)))
        y = b.broadcast(b.operand(shape[1:], x.element), shape, [1])
        product = b.op("multiply", b.broadcast(x, shape, [0]), y)
    else:
        product = b.op("multiply", x, b.operand(x.shape, x.element))
    if loop.outer and b.choose.one_in(2):
        out, place = _buffer(loop.outer, product) if b.choose.one_in(2) else _buffer(loop, product)
        if out not in loop.carried:
            outer, out = out, loop.carry(lambda: out.value)
            out.outer = outer
        out.next = write(loop, out.value, place, product, "add")
    else:
        total = state(loop, product.shape, x.element)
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
    if x.rounded or x.kind == "complex":
        x = b.operand(x.shape, "f32")
    direction = b.choose.pick(("GT", "LT", "GE", "LE"))
    combiner = "maximum" if direction[0] == "G" else "minimum"
    best = (
        loop.carry(lambda: b.any_constant(x.shape, x.element), rounded=False)
        if b.choose.one_in(3)
        else None
    )
    best = best or loop.carry(lambda: b.full(identity(combiner, x.element), x), rounded=False)
    label = b.splat(loop.counters[0].value, x.shape)
    if b.choose.one_in(4):
        label = b.operand(x.shape, b.any_element())
    where = loop.carry(lambda: b.invariant(x.shape, label.element))
    sides = [best.value, x] if b.choose.one_in(4) else [x, best.value]
    better = b.compare(direction, sides[0], sides[1])
    by_select = not b.choose.one_in(3)
    best.next = b.select(better, x, best.value) if by_select else b.op(combiner, best.value, x)
    where.next = b.select(better, label, where.value)
    if loop.near_miss and b.choose.one_in(2):
        store(loop, where.next)


def recurrence(loop: Loop, x: Value) -> None:
    """h = f(h, x), and perhaps out[i] = h"""
    b, h = loop.b, state(loop, x.shape, x.element)
    h.next = _mixed(loop, same_type(b, h.value), x)
    if x.kind == "float":
        h.next = b.op("tanh", h.next)
    if b.choose.one_in(2):
        store(loop, h.next)


def last_value(loop: Loop, x: Value) -> None:
    """last = x, with others that lag behind it, copy it, or take turns with it"""
    b = loop.b
    last = state(loop, x.shape, x.element)
    last.next = guarded(loop, last.value, lambda: x, 4)
    for _ in range(b.choose.pick((0, 1, 2))):
        previous, last = last, state(loop, x.shape, x.element)
        last.next = b.choose.pick((previous.value, previous.next))
        previous.wanted = b.choose.one_in(2)
        if b.choose.one_in(3):
            previous.next = _mixed(loop, last.value, x) if b.choose.one_in(2) else last.value


def twins(loop: Loop, x: Value) -> None:
    """Two values that are updated alike. They are equal if they start alike."""
    b, combiner = loop.b, loop.b.choose.pick(combiners(x.element))
    first = loop.carry(lambda: b.operand(x.shape, x.element))
    differs = b.choose.one_in(2 if loop.near_miss else 6)
    second = loop.carry(lambda: b.operand(x.shape, x.element) if differs else first.start)
    first.next = b.op(combiner, first.value, x)
    second.next = first.next if b.choose.one_in(2) else b.op(combiner, second.value, x)


def closed_form(loop: Loop, x: Value) -> None:
    """v = v + k, v = k, v = f(v) or v = v, for an invariant k"""
    b = loop.b
    v = state(loop, x.shape, x.element)
    with loop.outside():
        k = b.operand(x.shape, x.element)
    match b.choose.pick(("combined", "combined", "combined", "replaced", "mapped", "unchanged")):
        case "combined":
            v.next = _mixed(loop, v.value, k)
        case "replaced":
            v.next = k
        case "mapped":
            v.next = same_type(b, v.value)
    if b.choose.one_in(3):
        store(loop, v.value)


def random_bits(loop: Loop, x: Value) -> None:
    """A generator's state goes from trip to trip."""
    b = loop.b
    key, drawn = loop.carry(lambda: b.argument((2,), "ui64")), b.fresh(x.shape[:1], "ui32")
    key.next = b.like(key.value)
    algorithm = "rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>"
    b.generic("rng_bit_generator", [key.value], [key.next, drawn], algorithm)
    store(loop, drawn)


def _mixed(loop: Loop, old: Value, x: Value) -> Value:
    b = loop.b
    names = (*combiners(x.element), *(() if x.kind == "bool" else ("subtract", "subtract")))
    if x.kind == "float" and not x.rounded and b.choose.one_in(6):
        return b.op("divide", old, x)
    y = either_way(b, b.choose.pick(names), old, x)
    z = elementwise(b, y) if b.choose.one_in(4) and not is_inexact(x.element) else y
    return z if z.type == y.type else y


USES: tuple[Use, ...] = (
    *(store, fold) * 5,
    *(accumulate, in_place, sum_of_products, prefix, recurrence, closed_form, last_value) * 2,
    *(best_so_far, store_twice, store_and_read) * 2,
    *(accumulate_padded, write_back, write_back, store_fixed, twins),
)
HAZARDS: tuple[Use, ...] = (
    *(store, fold, in_place, in_place, in_place, write_back, store_twice, store_and_read) * 2,
    *(accumulate, prefix, recurrence, best_so_far, last_value, twins, random_bits),
)
