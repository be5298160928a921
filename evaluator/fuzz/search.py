"""The fuzzer: tries modules until its time is up, and aims by what it sees. Imports no JAX."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from hloeval.common.errors import unknown_name
from hloeval.evaluator.equivalence.options import assumptions
from hloeval.evaluator.fuzz.cases import (
    AIMED,
    INSTANCES,
    MUTANTS,
    SEEDS,
    FuzzCase,
    FuzzTarget,
    FuzzTrial,
)
from hloeval.evaluator.fuzz.corpus import Pool, cost_of
from hloeval.evaluator.fuzz.generate.kinds import FUZZED
from hloeval.evaluator.fuzz.trials import attempt
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.executor import Executor
from hloeval.evaluator.task.job import Job, Method

_FIRST_ROUND, _LARGEST_ROUND = 12, 200
_MOST_EMPTY_ROUNDS = 20
"""In a row. Then no seed can be loaded or mutated."""
_RUN_ONE_IN = 40
"""Of the proved modules. A run also shows what XLA makes of a rewrite, and checks the prover."""


@dataclass(frozen=True)
class Search:
    optimizer: Optimizer
    method: Method = field(default_factory=Method)
    targets: Sequence[FuzzTarget] = ()
    seeds: Sequence[Job] = ()
    kinds: Sequence[str] = ()
    """The only kinds to generate. Without seeds and kinds, it takes every source of modules."""
    seconds: float = float("inf")
    examples: int | None = None
    findings: float = 1
    """It stops at the first of these three limits."""
    has_tests: bool = False
    """The seeds are lit tests."""

    def run(self, executor: Executor) -> Iterator[FuzzTrial]:
        """In rounds. Each learns from the earlier ones only, so --jobs does not change them."""
        deadline, planner = time.monotonic() + self.seconds, _Planner(self)
        planned = tried = found = empty_rounds = 0
        while tried != self.examples and empty_rounds < _MOST_EMPTY_ROUNDS:
            size = min(max(_FIRST_ROUND, planned // 8), _LARGEST_ROUND)
            size = size if self.examples is None else min(size, self.examples - tried)
            plans = list(filter(None, map(planner.next, range(planned, planned + size))))
            trials, planned, empty_rounds = {}, planned + size, empty_rounds + 1
            for case, trial in executor.map(attempt, [case for case, _ in plans]):
                trials[case.name] = trial
                if trial is not None:
                    yield trial
                    tried, empty_rounds = tried + 1, 0
                    found += trial.is_finding
                if found >= self.findings or time.monotonic() >= deadline:
                    return
            # A cluster ends a round early when its own time is up.
            if len(trials) < len(plans) or time.monotonic() >= deadline:
                return
            for case, pool in plans:
                planner.learn(case, pool, trials[case.name])


def kinds_named(names: Sequence[str]) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(name.replace("-", "_") for name in names))
    for kind in kinds:
        if kind not in FUZZED:
            raise unknown_name("kind", kind, FUZZED)
    return kinds


class _Planner:
    def __init__(self, search: Search) -> None:
        self.search = search
        self.rng = random.Random(search.method.check.seed)
        self.patterns = {target.name: Pool(target) for target in search.targets}
        self.seed_pools = [Pool(seed=seed) for seed in search.seeds]
        self.untried = self.rng.sample(self.seed_pools, len(self.seed_pools))
        self.kinds = search.kinds or (() if search.seeds else tuple(FUZZED))
        self.builds = not (search.kinds or search.seeds)
        """Whether to make modules around the patterns' ops."""
        self.general = Pool()
        """For an outside optimizer, whose patterns are not known."""
        self.counts: Counter[str] = Counter()
        self.generated = 0

    def next(self, number: int) -> tuple[FuzzCase, Pool] | None:
        """A case, and the pool that bears its cost. None while there is nothing to mutate."""
        mutable = [pool for pool in self.seed_pools if pool.entries]
        # Of many seeds, some are mutated before the last has had its turn.
        if self.untried and (number % 2 == 0 or not mutable):
            pool = self.untried.pop()
            assert pool.seed is not None
            case = self._case(SEEDS, pool)
            method = replace(pool.seed.method, check=case.method.check)
            seed = replace(pool.seed, optimizer=case.optimizer, method=method)
            return replace(case, seed=seed), pool
        patterns = list(self.patterns.values()) or [self.general]
        if not self.builds:
            patterns = [pool for pool in patterns if pool.entries]
        if self.kinds and (
            number % (4 if self.patterns and self.builds else 2) == 0 or not patterns
        ):
            kind = self.kinds[self.generated % len(self.kinds)]
            self.generated += 1
            return self._case(kind, self.general), self.general
        pools = mutable if mutable and (not patterns or self.rng.random() < 0.6) else patterns
        if not pools:
            return None
        pool = self.rng.choices(pools, [each.priority for each in pools])[0]
        if self.builds and (not pool.entries or self.rng.random() < (0.35 if pool.fired else 0.6)):
            return self._case(
                INSTANCES if pool.target and pool.target.is_rule else AIMED, pool
            ), pool
        return self._variant(pool), pool

    def _variant(self, pool: Pool) -> FuzzCase:
        entry = pool.parent(self.rng)
        parent = entry.fuzz_input
        # Changing a generator's decisions keeps all that it guarantees, and suits loops better.
        by_decisions = parent.decisions and (not self.builds or self.rng.random() < 0.7)
        case = replace(self._case(parent.kind if by_decisions else MUTANTS, pool), parent=parent)
        fired = [self.patterns[name].target for name in entry.fired if name in self.patterns]
        return replace(case, target=self.rng.choice(fired)) if fired and not pool.target else case

    def _case(self, kind: str, pool: Pool) -> FuzzCase:
        search, seed, rng = self.search, pool.seed, self.rng
        name = f"{kind}_{search.method.check.seed}_{self.counts[kind]}"
        self.counts[kind] += 1
        optimizer, check = search.optimizer, search.method.check
        if seed is not None:
            name, optimizer, check = f"{seed.ref.name}_{name}", seed.optimizer, seed.method.check
        # A pattern fires only under its own assumptions, and the others must do without them.
        if target := pool.target or (rng.choice(search.targets) if search.targets else None):
            check = replace(check, assume=check.assume | assumptions(target.assumes))
            if target.forced_by:
                pipeline = f"{optimizer.label},{target.forced_by}"
                optimizer = Passes(pipeline, settings=optimizer.settings, plugins=optimizer.plugins)
        wants_novelty = pool.target and pool.fired and rng.random() < 0.5
        return FuzzCase(
            name,
            kind,
            optimizer.on(check.backend, check.assume),
            replace(search.method, check=check),
            pool.target,
            covered=frozenset(f for f in pool.features if isinstance(f, str) and wants_novelty),
            is_test=search.has_tests,
            always_runs=self.counts.total() % _RUN_ONE_IN == 0,
        )

    def learn(self, case: FuzzCase, pool: Pool, trial: FuzzTrial | None) -> None:
        pool.spent += cost_of(trial)
        if trial is None:
            return
        pool.findings += trial.is_finding
        for name, coverage in sorted(trial.coverage_by_pattern.items()):
            if name in self.patterns:
                self.patterns[name].learn(trial, coverage)
        if pool.seed or (pool is self.general and not self.patterns):
            pool.fired += bool(trial.result.rewrites)
            seen = trial.coverage_by_pattern.items()
            features: set[object] = {(name, each) for name, s in seen for each in s.features}
            pool.offer(trial, features, is_seed=case.seed is not None)
