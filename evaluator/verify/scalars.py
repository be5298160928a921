"""Turns the terms of one case into formulas on scalars, by naming what is provably the same.

Two reads of one tensor get one name if their indices are equal on every axis. Two parts of sums get
one name if some bijection between their indices pairs equal terms. Whatever is not shown to be the
same gets a name of its own, which can only make the identity harder to prove.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

import z3

from hloeval.evaluator.verify.elements import Apply, Case, Count, Fold, Map, Number, Read, Term
from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.theory import Bool, Int, Vector, all_of
from hloeval.evaluator.verify.typings import Typing, is_typed
from hloeval.ir import traits
from hloeval.ir.builders.reductions import identity
from hloeval.ir.expressions import Expr
from hloeval.passes.rules.printing import show

_BLIND_TO_ZERO_SIGNS = ("add", "subtract", "multiply", "negate", "abs", "maximum", "minimum")
"""The sign of a zero operand changes at most the sign of a zero result."""
_IDEMPOTENT = ("maximum", "minimum", "and", "or")


class Scalar(NamedTuple):
    """A "leaf" with its number, a "number" with its spelling, or an elementwise op."""

    head: str
    fixed: tuple[Any, ...] = ()
    type: int | None = None
    """A position in `Shared.types`, unless the operands give the type."""
    operands: tuple["Scalar", ...] = ()


@dataclass(frozen=True, eq=False)
class _Part:
    """The terms of a fold in one of its cases."""

    combiner: str
    length: Int
    at: Callable[[Vector], Case]


@dataclass
class Shared:
    """What the scalars of one case refer to."""

    encoding: Encoding
    splits_sums: bool
    """Whether a sum of `a + b` counts as the sums of `a` and of `b`."""
    types: list[Expr] = field(default_factory=list)
    numbers: dict[str, Any] = field(default_factory=dict)
    differences: list[Bool] = field(default_factory=list)
    """Each describes modules on which two things that looked alike are not."""
    regrouped: list[Expr] = field(default_factory=list)
    """Of the type of each sum or product whose terms the two sides group differently."""
    within_sums: list[tuple[Scalar, Scalar, tuple[Scalar, ...]]] = field(default_factory=list)
    """Terms that were taken for equal and must yet be proved so, each pair with its leaves."""

    def type_of(self, like: Expr) -> int:
        for position, other in enumerate(self.types):
            if self.encoding.questions.ask(partial(_are_alike, like, other)):
                return position
        self.types.append(like)
        return len(self.types) - 1


def _are_alike(a: Expr, b: Expr, typing: Typing) -> bool:
    return bool(typing.dtype(a) == typing.dtype(b))


class Names:
    def __init__(self, shared: Shared, path: Sequence[Bool]) -> None:
        self._shared, self._path, self._theory = shared, list(path), shared.encoding.theory
        self.leaves: list[tuple[Read | Count | Number | _Part, Scalar]] = []
        self.folds: list[tuple[Scalar, bool, int]] = []
        """Each sum or product that was met, with whether it is a dot, and its type."""
        self._members: dict[Scalar, tuple[str, frozenset[Scalar]]] = {}

    @property
    def only_reads(self) -> bool:
        return all(isinstance(leaf, Read) for leaf, _ in self.leaves)

    def both(self, ours: Term, theirs: Term, shows_signs: bool) -> tuple[Scalar, Scalar, bool]:
        """And whether the second needs no leaf that the first lacks."""
        first = self.scalar(ours, shows_signs)
        before, self.folds, count = self.folds, [], len(self.leaves)
        second = self.scalar(theirs, shows_signs)
        if self._shared.splits_sums or set(before) != set(self.folds):
            self._shared.regrouped += [self._shared.types[n] for *_, n in (*before, *self.folds)]
        return first, second, len(self.leaves) == count

    def scalar(self, term: Term, shows_signs: bool = True) -> Scalar:
        """`shows_signs`: the sign of a zero counts here."""
        if isinstance(term, Apply):
            shows_signs |= term.head not in _BLIND_TO_ZERO_SIGNS
            operands = [self.scalar(each, shows_signs) for each in term.operands]
            if any(self._members.get(each, ("",))[0] == term.head for each in operands):
                return self._set_of(term.head, operands)
            if f"stablehlo.{term.head}" in traits.ASSOCIATIVE:
                operands.sort(key=repr)
            type_ = None if term.like is None else self._shared.type_of(term.like)
            return Scalar(term.head, term.fixed, type_, tuple(operands))
        if isinstance(term, Fold):
            return self._fold(term, shows_signs)
        if isinstance(term, Count):
            known = (n for n in (0, 1) if self._follows(term.value == n, is_noted=False))
            term = term if (value := next(known, None)) is None else Number(value, term.like)
        if isinstance(term, Number) and is_typed(term.expression):
            self._shared.numbers[spelling := show(term.expression)] = term.expression
            return Scalar("number", (spelling,), self._shared.type_of(term.like))
        return self._leaf(term, term.variable if isinstance(term, Read) else term.like)

    def _follows(self, goal: Bool, *conditions: Bool, is_noted: bool = True) -> bool:
        against = (*conditions, z3.Not(goal))
        if not (holds := self._theory.rules_out(*self._path, *against)) and is_noted:
            self._shared.differences.append(z3.And(*self._path, *against))
        return holds

    def _leaf(self, new: Read | Count | Number | _Part, like: Expr) -> Scalar:
        type_ = self._shared.type_of(like)
        for old, scalar in self.leaves:
            if scalar.type == type_ and type(old) is type(new) and self._is_same(old, new):
                return scalar
        self.leaves.append((new, Scalar("leaf", (len(self.leaves),), type_)))
        return self.leaves[-1][1]

    def _is_same(self, a: Any, b: Any) -> bool:
        if isinstance(a, Read):
            if (name := _name(a)) != _name(b):
                return False
            is_constant = self._shared.encoding.questions.ask(lambda t: name in t.constants)
            return is_constant or self._follows(self._theory.same(a.index, b.index))
        if isinstance(a, Count):
            return self._follows(a.value == b.value)
        if isinstance(a, Number):
            return show(a.expression) == show(b.expression)
        return a.combiner == b.combiner and self._are_same_parts(a, b)

    def _fold(self, fold: Fold, shows_signs: bool) -> Scalar:
        """An empty part is as good as the identity, so it needs no case of its own."""
        init, parts = self.scalar(fold.init, shows_signs), list[Scalar]()
        index = self._theory.vector(fold.length)
        for number, case in enumerate(fold.cases(index)):
            if self._theory.rules_out(*self._path, *case.conditions):
                continue
            for place, term in enumerate(self._summands(case.term, fold.combiner)):
                if not self._changes_nothing(term, fold, init, shows_signs):
                    part = _Part(
                        fold.combiner, fold.length, partial(self._part, fold, number, place)
                    )
                    parts.append(self._leaf(part, fold.like))
        if fold.combiner in _IDEMPOTENT:
            return self._set_of(fold.combiner, [*parts, init])
        whole = _chain(fold.combiner, [*sorted(parts), init])
        if parts and fold.combiner != "xor":
            self.folds.append((whole, fold.is_dot, self._shared.type_of(fold.like)))
        return whole

    def _set_of(self, combiner: str, operands: list[Scalar]) -> Scalar:
        """In a maximum and its likes, neither order nor repetition counts."""
        members = set[Scalar]()
        for operand in operands:
            own, inner = self._members.get(operand, ("", frozenset()))
            members |= inner if own == combiner else {operand}
        whole = _chain(combiner, sorted(members, key=repr))
        self._members[whole] = combiner, frozenset(members)
        return whole

    def _part(self, fold: Fold, number: int, place: int, index: Vector) -> Case:
        case = fold.cases(Vector(fold.length, index.at))[number]
        return Case(case.conditions, self._summands(case.term, fold.combiner)[place])

    def _summands(self, term: Term, combiner: str) -> list[Term]:
        if self._shared.splits_sums and isinstance(term, Apply) and term.head == combiner:
            return [each for part in term.operands for each in self._summands(part, combiner)]
        return [term]

    def _changes_nothing(self, term: Term, fold: Fold, init: Scalar, shows_signs: bool) -> bool:
        if isinstance(term, Read) and fold.combiner in _IDEMPOTENT:
            is_scalar = self._follows(term.index.length == 0, is_noted=False)
            return is_scalar and self.scalar(term) == init
        if not isinstance(term, Number) or not is_typed(term.expression):
            return False
        if fold.combiner in _IDEMPOTENT and self.scalar(term) == init:
            return True

        def is_identity(typing: Typing) -> bool:
            dtype = typing.dtype(fold.like)
            number, neutral = (
                typing.number(term.expression, dtype),
                identity(f"stablehlo.{fold.combiner}", dtype),
            )
            if neutral is None or (fold.combiner == "multiply" and dtype.kind == "c"):
                return False
            return number.tobytes() == neutral.tobytes() if shows_signs else bool(number == neutral)

        return bool(self._shared.encoding.questions.ask(is_identity))

    def _are_same_parts(self, a: _Part, b: _Part) -> bool:
        i, j = self._theory.vector(a.length), self._theory.vector(b.length)
        ours, theirs = a.at(i), b.at(j)
        if sorted(map(_name, _reads(ours.term))) != sorted(map(_name, _reads(theirs.term))):
            return False
        for there, back in _bijections(a, b, ours.term, theirs.term):
            image = b.at(there(i))
            if self._maps_into(ours, i, image, back(there(i))) and self._maps_into(
                theirs, j, a.at(back(j)), there(back(j))
            ):
                inner = Names(self._shared, [*self._path, *ours.conditions])
                first, second, is_alike = inner.both(ours.term, image.term, shows_signs=True)
                if is_alike:
                    leaves = tuple(scalar for _, scalar in inner.leaves)
                    self._shared.within_sums += [(first, second, leaves)] * (first != second)
                    return True
        return False

    def _maps_into(self, own: Case, index: Vector, image: Case, returned: Vector) -> bool:
        goal = z3.And(all_of(image.conditions), self._theory.same(index, returned))
        return self._follows(goal, *own.conditions)


def _chain(combiner: str, operands: list[Scalar]) -> Scalar:
    return reduce(lambda a, b: Scalar(combiner, operands=(a, b)), operands)


def _name(read: Read) -> str:
    return str(read.variable.arguments[0])


def _reads(term: Term) -> list[Read]:
    if isinstance(term, Apply):
        return [read for operand in term.operands for read in _reads(operand)]
    return [term] if isinstance(term, Read) else []


def _bijections(a: _Part, b: _Part, ours: Term, theirs: Term) -> Iterator[tuple[Map, Map]]:
    """Guesses, with their inverses: the index that reads the same element, and the same index."""

    def through(source: _Part, position: int, target: Read, length: Int) -> Map:
        return lambda index: Vector(
            length, target.back(_reads(source.at(index).term)[position].index).at
        )

    for m, first in enumerate(_reads(ours)):
        for n, second in enumerate(_reads(theirs)):
            if _name(first) == _name(second):
                yield through(a, m, second, b.length), through(b, n, first, a.length)
    yield (lambda index: Vector(b.length, index.at)), (lambda index: Vector(a.length, index.at))
