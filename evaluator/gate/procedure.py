"""The gate from start to end. All checks come first, so that they run in parallel."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias, TypeVar

from hloeval.evaluator.gate.checkout import CannotRun, Tree
from hloeval.evaluator.gate.contest import (
    Contest,
    admit,
    memory_growth,
    race,
    regressed,
    stopped_firing,
)
from hloeval.evaluator.gate.decision import Bar, Cost, GatePlan, Thresholds
from hloeval.evaluator.gate.pass_time import judge_pass_time
from hloeval.evaluator.gate.saved import Earlier
from hloeval.evaluator.report.progress import tracked
from hloeval.evaluator.results.records import Key, Result
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.steps import Evaluation, rewrite_and_check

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
        contests = [
            Contest(job, done.pair, done.result)
            for job, done in checked
            if done.pair is not None and done.result.passed
        ]
        contests = self._each(admit, list(self._with_earlier(contests)), "Checking the baseline")
        contests = self._timed(contests)
        results = {job.key: done.result for job, done in checked}
        for contest in contests:
            result = regressed(contest.result, stopped_firing(contest))
            results[result.key] = regressed(result, memory_growth(result, self.thresholds.memory))
        return list(results.values())

    def _with_earlier(self, contests: Sequence[Contest]) -> Iterator[Contest]:
        if self.baseline is None:
            yield from contests
            return
        for group in _by_pipeline(contests):
            try:
                found = self._earlier(self.baseline, group)
            except CannotRun as error:
                print(f"evaluate: the baseline's passes do not run: {error}", file=sys.stderr)
                found = [None] * len(group)
            for contest, earlier in zip(group, found, strict=True):
                if earlier is None:
                    yield contest.without_earlier("the baseline has no module for it")
                else:
                    yield replace(contest, earlier=earlier)

    def _earlier(
        self, baseline: Mapping[Key, Earlier] | Tree, group: Sequence[Contest]
    ) -> list[Earlier | None]:
        if not isinstance(baseline, Tree):
            return [baseline.get(contest.job.key) for contest in group]
        texts = [contest.pair.subject.text for contest in group]
        with self.executor.borrowed() as worker:
            job, jobs = group[0].job, self.executor.jobs
            return baseline.rewrite(worker, job.optimizer, texts, job.key.backend, jobs)

    def _timed(self, contests: Sequence[Contest]) -> list[Contest]:
        if self.seconds is None:
            return list(contests)
        costs = [self._costs(contest) for contest in contests]
        count = sum(map(len, costs)) + len(contests) * (self.thresholds.pass_time is not None)
        entries = [
            (contest, GatePlan(self.seconds, tuple(Bar(*each, count) for each in own.items())))
            for contest, own in zip(contests, costs, strict=True)
            if own
        ]
        raced = {result.key: result for result in self._each(race, entries, "Timing")}
        contests = [
            replace(c, result=raced.get(c.job.key) or replace(c.result, speed="same"))
            for c in contests
        ]
        if self.thresholds.pass_time is None or not isinstance(self.baseline, Tree):
            return contests
        bar, old = Bar("pass_time", self.thresholds.pass_time, count), self.baseline
        with self.executor.borrowed() as worker:
            groups = [judge_pass_time(worker, old, group, bar) for group in _by_pipeline(contests)]
        return [contest for group in groups for contest in group]

    def _costs(self, contest: Contest) -> dict[Cost, float]:
        """The thresholds of those costs that can have changed."""
        always, costs = contest.job.method.always_time, dict[Cost, float]()
        if always or not contest.result.same_hlo:
            costs["run_time"] = self.thresholds.run_time
        if self.thresholds.compile_time is not None and (always or not contest.is_unchanged):
            costs["compile_time"] = self.thresholds.compile_time
        return costs

    def _each(
        self, task: Callable[[Worker, Item], Answer], items: Sequence[Item], doing: str
    ) -> list[Answer]:
        """The answers, in the order of the items."""
        answers = self.executor.map(lambda worker, k: task(worker, items[k]), range(len(items)))
        by_index = dict(tracked(answers, len(items), doing))
        return [by_index[index] for index in range(len(items))]


def _by_pipeline(contests: Iterable[Contest]) -> list[list[Contest]]:
    def pipeline(contest: Contest) -> tuple[str, str]:
        return contest.job.key.pipeline, contest.job.key.backend

    return [list(group) for _, group in groupby(sorted(contests, key=pipeline), pipeline)]
