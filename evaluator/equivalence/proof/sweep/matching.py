"""Finds the baseline's value that one of the candidate equals, and has that proved."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from hloeval.evaluator.equivalence.proof.graph.nodes import ASSOCIATIVE, OPAQUE, Node, Op
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle, Proof
from hloeval.evaluator.equivalence.proof.sweep.lemmas import Lemmas
from hloeval.evaluator.equivalence.proof.sweep.normal import NormalForm
from hloeval.evaluator.equivalence.proof.sweep.pieces import pieces_of
from hloeval.evaluator.equivalence.proof.sweep.scope import Scope
from hloeval.evaluator.equivalence.proof.sweep.signs import Signs
from hloeval.evaluator.equivalence.proof.sweep.simulation import (
    Simulation,
    closeness,
    is_telling,
    samples_of,
)
from hloeval.evaluator.equivalence.proof.sweep.views import View

_MOST_GUESSES = 3
_NEAR = 24
"""Values such as flags agree by chance, so only those with so few nodes between them are tried."""
_MOST_FAILURES = {True: 2, False: 4}
"""A value that depends on so many unproved guesses will hardly be proved itself."""
_RESTATEMENTS = (Op.WRITE, Op.READ)
"""These seldom agree with a reduction by chance, whatever their values."""
_LEAST_SPLIT = 200_000
"""A region of fewer elements is quicker to prove as it is."""
_GRADES = ("exact", "reordered", "real")


class Matcher:
    def __init__(self, lemmas: Lemmas, normal: NormalForm, signs: Signs, is_quick: bool) -> None:
        """If it `is_quick`, it gives up after fewer wrong guesses."""
        self._lemmas, self._normal, self._signs = lemmas, normal, signs
        self._simulation, self._is_quick = lemmas.simulation, is_quick
        self.proof = Proof("exact")
        """The weakest lemma so far."""
        self._failures: set[Node] = set()

    def counterpart(self, view: View, is_strict: bool, scope: Scope) -> View | None:
        simulation, cones = self._simulation, self._lemmas.cones
        if simulation is None or view.base.dtype == OPAQUE or not view.size:
            return None
        if view.base in self._failures:  # another view of it would fail in the same way
            return None
        node = self._normal.node(view)
        if (
            sum(cones.holds(cones.of(node), each) for each in self._failures)
            >= _MOST_FAILURES[self._is_quick]
        ):
            raise GaveUp(Obstacle.MISMATCH)
        are_rough = dict(self._alike(simulation, view, scope))
        distances = {guess: cones.distance(guess.base, view.base) for guess in are_rough}
        guesses = sorted(distances, key=lambda guess: (are_rough[guess], distances[guess]))
        is_sure, tried = is_telling(samples_of(*simulation.values([node]))), 0
        near = (x for x in guesses[: 4 * _MOST_GUESSES] if is_sure or distances[x] <= _NEAR)
        agreeing: Iterator[View] = (x for x in near if simulation.agree(self._normal.node(x), node))
        if len(guesses) > 1:
            agreeing = self._doubtful_last(agreeing, view, scope)
        for guess in islice(agreeing, _MOST_GUESSES):
            is_restated = view.base.op in _RESTATEMENTS and guess.base.op is Op.REDUCE
            if self.equal(guess, view, is_strict, scope, is_sure or is_restated):
                return guess
            tried += 1
        if tried and is_sure:
            self._failures.add(view.base)
        return None

    def _doubtful_last(self, guesses: Iterator[View], view: View, scope: Scope) -> Iterator[View]:
        doubtful = []
        for guess in guesses:
            if self._lemmas.is_doubtful(self._goal(guess, view, False), scope.matched):
                doubtful.append(guess)
            else:
                yield guess
        yield from doubtful

    def _goal(self, a: View, b: View, is_strict: bool) -> Goal:
        shape = tuple(size for size, _ in max(a.axes, b.axes, key=len))
        return Goal(self._normal.node(a, shape), self._normal.node(b, shape), is_strict)

    def _alike(
        self, simulation: Simulation, view: View, innermost: Scope
    ) -> Iterator[tuple[View, bool]]:
        """The baseline's values that agree with this one in a few elements, and if only roughly.

        One that has its counterpart is left out. It mostly agrees by chance, as `x` does with
        `max(x, 0)`, and otherwise the next op is matched instead.
        """
        kind, node = (view.size, view.base.dtype), self._normal.node
        for scope in innermost.outwards():
            if not (others := list(scope.views.get(kind, ()))):
                continue
            if len(scope.samples.get(kind, ())) != len(others):
                if not scope.samples:  # at once, so that one run of a loop serves all its results
                    simulation.values([x.base for views in scope.views.values() for x in views])
                tensors = simulation.values([node(each) for each in others])
                scope.samples[kind] = np.array(list(map(samples_of, tensors)))
            own = samples_of(*simulation.values([node(view)]))
            for position in np.flatnonzero(closeness(scope.samples[kind], own, kind[1])):
                base = others[position].base
                is_taken = base in innermost.matched and view.size >= base.size
                if not is_taken and base.op not in (Op.CONSTANT, Op.PRECISION):
                    yield (
                        others[position],
                        not closeness(scope.samples[kind][position], own, kind[1], 8),
                    )

    def equal(
        self, a: View, b: View, is_strict: bool, scope: Scope, is_likely: bool = True
    ) -> bool:
        """Proves it, and records the grade."""
        if a == b:
            return True
        goal = self._goal(a, b, is_strict)
        splits = self._splits(goal, scope) if is_likely else []
        for goals in dict.fromkeys((*splits, self._peeled(goal), (goal,))):
            proof = self.proof
            for each in goals:
                if not (
                    lemma := self._lemmas.prove(
                        each, scope.matched, proof.grade == "exact", is_likely
                    )
                ):
                    break
                weakest = max(proof, lemma, key=lambda x: _GRADES.index(str(x.grade)))
                proof = replace(
                    weakest, is_conditional=proof.is_conditional or lemma.is_conditional
                )
            else:
                self.proof = proof
                return True
        return False

    def _splits(self, goal: Goal, scope: Scope) -> list[tuple[Goal, ...]]:
        """Its pieces, if they are much smaller together."""
        if (pieces := pieces_of(self._lemmas.graph, self._signs, goal)) == (goal,):
            return []
        if (size := self._lemmas.size_of(goal, scope.matched)) < _LEAST_SPLIT:
            return []
        sizes = (self._lemmas.size_of(each, scope.matched) for each in pieces)
        return [pieces] if 2 * sum(sizes) < size else []

    def _peeled(self, goal: Goal) -> tuple[Goal, ...]:
        """Goals that imply this one: the same op of equal operands gives equal results."""
        simulation = self._simulation
        if simulation and not simulation.agree(goal.a, goal.b):  # then it is no guide
            simulation = None

        def seem_equal(x: Node, y: Node) -> bool:
            is_alike = (x.shape, x.dtype) == (y.shape, y.dtype)
            return x is y or (is_alike and (not simulation or simulation.agree(x, y)))

        found, pending, visited = [], [goal], set()
        while pending:
            a, b, is_strict = goal = pending.pop()
            if a is b or goal in visited:
                continue
            visited.add(goal)
            orders = [a.operands, a.operands[::-1]][: 1 + (a.function in ASSOCIATIVE)]
            if not simulation and len(orders) > 1 and a.head == b.head:
                orders.sort(key=lambda ours: ours[0] is b.operands[1] or ours[1] is b.operands[0])
            for ours in orders if a.head == b.head else ():
                if all(map(seem_equal, ours, b.operands)):
                    pending += map(Goal, ours, b.operands, self._signs.of_pair(a, b, is_strict))
                    break
            else:
                found.append(goal)
        return tuple(found)
