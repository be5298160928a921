"""General graphs of ops."""

from collections.abc import Callable, Sequence
from functools import partial

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import elementwise
from hloeval.evaluator.fuzz.generate.indexed import indexed
from hloeval.evaluator.fuzz.generate.shapes import movement
from hloeval.evaluator.fuzz.generate.steps import Steps
from hloeval.evaluator.fuzz.generate.structured import structured
from hloeval.evaluator.fuzz.generate.values import ELEMENTS, TINY, Value
from hloeval.evaluator.fuzz.generate.writer import Block

control = Steps()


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
    if y.element != x.element and (y.rounded or TINY.count(x.element)):
        return x
    return b.fit(b.convert(y, x.element), x.shape)


def branch(b: Builder, selector: Value, arms: Sequence[Callable[[], Value]], like: Value) -> Value:
    """An `if` for a boolean selector, and a `case` for an i32."""
    regions = [b.region([], partial(lambda arm: [arm()], arm)) for arm in arms]
    result = b.fresh(like.shape, like.element, rounded=True)
    return b.generic(
        "if" if selector.element == "i1" else "case", [selector], [result], "", regions
    )


@control.add(weight=2)
def if_(b: Builder, x: Value) -> Value:
    return branch(b, b.operand((), "i1"), [lambda: same_type(b, x)] * 2, x)


@control.add(weight=2)
def case(b: Builder, x: Value) -> Value:
    """An index out of range takes the last branch."""
    arms = [lambda: x, lambda: same_type(b, x), lambda: same_type(b, x)]
    return branch(b, b.operand((), "i32"), b.choose.shuffled(arms)[: b.choose.pick((2, 3, 1))], x)


@control.add(weight=2, tiny=True)
def call(b: Builder, x: Value) -> Value:
    with b.inside(Block()) as block:
        y = step(b, x)
    return b.call(block, [y])[0]


@control.add()
def barrier(b: Builder, x: Value) -> Value:
    return b.generic("optimization_barrier", [x], [b.like(x)])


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
