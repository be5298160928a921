import ml_dtypes
import numpy as np
import psutil
import pytest
from command_line import chain, is_gone, wait_for
from worker_jobs import own_memory, run_served_forever, served_pids

from hloeval.evaluator.runtime import served
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.evaluator.runtime.xla_options import Compiler


def test_a_module_whose_text_is_refused_goes_as_a_portable_artifact(monkeypatch):
    ask = served.Server.ask

    def refusing_text(self, request, parts=(), **arguments):
        if request == "compile" and not parts[0].startswith(b"ML\xefR"):
            raise BackendError("unknown StableHLO attribute")
        return ask(self, request, parts, **arguments)

    monkeypatch.setattr(served.Server, "ask", refusing_text)
    for name, dtype in {"bf16": ml_dtypes.bfloat16, "i64": np.int64}.items():
        text = chain("negate", type_=f"tensor<2x{name}>")
        executable = served.ServedExecutable(text, "cpu", Compiler(), Role.BASELINE)
        (output,) = executable([np.array([2**40, -3], dtype)])
        assert output.dtype == dtype and output.tolist() == [-(2**40), 3]


def test_a_served_run_is_held_to_the_workers_limits():
    with Worker(Limits()) as worker:
        children = [psutil.Process(pid) for pid in worker.call(served_pids)]
        own = worker.call(own_memory)
        assert worker._process.memory() > own + children[-1].memory_info().rss / 2
        with pytest.raises(WorkerFailure, match="no end after"):
            worker.call(run_served_forever)
        wait_for(lambda: all(map(is_gone, children)))
