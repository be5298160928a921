"""Proves two runs of loops equal by induction on the trips.

Slots that seem to be equal get one symbol. If they start equal, and their updates are equal for any
values of the symbols, then they are equal on every trip.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice, permutations
from typing import NamedTuple, Protocol

from hloeval.evaluator.equivalence.proof.graph.builder import inverse
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, INDEX, Node, Op, Shape, splat_of
from hloeval.evaluator.equivalence.proof.sweep.lemmas import Lemmas
from hloeval.evaluator.equivalence.proof.sweep.matching import Matcher
from hloeval.evaluator.equivalence.proof.sweep.normal import NormalForm
from hloeval.evaluator.equivalence.proof.sweep.runs import Run, after
from hloeval.evaluator.equivalence.proof.sweep.scope import Scope
from hloeval.evaluator.equivalence.proof.sweep.signs import Signs
from hloeval.evaluator.equivalence.proof.sweep.simulation import Summary, summary_of
from hloeval.evaluator.equivalence.proof.sweep.views import View, whole

_MOST_ORDERS = 120


class Sweep(Protocol):
    lemmas: Lemmas
    normal: NormalForm
    signs: Signs
    matcher: Matcher

    def baseline(
        self, roots: Sequence[Node], given: Mapping[Node, View], scope: Scope
    ) -> list[View]: ...

    def candidate(
        self,
        roots: Sequence[Node],
        given: Mapping[Node, View],
        scope: Scope,
        seen: Collection[Node],
    ) -> list[View]: ...


class _Class(NamedTuple):
    """Slots of the baseline and of the candidate that seem to be equal on every trip."""

    ours: list[int]
    theirs: list[int]
    layout: tuple[Shape, tuple[int, ...]] | None = None
    """The shape of the candidate's slots, and the transposition that gives the baseline's."""


class Induction:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._g, self._matcher = sweep, sweep.lemmas.graph, sweep.matcher
        self._used: set[Run] = set()
        self._simulated: dict[tuple[Run, int], dict[int, tuple[Summary, Summary]]] = {}

    def results(self, theirs: Run, scope: Scope, seen: Collection[Node]) -> dict[Node, View]:
        """The baseline's value for each result of the run that is proved to have one."""
        runs = [run for each in scope.outwards() for run in each.runs if run.count == theirs.count]
        runs.sort(key=self._used.__contains__)
        options = (
            (x, guess(x, theirs)) for guess in (self._classes, self._completed) for x in runs
        )
        for ours, classes in islice((x for x in options if self._covers(theirs, x[1])), 2):
            before = self._matcher.proof
            if (finals := self._proved(ours, theirs, classes, scope, seen)) is not None:
                self._used.add(ours)
                return {x: finals[n] for x in theirs.results if (n := x.attributes[1]) in finals}
            self._matcher.proof = before
        return {}

    def has_counterpart(self, theirs: Run, scope: Scope) -> bool:
        """Whether a run of the baseline that has found none makes as many trips."""
        return any(run.count == theirs.count and run not in self._used for run in scope.runs)

    def _result(self, run: Run, slot: int, scope: Scope) -> View:
        operands = [run.parameters[position] for position in run.loop.needs(slot)]
        like = run.loop.updates[slot]
        node = self._g.node(Op.LOOP, like.shape, like.dtype, operands, run.loop, slot)
        view = self._sweep.normal.apply(node, [run.arguments[each] for each in operands])
        scope.bases.add(view.base)
        return view

    def _data(self, run: Run) -> list[int]:
        """The slots but for counters, which are written in terms of the trip."""
        one = self._g.full((), 1, INDEX)
        return [slot for slot in run.slots if after(self._g, run.loop, slot, one) is None]

    def _covers(self, theirs: Run, classes: Sequence[_Class]) -> bool:
        """Whether all that the classes and the condition depend on is in a class too."""
        loop, slots = theirs.loop, {slot for each in classes for slot in each.theirs}
        needed = loop.closure(slots | loop.slots_of(loop.condition)) & set(self._data(theirs))
        return needed <= slots and (bool(slots) or not self._data(theirs))

    def _classes(self, ours: Run, theirs: Run) -> list[_Class]:
        groups: list[tuple[Run, int, _Class]] = []
        for side, run in enumerate((ours, theirs)):
            for slot in self._data(run):
                found = next(
                    (x for r, s, x in groups if self._seem_equal((r, s), (run, slot))), None
                )
                if found is None:
                    groups.append((run, slot, found := _Class([], [])))
                (found.theirs if side else found.ours).append(slot)
        classes = []
        for _, _, (a, b, _) in groups:  # slots often agree by chance, and seldom change their order
            if len(a) == len(b):
                classes += [_Class([x], [y]) for x, y in zip(a, b, strict=True)]
            elif a and b:
                classes.append(_Class(a, b))
        return classes

    def _completed(self, ours: Run, theirs: Run) -> list[_Class]:
        """The classes, and pairs of the other slots that start alike. Empty without such pairs.

        Rounding can drive simulated values apart, and a slot may be carried in another layout.
        """
        classes, added = self._classes(ours, theirs), []
        left = [n for n in self._data(ours) if not any(n in each.ours for each in classes)]
        for slot in (n for n in self._data(theirs) if not any(n in x.theirs for x in classes)):
            if found := next(filter(None, (self._pair(ours, n, theirs, slot) for n in left)), None):
                left.remove(found.ours[0])
                added.append(found)
        return classes + added if added and not left else []

    def _pair(self, ours: Run, own: int, theirs: Run, slot: int) -> _Class | None:
        x, y = ours.parameters[own], theirs.parameters[slot]
        if x.dtype != y.dtype or sorted(x.shape) != sorted(y.shape):
            return None
        for order in islice(permutations(range(len(x.shape))), _MOST_ORDERS):
            if tuple(y.shape[axis] for axis in order) == x.shape:
                if self._transposed(theirs.arguments[y], y.shape, order) == ours.arguments[x]:
                    return _Class([own], [slot], (y.shape, order))
        return None

    def _transposed(self, view: View, shape: Shape, order: Sequence[int]) -> View:
        x, sizes = self._g.parameter(0, shape, view.base.dtype), [shape[axis] for axis in order]
        node = self._g.node(Op.TRANSPOSE, sizes, x.dtype, [x], tuple(order))
        return self._sweep.normal.apply(node, [view])

    def _as_ours(self, view: View, members: _Class) -> View:
        """A value of one of the candidate's slots, in the layout of the baseline's."""
        return self._transposed(view, *members.layout) if members.layout else view

    def _as_theirs(self, view: View, members: _Class) -> View:
        if not members.layout:
            return view
        shape, order = members.layout
        return self._transposed(view, tuple(shape[axis] for axis in order), inverse(order))

    def _seem_equal(self, *slots: tuple[Run, int]) -> bool:
        a, b = (run.arguments[run.parameters[slot]] for run, slot in slots)
        if (a.size, a.base.dtype) != (b.size, b.base.dtype) or not self._sweep.lemmas.simulation:
            return a == b
        return all(map(Summary.is_close, *(self._states(run)[slot] for run, slot in slots)))

    def _states(self, run: Run) -> dict[int, tuple[Summary, Summary]]:
        """Each slot's simulated value at the start, and after some trips."""
        simulation = self._sweep.lemmas.simulation
        if (key := (run, len(run.arguments))) not in self._simulated and simulation:
            nodes = [self._sweep.normal.node(view, x.shape) for x, view in run.arguments.items()]
            first = dict(zip(run.parameters, simulation.values(nodes), strict=True))
            later = simulation.after_some_trips(run.loop, first, run.slots)
            self._simulated[key] = {
                slot: (summary_of(first[slot]), summary_of(later[slot])) for slot in run.slots
            }
        return self._simulated[key]

    def _proved(
        self,
        ours: Run,
        theirs: Run,
        classes: Sequence[_Class],
        outer: Scope,
        seen: Collection[Node],
    ) -> dict[int, View] | None:
        """For each of the candidate's slots that has one, its last value in the baseline."""
        sweep, scope, runs = self._sweep, outer.inner(), (ours, theirs)
        signed = {x.attributes[1] for x in theirs.results if x in seen}
        inside = set().union(*(sweep.signs.seen_in(theirs.loop, each) for each in (None, *signed)))
        signed |= {slot for slot in theirs.slots if theirs.parameters[slot] in inside}
        firsts = [{n: run.arguments[x] for n, x in run.parameters.items()} for run in runs]
        if not self._are_equal(classes, firsts, signed, outer):
            return None
        a, b = (self._on_any_trip(run, side, classes, scope) for side, run in enumerate(runs))
        if ours.count is None and not self._end_alike(ours, theirs, a, b, scope, inside):
            return None
        slots = [slot for each in classes for slot in each.theirs]
        ours_next = sweep.baseline([ours.loop.updates[n] for n in ours.slots], a, scope)
        theirs_next = sweep.candidate([theirs.loop.updates[n] for n in slots], b, scope, inside)
        updates = zip(ours.slots, ours_next, strict=True), zip(slots, theirs_next, strict=True)
        if not self._are_equal(classes, [dict(each) for each in updates], signed, scope):
            return None
        by_value = {a[ours.parameters[slot]]: slot for slot in ours.slots}
        values = {slot: b[theirs.parameters[slot]] for slot in theirs.slots}
        equal = {slot: by_value[value] for slot, value in values.items() if value in by_value}
        finals = {slot: self._result(ours, own, outer) for slot, own in equal.items()}
        for members in (each for each in classes if each.layout):
            final = self._result(ours, members.ours[0], outer)
            finals |= dict.fromkeys(members.theirs, self._as_theirs(final, members))
        return finals

    def _on_any_trip(
        self, run: Run, side: int, classes: Sequence[_Class], scope: Scope
    ) -> dict[Node, View]:
        """The parameters. A symbol has its depth in its name, so that no capture holds it."""
        g, views = self._g, dict(run.arguments)
        trip = g.node(Op.PLACEHOLDER, (), INDEX, (), "trip", scope.depth)
        self._sweep.lemmas.counters.add(trip)
        if run.count is not None:
            trip = g.map("maximum", trip, g.like(trip, 0))
            trip = g.map("minimum", trip, g.like(trip, run.count - 1))
        names = {
            slot: n
            for n, members in enumerate(classes)
            for slot in (members.theirs if side else members.ours)
        }
        for slot in run.slots:
            x = run.parameters[slot]
            if value := after(g, run.loop, slot, trip):
                (views[x],) = self._sweep.baseline([value], run.arguments, Scope())
            else:
                name = "slot", scope.depth, names.get(slot, (side, slot))
                views[x] = whole(g.node(Op.PLACEHOLDER, (x.size,), x.dtype, (), *name))
                if side == 1 and slot in names:
                    views[x] = self._as_theirs(views[x], classes[names[slot]])
            if side == 0:
                scope.add(views[x])
        return views

    def _end_alike(
        self,
        ours: Run,
        theirs: Run,
        a: dict[Node, View],
        b: dict[Node, View],
        scope: Scope,
        seen: Collection[Node],
    ) -> bool:
        """For loops that may not end. Narrows the guards in `a` and `b` to the trips being made."""
        sweep, guards = self._sweep, [run.parameters[run.loop.guard] for run in (ours, theirs)]
        if a[guards[0]] != b[guards[1]] and not splat_of(a[guards[0]].base):
            return False
        (x,) = sweep.baseline([ours.loop.condition], a, scope)
        (y,) = sweep.candidate([theirs.loop.condition], b, scope, seen)
        is_made = self._g.node(Op.PLACEHOLDER, (), BOOL, (), "is made", scope.depth)
        for guard, views in zip(guards, (a, b), strict=True):
            (views[guard],) = sweep.baseline([self._g.map("and", guard, is_made)], views, Scope())
        return self._matcher.equal(x, y, False, scope)

    def _are_equal(
        self,
        classes: Sequence[_Class],
        values: Sequence[Mapping[int, View]],
        signed: Collection[int],
        scope: Scope,
    ) -> bool:
        for members in classes:
            first, *others = members.ours
            # Only the candidate's signs are analyzed, so the baseline's own slots must keep theirs.
            pairs = [(values[0][slot], True) for slot in others]
            pairs += [(self._as_ours(values[1][n], members), n in signed) for n in members.theirs]
            if not all(self._matcher.equal(values[0][first], *pair, scope) for pair in pairs):
                return False
        return True
