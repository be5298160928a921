"""Spreads tasks over workers, on this machine or on a cluster. Imports no JAX."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from math import inf
from queue import LifoQueue
from typing import Protocol, Self, TypeVar

from hloeval.evaluator.results.context import usable_cores
from hloeval.evaluator.runtime import forkserver
from hloeval.evaluator.runtime.worker import Limits, Worker

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Executor(Protocol):
    def run_on(self, backends: Iterable[str]) -> None:
        """Use only as many workers as can share these."""

    def map(
        self, task: Callable[[Worker, Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer]]:
        """Yield each item with `task(worker, item)`, in the order that they finish.

        `task` is importable and only steers: it runs outside the worker, hands all risky work to
        `worker.call`, and so can catch a WorkerFailure and go on.
        """

    def close(self) -> None: ...


@contextmanager
def open_executor(
    jobs: int | None = None,
    limits: Limits | None = None,
    scheduler: str | None = None,
    seconds: float = inf,
) -> Iterator[Executor]:
    """`jobs` workers of this machine, or those of the Dask cluster at `scheduler`.

    A cluster may have no workers at all, so its answers are awaited only for so many `seconds`.
    """
    if scheduler is None:
        executor: Executor = LocalExecutor(jobs, limits)
    else:
        from hloeval.evaluator.runtime.cluster import ClusterExecutor

        executor = ClusterExecutor(scheduler, limits or Limits(), seconds)
    with closing(executor):
        yield executor


def default_jobs() -> int:
    return min(usable_cores(), 8)


def jobs_on(backends: Iterable[str], jobs: int | None) -> int | None:
    """An accelerator gets one worker: a second would find its memory, or a whole TPU, taken."""
    return jobs if set(backends) <= {"cpu"} else 1


class LocalExecutor:
    def __init__(self, jobs: int | None = None, limits: Limits | None = None) -> None:
        forkserver.client()  # JAX loads while the caller prepares its tasks
        self.jobs = jobs or default_jobs()
        self._workers = [Worker(limits) for _ in range(self.jobs)]
        self._threads = ThreadPoolExecutor(self.jobs)
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def run_on(self, backends: Iterable[str]) -> None:
        """Keep only as many workers as can share these. Call it while all are idle."""
        if (jobs := jobs_on(backends, self.jobs) or self.jobs) == self.jobs:
            return
        self.jobs = jobs
        idle = [self._idle.get() for _ in self._workers]
        self._workers = idle[: self.jobs]
        for worker in idle[self.jobs :]:
            worker.close()
        for worker in reversed(self._workers):
            self._idle.put(worker)

    @contextmanager
    def borrowed(self) -> Iterator[Worker]:
        worker = self._idle.get()
        try:
            yield worker
        finally:
            self._idle.put(worker)

    def map(
        self, task: Callable[[Worker, Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer]]:
        def run(item: Item) -> tuple[Item, Answer]:
            with self.borrowed() as worker:
                return item, task(worker, item)

        pending = {self._threads.submit(run, item) for item in items}
        try:
            for future in as_completed(pending):
                pending.remove(future)
                yield future.result()
        finally:
            for future in pending:
                future.cancel()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
