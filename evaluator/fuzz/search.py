"""The fuzzer: evaluates generated modules until its time is up. Imports no JAX."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

from hloeval.common.errors import unknown_name
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.fuzz.generate.kinds import KINDS, sample
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.runtime.executor import Executor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.job import Job, Method
from hloeval.programs.ref import ProgramRef

_QUEUED = 200
"""Modules handed to the executor at a time."""


@dataclass(frozen=True)
class Search:
    optimizer: Optimizer
    method: Method = field(default_factory=Method)
    kinds: Sequence[str] = tuple(KINDS)
    seconds: float = float("inf")
    examples: int | None = None
    findings: int = 1
    """It stops at the first of these three limits."""

    def jobs(self) -> Iterator[Job]:
        seed = self.method.check.seed
        cases = ((kind, number) for number in count() for kind in self.kinds)
        for kind, number in islice(cases, self.examples):
            text = sample(kind, seed, number).encode()
            ref = ProgramRef(f"{kind}_{seed}_{number}", "module", data=text, family=kind)
            yield Job(ref, self.optimizer, self.method)

    def run(self, executor: Executor) -> Iterator[tuple[Job, Result]]:
        deadline, jobs, found = time.monotonic() + self.seconds, self.jobs(), 0
        while queued := list(islice(jobs, _QUEUED)):
            for job, result in executor.map(attempt, queued):
                yield job, result
                found += result.status == Status.FINDING
                if found >= self.findings or time.monotonic() >= deadline:
                    return


def kinds_named(names: Sequence[str]) -> tuple[str, ...]:
    """Every kind, if there are no names."""
    kinds = tuple(dict.fromkeys(name.replace("-", "_") for name in names))
    for kind in kinds:
        if kind not in KINDS:
            raise unknown_name("kind", kind, KINDS)
    return kinds or tuple(KINDS)


def patterns_of(optimizer: Optimizer) -> tuple[str, ...]:
    """The patterns that could fire. This needs JAX and the plugins, so call it in a worker."""
    from hloeval.passes.pipeline import parse_pipeline

    if optimizer.command is not None:
        return ()
    names = parse_pipeline(optimizer.pipeline).pattern_names
    return tuple(name for name in names if name not in optimizer.settings.disabled)


def attempt(worker: Worker, job: Job) -> Result:
    """Rewrite one module, and check it if it changed."""
    rewritten = steps.rewrite(worker, job)
    result, pair = rewritten.result, rewritten.pair
    if pair is not None and result.rewrites:
        try:
            verdict = check_in(worker, pair.subject, pair.candidate, job.method.check)
            result = steps.judged(result, verdict)
        except Exception as error:
            result = steps.failed(result, error, "run")
    return result


@dataclass
class Tally:
    """What a search exercised. Its first four fields count modules by kind."""

    tried: Counter[str] = field(default_factory=Counter)
    rewritten: Counter[str] = field(default_factory=Counter)
    passed: Counter[str] = field(default_factory=Counter)
    """Rewritten, and shown to be equivalent."""
    proved: Counter[str] = field(default_factory=Counter)
    rewrites: Counter[str] = field(default_factory=Counter)
    fired: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each kind, the firings of each pattern."""
    modules: Counter[str] = field(default_factory=Counter)
    """For each pattern, the modules in which it fired."""
    undecided: list[tuple[Job, Result]] = field(default_factory=list)
    findings: list[tuple[Job, Result]] = field(default_factory=list)

    def add(self, job: Job, result: Result) -> None:
        kind = job.ref.family
        self.tried[kind] += 1
        if result.rewrites:
            self.rewritten[kind] += 1
            self.passed[kind] += result.passed
            self.proved[kind] += result.passed and result.is_proved
            self.rewrites[kind] += result.rewrites
            self.fired[kind].update(result.fired)
            self.modules.update(result.fired.keys())
        if result.status != Status.OK:
            is_finding = result.status == Status.FINDING
            (self.findings if is_finding else self.undecided).append((job, result))

    @property
    def status(self) -> Status:
        """A search that checked no rewrite has shown nothing."""
        if self.findings:
            return Status.FINDING
        return Status.OK if self.passed.total() > len(self.undecided) else Status.UNDECIDED
