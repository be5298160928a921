"""General graphs of ops."""

from collections.abc import Callable, Sequence
from functools import partial

from hloeval.evaluator.fuzz.elements import ELEMENTS, TINY
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import elementwise
from hloeval.evaluator.fuzz.generate.movement import indexed, movement
from hloeval.evaluator.fuzz.generate.scopes import Scope
from hloeval.evaluator.fuzz.generate.steps import StepTable
from hloeval.evaluator.fuzz.generate.structured import structured
from hloeval.ir import ops
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, I32

control = StepTable()


def step(b: Builder, x: Value) -> Value:
    families = (*[elementwise] * 6, *[movement] * 4, *[structured] * 3, indexed, control)
    return b.choose.pick(families)(b, x)


def steps(b: Builder, x: Value, least: int, most: int) -> Value:
    trail = [x]
    b.choose.repeat(lambda: trail.append(step(b, trail[-1])), least, most)
    return trail[-1]


def same_type(b: Builder, x: Value) -> Value:
    """A function of `x` with the type of `x`."""
    y = step(b, x)
    if y.dtype != x.dtype and (y in b.rounded or x.dtype in TINY):
        return x
    return b.fit(b.convert(y, x.dtype), x.shape)


def branch(b: Builder, selector: Value, arms: Sequence[Callable[[], Value]], like: Value) -> Value:
    """An `if` for a boolean selector, and a `case` for an i32."""
    regions = [b.region([], partial(lambda arm: [arm()], arm)) for arm in arms]
    return b.create("if" if selector.dtype == BOOL else "case", [selector], [like.type], regions)[0]


@control.add(weight=2)
def if_(b: Builder, x: Value) -> Value:
    return branch(b, b.operand((), BOOL), [lambda: same_type(b, x)] * 2, x)


@control.add(weight=2)
def case(b: Builder, x: Value) -> Value:
    """An index out of range takes the last branch."""
    arms = [lambda: x, lambda: same_type(b, x), lambda: same_type(b, x)]
    return branch(b, b.operand((), I32), b.choose.shuffled(arms)[: b.choose.pick((2, 3, 1))], x)


@control.add(weight=2, tiny=True)
def call(b: Builder, x: Value) -> Value:
    with b.inside(Scope()) as scope:
        y = step(b, x)
    return b.call(scope, [y])[0]


@control.add()
def barrier(b: Builder, x: Value) -> Value:
    return b.put(ops.optimization_barrier([x])[0])


def op_graph(b: Builder) -> list[Value]:
    """Paths that start at arguments or constants, and share what the earlier ones computed."""
    ends: list[Value] = []

    def path() -> None:
        known = [value for value in b.visible() if 0 < value.size <= 64]
        if known and b.choose.one_in(2):
            x = b.choose.pick(known)
        else:
            x = b.invariant(b.any_shape(), b.choose.pick(ELEMENTS + TINY))
        if b.choose.one_in(3):  # what clean-up patterns look for
            x = movement(b, movement(b, x))
        ends.append(steps(b, x, 1, 6))

    b.choose.repeat(path, 1, 4)
    return ends
