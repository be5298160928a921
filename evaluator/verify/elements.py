"""What one element of a side is, for an index that is left open: a term for each case."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import z3

from hloeval.evaluator.verify.attributes import as_integer
from hloeval.evaluator.verify.encoding import DotSide, Encoding
from hloeval.evaluator.verify.theory import Bool, Int, Unsupported, Vector, clamped, within
from hloeval.evaluator.verify.typings import is_typed
from hloeval.ir.expressions import Expr
from hloeval.passes.rules.slots import (
    Kind,
    is_elementwise,
    is_tensor,
    is_variable,
    operands_of,
    slots_of,
)

Map: TypeAlias = Callable[[Vector], Vector]
_MOST_CASES = 64
_ON_COUNTS: dict[str, Callable[..., Int]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "negate": lambda a: -a,
}


@dataclass(frozen=True, eq=False)
class Read:
    variable: Expr
    index: Vector
    back: Map
    """A guess at the index of the enclosing fold that reads a given element."""


@dataclass(frozen=True, eq=False)
class Number:
    expression: Any
    like: Expr
    """A tensor of its element type."""


@dataclass(frozen=True, eq=False)
class Count:
    """An integer that depends on the index or on shapes, converted to the element type."""

    value: Int
    like: Expr


@dataclass(frozen=True, eq=False)
class Apply:
    head: str
    operands: tuple["Term", ...]
    fixed: tuple[Any, ...] = ()
    like: Expr | None = None
    """Of a conversion."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Combines `init` with the terms at all indices of this length."""

    combiner: str
    init: "Term"
    like: Expr
    length: Int
    cases: Callable[[Vector], list["Case"]]
    is_dot: bool = False
    """A dot need not round its products, so a sum of the same products is another order."""


Term: TypeAlias = Read | Number | Count | Apply | Fold


class Case(NamedTuple):
    conditions: tuple[Bool, ...]
    term: Term


def _under(condition: Bool, cases: list[Case]) -> list[Case]:
    return [Case((condition, *case.conditions), case.term) for case in cases]


def _combined(parts: list[list[Case]], make: Callable[..., Term]) -> list[Case]:
    cases = []
    for chosen in product(*parts):
        conditions = tuple(each for case in chosen for each in case.conditions)
        cases.append(Case(conditions, make(*(case.term for case in chosen))))
        if len(cases) > _MOST_CASES:
            raise Unsupported(f"an element has more than {_MOST_CASES} cases")
    return cases


