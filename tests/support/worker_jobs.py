"""Functions for tests to run in workers, which can import only what is on the path."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.evaluator.runtime.worker import Worker


def segfault():
    with stage("outer"):
        with stage("finished"):
            pass
        print("last words", flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)


def sleep_in_stages(seconds, stages=1, timeout=None):
    for index in range(stages):
        with stage(f"sleeping {index}", timeout):
            time.sleep(seconds)
    return "awake"


def hoard(size):
    with stage("hoarding"):
        kept = b"x" * size
        time.sleep(30)
    return len(kept)


def raise_local_error():
    class Odd(Exception):
        pass

    raise Odd("strange")


def pid_of_inner_worker():
    with Worker() as inner:
        return inner.call(os.getpid)


def hang_with_child(path):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    Path(f"{path}.part").write_text(f"{os.getpid()} {os.getppid()} {child.pid}")
    Path(f"{path}.part").rename(path)
    time.sleep(100)


def _span(seconds):
    start = time.monotonic()
    time.sleep(seconds)
    return start, time.monotonic()


def _work_then_time():
    work = _span(0.03)
    with alone():
        return work, _span(0.03)


def work_then_time(worker, _):
    return worker.call(_work_then_time)


def platforms_around(backend):
    """What JAX may start before and after the backend is asked for, and then a sum."""
    from contextlib import suppress

    import jax

    from hloeval.evaluator.runtime.errors import MissingBackend
    from hloeval.evaluator.runtime.executable import client_for

    before, one = jax.config.jax_platforms, jax.numpy.ones(())
    with suppress(MissingBackend):
        client_for(backend)
    return before, jax.config.jax_platforms, int(jax.jit(lambda: one + 1)())


_TOGETHER = {count: threading.Barrier(count, timeout=60) for count in (1, 2)}


def worker_pid(worker, count):
    """A task that waits until `count` of its kind run at once."""
    _TOGETHER[count].wait()
    return worker.call(os.getpid)


_ENDLESS = """func.func @main(%go: tensor<i1>) -> tensor<i1> {
  %0 = stablehlo.while(%x = %go) : tensor<i1>
  cond { stablehlo.return %x : tensor<i1> } do {
    %1 = stablehlo.compare GE, %x, %go : (tensor<i1>, tensor<i1>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }
  return %0 : tensor<i1>
}"""
_served = []


def served_pids():
    from hloeval.evaluator.runtime.served import ServedExecutable
    from hloeval.evaluator.runtime.stages import Role
    from hloeval.evaluator.runtime.xla_options import Compiler

    _served.append(ServedExecutable(_ENDLESS, "cpu", Compiler(), Role.CANDIDATE))
    return [child.pid for child in psutil.Process().children(recursive=True)]


def own_memory():
    return psutil.Process().memory_info().rss


def run_served_forever():
    with stage("running", timeout=0.3):
        _served[0]([np.array(True)])
