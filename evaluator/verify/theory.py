"""Shapes, indices and sets of axes as functions of the axis, so that one query covers all ranks.

Every fact here either defines a new symbol or is a theorem, so none rules a real module out.
With a largest rank the quantifiers become conjunctions, and the solver's models are modules.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import count
from typing import Any, TypeAlias

import z3

Int: TypeAlias = Any
Bool: TypeAlias = Any
Property: TypeAlias = Callable[[Int], Bool]

_EFFORT, _EFFORT_FOR_MODELS = 300_000, 2_000_000
"""Of one query, in the solver's own units, so that a busy machine gives the same answers."""
_MILLISECONDS, _HURRIED = 1500, 150
"""The count of effort leaves out products of unknowns. Once those have run into the time limit, the
later queries of that rule get less."""


class Unsupported(Exception):
    """The rule says something that has no formula here."""


@dataclass(frozen=True, eq=False)
class Vector:
    """A value for each axis."""

    length: Int
    at: Callable[[Int], Any]

    @classmethod
    def of(cls, items: Sequence[Any]) -> "Vector":
        def at(axis: Int) -> Any:
            last = items[-1] if items else z3.IntVal(0)
            places = reversed(list(enumerate(items[:-1])))
            return reduce(lambda rest, each: z3.If(axis == each[0], each[1], rest), places, last)

        return cls(z3.IntVal(len(items)), at)


@dataclass(frozen=True, eq=False)
class AxisSet:
    has: Property
    every: Callable[[Property], Bool]
    """Whether all members have a property."""


@dataclass(frozen=True, eq=False)
class Listing:
    """Some axes in rising order, and the place of each among them."""

    axes: Vector
    place: Callable[[Int], Int]


@dataclass(frozen=True, eq=False)
class _Layout:
    shape: Vector
    size: Int
    coordinate: Callable[[Int, Int], Int]
    """Of the element at a flat position, along an axis."""


def within(number: Int, limit: Int) -> Bool:
    return z3.And(number >= 0, number < limit)


def clamped(low: Int, number: Int, high: Int) -> Int:
    raised = z3.If(number < low, low, number)
    return z3.If(raised > high, high, raised)


def all_of(formulas: Iterable[Bool]) -> Bool:
    listed = list(formulas)
    return z3.And(listed) if listed else z3.BoolVal(True)


