"""Runs a module in a process of its own, for tests of modules on which XLA may crash."""

from unittest.mock import patch

from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.worker import Worker


def _run(text, inputs):
    """As XLA itself would, without the guards that keep it inside a tensor."""
    with patch("hloeval.evaluator.runtime.executable.with_safe_starts", lambda text: (text, False)):
        return [output.copy() for output in Executable(text)(inputs)]


def outputs_apart(text, inputs):
    """None after a crash, or if it does not compile."""
    with Worker() as worker:
        try:
            return worker.call(_run, text, inputs)
        except (WorkerFailure, BackendError):
            return None