class Elements:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self._theory = encoding, encoding.theory

    def of(self, node: Any, index: Vector, like: Expr, back: Map = lambda u: u) -> list[Case]:
        """A number takes the type of `like`. The cases cover every index within the shape."""
        if is_variable(node):
            return [Case((), Read(node, Vector(self._shape(node).length, index.at), back))]
        if not is_tensor(node):
            return [Case((), self._number(node, like))]
        if is_elementwise(node):
            return self._elementwise(node, index, back)
        name = {"T": "transpose", "matmul": "dot_general"}.get(node.head, node.head)
        attributes = self._encoding.tensor(node).attributes
        cases: list[Case] = getattr(self, f"_{name}")(node, index.at, back, *attributes)
        return cases

    def _shape(self, node: Any) -> Vector:
        return self._encoding.tensor(node).shape

    def _number(self, expression: Any, like: Expr) -> Term:
        try:
            if not is_typed(expression):
                return Count(as_integer(self._encoding.value(expression)), like)
        except Unsupported:
            pass
        return Number(expression, like)

    def _elementwise(self, node: Expr, index: Vector, back: Map) -> list[Case]:
        operands = operands_of(node)
        like = [each for each in operands if is_tensor(each)][-1]
        fixed = tuple(each for kind, each in slots_of(node) if kind in (Kind.FIXED, Kind.NUMBER))
        if any(isinstance(each, Expr) for each in fixed):
            raise Unsupported(f"the attributes of {node.head} are variables")
        converts = node.head in ("convert", "bitcast_convert")

        def make(*terms: Term) -> Term:
            if (value := self._counted(node, terms)) is not None:
                return Count(value, node)
            return Apply(node.head, terms, fixed, node if converts else None)

        return _combined([self.of(each, index, like, back) for each in operands], make)

    def _counted(self, node: Expr, terms: tuple[Term, ...]) -> Int | None:
        """Integer types wrap around, so their arithmetic on counts is that of the counts."""
        values = [_integer(term) for term in terms]
        if node.head not in _ON_COUNTS or not any(isinstance(each, Count) for each in terms):
            return None
        if any(value is None for value in values):
            return None
        is_integer = self._encoding.questions.ask(lambda typing: typing.value(node.is_integer))
        return _ON_COUNTS[node.head](*values) if is_integer else None

    def _moved(
        self,
        node: Expr,
        operand: Any,
        at: Callable[[Int], Int],
        back: Map,
        undo: Callable[[Any, Int], Int],
    ) -> list[Case]:
        """The operand's element at `at`. `undo` gives the node's index from the operand's."""
        rank = self._shape(node).length

        def inner(u: Vector) -> Vector:
            return back(Vector(rank, lambda axis: undo(u.at, axis)))

        return self.of(operand, Vector(self._shape(operand).length, at), node, inner)

    def _scalar(self, node: Expr, value: Any) -> list[Case]:
        return self.of(value, Vector.of([]), node)

    def _iota(self, node: Expr, i: Any, _: Map, axis: Int) -> list[Case]:
        return [Case((), Count(i(axis), node))]

    def _reshape(self, node: Expr, i: Any, back: Map) -> list[Case]:
        theory, x = self._theory, node.arguments[0]
        new, old = self._shape(node), self._shape(x)
        index = theory.unflattened(old, theory.flattened(new, Vector(new.length, i)))
        return self.of(
            x, index, node, lambda u: back(theory.unflattened(new, theory.flattened(old, u)))
        )

    def _reverse(self, node: Expr, i: Any, back: Map, axes: Any) -> list[Case]:
        size = self._shape(node).at

        def flip(index: Any, k: Int) -> Int:
            return z3.If(axes.has(k), size(k) - 1 - index(k), index(k))

        return self._moved(node, node.arguments[0], lambda k: flip(i, k), back, flip)

    def _transpose(self, node: Expr, i: Any, back: Map, order: Vector, place: Any) -> list[Case]:
        return self._moved(
            node, node.arguments[0], lambda k: i(place(k)), back, lambda u, k: u(order.at(k))
        )

    def _broadcast_in_dim(self, node: Expr, i: Any, back: Map, dims: Vector) -> list[Case]:
        size, place = self._shape(x := node.arguments[0]).at, self._theory.place(dims)
        return self._moved(
            node, x, lambda k: z3.If(size(k) == 1, 0, i(dims.at(k))), back, lambda u, k: u(place(k))
        )

    def _slice(self, node: Expr, i: Any, back: Map, start: Any, stride: Any) -> list[Case]:
        return self._moved(
            node,
            node.arguments[0],
            lambda k: start(k) + i(k) * stride(k),
            back,
            lambda u, k: (u(k) - start(k)) / stride(k),
        )

    def _pad(self, node: Expr, i: Any, back: Map, low: Any, gap: Any) -> list[Case]:
        x, value = node.arguments[:2]
        shape = self._shape(x)

        def at(k: Int) -> Int:
            return (i(k) - low(k)) / (gap(k) + 1)

        is_own = self._theory.every(
            shape.length,
            lambda k: z3.And(within(at(k), shape.at(k)), (i(k) - low(k)) % (gap(k) + 1) == 0),
        )
        own = self._moved(node, x, at, back, lambda u, k: low(k) + u(k) * (gap(k) + 1))
        return _under(is_own, own) + _under(z3.Not(is_own), self._scalar(node, value))

    def _concatenate(self, node: Expr, i: Any, back: Map, axis: Int) -> list[Case]:
        def piece(x: Expr, start: Int) -> list[Case]:
            def shift(k: Int) -> Int:
                return z3.If(k == axis, start, 0)

            own = self._moved(
                node, x, lambda k: i(k) - shift(k), back, lambda u, k: u(k) + shift(k)
            )
            return _under(within(i(axis) - start, self._shape(x).at(axis)), own)

        cases, start = [], z3.IntVal(0)
        for x in node.arguments[0]:
            cases += piece(x, start)
            start += self._shape(x).at(axis)
        return cases

    def _corner(self, starts: Vector, window: Vector, whole: Vector) -> Callable[[Int], Int]:
        return lambda k: clamped(0, starts.at(k), whole.at(k) - window.at(k))

    def _dynamic_slice(self, node: Expr, i: Any, back: Map, starts: Vector) -> list[Case]:
        x = node.arguments[0]
        corner = self._corner(starts, self._shape(node), self._shape(x))
        return self._moved(node, x, lambda k: i(k) + corner(k), back, lambda u, k: u(k) - corner(k))

    def _dynamic_update_slice(self, node: Expr, i: Any, back: Map, starts: Vector) -> list[Case]:
        x, update = node.arguments[:2]
        window = self._shape(update)
        corner = self._corner(starts, window, self._shape(x))
        inner = Vector(window.length, lambda k: i(k) - corner(k))
        is_new = self._theory.is_inside(inner, window)
        new = self._moved(node, update, inner.at, back, lambda u, k: u(k) + corner(k))
        return _under(is_new, new) + _under(
            z3.Not(is_new), self._moved(node, x, i, back, lambda u, k: u(k))
        )

    def _reduce(self, node: Expr, i: Any, _: Map, axes: Any, kept: Any) -> list[Case]:
        x, init, _, combiner = node.arguments
        shape = self._shape(x)

        def cases(j: Vector) -> list[Case]:
            is_term = self._theory.every(
                shape.length,
                lambda k: z3.If(
                    axes.has(k), within(j.at(k), shape.at(k)), j.at(k) == i(kept.place(k))
                ),
            )
            return _under(is_term, self.of(x, j, node))

        return _combined(
            [self._scalar(node, init)], lambda term: Fold(combiner, term, node, shape.length, cases)
        )

    def _dot_general(
        self, node: Expr, i: Any, _: Map, a: DotSide, b: DotSide, sizes: Vector
    ) -> list[Case]:
        theory = self._theory

        def factor(x: Expr, side: DotSide, first_free: Int, j: Vector) -> list[Case]:
            summed, batched = theory.image(side.contracted), theory.image(side.batch)
            in_sum, in_batch = theory.place(side.contracted), theory.place(side.batch)

            def at(k: Int) -> Int:
                outer = z3.If(batched.has(k), in_batch(k), first_free + side.free.place(k))
                return z3.If(summed.has(k), j.at(in_sum(k)), i(outer))

            def back(u: Vector) -> Vector:
                return Vector(sizes.length, lambda k: u.at(side.contracted.at(k)))

            return self.of(x, Vector(self._shape(x).length, at), node, back)

        def cases(j: Vector) -> list[Case]:
            lhs = factor(node.arguments[0], a, a.batch.length, j)
            rhs = factor(node.arguments[1], b, a.batch.length + a.free.axes.length, j)
            products = _combined([lhs, rhs], lambda *terms: Apply("multiply", terms))
            return _under(theory.is_inside(j, sizes), products)

        return [Case((), Fold("add", Number(0, node), node, sizes.length, cases, is_dot=True))]


def _integer(term: Term) -> Int | None:
    if isinstance(term, Number) and type(term.expression) is int:
        return z3.IntVal(term.expression)
    return term.value if isinstance(term, Count) else None
