"""Shapes and attributes on which a rule's left side is valid, as the solver's models give them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

import z3

from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.theory import Bool, Int, Vector, all_of
from hloeval.ir.attributes import DotDims
from hloeval.ir.expressions import expressions_in, parts_of
from hloeval.ir.types import Shape
from hloeval.passes.rules.attributes import AxisSet
from hloeval.passes.rules.slots import Kind

_LIMITS = (1, 2, 4, 8, 32, 300, 2**12, 2**17, 2**22)
_WISHES = {
    Kind.TENSOR: (1, 2, 2, 3, 3, 4, 5, 6, 7),
    Kind.AXES: (0, 1),
    Kind.AXIS: (0, 1, 2),
    Kind.PERMUTATION: (0, 1, 2),
    Kind.DOT_DIMS: (0, 1, 2),
}
_AXES = (Kind.AXIS, Kind.AXES, Kind.PERMUTATION, Kind.DOT_DIMS)
_ANY_WISH = (-2, -1, 0, 0, 1, 1, 2, 2, 3, 4, 5)


@dataclass(frozen=True)
class Instance:
    values: tuple[tuple[str, Any], ...]
    """For each variable: a tensor's shape, or an attribute."""


@dataclass(frozen=True)
class _Unknown:
    kind: Kind
    term: Int
    is_length: bool = False


