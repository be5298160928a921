"""A rule as formulas: the shape and the attributes of each op, and when it is valid."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import z3

from hloeval.evaluator.verify.attributes import Arithmetic, as_integer, as_truth
from hloeval.evaluator.verify.theory import (
    AxisSet,
    Bool,
    Listing,
    Theory,
    Unsupported,
    Vector,
    all_of,
    within,
)
from hloeval.evaluator.verify.typings import Questions, Typing, is_typed
from hloeval.ir.attributes import DotDims
from hloeval.ir.expressions import DOT_FIELDS, Expr, expressions_in, parts_of
from hloeval.passes.rules.printing import show
from hloeval.passes.rules.rule import Rule
from hloeval.passes.rules.slots import (
    Kind,
    is_attribute,
    is_elementwise,
    is_tensor,
    is_variable,
    slots_of,
)

_LARGEST = 2**62
"""Of a dimension. No machine holds more."""


@dataclass(frozen=True, eq=False)
class Tensor:
    shape: Vector
    attributes: tuple[Any, ...] = ()
    """Those of the op that makes it, as its elements need them."""


@dataclass(frozen=True, eq=False)
class DotSide:
    batch: Vector
    contracted: Vector
    free: Listing


class Encoding:
    """`premise` holds of every module on which the rule fires."""

    def __init__(
        self, rule: Rule, typing: Typing, max_rank: int | None = None, in_bounds: bool = False
    ) -> None:
        self.rule, self.theory, self.questions = rule, Theory(max_rank), Questions(typing)
        self.on_elements: list[Expr] = []
        """The parts of the guard that hold of every element."""
        self._needs: list[Bool] = []
        self._tensors: dict[Expr, tuple[Tensor, list[Bool]]] = {}
        self._math = Arithmetic(self.theory, lambda formula: self._needs.append(formula))
        self._is_left, self._in_bounds = True, in_bounds
        with self.needs() as needs:
            self.variables = {name: self._variable(kind) for name, kind in rule.kinds.items()}
            self.tensor(rule.left)
        self._is_left = False
        if Kind.STARTS in rule.kinds.values():
            shapes = [self.variables[n] for n, kind in rule.kinds.items() if kind is Kind.TENSOR]
            shapes += [tensor.shape for tensor, _ in self._tensors.values()]
            needs += [self._each(shape, lambda size: size <= _LARGEST) for shape in shapes]
        self.premise = z3.And(*needs, self.guard(rule.guard))

    @contextmanager
    def needs(self) -> Iterator[list[Bool]]:
        """Collects what must hold for the expressions within to be valid."""
        outer, self._needs = self._needs, []
        try:
            yield self._needs
        finally:
            self._needs = outer

    def _require(self, *formulas: Bool) -> None:
        self._needs += formulas

    def _each(self, vector: Vector, holds: Callable[[Any], Bool]) -> Bool:
        return self.theory.every(vector.length, lambda axis: holds(vector.at(axis)))

    def _variable(self, kind: Kind) -> Any:
        theory = self.theory
        if kind in (Kind.AXIS, Kind.NUMBER):
            return theory.number()
        if kind is Kind.AXES:
            return theory.some_of(theory.below(theory.length()), theory.function(is_predicate=True))
        if kind is Kind.DOT_DIMS:
            return DotDims(*(theory.vector() for _ in DOT_FIELDS))  # type: ignore[arg-type]
        vector = theory.vector()
        if kind is Kind.TENSOR:
            self._require(self._each(vector, lambda size: size >= 0))
        elif kind is Kind.PERMUTATION:
            self._require(theory.is_permutation(vector))
        return vector

    def guard(self, guard: Any, is_whole: bool = True) -> Bool:
        """What follows from it. A part that has no formula says nothing, which is safe."""
        head = guard.head if isinstance(guard, Expr) else None
        if head == "and":
            return all_of(self.guard(part, is_whole) for part in guard.arguments)
        if is_tensor(guard):
            self.on_elements += [guard] * is_whole
            return z3.BoolVal(True)
        parts = [self.guard(part, False) for part in guard.arguments] if head == "or" else []
        try:
            with self.needs() as needs:
                found = z3.BoolVal(True) if callable(guard) else self.value(guard)
                holds = (
                    self._each(found, as_truth) if isinstance(found, Vector) else as_truth(found)
                )
        except Unsupported:
            return z3.BoolVal(True)
        return z3.Or(*parts, z3.And(*needs, holds))

    def value(self, expression: Any) -> Any:
        """Of an attribute."""
        if isinstance(expression, DotDims):
            return DotDims(*(self._math.vector(self.value(x)) for x in parts_of(expression)))  # type: ignore[arg-type]
        if isinstance(expression, tuple):
            return Vector.of([as_integer(self.value(item)) for item in expression])
        if is_typed(expression):
            return self._constant(expression)
        if is_tensor(expression):
            raise Unsupported(f"`{show(expression)}` is a tensor")
        head, first = expression.head, expression.arguments[0]
        if head == "attribute":
            return self.variables[first]
        if head in ("shape", "rank"):
            shape = self.tensor(first).shape
            return shape if head == "shape" else shape.length
        if head in DOT_FIELDS and isinstance(dims := self.value(first), DotDims):
            return getattr(dims, head)
        arguments = [x if isinstance(x, str) else self.value(x) for x in expression.arguments]
        kinds = (each.arguments[1] for each in expressions_in(expression) if is_attribute(each))
        return self._math.computed(head, arguments, may_overflow=Kind.STARTS in kinds)

    def _constant(self, expression: Any) -> Any:
        found = self.questions.ask(lambda typing: typing.value(expression))
        if found is None:
            self._require(z3.BoolVal(False))
        if isinstance(found, bool | np.bool_ | None):
            return z3.BoolVal(bool(found))
        if not isinstance(found, int | np.integer):
            raise Unsupported(f"`{show(expression)}` is no integer")
        return z3.IntVal(int(found))

    def tensor(self, node: Any) -> Tensor:
        if not is_tensor(node):
            raise Unsupported(f"the number {show(node)} stands where a shape is needed")
        if is_variable(node):
            return Tensor(self.variables[node.arguments[0]])
        if node not in self._tensors:
            with self.needs() as needs:
                rule = "elementwise" if is_elementwise(node) else node.head
                arguments = [self._argument(kind, each) for kind, each in slots_of(node)]
                self._tensors[node] = getattr(self, f"_{rule}")(node, *arguments), needs
        self._require(*self._tensors[node][1])
        return self._tensors[node][0]

    def _argument(self, kind: Kind, given: Any) -> Any:
        """A shape for a tensor, and None for a number that stands for one."""
        if kind is Kind.TENSOR:
            return self.tensor(given).shape if is_tensor(given) else None
        if kind in (Kind.DTYPE, Kind.FIXED):
            return given
        try:
            found = self.value(given)
        except Unsupported:
            if not self._is_left:
                raise
            return self._variable(kind)  # any value at all, which claims more than the rule does
        if isinstance(found, Vector):
            return (
                found
                if _holds_integers(found)
                else Vector(found.length, lambda k: as_integer(found.at(k)))
            )
        return as_integer(found) if isinstance(found, z3.BoolRef) else found

    def _elementwise(self, node: Expr, *arguments: Any) -> Tensor:
        shapes = [
            x for (kind, _), x in zip(slots_of(node), arguments, strict=True) if kind is Kind.TENSOR
        ]
        may_be_scalars = {"select": (0,), "clamp": (0, 2)}.get(node.head, ())
        full = [x for n, x in enumerate(shapes) if x is not None and n not in may_be_scalars]
        if not full:
            raise Unsupported(f"in `{show(node)}`, only numbers give the shape")
        if node.head == "bitcast_convert" and self.questions.ask(lambda t: t.changes_width(node)):
            raise Unsupported("a bitcast changes the width of the elements")
        if node.head == "reduce_precision":
            self._require(as_integer(arguments[1]) >= 1, as_integer(arguments[2]) >= 0)
        for position, shape in enumerate(shapes):
            if shape is not None and shape is not full[0]:
                same = self.theory.same(full[0], shape)
                self._require(
                    z3.Or(same, shape.length == 0) if position in may_be_scalars else same
                )
        return Tensor(full[0])

    def _shape(self, given: Any) -> Vector:
        shape = self._math.vector(given)
        self._require(self._each(shape, lambda size: size >= 0))
        return shape

    def _iota(self, _: Expr, shape: Any, axis: Any, __: Any) -> Tensor:
        shape = self._shape(shape)
        self._require(within(as_integer(axis), shape.length))
        return Tensor(shape, (axis,))

    def _reshape(self, node: Expr, x: Vector, shape: Any) -> Tensor:
        shape = self._shape(shape)
        self._require(self.theory.size(self._operand(node, x)) == self.theory.size(shape))
        return Tensor(shape)

    def _operand(self, node: Expr, shape: Vector | None) -> Vector:
        if shape is None:
            raise Unsupported(f"in `{show(node)}`, a number stands where a shape is needed")
        return shape

    def _reverse(self, _: Expr, x: Vector, axes: Any) -> Tensor:
        return Tensor(x, (self._math.axes_among(axes, x.length),))

    def _transpose(self, _: Expr, x: Vector, order: Any) -> Tensor:
        order = self._math.vector(order)
        self._require(order.length == x.length, self.theory.is_permutation(order))
        # This follows already, but leads the solver from an axis of `x` to that of the result.
        place = self.theory.place(order)
        is_found = self.theory.every(x.length, lambda k: x.at(k) == x.at(order.at(place(k))))
        self.theory.facts.append(z3.Implies(z3.And(self._needs), is_found))
        return Tensor(Vector(x.length, lambda k: x.at(order.at(k))), (order, place))

    def _T(self, _: Expr, x: Vector) -> Tensor:
        order = Vector(x.length, lambda axis: x.length - 1 - axis)
        return Tensor(Vector(x.length, lambda k: x.at(order.at(k))), (order, order.at))

    def _broadcast_in_dim(self, _: Expr, x: Vector, shape: Any, dims: Any) -> Tensor:
        shape, dims = self._shape(shape), self._math.per_axis(dims, x.length)
        self._math.axes_among(dims, shape.length)
        self._require(
            self.theory.every(
                x.length, lambda k: z3.Or(x.at(k) == 1, x.at(k) == shape.at(dims.at(k)))
            )
        )
        return Tensor(shape, (dims,))

    def _slice(self, _: Expr, x: Vector, *bounds: Any) -> Tensor:
        start, limit, stride = (self._math.per_axis(each, x.length).at for each in bounds)
        self._require(
            self.theory.every(
                x.length,
                lambda k: z3.And(
                    start(k) >= 0, start(k) <= limit(k), limit(k) <= x.at(k), stride(k) >= 1
                ),
            )
        )
        size = Vector(x.length, lambda k: (limit(k) - start(k) + stride(k) - 1) / stride(k))
        return Tensor(size, (start, stride))

    def _pad(self, _: Expr, x: Vector, value: Vector | None, *edges: Any) -> Tensor:
        low, high, gap = (self._math.per_axis(each, x.length).at for each in edges)
        shape = Vector(
            x.length,
            lambda k: low(k) + high(k) + x.at(k) + z3.If(x.at(k) > 0, (x.at(k) - 1) * gap(k), 0),
        )
        self._scalar(value)
        self._require(self.theory.every(x.length, lambda k: z3.And(gap(k) >= 0, shape.at(k) >= 0)))
        return Tensor(shape, (low, gap))

    def _scalar(self, shape: Vector | None) -> None:
        if shape is not None:
            self._require(shape.length == 0)

    def _concatenate(self, node: Expr, *arguments: Any) -> Tensor:
        (first, *others), axis = (
            [self._operand(node, x) for x in arguments[:-1]],
            as_integer(arguments[-1]),
        )
        self._require(within(axis, first.length))
        for other in others:
            fitted = Vector(other.length, lambda k, x=other: z3.If(k == axis, first.at(k), x.at(k)))  # type: ignore[misc]
            self._require(self.theory.same(first, fitted))
        total = z3.Sum([each.at(axis) for each in (first, *others)])
        return Tensor(Vector(first.length, lambda k: z3.If(k == axis, total, first.at(k))), (axis,))

    def _window(self, x: Vector, sizes: Vector, given: Any) -> Vector:
        starts = self._math.per_axis(given, x.length)
        self._require(sizes.length == x.length)
        self._require(self.theory.every(x.length, lambda k: within(sizes.at(k), x.at(k) + 1)))
        if self._is_left and self._in_bounds:
            self._require(
                self.theory.every(
                    x.length, lambda k: within(starts.at(k), x.at(k) - sizes.at(k) + 1)
                )
            )
        return starts

    def _dynamic_slice(self, _: Expr, x: Vector, starts: Any, sizes: Any) -> Tensor:
        sizes = self._math.per_axis(sizes, x.length)
        return Tensor(sizes, (self._window(x, sizes, starts),))

    def _dynamic_update_slice(
        self, node: Expr, x: Vector, update: Vector | None, starts: Any
    ) -> Tensor:
        return Tensor(x, (self._window(x, self._operand(node, update), starts),))

    def _reduce(self, _: Expr, x: Vector, init: Vector | None, given: Any, __: str) -> Tensor:
        self._scalar(init)
        axes: AxisSet = self._math.axes_among(given, x.length)
        kept = self.theory.listing(axes, x.length, members=False)
        if not isinstance(given, AxisSet):
            self._count(kept, x.length - (given.length if isinstance(given, Vector) else 1))
        if self._is_left:
            self._require(z3.Not(axes.every(lambda _: z3.BoolVal(False))))
        return Tensor(Vector(kept.axes.length, lambda k: x.at(kept.axes.at(k))), (axes, kept))

    def _count(self, listing: Listing, count: Any) -> None:
        """The solver cannot count, so it is told how many axes a valid op leaves."""
        self.theory.facts.append(z3.Implies(z3.And(self._needs), listing.axes.length == count))

    def _matmul(self, node: Expr, lhs: Vector, rhs: Vector | None) -> Tensor:
        rhs = self._operand(node, rhs)
        is_batched = rhs.length > 2
        self._require(
            lhs.length >= 1, rhs.length >= 1, z3.Implies(is_batched, lhs.length == rhs.length)
        )
        batch = Vector(z3.If(is_batched, rhs.length - 2, 0), lambda axis: axis)
        last, inner = Vector.of([lhs.length - 1]), Vector.of([batch.length])
        sides = (
            DotSide(batch, last, _run(batch.length, lhs.length - 1)),
            DotSide(batch, inner, _run(batch.length + 1, rhs.length)),
        )
        return self._product((lhs, rhs), sides)

    def _dot_general(self, node: Expr, lhs: Vector, rhs: Vector | None, dims: Any) -> Tensor:
        if not isinstance(dims, DotDims):
            raise Unsupported("dot_general takes a DotDims")
        shapes, vectors, sides = (lhs, self._operand(node, rhs)), parts_of(dims), []
        for shape, batch, contracted in zip(shapes, vectors[:2], vectors[2:], strict=True):
            sets = [self._math.axes_among(each, shape.length) for each in (batch, contracted)]
            self._require(sets[0].every(lambda axis, other=sets[1]: z3.Not(other.has(axis))))  # type: ignore[misc]
            free = self.theory.listing(self._math.computed("or", sets), shape.length, members=False)
            self._count(free, shape.length - batch.length - contracted.length)
            sides.append(DotSide(batch, contracted, free))
        return self._product(shapes, (sides[0], sides[1]))

    def _product(self, shapes: tuple[Vector, Vector], sides: tuple[DotSide, DotSide]) -> Tensor:
        def sizes(side: int, axes: Vector) -> Vector:
            return Vector(axes.length, lambda k: shapes[side].at(axes.at(k)))

        a, b = sides
        batch = sizes(0, a.batch)
        self._require(self.theory.same(batch, sizes(1, b.batch)))
        self._require(self.theory.same(sizes(0, a.contracted), sizes(1, b.contracted)))
        shape = _joined(batch, _joined(sizes(0, a.free.axes), sizes(1, b.free.axes)))
        return Tensor(shape, (*sides, sizes(0, a.contracted)))


def _holds_integers(vector: Vector) -> bool:
    return isinstance(vector.at(vector.length), z3.ArithRef)


def _run(start: Any, limit: Any) -> Listing:
    return Listing(Vector(limit - start, lambda k: start + k), lambda axis: axis - start)


def _joined(a: Vector, b: Vector) -> Vector:
    return Vector(a.length + b.length, lambda k: z3.If(k < a.length, a.at(k), b.at(k - a.length)))
