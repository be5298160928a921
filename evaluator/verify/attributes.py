"""A rule's arithmetic on attributes, as formulas. `require` gets what it needs to be defined."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import z3

from hloeval.evaluator.verify.theory import (
    AxisSet,
    Bool,
    Int,
    Theory,
    Unsupported,
    Vector,
    clamped,
    within,
)

_DIRECTIONS = {n.upper(): getattr(operator, n) for n in ("eq", "ne", "lt", "le", "gt", "ge")}


def _floored(a: Int, b: Int) -> Int:
    """The solver's quotient leaves a remainder of 0 or more; Python's rounds down."""
    return z3.If(b > 0, a / b, -a / -b)


_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floordiv": _floored,
    "remainder": lambda a, b: z3.If(b > 0, a % b, -(-a % -b)),
    "negate": operator.neg,
    "abs": lambda a: z3.If(a < 0, -a, a),
    "minimum": lambda a, b: z3.If(a < b, a, b),
    "maximum": lambda a, b: z3.If(a < b, b, a),
    "clamp": clamped,
}
_ON_TRUTHS: dict[str, Callable[..., Any]] = {
    "and": z3.And,
    "or": z3.Or,
    "xor": z3.Xor,
    "not": z3.Not,
}


def as_integer(term: Any) -> Int:
    if isinstance(term, z3.BoolRef):
        return z3.If(term, 1, 0)
    if not isinstance(term, z3.ArithRef):
        raise Unsupported("one number is needed where the rule has several, or a set")
    return term


def as_truth(term: Any) -> Bool:
    return term if isinstance(term, z3.BoolRef) else as_integer(term) != 0


class Arithmetic:
    def __init__(self, theory: Theory, require: Callable[[Bool], None]) -> None:
        self._theory, self._require = theory, require
        self._overflowed = theory.function()
        self._members: dict[AxisSet, Vector] = {}

    def computed(self, head: str, arguments: Sequence[Any], may_overflow: bool = False) -> Any:
        """`may_overflow`: it is done in 64 bits at run time, and beyond them may give anything."""
        if method := getattr(self, f"_method_{head}", None):
            return method(*arguments)
        direction, *operands = arguments if head == "compare" else (None, *arguments)
        if any(isinstance(each, AxisSet) for each in operands):
            return self._of_sets(head, direction, *map(self.axis_set, operands))

        def at(*numbers: Any) -> Any:
            result = _of_numbers(head, direction, numbers)
            if not may_overflow or head not in ("add", "subtract", "multiply", "negate"):
                return result
            return z3.If(within(result + 2**63, 2**64), result, self._overflowed(result))

        divides = head in ("floordiv", "remainder")
        if (first := next((each for each in operands if isinstance(each, Vector)), None)) is None:
            if divides:
                self._require(as_integer(operands[1]) != 0)
            return at(*operands)
        columns = [self.per_axis(each, first.length) for each in operands]
        if divides:
            self._require(self._theory.every(first.length, lambda k: as_truth(columns[1].at(k))))
        result = Vector(first.length, lambda axis: at(*(each.at(axis) for each in columns)))
        result.at(first.length)  # raises Unsupported now, and not inside a quantifier
        return result

    def vector(self, given: Any) -> Vector:
        """A set stands for its members in rising order."""
        if isinstance(given, AxisSet):
            if given not in self._members:
                limit = self._theory.length()
                self._theory.facts.append(given.every(lambda axis: axis < limit))
                listed = self._theory.listing(given, limit, members=True).axes
                # The listing leaves out negative numbers, so of such a set nothing is said.
                self._members[given] = members = self._theory.vector()
                are_axes = given.every(lambda axis: axis >= 0)
                self._theory.facts.append(z3.Implies(are_axes, self._theory.same(members, listed)))
            return self._members[given]
        if not isinstance(given, Vector):
            raise Unsupported("one number stands where each axis needs its own")
        return given

    def per_axis(self, given: Any, rank: Int) -> Vector:
        if not isinstance(given, Vector | AxisSet):
            return Vector(rank, lambda _: given)
        vector = self.vector(given)
        self._require(vector.length == rank)
        return vector

    def axis_set(self, given: Any) -> AxisSet:
        if isinstance(given, AxisSet):
            return given
        if not isinstance(given, Vector):
            return AxisSet(lambda axis: axis == given, lambda holds: holds(given))
        self._require(self._theory.is_distinct(given))
        return self._theory.image(given)

    def axes_among(self, given: Any, rank: Int) -> AxisSet:
        axes = self.axis_set(given)
        self._require(axes.every(lambda axis: within(axis, rank)))
        return axes

    def _of_sets(self, head: str, direction: str | None, *sets: AxisSet) -> Any:
        if len(sets) != 2 or head not in ("compare", "and", "or", "xor", "subtract"):
            raise Unsupported(f"{head} does not take a set of axes")
        a, b = sets
        if direction is not None:
            is_in, holds = a.every(b.has), b.every(a.has)
            is_equal = z3.And(is_in, holds)
            order = {"LE": is_in, "GE": holds, "EQ": is_equal, "NE": z3.Not(is_equal)}
            order |= {"LT": z3.And(is_in, z3.Not(holds)), "GT": z3.And(holds, z3.Not(is_in))}
            return order[direction]
        either = AxisSet(
            lambda axis: z3.Or(a.has(axis), b.has(axis)),
            lambda holds: z3.And(a.every(holds), b.every(holds)),
        )
        join = _ON_TRUTHS[head] if head != "subtract" else _without
        return self._theory.some_of(either, lambda axis: join(a.has(axis), b.has(axis)))

    def _method_item(self, given: Any, index: Any) -> Any:
        vector = self.vector(given)
        if isinstance(index, AxisSet):
            return self._theory.image(vector, self.axes_among(index, vector.length))
        if isinstance(index, Vector):
            self._require(
                self._theory.every(index.length, lambda k: within(index.at(k), vector.length))
            )
            return Vector(index.length, lambda axis: vector.at(index.at(axis)))
        index = as_integer(index)
        self._require(within(index + vector.length, 2 * vector.length))
        return vector.at(z3.If(index < 0, index + vector.length, index))

    def _method_set(self, given: Any, axes: Any, values: Any) -> Vector:
        old = self.vector(given)
        chosen, new = self.axes_among(axes, old.length), self.per_axis(values, old.length)
        return Vector(old.length, lambda k: z3.If(chosen.has(k), new.at(k), old.at(k)))

    def _method_set_others(self, given: Any, axes: Any, values: Any) -> Vector:
        old = self.vector(given)
        kept = self.axes_among(axes, old.length)
        others = self._theory.listing(kept, old.length, members=False)
        new = self.per_axis(values, others.axes.length)
        return Vector(old.length, lambda k: z3.If(kept.has(k), old.at(k), new.at(others.place(k))))

    def _method_without(self, given: Any, axes: Any) -> Vector:
        old = self.vector(given)
        others = self._theory.listing(self.axes_among(axes, old.length), old.length, False).axes
        return Vector(others.length, lambda k: old.at(others.at(k)))

    def _method_has(self, given: Any, axis: Any) -> Any:
        axes = given if isinstance(given, AxisSet) else self._theory.image(self.vector(given))
        if not isinstance(axis, Vector | AxisSet):
            return axes.has(axis)
        each = self.vector(axis)
        return Vector(each.length, lambda k: axes.has(each.at(k)))

    def _method_index(self, given: Any, axis: Any) -> Int:
        vector = self.vector(given)
        self._require(self.axis_set(vector).has(as_integer(axis)))
        return self._theory.place(vector)(axis)

    def _method_inverse(self, given: Any) -> Vector:
        order = self.vector(given)
        self._require(self._theory.is_permutation(order))
        return Vector(order.length, self._theory.place(order))

    def _method_all(self, given: Any) -> Bool:
        vector = self.vector(given)
        return self._theory.every(vector.length, lambda axis: as_truth(vector.at(axis)))

    def _method_any(self, given: Any) -> Bool:
        vector = self.vector(given)
        return z3.Not(self._theory.every(vector.length, lambda k: z3.Not(as_truth(vector.at(k)))))


def _without(a: Bool, b: Bool) -> Bool:
    return z3.And(a, z3.Not(b))


def _of_numbers(head: str, direction: str | None, numbers: Sequence[Any]) -> Any:
    if direction is not None:
        return _DIRECTIONS[direction](*map(as_integer, numbers[:2]))
    if head == "select":
        holds, a, b = numbers
        is_alike = isinstance(a, z3.BoolRef) == isinstance(b, z3.BoolRef)
        return z3.If(as_truth(holds), *((a, b) if is_alike else map(as_integer, (a, b))))
    if head in _ON_INTEGERS:
        return _ON_INTEGERS[head](*map(as_integer, numbers))
    if head in _ON_TRUTHS and all(isinstance(each, z3.BoolRef) for each in numbers):
        return _ON_TRUTHS[head](*numbers)
    raise Unsupported(f"the solver has no {head} of attributes")
