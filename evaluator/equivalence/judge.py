"""Runs each module as it is written: in the interpreter or, if that is too slow, on the backend."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hloeval.evaluator.equivalence.backend.compiled import AMPLE_FUEL, Arrays
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.pair import Pair
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.evaluator.equivalence.reference.graph import Block, Node
from hloeval.evaluator.equivalence.reference.interpreter import Run, Settings
from hloeval.evaluator.equivalence.reference.state import Endless, Event, OutOfFuel
from hloeval.evaluator.equivalence.reference.watch import are_finite

BASELINE, CANDIDATE = 0, 1
_MOST_WORK = 2e10
"""Of a run that the interpreter takes on."""
_MANY_STEPS, _MOST_WORK_IN_LOOPS = 10**5, {True: 2e8, False: 1e9}
"""A long loop of small ops is far quicker on the backend, so less is taken on, and still less if
the pair is proved."""
_LEAST_FUEL, _AMPLE_FUEL, _HEADROOM = 2e7, 1e9, 16
BACKEND_WORK = 1e7
"""What a run on the backend counts as."""


@dataclass(frozen=True)
class Execution:
    """One module's run on one input, as it is written."""

    run: Run
    is_interpreted: bool
    """If not, the backend stood in for the interpreter, and most events are unknown."""


