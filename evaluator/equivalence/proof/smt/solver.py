"""Proves terms with different fingerprints equal after all, or finds where they are not."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.evaluator.equivalence.proof.algebra.floats import is_blind
from hloeval.evaluator.equivalence.proof.algebra.terms import READ, Block, Terms, groups_of
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.proof.smt.constraints import Assumed
from hloeval.evaluator.equivalence.proof.smt.expressions import (
    Expression,
    common_to,
    extract,
    nodes_of,
    operands_of,
    structure_of,
)
from hloeval.evaluator.equivalence.proof.smt.queries import Query, difficulty
from hloeval.evaluator.equivalence.proof.smt.simulation import Simulation
from hloeval.programs.subject import Domain

_SIZES = (24, 400)
"""Functions in one question: first a look at the top of both expressions, then a deep one."""
_SECONDS = 1.5
_SECONDS_A_QUESTION = 0.5
_HARDEST = 40_000
_MOST_FAILURES = 12
_DEEPEST = 100
_MOST_HINTS = 3
_SAMPLE = 2**14


class Solver:
    def __init__(self, terms: Terms, budget: Budget, assumed: Assumed) -> None:
        self._assumed = assumed
        self._terms, self._budget, self._seconds = terms, budget, _SECONDS
        self._answers: dict[Hashable, bool] = {}
        self._failed: list[tuple[Array, Array]] = []
        """One pair of terms for each goal that was not proved, the innermost first."""

    def proves(self, a: Array, b: Array, is_strict: bool, depth: int = 0) -> bool:
        """That each term of `a` equals the one of `b`."""
        if len(a) > 8 * _SAMPLE and not self.proves(*self._some(a, b), is_strict, depth):
            return False  # a sample fails sooner
        return all(self._group(x, y, is_strict, depth) for x, y in self._groups(a, b, is_strict))

    def _groups(self, a: Array, b: Array, is_strict: bool) -> Iterator[tuple[Array, Array]]:
        """The distinct pairs that differ, by the blocks that they come from."""
        terms = self._terms
        self._budget.spend(len(a))
        differs = terms.keys_of(a, is_strict) != terms.keys_of(b, is_strict)
        a, b = terms.earliest(a[differs]), terms.earliest(b[differs])
        _, firsts = np.unique(a * 2**31 + b, return_index=True)
        a, b = a[firsts], b[firsts]
        for group in groups_of(terms.blocks_of(a) * len(terms.blocks) + terms.blocks_of(b)):
            yield a[group], b[group]

    def _block(self, terms: Array) -> Block:
        return self._terms.blocks[int(self._terms.blocks_of(terms[:1])[0])]

    def _group(self, a: Array, b: Array, is_strict: bool, depth: int) -> bool:
        if depth < _DEEPEST and self._by_congruence(a, b, is_strict, depth):
            return True
        if (depth == 0 or len(self._failed) < _MOST_FAILURES) and self._by_asking(a, b, is_strict):
            return True
        self._failed.append((a[:1], b[:1]))
        return False

    def _by_congruence(self, a: Array, b: Array, is_strict: bool, depth: int) -> bool:
        """The same function of equal operands."""
        first, second = self._block(a), self._block(b)
        if not first.operands or first.function != second.function:
            return False
        xs, ys = operands_of(first, a), operands_of(second, b)
        if xs is None or ys is None or len(xs) != len(ys):
            return False
        source = self._block(xs[-1]).dtype
        if source != self._block(ys[-1]).dtype:
            return False
        name = first.function[0]
        is_float = source != OPAQUE and kind_of(source) in ("float", "complex")
        if is_float and name != READ and not is_blind(name, source):
            # To the solver all NaNs are one, which is not enough for a function of the bits.
            if name == "bitcast" or name.startswith("total"):
                return False
            is_strict = True
        return self.proves(np.concatenate(xs), np.concatenate(ys), is_strict, depth + 1)

    def _by_asking(self, a: Array, b: Array, is_strict: bool) -> bool:
        pending = [(a, b), (a[:1], b[:1])] if len(a) > 1 else [(a, b)]  # one alone fails sooner
        while pending:
            a, b = pending.pop()
            for roots, leaves in self._questions(a, b):
                if self._holds(*roots, leaves, is_strict):
                    break
                parted = [x.labels for x in nodes_of(roots, leaves) if x.labels is not None]
                if parted:
                    pending += [(a[group], b[group]) for group in groups_of(parted[0])]
                    break
            else:
                return False
        return True

    def _questions(
        self, a: Array, b: Array
    ) -> Iterator[tuple[tuple[Expression, Expression], set[Expression]]]:
        """From the most general, in which all that both sides share is a variable."""
        for size in _SIZES:
            self._budget.spend(size * len(a) // 8)
            roots = extract(self._terms, a, b, size)
            yield roots, common_to(*roots)
            yield roots, set()

    def _holds(
        self, a: Expression, b: Expression, leaves: set[Expression], is_strict: bool
    ) -> bool:
        constraints = self._assumed.constraints(a, b, leaves)
        key = structure_of(a, b, leaves), is_strict, constraints.key(nodes_of([a, b], leaves))
        if key not in self._answers:
            is_open = not Simulation(a, b, leaves, constraints).refutes(is_strict)
            with self._query(a, b, leaves, is_open) as query:
                self._answers[key] = query is not None and query.holds(is_strict)
        return self._answers[key]

    @contextmanager
    def _query(
        self, a: Expression, b: Expression, leaves: set[Expression], is_wanted: bool = True
    ) -> Iterator[Query | None]:
        """None if the solver's share of the time is spent, or the question would take too long."""
        start = self._budget.seconds_left
        seconds = min(_SECONDS_A_QUESTION, self._seconds, start)
        is_asked = is_wanted and seconds > 0 and difficulty(a, b, leaves) <= _HARDEST
        constraints = self._assumed.constraints(a, b, leaves)
        yield Query(a, b, leaves, constraints, seconds) if is_asked else None
        self._seconds -= start - self._budget.seconds_left

    def _some(self, a: Array, b: Array) -> tuple[Array, Array]:
        """An even sample of many pairs."""
        return a[:: len(a) // _SAMPLE + 1], b[:: len(a) // _SAMPLE + 1]

    def hints(
        self, goals: Sequence[tuple[Array, Array]], domains: Sequence[Domain | None]
    ) -> list[Hint]:
        """Inputs that may show a difference: for what was not proved, and for other elements."""
        others = [
            (a[:1], b[:1]) for goal in goals for a, b in self._groups(*self._some(*goal), False)
        ]
        step = -(-len(others) // _MOST_HINTS) or 1
        hints, asked = list[Hint](), set()
        self._seconds = max(self._seconds, _SECONDS_A_QUESTION)
        for a, b in (*self._failed[-1:], *self._failed[:1], *others[::step]):
            roots = extract(self._terms, a, b, _SIZES[-1])
            elements = tuple(node.element for node in nodes_of(roots) if node.element)
            if not elements or (structure := structure_of(*roots, set())) in asked:
                continue
            asked.add(structure)
            simulation = Simulation(
                *roots, set(), self._assumed.constraints(*roots, set()), domains
            )
            hints += (found := simulation.counterexamples())
            with self._query(*roots, set(), is_wanted=not found) as query:
                if query is not None:
                    hints += filter(
                        None, [query.counterexample(domains, simulation.refutes(False))]
                    )
            hints.append(Hint(elements))
        return hints
