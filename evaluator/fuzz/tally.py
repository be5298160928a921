"""The counts of a search. Imports no JAX."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hloeval.evaluator.fuzz.cases import FuzzTrial
from hloeval.evaluator.fuzz.fired_on import Fact
from hloeval.evaluator.results.records import Result, Status


@dataclass
class Tally:
    """What a search exercised."""

    patterns: Sequence[str] = ()
    require_fired: bool = False
    tried: Counter[str] = field(default_factory=Counter)
    """This and the next four count modules by kind."""
    rewritten: Counter[str] = field(default_factory=Counter)
    passed: Counter[str] = field(default_factory=Counter)
    """Rewritten, and shown to be equivalent."""
    proved: Counter[str] = field(default_factory=Counter)
    run: Counter[str] = field(default_factory=Counter)
    rewrites: Counter[str] = field(default_factory=Counter)
    fired: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each kind, the firings of each pattern."""
    modules: Counter[str] = field(default_factory=Counter)
    """For each pattern, the modules in which it fired."""
    fired_on: defaultdict[tuple[str, str], set[Fact]] = field(
        default_factory=lambda: defaultdict(set)
    )
    """By kind and pattern, in the modules that passed."""
    declines: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each pattern, the modules in which it gave each reason."""
    undecided: list[FuzzTrial] = field(default_factory=list)
    findings: list[FuzzTrial] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """By cause."""
    unloaded: list[Result] = field(default_factory=list)
    """Seeds that could not be loaded."""

    def add(self, trial: FuzzTrial) -> None:
        kind, result = trial.kind, trial.result
        self.tried[kind] += 1
        if result.rewrites:
            self.rewritten[kind] += 1
            self.passed[kind] += result.passed
            self.proved[kind] += result.passed and result.is_proved
            self.run[kind] += trial.was_run
            self.rewrites[kind] += result.rewrites
            self.fired[kind].update(result.fired)
            self.modules.update(result.fired.keys())
        for name, coverage in trial.coverage_by_pattern.items():
            self.declines[name].update(sorted(coverage.declines))
            if result.passed and result.rewrites and coverage.fired_on:
                self.fired_on[kind, name] |= coverage.fired_on
        if result.skipped:
            self.skipped[result.skipped] += 1
        elif trial.fuzz_input is None:
            self.unloaded.append(result)
        elif result.status != Status.OK:
            listed = self.findings if trial.is_finding else self.undecided
            listed.append(replace(trial, coverage_by_pattern={}))

    @property
    def idle(self) -> list[str]:
        return [name for name in self.patterns if not self.modules[name]]

    @property
    def is_mostly_undecided(self) -> bool:
        """A search that checked no rewrite has shown nothing."""
        return self.passed.total() <= len(self.undecided)

    @property
    def status(self) -> Status:
        if self.findings:
            return Status.FINDING
        if self.unloaded:
            return Status.USAGE
        is_untested = self.is_mostly_undecided or (self.require_fired and self.idle)
        is_open = is_untested or any(trial.formulas_differ for trial in self.undecided)
        return Status.UNDECIDED if is_open else Status.OK
