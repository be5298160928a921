"""Collects measurements, by steering workers. Imports no JAX."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import work
from hloeval.evaluator.task.job import Job

_PROGRAMS_A_MINUTE = 1000
"""More than a machine gets through. Each is a task, which ends at once if the time is up."""


@dataclass(frozen=True)
class Place:
    """Where the cost model had a choice. Both fields go by the name of the alternative."""

    program: str
    modules: dict[str, str]
    seconds: dict[str, float]


def measured(
    executor: LocalExecutor, jobs: Sequence[Job], backend: str, minutes: float, seed: int
) -> Iterator[Place]:
    """The places of the jobs' programs, and then those of random ones until the time is up."""
    deadline = time.monotonic() + 60 * minutes

    def places(worker: Worker, source: Job | int) -> list[Place]:
        if isinstance(source, Job):
            return worker.call(_places, source, backend)
        with suppress(WorkerFailure):  # a random program may meet a limit
            if time.monotonic() < deadline:
                return worker.call(_places, (source, seed), backend)
        return []

    sources: list[Job | int] = [*jobs, *range(round(_PROGRAMS_A_MINUTE * minutes))]
    for _, found in executor.map(places, sources):
        yield from found


def _places(source: Job | tuple[int, int], backend: str) -> list[Place]:
    from hloeval.evaluator.calibration import corpus, measure

    if isinstance(source, Job):
        return measure.places_of(source.ref.name, work.load_subject(source).text, backend)
    return measure.places_of(*corpus.module(*source, backend), backend)
