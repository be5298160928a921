"""The common ops as the generators use them: drafted by `hloeval.ir`, and placed at once."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.fuzz.choices import Choices
from hloeval.evaluator.fuzz.elements import ELEMENTS, identity, wrapped
from hloeval.evaluator.fuzz.generate.scopes import Scopes
from hloeval.ir import ops
from hloeval.ir.attributes import DotDims, GatherDims, ScatterDims
from hloeval.ir.graph import CONSTANT, Block, Op, Value
from hloeval.ir.literals import splat_array
from hloeval.ir.ops.arithmetic import by_signature
from hloeval.ir.shapes import without
from hloeval.ir.table import INTEGER, full_name
from hloeval.ir.types import Shape, Type, is_inexact


class Builder(Scopes):
    def __init__(self, choose: Choices) -> None:
        super().__init__()
        self.choose = choose
        self.operand: Callable[[Shape, DType], Value] = self.invariant
        """Supplies an op's further operands, none of them rounded. A loop supplies its reads."""

    def any_shape(self, least_rank: int = 0) -> Shape:
        """Sizes often coincide, so that a mixed-up dimension still type-checks."""
        rank = max(least_rank, self.choose.pick((0, 0, 1, 1, 1, 2, 2, 3)))
        return tuple(self.choose.pick((2, 2, 3, 3, 1, 4)) for _ in range(rank))

    def any_dtype(self) -> DType:
        return self.choose.pick(ELEMENTS)

    def invariant(self, shape: Shape, dtype: DType) -> Value:
        if self.choose.one_in(4):
            return self.any_constant(shape, dtype)
        known = [each for each in self.arguments if each.shape == shape and each.dtype == dtype]
        if known and self.choose.one_in(3):
            return self.choose.pick(known)
        return self.argument(shape, dtype)

    def any_constant(self, shape: Shape, dtype: DType) -> Value:
        numbers = (1, 0, 2, -1, 3, *((0.5, -0.0, -2.5) if is_inexact(dtype) else (7, -4)))
        if 1 < math.prod(shape) <= 12 and self.choose.one_in(2):
            drawn = [self.choose.pick(numbers) for _ in range(math.prod(shape))]
            return self.table(drawn, dtype, shape)
        if shape and self.choose.one_in(2):
            return self.splat(self.constant(self.choose.pick(numbers), dtype), shape)
        return self.constant(self.choose.pick(numbers), dtype, shape)

    def op(self, name: str, *operands: Value, **attributes: Any) -> Value:
        """An elementwise op whose operands have one type."""
        return self.put(by_signature(name, *operands, **attributes))

    def create(
        self,
        name: str,
        operands: Sequence[Value],
        types: Sequence[Type],
        blocks: Sequence[Block] = (),
        /,
        **attributes: Any,
    ) -> tuple[Value, ...]:
        """Any op, for one that has no typed builder or a form that its builder would not give."""
        return self.place(ops.create(full_name(name), operands, types, blocks, **attributes))

    def constant(self, number: float, dtype: DType, shape: Shape = ()) -> Value:
        array = _splat(number, math.copysign(1, number), dtype, shape)
        return self.place(Op(CONSTANT, (), (Type(shape, dtype),), {"value": array}), False)[0]

    def full(self, number: float, like: Value) -> Value:
        return self.constant(number, like.dtype, like.shape)

    def table(self, numbers: Sequence[float], dtype: DType, shape: Shape) -> Value:
        array = np.array([_fitting(number, dtype) for number in numbers], dtype)
        return self.put(ops.constant(array.reshape(shape)))

    def iota(self, shape: Shape, dtype: DType, axis: int = 0) -> Value:
        return self.put(ops.iota(shape, axis, dtype))

    def with_number(self, name: str, x: Value, number: float) -> Value:
        return self.op(name, x, self.full(number, x))

    def clamp(self, low: float, x: Value, high: float) -> Value:
        return self.put(ops.clamp(self.constant(low, x.dtype), x, self.constant(high, x.dtype)))

    def compare(self, direction: str, lhs: Value, rhs: Value, order: str | None = None) -> Value:
        return self.put(ops.compare(direction, lhs, rhs, order))

    def select(self, condition: Value, on_true: Value, on_false: Value) -> Value:
        return self.put(ops.select(condition, on_true, on_false))

    def convert(self, x: Value, dtype: DType) -> Value:
        """Floats are brought into range first: beyond it the result is the backend's choice."""
        if x.dtype == dtype:
            return x
        if x.kind == "complex" and kind_of(dtype) != "complex":
            return self.convert(self.op("real", x), dtype)
        if x.kind == "float" and kind_of(dtype) in INTEGER:
            x = self.select(self.compare("EQ", x, x), self.clamp(0, x, 7), self.full(0, x))
        return self.put(ops.convert(x, dtype))

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self.put(ops.reshape(x, shape))

    def broadcast(self, x: Value, shape: Shape, axes: Sequence[int]) -> Value:
        return self.put(ops.broadcast_in_dim(x, shape, axes))

    def splat(self, scalar: Value, shape: Shape) -> Value:
        return self.broadcast(scalar, shape, []) if shape else scalar

    def expand(self, x: Value, shape: Shape, new_axes: Sequence[int]) -> Value:
        """Add dimensions of size 1, in either of the two usual ways."""
        if new_axes and self.choose.one_in(2):
            return self.broadcast(x, shape, [a for a in range(len(shape)) if a not in new_axes])
        return self.reshape(x, shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self.put(ops.transpose(x, order))

    def slice(self, x: Value, ranges: Sequence[range]) -> Value:
        starts, limits = [r.start for r in ranges], [r[-1] + 1 for r in ranges]
        return self.put(ops.slice(x, starts, limits, [r.step for r in ranges]))

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        return self.put(ops.concatenate(parts, axis))

    def dynamic_slice(self, x: Value, starts: Sequence[Value], sizes: Shape) -> Value:
        return self.put(ops.dynamic_slice(x, starts, sizes))

    def dynamic_update_slice(self, x: Value, update: Value, starts: Sequence[Value]) -> Value:
        return self.put(ops.dynamic_update_slice(x, update, starts))

    def dot(
        self, lhs: Value, rhs: Value, axes: tuple[int, int], dtype: DType | None = None
    ) -> Value:
        """Contracts one axis of each."""
        dims = DotDims((), (), axes[:1], axes[1:])
        return self.put(ops.dot_general(lhs, rhs, dims, dtype=dtype))

    def combining(self, combiner: str | None, dtype: DType) -> Block:
        """The region of a reduce or scatter. None keeps the new value."""
        order = self.choose.pick((1, 1, 1, -1))
        return self.region(
            [dtype] * 2, lambda *pair: [self.op(combiner, *pair[::order]) if combiner else pair[1]]
        )

    def reduce(self, x: Value, combiner: str, axes: list[int]) -> Value:
        # A backend may apply the start value any number of times.
        if combiner in ("maximum", "minimum", "and", "or") and self.choose.one_in(4):
            start = self.invariant((), x.dtype)
        else:
            start = self.constant(identity(combiner, x.dtype), x.dtype)
        type_, region = Type(without(x.shape, axes), x.dtype), self.combining(combiner, x.dtype)
        # `ops.reduce` would sort the axes, and a pass must cope with any order.
        return self.create("reduce", [x, start], [type_], [region], dimensions=axes)[0]

    def reduce_window(
        self, x: Value, combiner: str, window: Sequence[int], **spacing: Any
    ) -> Value:
        start = self.constant(identity(combiner, x.dtype), x.dtype)
        region = self.combining(combiner, x.dtype)
        return self.put(ops.reduce_window(x, start, region, window, **spacing))

    def look_up(self, table: Value, indices: Value, size: int = 1) -> Value:
        """`table[indices]`, for a vector."""
        dims = GatherDims((), (0,), start_index_map=(0,), index_vector_dim=indices.rank)
        return self.put(ops.gather(table, indices, dims, (size,)))

    def scatter(
        self, operands: Sequence[Value], dims: ScatterDims, combiner: str | None, unique: bool
    ) -> Value:
        x, indices, updates = operands
        region, promise = self.combining(combiner, x.dtype), unique or None
        return self.put(ops.scatter(x, indices, updates, dims, region, promise, promise))

    def fit(self, x: Value, shape: Shape) -> Value:
        """A value of this shape that depends on every element of `x`."""
        if x.size == math.prod(shape):
            return self.reshape(x, shape)
        return self.splat(self.reduce(x, "add", list(range(x.rank))) if x.rank else x, shape)


@lru_cache(maxsize=4096)
def _splat(number: float, sign: float, dtype: DType, shape: Shape) -> Array:
    """A fourth of all ops are constants. `sign` keeps 0.0 and -0.0 apart in the cache."""
    return splat_array(np.array(_fitting(number, dtype), dtype).flat[0], dtype, shape)


def _fitting(number: float, dtype: DType) -> float:
    return wrapped(int(number), dtype) if kind_of(dtype) in INTEGER else number
