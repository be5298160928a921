"""The common ops, with their result types worked out."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hloeval.evaluator.fuzz.generate.choices import Choices
from hloeval.evaluator.fuzz.generate.values import (
    COMPLEX,
    ELEMENTS,
    Shape,
    Value,
    identity,
    is_inexact,
    kind,
    literal,
    resized,
    without,
)
from hloeval.evaluator.fuzz.generate.writer import Writer, array

DIRECTIONS = ("LT", "LE", "GT", "GE", "EQ", "NE")


class Builder(Writer):
    def __init__(self, choose: Choices) -> None:
        super().__init__()
        self.choose = choose
        self.operand: Callable[[Shape, str], Value] = self.invariant
        """Supplies an op's further operands, none of them rounded. A loop supplies its reads."""

    def any_shape(self, least_rank: int = 0) -> Shape:
        """Sizes often coincide, so that a mixed-up dimension still type-checks."""
        rank = max(least_rank, self.choose.pick((0, 0, 1, 1, 1, 2, 2, 3)))
        return tuple(self.choose.pick((2, 2, 3, 3, 1, 4)) for _ in range(rank))

    def any_element(self) -> str:
        return self.choose.pick(ELEMENTS)

    def invariant(self, shape: Shape, element: str) -> Value:
        if self.choose.one_in(4):
            return self.any_constant(shape, element)
        known = [a for a in self.arguments if (a.shape, a.element) == (shape, element)]
        if known and self.choose.one_in(3):
            return self.choose.pick(known)
        return self.argument(shape, element)

    def any_constant(self, shape: Shape, element: str) -> Value:
        numbers = (1, 0, 2, -1, 3, *((0.5, -0.0, -2.5) if is_inexact(element) else (7, -4)))
        if 1 < math.prod(shape) <= 12 and self.choose.one_in(2):
            drawn = [self.choose.pick(numbers) for _ in range(math.prod(shape))]
            return self.table(drawn, element, shape)
        if shape and self.choose.one_in(2):
            return self.splat(self.constant(self.choose.pick(numbers), element), shape)
        return self.constant(self.choose.pick(numbers), element, shape)

    def constant(self, number: float, element: str, shape: Shape = ()) -> Value:
        syntax = f"dense<{literal(number, element)}>"
        return self.op("constant", syntax=syntax, shape=shape, element=element)

    def full(self, number: float, like: Value) -> Value:
        return self.constant(number, like.element, like.shape)

    def table(self, numbers: Sequence[float], element: str, shape: Shape) -> Value:
        nested = np.array([literal(number, element) for number in numbers]).reshape(shape).tolist()
        syntax = f"dense<{nested}>".replace("'", "")
        return self.op("constant", syntax=syntax, shape=shape, element=element)

    def iota(self, shape: Shape, element: str, axis: int = 0) -> Value:
        return self.op("iota", syntax=f"dim = {axis}", shape=shape, element=element)

    def with_number(self, name: str, x: Value, number: float) -> Value:
        return self.op(name, x, self.full(number, x))

    def clamp(self, low: float, x: Value, high: float) -> Value:
        bounds = [self.constant(number, x.element) for number in (low, high)]
        return self.op("clamp", bounds[0], x, bounds[1], shape=x.shape)

    def compare(self, direction: str, lhs: Value, rhs: Value, order: str = "") -> Value:
        syntax = f"{direction}, {{}}" + (f", {order}" if order else "")
        return self.op("compare", lhs, rhs, syntax=syntax, element="i1")

    def select(self, condition: Value, on_true: Value, on_false: Value) -> Value:
        return self.op("select", condition, on_true, on_false, syntax="{}")

    def convert(self, x: Value, element: str) -> Value:
        """Floats are brought into range first: beyond it the result is the backend's choice."""
        if x.element == element:
            return x
        if x.kind == "complex" and kind(element) != "complex":
            return self.convert(self.op("real", x, element=COMPLEX[x.element]), element)
        if x.kind == "float" and kind(element) in ("signed", "unsigned"):
            x = self.select(self.compare("EQ", x, x), self.clamp(0, x, 7), self.full(0, x))
        return self.op("convert", x, element=element)

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self.op("reshape", x, shape=shape)

    def broadcast(self, x: Value, shape: Shape, axes: Sequence[int]) -> Value:
        return self.op("broadcast_in_dim", x, syntax=f"{{}}, dims = {list(axes)}", shape=shape)

    def splat(self, scalar: Value, shape: Shape) -> Value:
        return self.broadcast(scalar, shape, []) if shape else scalar

    def expand(self, x: Value, shape: Shape, new_axes: Sequence[int]) -> Value:
        """Add dimensions of size 1, in either of the two usual ways."""
        if new_axes and self.choose.one_in(2):
            return self.broadcast(x, shape, [a for a in range(len(shape)) if a not in new_axes])
        return self.reshape(x, shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        shape = tuple(x.shape[axis] for axis in order)
        return self.op("transpose", x, syntax=f"{{}}, dims = {list(order)}", shape=shape)

    def slice(self, x: Value, ranges: Sequence[range]) -> Value:
        parts = [f"{r.start}:{r[-1] + 1}" + (f":{r.step}" if r.step > 1 else "") for r in ranges]
        shape = tuple(map(len, ranges))
        return self.op("slice", x, syntax=f"{{}} [{', '.join(parts)}]", shape=shape)

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        shape = resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts))
        return self.op("concatenate", *parts, syntax=f"{{}}, dim = {axis}", shape=shape)

    def dynamic_slice(self, x: Value, starts: Sequence[Value], sizes: Shape) -> Value:
        syntax = f"{{}}, sizes = {list(sizes)}"
        return self.op("dynamic_slice", x, *starts, syntax=syntax, shape=sizes, element=x.element)

    def dynamic_update_slice(self, x: Value, update: Value, starts: Sequence[Value]) -> Value:
        return self.op("dynamic_update_slice", x, update, *starts, shape=x.shape, element=x.element)

    def combining(self, combiner: str | None, element: str) -> str:
        """The region of a reduce or scatter. None keeps the new value."""
        order = self.choose.pick((1, 1, 1, -1))
        return self.region(
            [self.fresh((), element), self.fresh((), element)],
            lambda *pair: [self.op(combiner, *pair[::order]) if combiner else pair[1]],
        )

    def reduce(self, x: Value, combiner: str, axes: list[int]) -> Value:
        # A backend may apply the start value any number of times.
        if combiner in ("maximum", "minimum", "and", "or") and self.choose.one_in(4):
            start = self.invariant((), x.element)
        else:
            start = self.constant(identity(combiner, x.element), x.element)
        result = self.fresh(without(x.shape, axes), x.element, rounded=True)
        region = self.combining(combiner, x.element)
        return self.generic("reduce", [x, start], [result], f"dimensions = {array(axes)}", [region])

    def fit(self, x: Value, shape: Shape) -> Value:
        """A value of this shape that depends on every element of `x`."""
        if x.size == math.prod(shape):
            return self.reshape(x, shape)
        return self.splat(self.reduce(x, "add", list(range(x.rank))) if x.rank else x, shape)