class Theory:
    def __init__(self, max_rank: int | None = None) -> None:
        self.max_rank = max_rank
        self.facts: list[Bool] = []
        self._names, self._milliseconds = count(), _MILLISECONDS
        self._places: dict[Vector, Callable[[Int], Int]] = {}
        self._listings: dict[tuple[AxisSet, int, bool], tuple[Property, Int, Listing]] = {}
        self._layouts: dict[Vector, _Layout] = {}
        self._positions: list[tuple[_Layout, Int]] = []

    def number(self) -> Int:
        return z3.Int(f"n{next(self._names)}")

    def function(self, arity: int = 1, is_predicate: bool = False) -> Any:
        result = z3.BoolSort() if is_predicate else z3.IntSort()
        return z3.Function(f"f{next(self._names)}", *[z3.IntSort()] * arity, result)

    def length(self) -> Int:
        self.facts.append((length := self.number()) >= 0)
        if self.max_rank is not None:
            self.facts.append(length <= self.max_rank)
        return length

    def vector(self, length: Int | None = None) -> Vector:
        return Vector(self.length() if length is None else length, self.function())

    def every(self, length: Int, holds: Property) -> Bool:
        """On each axis below `length`. `holds` must make no new symbol."""
        if z3.is_int_value(length):
            return all_of(holds(axis) for axis in map(z3.IntVal, range(length.as_long())))
        if self.max_rank is None:
            axis = self.number()
            return z3.ForAll([axis], z3.Implies(within(axis, length), holds(axis)))
        if length.get_id() not in self._bounded:
            self._bounded[length.get_id()] = length
            self.facts.append(length <= self.max_rank)
        return all_of(z3.Implies(axis < length, holds(axis)) for axis in self._axes)

    @cached_property
    def _bounded(self) -> dict[int, Int]:
        return {}

    @cached_property
    def _axes(self) -> list[Int]:
        return [z3.IntVal(axis) for axis in range(self.max_rank or 0)]

    def same(self, a: Vector, b: Vector) -> Bool:
        return z3.And(a.length == b.length, self.every(a.length, lambda k: a.at(k) == b.at(k)))

    def is_inside(self, index: Vector, shape: Vector) -> Bool:
        return self.every(shape.length, lambda k: within(index.at(k), shape.at(k)))

    def below(self, limit: Int) -> AxisSet:
        return AxisSet(lambda axis: within(axis, limit), lambda holds: self.every(limit, holds))

    def some_of(self, axes: AxisSet, chosen: Property) -> AxisSet:
        return AxisSet(
            lambda axis: z3.And(axes.has(axis), chosen(axis)),
            lambda holds: axes.every(lambda axis: z3.Implies(chosen(axis), holds(axis))),
        )

    def image(self, vector: Vector, axes: AxisSet | None = None) -> AxisSet:
        """The vector's values on these axes, or on all."""
        origin = self.place(vector) if axes is None else self._origin(vector, axes)
        domain = axes or self.below(vector.length)
        return AxisSet(
            lambda value: z3.And(domain.has(origin(value)), vector.at(origin(value)) == value),
            lambda holds: domain.every(lambda axis: holds(vector.at(axis))),
        )

    def place(self, vector: Vector) -> Callable[[Int], Int]:
        """An axis on which the vector has a value, if it has that value."""
        if vector not in self._places:
            if z3.is_int_value(vector.length):
                axes = [z3.IntVal(axis) for axis in range(vector.length.as_long())]
                self._places[vector] = lambda value: reduce(
                    lambda rest, axis: z3.If(vector.at(axis) == value, axis, rest),
                    axes,
                    z3.IntVal(0),
                )
            else:
                self._places[vector] = self._origin(vector, self.below(vector.length))
        return self._places[vector]

    def _origin(self, vector: Vector, axes: AxisSet) -> Callable[[Int], Int]:
        origin: Callable[[Int], Int] = self.function()

        def is_found(axis: Int) -> Bool:
            value = vector.at(axis)
            return z3.And(axes.has(origin(value)), vector.at(origin(value)) == value)

        self.facts.append(axes.every(is_found))
        return origin

    def is_distinct(self, vector: Vector) -> Bool:
        place = self.place(vector)
        return self.every(vector.length, lambda axis: place(vector.at(axis)) == axis)

    def is_permutation(self, order: Vector) -> Bool:
        rank = order.length
        holds = z3.And(
            self.is_distinct(order), self.every(rank, lambda k: within(order.at(k), rank))
        )
        # It then holds every axis, which takes an induction that the solver cannot do.
        self.facts.append(z3.Implies(holds, self.every(rank, self.image(order).has)))
        return holds

    def listing(self, axes: AxisSet, rank: Int, members: bool) -> Listing:
        """Of the axes below `rank` that are in the set, or of those that are not."""
        if (key := (axes, rank.get_id(), members)) in self._listings:
            return self._listings[key][2]

        def is_listed(axis: Int) -> Bool:
            return axes.has(axis) if members else z3.Not(axes.has(axis))

        listed, place = self.vector(), self.function()
        self.facts += [
            self.every(
                listed.length,
                lambda k: z3.And(
                    within(listed.at(k), rank), is_listed(listed.at(k)), place(listed.at(k)) == k
                ),
            ),
            self.every(
                rank,
                lambda a: z3.Implies(
                    is_listed(a), z3.And(within(place(a), listed.length), listed.at(place(a)) == a)
                ),
            ),
            z3.Implies(
                z3.And(rank >= 0, self.every(rank, is_listed)),
                self.same(listed, Vector(rank, lambda k: k)),
            ),
            z3.Implies(
                listed.length > 0, z3.And(within(listed.at(0), rank), is_listed(listed.at(0)))
            ),
        ]
        if self.max_rank is not None:
            self.facts.append(
                self.every(listed.length - 1, lambda k: listed.at(k) < listed.at(k + 1))
            )
        for was_listed, other_rank, other in self._listings.values():
            are_alike = self.every(rank, lambda a: is_listed(a) == was_listed(a))  # noqa: B023
            same = self.same(listed, other.axes)
            self.facts.append(z3.Implies(z3.And(rank == other_rank, are_alike), same))
        self._listings[key] = is_listed, rank, Listing(listed, place)
        return self._listings[key][2]

    def size(self, shape: Vector) -> Int:
        """The number of elements."""
        return self._layout(shape).size

    def flattened(self, shape: Vector, index: Vector) -> Int:
        """The position of an element in row-major order."""
        layout, position = self._layout(shape), self.number()
        at = self._at(layout, position)
        is_there = z3.And(
            within(position, layout.size),
            self.every(shape.length, lambda k: at.at(k) == index.at(k)),
        )
        self.facts.append(z3.Implies(self.is_inside(index, shape), is_there))
        return position

    def unflattened(self, shape: Vector, position: Int) -> Vector:
        return self._at(self._layout(shape), position)

    def _at(self, layout: _Layout, position: Int) -> Vector:
        shape = layout.shape
        index = Vector(shape.length, lambda axis: layout.coordinate(position, axis))
        is_valid = within(position, layout.size)
        self.facts.append(z3.Implies(is_valid, self.is_inside(index, shape)))
        if self.max_rank is not None:
            flat = self._folded(shape, 0, lambda total, k: total * shape.at(k) + index.at(k))
            self.facts.append(z3.Implies(is_valid, flat == position))
        for other, elsewhere in self._positions if self.max_rank is None else ():
            theirs = Vector(other.shape.length, lambda axis: other.coordinate(elsewhere, axis))  # noqa: B023
            are_alike = z3.And(
                self.same(shape, other.shape), is_valid, within(elsewhere, other.size)
            )
            self.facts.append(
                z3.Implies(are_alike, self.same(index, theirs) == (position == elsewhere))
            )
        self._positions.append((layout, position))
        return index

    def _layout(self, shape: Vector) -> _Layout:
        if shape not in self._layouts:
            size = self.number()
            if self.max_rank is not None:
                self.facts.append(
                    size == self._folded(shape, 1, lambda total, k: total * shape.at(k))
                )
            for other in self._layouts.values() if self.max_rank is None else ():
                self.facts.append(z3.Implies(self.same(shape, other.shape), size == other.size))
            self._layouts[shape] = _Layout(shape, size, self.function(2))
        return self._layouts[shape]

    def _folded(self, shape: Vector, start: int, step: Callable[[Int, Int], Int]) -> Int:
        self.facts.append(shape.length <= self.max_rank)
        return reduce(
            lambda total, axis: z3.If(axis < shape.length, step(total, axis), total),
            self._axes,
            z3.IntVal(start),
        )

    def solver(self, *formulas: Bool, is_thorough: bool = False) -> Any:
        solver = z3.SimpleSolver()
        # Instantiating quantifiers by models finds more proofs, but takes long to give up.
        effort = _EFFORT if self.max_rank is None else _EFFORT_FOR_MODELS
        solver.set("rlimit", effort, "timeout", self._milliseconds, "mbqi", is_thorough)
        solver.add(*self.facts, *formulas)
        return solver

    def answer(self, solver: Any) -> Any:
        found = solver.check()
        if found == z3.unknown and solver.reason_unknown() in ("timeout", "canceled"):
            self._milliseconds = _HURRIED
            solver.set("timeout", _HURRIED)
        return found

    def rules_out(self, *formulas: Bool, is_thorough: bool = False) -> bool:
        if self.answer(self.solver(*formulas)) == z3.unsat:
            return True
        tries_again = is_thorough and self.max_rank is None
        return tries_again and self.answer(self.solver(*formulas, is_thorough=True)) == z3.unsat