class Judge:
    """What holds for all inputs of one check."""

    def __init__(
        self, pair: Pair, options: CheckOptions, proof: Proof, work_in_loops: float | None = None
    ) -> None:
        self.pair, self.options, self.proof = pair, options, proof
        self.modules = pair.baseline, pair.candidate
        self.is_proved = (proof.holds and options.allows_reordering) or pair.is_same
        self.trusts_backend = self.is_proved
        """Under a proof, the usual compilation may stand in until it shows a difference."""
        work_in_loops = work_in_loops or _MOST_WORK_IN_LOOPS[self.is_proved]
        self._is_slow = [_is_slow(module, work_in_loops) for module in self.modules]
        self._fuel = _LEAST_FUEL + _HEADROOM * pair.baseline.likely_work[0]
        self._backend_fuel = AMPLE_FUEL // 2**9
        self._on_backend = 0.0

    @property
    def spent(self) -> float:
        """The work so far, in about nanoseconds."""
        interpreters = {
            m.interpreter for m, slow in zip(self.modules, self._is_slow, strict=True) if not slow
        }
        return self._on_backend + sum(each.spent for each in interpreters if each)

    @property
    def likely_work(self) -> float:
        """Of one run of each module."""
        pairs = zip(self.modules, self._is_slow, strict=True)
        return sum(BACKEND_WORK if slow else module.likely_work[0] for module, slow in pairs)

    def baseline_on(self, inputs: Arrays, is_patient: bool, watches: bool) -> Execution:
        """Raises OutOfFuel. With patience, the run gets more fuel and then the backend."""
        saved = self._sources.values()
        settings = Settings(saved=frozenset(saved), watches=watches, fuel=self._fuel)
        if is_patient:
            settings = replace(settings, fuel=max(self._fuel, _AMPLE_FUEL))
        return self._executed(BASELINE, inputs, settings, is_patient)

    def candidate_on(self, inputs: Arrays, baseline: Execution) -> Execution:
        """Raises OutOfFuel. It starts from the values that it shares with the baseline."""
        if self.pair.is_same:
            return baseline
        most = max(baseline.run.work, self.pair.candidate.likely_work[0])
        settings = self.settings(CANDIDATE, baseline, is_local=True)
        return self._executed(
            CANDIDATE, inputs, replace(settings, fuel=_AMPLE_FUEL + _HEADROOM * most), True
        )

    def note_ordinary(self, baseline: Execution) -> None:
        """Other inputs may take several times the work of this one."""
        self._fuel = max(self._fuel, _HEADROOM * baseline.run.work * baseline.is_interpreted)
        if not baseline.is_interpreted:
            self._is_slow[BASELINE] = True
            self._backend_fuel = max(self._backend_fuel, int(_HEADROOM * baseline.run.work))

    def backend_fuel(self, side: int) -> int:
        return int(max(self._backend_fuel, self._fuel / 4)) * (_HEADROOM if side else 1)

    def _executed(
        self, side: int, inputs: Arrays, settings: Settings, is_patient: bool
    ) -> Execution:
        module = self.modules[side]
        if not self._is_slow[side]:
            try:
                return Execution(module.interpreted(inputs, settings), True)
            except OutOfFuel as error:
                if isinstance(error, Endless) or not is_patient:
                    raise
        fuel = max(self.backend_fuel(side), AMPLE_FUEL if is_patient else 0)
        outputs = self.stand_in(module, inputs, fuel)
        events = frozenset[Event](
            () if are_finite([*map(exact, (*inputs, *outputs))]) else ["finite"]
        )
        return Execution(Run(list(outputs), events, module.device.fuel_used), False)

    def stand_in(self, module: Module, inputs: Arrays, fuel: int = AMPLE_FUEL) -> Arrays:
        self._on_backend += BACKEND_WORK
        run = module.if_it_ends if self.trusts_backend else module.on_plain_backend
        return run(inputs, fuel)

    def events_behind(self, inputs: Arrays, outputs: Collection[int]) -> frozenset[Event]:
        """The baseline's overflows and underflows count only in the changed ops that feed these."""
        if self._is_slow[BASELINE]:
            return frozenset()
        main = self.pair.baseline.graph.main
        feeding = main.sources({main.results[position] for position in outputs})
        apart = Block((), [node for node in main.nodes if feeding.isdisjoint(node.results)], ())
        ignored = self.pair.shared[BASELINE].nodes.union(apart.walk())
        return self.watched(inputs, ignored) or frozenset()

    def watched(self, inputs: Arrays, ignored: Collection[Node] = ()) -> frozenset[Event] | None:
        """All events of the baseline's run, or None if the interpreter would take too long."""
        baseline = self.pair.baseline
        if baseline.interpreter is None or baseline.likely_work[0] > _MOST_WORK / 4:
            return None
        try:
            return baseline.interpreted(
                inputs, Settings(kept=ignored, watches=True, fuel=_MOST_WORK / 4)
            ).events
        except OutOfFuel:
            return None

    @cached_property
    def _sources(self) -> Mapping[tuple[int, int], int]:
        """For each side and slot of its frontier, the baseline's slot with that value."""
        if any(self._is_slow) or self.pair.is_same:
            return {}
        main, shared = self.pair.baseline.graph.main, self.pair.shared
        slots = {
            shared[BASELINE].numbers[slot]: slot for node in main.nodes for slot in node.results
        }
        found = {
            (side, slot): slots.get(shared[side].numbers[slot])
            for side in (BASELINE, CANDIDATE)
            for slot in shared[side].frontier
        }
        # The baseline may compute a shared value only inside a loop or a branch.
        return {} if None in found.values() else found  # type: ignore[return-value]

    def settings(self, side: int, baseline: Execution, is_local: bool) -> Settings:
        """For runs of the interpreter. In a local one, shared ops round as written."""
        pair, fuel = self.pair, _AMPLE_FUEL + 2 * _HEADROOM * self.modules[side].likely_work[0]
        # If the baseline has a freedom of its own, both take the stable order.
        reverses_ties = side == CANDIDATE and not pair.baseline.facts.has_unstable_sort
        settings = Settings(kept=pair.deliberate[side], reverses_ties=reverses_ties, fuel=fuel)
        if not is_local or not baseline.is_interpreted:
            return settings
        settings = replace(settings, kept=pair.deliberate[side] | pair.shared[side].nodes)
        if not self._sources:
            return settings
        known: dict[int, Any] = {
            slot: baseline.run.saved[source]
            for (own, slot), source in self._sources.items()
            if own == side
        }
        return replace(settings, known=known, skipped=pair.shared[side].skipped)


def _is_slow(module: Module, work_in_loops: float) -> bool:
    work, steps = module.likely_work
    most = work_in_loops if steps > _MANY_STEPS else _MOST_WORK
    return work > most or module.interpreter is None
