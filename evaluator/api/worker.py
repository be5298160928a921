"""The worker of the Python API, which is kept for the next call.

Only one process can hold a TPU. If JAX has taken it in the caller, as it does to lower a function,
modules run there. Otherwise the worker gives it back after each call.
"""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from hloeval.common import backends
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.evaluator.task.job import Job

P = ParamSpec("P")
T = TypeVar("T")


class _ModuleWorker(Worker):
    """Keeps in this process the calls that involve the passes, which may not pickle."""

    def __init__(self) -> None:
        super().__init__()
        self.in_use = threading.RLock()
        self.runs_in_caller = False

    def call(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        has_passes = any(isinstance(each, Passes | Xla | Job) for each in (function, *arguments))
        if has_passes or self.runs_in_caller:
            return function(*arguments, **keywords)
        return super().call(function, *arguments, **keywords)


_workers: dict[int, _ModuleWorker] = {}
"""By process id: a forked process that used its parent's worker would get its verdicts too."""


@atexit.register
def _close_worker() -> None:
    if worker := _workers.get(os.getpid()):
        worker.close()


@contextmanager
def borrowed_worker(backend: str, limits: Limits) -> Iterator[Worker]:
    worker = _workers.setdefault(os.getpid(), _ModuleWorker())
    with worker.in_use:
        worker.limits, outer = limits, worker.runs_in_caller  # blame borrows it again for a pass
        worker.runs_in_caller = backend == "tpu" and backends.is_started(backend)
        try:
            yield worker
        finally:
            worker.runs_in_caller = outer
            if backend == "tpu":
                worker.restart()
