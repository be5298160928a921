"""Small loops with what look like induction variables. Some, such as `c - j`, are not."""

from hloeval.evaluator.fuzz.choices import Sparse
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.loops.counters import count
from hloeval.evaluator.fuzz.generate.loops.frame import Carried, Loop
from hloeval.evaluator.fuzz.generate.loops.state import fold, store
from hloeval.ir.graph import Value
from hloeval.ir.types import F32, I8, I32, U32, Type, is_inexact

_STEPS = ("add", "subtract", "add", "subtract")
_INTEGER_STEPS = (*_STEPS, "multiply", "xor", "maximum", "minimum")


def inductions(b: Builder) -> list[Value]:
    loop, choose = Loop(b, None, False), b.choose

    def body() -> None:
        # A pattern for loops mostly wants a plain counter.
        b.choose = choose if choose.one_in(2) else Sparse(choose)
        count(loop)
        b.choose = choose
        dtype = choose.pick((loop.counters[0].value.dtype,) * 4 + (I32, F32, I8, U32))
        type_, carried = Type(choose.pick(((), (), (), (2,))), dtype), list[Carried]()
        choose.repeat(lambda: carried.append(_stepped(loop, type_, carried)), 1, 3, odds=3)
        if choose.one_in(3):
            seen = choose.pick(carried)
            choose.pick((fold, store))(loop, choose.pick((seen.value, seen.next)))

    return [each.result for each in loop.write(body)]


def _stepped(loop: Loop, type_: Type, earlier: list[Carried]) -> Carried:
    """j = j + c, with any op, and with j on either side."""
    b, choose, (shape, dtype, _) = loop.b, loop.b.choose, type_
    j = loop.carry(lambda: choose.pick((b.any_constant, b.argument))(shape, dtype))
    sides = choose.shuffled([j.value, _step(loop, type_, earlier)])
    j.next = b.op(choose.pick(_STEPS if is_inexact(dtype) else _INTEGER_STEPS), *sides)
    if choose.one_in(8):
        j.next = b.op("negate", j.next)
    return j


def _step(loop: Loop, type_: Type, earlier: list[Carried]) -> Value:
    b, (shape, dtype, _) = loop.b, type_
    match b.choose.pick(("outside", "outside", "outside", "inside", "counter", "carried")):
        case "inside":
            return b.any_constant(shape, dtype)
        case "counter":
            return b.splat(b.convert(loop.counters[0].value, dtype), shape)
        case "carried" if earlier:
            other = b.choose.pick(earlier)
            return b.choose.pick((other.value, other.next))
    with loop.outside():
        return b.choose.pick((b.any_constant, b.argument))(shape, dtype)
