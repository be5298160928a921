"""The modules worth mutating, and the choice of what to try next. Imports no JAX.

As in any coverage-guided fuzzer, a module is kept if it shows something new. Costs are counted,
not timed, so that a seed gives the same search on every machine.
"""

import random
from dataclasses import dataclass, field, replace

from hloeval.evaluator.fuzz.cases import Coverage, FuzzInput, FuzzTarget, FuzzTrial
from hloeval.evaluator.results.records import Status
from hloeval.evaluator.task.job import Job

_RUN_COST = 12
"""Compiling and running a small module, in units of rewriting and proving one."""
_TYPICAL_LENGTH = 500
_MOST_ENTRIES = 400


@dataclass(eq=False)
class Entry:
    fuzz_input: FuzzInput
    fired: tuple[str, ...]
    cost: float
    picks: int = 0


@dataclass(eq=False)
class Pool:
    """The modules kept for one pattern, or for one seed."""

    target: FuzzTarget | None = None
    seed: Job | None = None
    entries: list[Entry] = field(default_factory=list)
    features: set[object] = field(default_factory=set)
    fired: int = 0
    """Modules in which the pattern fired; for a seed, its mutants that were rewritten."""
    spent: float = 0
    findings: int = 0

    @property
    def priority(self) -> float:
        """Highest for a pattern that rarely fires. It falls with effort, since some never do."""
        rarity = 1 / (8 + self.fired) if self.target else 1 / (8 + self.spent)
        return float(rarity / (8 + self.spent) ** 0.5 / (1 + 30 * self.findings))

    def parent(self, rng: random.Random) -> Entry:
        """Mostly one that is cheap, little used, and was rewritten."""

        def weight(entry: Entry) -> float:
            is_hit = self.target.name in entry.fired if self.target else bool(entry.fired)
            return float((4 if is_hit else 1) / entry.cost / (1 + entry.picks) ** 0.5)

        entry = rng.choices(self.entries, list(map(weight, self.entries)))[0]
        entry.picks += 1
        return entry

    def offer(self, trial: FuzzTrial, features: set[object], is_seed: bool = False) -> None:
        is_new = not features <= self.features or not self.entries
        self.features |= features
        is_sound = trial.result.status == Status.OK and not trial.result.skipped
        if is_new and trial.fuzz_input and (is_sound or is_seed):
            self.entries.append(Entry(trial.fuzz_input, tuple(trial.result.fired), cost_of(trial)))
        if len(self.entries) > _MOST_ENTRIES:
            self.entries.remove(max(self.entries[1:], key=lambda entry: entry.picks * entry.cost))

    def learn(self, trial: FuzzTrial, coverage: Coverage) -> None:
        assert self.target is not None
        hints = self.target.hints.updated(coverage.queries, coverage.attributes)
        self.target = replace(self.target, hints=hints)
        self.fired += self.target.name in trial.result.fired
        self.offer(trial, coverage.features)


def cost_of(trial: FuzzTrial | None) -> float:
    if trial is None or trial.fuzz_input is None:
        return 1
    return (len(trial.fuzz_input.text) / _TYPICAL_LENGTH) * (_RUN_COST if trial.was_run else 1)
