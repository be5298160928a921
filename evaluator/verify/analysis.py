"""Reduces a rule, for all shapes at once, to identities on scalars."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import z3

from hloeval.common.assumptions import Assumption
from hloeval.evaluator.verify.elements import Elements, Read, Term
from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.scalars import Names, Scalar, Shared
from hloeval.evaluator.verify.theory import Bool, Unsupported, all_of
from hloeval.evaluator.verify.typings import Typing
from hloeval.ir.expressions import Expr, expressions_in
from hloeval.passes.rules.rule import Rule
from hloeval.passes.rules.slots import is_elementwise, is_op, is_tensor, kinds_in


@dataclass(frozen=True)
class Claim:
    rule: Rule
    assume: frozenset[Assumption] = frozenset()
    reassociates: bool = False

    @property
    def keeps_zero_signs(self) -> bool:
        """The result may be used by an op that tells the zeros apart. But the order of a sum
        already decides that sign."""
        return not self.reassociates and "no-signed-zeros" not in self.assume


@dataclass(frozen=True)
class Doubt:
    reason: str
    suspects: tuple[Bool, ...]
    """Each describes modules that may refute the rule, the likeliest first."""


@dataclass(frozen=True)
class Identity:
    """Both sides' element in one case, where their formulas differ."""

    left: Scalar
    right: Scalar
    leaves: tuple[Scalar, ...]
    shared: Shared
    suspects: tuple[Bool, ...]
    guards: tuple[Scalar, ...] = ()
    only_reads: bool = False
    """Each leaf is an element of a tensor, and no part of a sum."""
    is_within_sum: bool = False


class Analysis:
    """It holds for every typing that answers `encoding.questions` alike. Raises Unsupported if
    even the left side has no formula."""

    def __init__(self, claim: Claim, typing: Typing, max_rank: int | None = None) -> None:
        self._claim = claim
        self.encoding = Encoding(claim.rule, typing, max_rank, "in-bounds" in claim.assume)
        self._theory, self._elements = self.encoding.theory, Elements(self.encoding)
        self.doubt: Doubt | None = None
        self.identities: list[Identity] = []
        self.regrouped: list[Expr] = []
        """Of the type of each sum or product whose terms the right side groups otherwise."""
        try:
            self.doubt = self._invalidity()
            if self.doubt is None:
                self._compare()
        except Unsupported as error:
            self.doubt = Doubt(str(error), (self.encoding.premise,))

    def _invalidity(self) -> Doubt | None:
        encoding, rule = self.encoding, self._claim.rule
        if not is_tensor(rule.right):
            return None
        with encoding.needs() as needs:
            shape = encoding.tensor(rule.right).shape
        goals = {
            "the right side may be invalid": all_of(needs),
            "the right side may have another shape": self._theory.same(
                encoding.tensor(rule.left).shape, shape
            ),
        }
        known = [encoding.premise]
        for reason, goal in goals.items():
            for part in goal.children() if z3.is_and(goal) else [goal]:
                if not self._theory.rules_out(*known, z3.Not(part), is_thorough=True):
                    return Doubt(reason, (z3.And(encoding.premise, z3.Not(goal)),))
                known.append(part)
        encoding.premise = z3.And(known)
        return None

    def _compare(self) -> None:
        rule, theory = self._claim.rule, self._theory
        shape = self.encoding.tensor(rule.left).shape
        index = theory.vector(shape.length)
        sides = [self._elements.of(side, index, rule.left) for side in (rule.left, rule.right)]
        for left in sides[0]:
            path = [self.encoding.premise, theory.is_inside(index, shape), *left.conditions]
            if left.conditions and theory.rules_out(*path):
                continue
            for right in sides[1]:
                if not right.conditions or not theory.rules_out(*path, *right.conditions):
                    self._case([*path, *right.conditions], left.term, right.term)

    def _case(self, path: list[Bool], ours: Term, theirs: Term) -> None:
        differences = []
        for splits_sums in (False, True):
            names = Names(shared := Shared(self.encoding, splits_sums), path)
            left, right, is_alike = names.both(ours, theirs, self._claim.keeps_zero_signs)
            differences += shared.differences
            if is_alike or not shared.regrouped:
                break
        self.regrouped += shared.regrouped
        suspects = (z3.And(*path, *differences), *differences, z3.And(path))
        self.identities += [
            Identity(*each, shared, suspects, is_within_sum=True) for each in shared.within_sums
        ]
        if left != right:
            guards = tuple(self._guards(names, path))
            leaves = tuple(scalar for _, scalar in names.leaves)
            identity = Identity(left, right, leaves, shared, suspects, guards, names.only_reads)
            self.identities.append(identity)

    def _guards(self, names: Names, path: list[Bool]) -> Iterator[Scalar]:
        """What the guard says of the elements that were read."""
        reads = [leaf for leaf, _ in names.leaves if isinstance(leaf, Read)]
        for guard in filter(_is_pointwise, self.encoding.on_elements):
            for read in reads:
                if read.variable.arguments[0] in kinds_in(guard):
                    with suppress(Unsupported), self.encoding.needs() as needs:
                        shape = self.encoding.tensor(guard).shape
                        is_there = z3.And(
                            shape.length == read.index.length,
                            self._theory.is_inside(read.index, shape),
                        )
                        if self._theory.rules_out(*path, *needs, z3.Not(is_there)):
                            (case,) = self._elements.of(guard, read.index, guard)
                            yield names.scalar(case.term)


def _is_pointwise(guard: Expr) -> bool:
    """With `|`, one part may be certain while the other cannot even be built."""
    nodes = [each for each in expressions_in(guard) if is_op(each)]
    return all(is_elementwise(each) and each.head != "or" for each in nodes)