class Instances:
    """Of an encoding with a largest rank."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self._theory = encoding, encoding.theory
        self._axes = [z3.IntVal(axis) for axis in range(encoding.theory.max_rank or 0)]
        self._kinds = {n: kind for n, kind in encoding.rule.kinds.items() if kind is not Kind.DTYPE}
        self._unknowns = [
            each
            for name, kind in self._kinds.items()
            for each in self._listed(kind, encoding.variables[name])
        ]
        self._result = encoding.tensor(encoding.rule.left).shape

    def _listed(self, kind: Kind, variable: Any) -> Iterator[_Unknown]:
        if kind in (Kind.AXIS, Kind.NUMBER):
            yield _Unknown(kind, variable)
        elif kind is Kind.AXES:
            yield from (_Unknown(kind, z3.If(variable.has(axis), 1, 0)) for axis in self._axes)
        else:
            for vector in parts_of(variable) or [variable]:
                yield _Unknown(kind, vector.length, is_length=True)
                for axis in self._axes:
                    yield _Unknown(kind, z3.If(axis < vector.length, vector.at(axis), 0))

    def _decoded(self, numbers: Sequence[int]) -> Instance:
        left = iter(numbers)

        def vector() -> tuple[int, ...]:
            length = next(left)
            return tuple(islice(left, len(self._axes)))[:length]

        def value(kind: Kind) -> Any:
            if kind in (Kind.AXIS, Kind.NUMBER):
                return next(left)
            if kind is Kind.AXES:
                return AxisSet(n for n, is_in in enumerate(islice(left, len(self._axes))) if is_in)
            return DotDims(*(vector() for _ in range(4))) if kind is Kind.DOT_DIMS else vector()

        return Instance(tuple((name, value(kind)) for name, kind in self._kinds.items()))

    def _numbers(self, solver: Any, terms: Sequence[Int] | None = None) -> list[int]:
        model = solver.model()
        terms = terms or [each.term for each in self._unknowns]
        return [model.eval(term, model_completion=True).as_long() for term in terms]

    def _up_to(self, rank: int, size: int) -> Bool:
        def is_within(each: _Unknown) -> Bool:
            if each.is_length:
                return each.term <= rank
            # An index can be any integer, and costs no room.
            most = 2**63 if each.kind is Kind.STARTS and size == _LIMITS[-1] else size + 1
            return z3.And(each.term < most, each.term >= -most + (most < 2**63))

        limited = (x for x in self._unknowns if x.is_length or x.kind not in _AXES)
        return z3.And(self._result.length <= rank, *map(is_within, limited))

    def is_long(self, least: int) -> Bool:
        """Some axis of the result has so many elements, or of a tensor that the rule makes."""
        made = (x for x in expressions_in(self._encoding.rule.left) if x.head == "iota")
        shapes = [self._result, *(self._encoding.tensor(each).shape for each in made)]
        return z3.Or([z3.And(k < x.length, x.at(k) >= least) for x in shapes for k in self._axes])

    def has_axes(self) -> Bool:
        return self._result.length >= 1

    def is_ample(self, least: int = 2) -> Bool:
        """The result and each tensor have at least so many elements on each of their axes."""
        kinds, variables = self._kinds, self._encoding.variables
        shapes: list[Vector] = [variables[name] for name in kinds if kinds[name] is Kind.TENSOR]
        return all_of(
            self._theory.every(shape.length, lambda k, shape=shape: shape.at(k) >= least)  # type: ignore[misc]
            for shape in (*shapes, self._result)
        )

    def smallest(self, *formulas: Bool) -> Instance | None:
        """Of the lowest rank, and then with the smallest sizes and attributes."""
        solver, most = self._theory.solver(*formulas), len(self._axes)

        def exists(*limits: Bool) -> bool:
            solver.push()
            solver.add(*limits)
            if self._theory.answer(solver) == z3.sat:
                return True
            solver.pop()
            return False

        # Small sizes come first also because products of unknowns are easy for them.
        if not any(exists(self._up_to(most, size)) for size in (_LIMITS[2], *_LIMITS[5::3])):
            return None
        best = self._numbers(solver)
        for limits in ([(rank, _LIMITS[-1]) for rank in range(most)], [(most, n) for n in _LIMITS]):
            if any(exists(self._up_to(*each)) for each in limits):
                best = self._numbers(solver)
        total = z3.Sum([z3.IntVal(0), *(z3.Abs(each.term) for each in self._unknowns)])
        low, high = 0, sum(map(abs, best))
        while low < high <= 2 * _LIMITS[-1]:
            if exists(total <= (low + high) // 2):
                best = self._numbers(solver)
                high = sum(map(abs, best))
            else:
                low = (low + high) // 2 + 1
        return self._decoded(best)

    def any(self, *formulas: Bool) -> Instance | None:
        """Raises TimeoutError if the solver cannot tell."""
        solver = self._theory.solver(*formulas)
        if (answer := self._theory.answer(solver)) == z3.unknown:
            raise TimeoutError
        return self._decoded(self._numbers(solver)) if answer == z3.sat else None

    def plain(self, formula: Bool) -> Instance | None:
        """A small one that is no corner case, if there is one. Raises TimeoutError."""
        most = len(self._axes)
        ample = self.is_ample(), self.has_axes()
        return (
            self.any(formula, self._up_to(most, 4), *ample)
            or self.any(formula, self._up_to(most, 8), ample[0])
            or self.smallest(formula)
        )

    def every(self, rank: int, size: int) -> Iterator[Instance]:
        """With no rank, size or attribute beyond these. Run-time indices are not varied.

        Raises TimeoutError if the solver cannot tell whether any is left.
        """
        solver = self._theory.solver(self._encoding.premise, self._up_to(rank, size))
        while (answer := solver.check()) == z3.sat:
            numbers = self._numbers(solver)
            yield self._decoded(numbers)
            pairs = zip(self._unknowns, numbers, strict=True)
            solver.add(
                z3.Not(
                    all_of(
                        x.term == n for x, n in pairs if x.is_length or x.kind is not Kind.STARTS
                    )
                )
            )
        if answer != z3.unsat:
            raise TimeoutError

    def random(self, random: Random, shape: Shape | None = None) -> Instance | None:
        """It grants as many random wishes as it can. `shape` is one for the result."""
        # A context of its own makes the answer independent of what was asked before.
        context, most = z3.Context(), len(self._axes)
        limits = self._up_to(most, max(16, *(2 * n for n in shape or ()), 0))
        solver = z3.SimpleSolver(ctx=context)
        solver.set("rlimit", 10**6)
        solver.add(z3.And(*self._theory.facts, self._encoding.premise, limits).translate(context))
        terms = [each.term.translate(context) for each in self._unknowns]
        result = [self._result.length, *map(self._result.at, self._axes)]
        wanted = (
            shape
            if shape is not None
            else [random.choice(_WISHES[Kind.TENSOR]) for _ in range(random.randint(1, most))]
        )
        wishes = [
            x.translate(context) == n for x, n in zip(result, (len(wanted), *wanted), strict=False)
        ]
        others = [
            term
            == (len(wanted) if each.is_length else random.choice(_WISHES.get(each.kind, _ANY_WISH)))
            for each, term in zip(self._unknowns, terms, strict=True)
        ]
        wishes += random.sample(others, len(others))
        while (answer := solver.check(wishes)) == z3.unsat:
            core = {each.get_id() for each in solver.unsat_core()}
            if not (places := [n for n, wish in enumerate(wishes) if wish.get_id() in core]):
                return None
            del wishes[places[-1]]
        return self._decoded(self._numbers(solver, terms)) if answer == z3.sat else None
