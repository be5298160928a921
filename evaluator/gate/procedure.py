"""The gate from start to end. All checks come first, so that they run in parallel."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias, TypeVar

from hloeval.evaluator.gate.case import (
    GateCase,
    check_earlier,
    memory_growth,
    regressed,
    stopped_firing,
    time_case,
)
from hloeval.evaluator.gate.checkout import CannotRun, Tree
from hloeval.evaluator.gate.decision import Cost, CostLimit, GatePlan, Thresholds
from hloeval.evaluator.gate.pass_time import judge_pass_time
from hloeval.evaluator.gate.saved import Earlier
from hloeval.evaluator.report.progress import tracked
from hloeval.evaluator.results.records import Key, Result
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.steps import rewrite_and_check

Baseline: TypeAlias = Mapping[Key, Earlier] | Tree | None
"""Saved modules, the passes of a git ref, or the unoptimized modules."""
Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Gate:
    executor: LocalExecutor
    baseline: Baseline
    thresholds: Thresholds
    seconds: float | None
    """For each measurement. None times nothing."""

    def check(self, jobs: Sequence[Job]) -> list[tuple[Job, Evaluation]]:
        return list(zip(jobs, self._each(rewrite_and_check, jobs, "Checking"), strict=True))

    def compare(self, checked: Sequence[tuple[Job, Evaluation]]) -> list[Result]:
        cases = [
            GateCase(job, done.pair, done.result)
            for job, done in checked
            if done.pair is not None and done.result.passed
        ]
        cases = self._each(check_earlier, list(self._with_earlier(cases)), "Checking the baseline")
        cases = self._timed(cases)
        results = {job.key: done.result for job, done in checked}
        for case in cases:
            result = replace(case.result, baseline_fired=case.baseline_fired)
            result = regressed(result, stopped_firing(case))
            results[result.key] = regressed(result, memory_growth(result, self.thresholds.memory))
        allowed = self.thresholds.run_time
        raised = allowed if allowed > Thresholds.run_time else None
        return [replace(result, threshold=raised) for result in results.values()]

    def _with_earlier(self, cases: Sequence[GateCase]) -> Iterator[GateCase]:
        if self.baseline is None:
            yield from cases
            return
        for group in _by_pipeline(cases):
            try:
                found = self._earlier(self.baseline, group)
            except CannotRun as error:
                print(f"evaluate: the baseline's passes do not run: {error}", file=sys.stderr)
                found = [None] * len(group)
            for case, earlier in zip(group, found, strict=True):
                if earlier is None:
                    yield case.without_earlier("the baseline has no module for it")
                else:
                    yield replace(case, earlier=earlier)

    def _earlier(
        self, baseline: Mapping[Key, Earlier] | Tree, group: Sequence[GateCase]
    ) -> list[Earlier | None]:
        if not isinstance(baseline, Tree):
            return [baseline.get(case.job.key) for case in group]
        texts = [case.pair.subject.text for case in group]
        with self.executor.borrowed() as worker:
            job, jobs = group[0].job, self.executor.jobs
            return baseline.rewrite(worker, job.optimizer, texts, job.key.backend, jobs)

    def _timed(self, cases: Sequence[GateCase]) -> list[GateCase]:
        if self.seconds is None:
            return list(cases)
        costs = [self._costs(case) for case in cases]
        count = sum(map(len, costs)) + len(cases) * (self.thresholds.pass_time is not None)
        entries = [
            (case, GatePlan(self.seconds, tuple(CostLimit(*each, count) for each in own.items())))
            for case, own in zip(cases, costs, strict=True)
            if own
        ]
        timed = {result.key: result for result in self._each(time_case, entries, "Timing")}
        cases = [
            replace(c, result=timed.get(c.job.key) or replace(c.result, speed="same"))
            for c in cases
        ]
        if self.thresholds.pass_time is None or not isinstance(self.baseline, Tree):
            return cases
        limit, old = CostLimit("pass_time", self.thresholds.pass_time, count), self.baseline
        with self.executor.borrowed() as worker:
            groups = [judge_pass_time(worker, old, group, limit) for group in _by_pipeline(cases)]
        return [case for group in groups for case in group]

    def _costs(self, case: GateCase) -> dict[Cost, float]:
        """The thresholds of those costs that can have changed."""
        always, costs = case.job.method.always_time, dict[Cost, float]()
        if always or not case.result.same_hlo:
            costs["run_time"] = self.thresholds.run_time
        is_alike = case.is_unchanged and case.job.method.check.compiles_alike
        if self.thresholds.compile_time is not None and (always or not is_alike):
            costs["compile_time"] = self.thresholds.compile_time
        return costs

    def _each(
        self, task: Callable[[Worker, Item], Answer], items: Sequence[Item], doing: str
    ) -> list[Answer]:
        """The answers, in the order of the items."""
        answers = self.executor.map(lambda worker, k: task(worker, items[k]), range(len(items)))
        by_index = dict(tracked(answers, len(items), doing))
        return [by_index[index] for index in range(len(items))]


def _by_pipeline(cases: Iterable[GateCase]) -> list[list[GateCase]]:
    def pipeline(case: GateCase) -> tuple[str, str]:
        return case.job.key.pipeline, case.job.key.backend

    return [list(group) for _, group in groupby(sorted(cases, key=pipeline), pipeline)]
