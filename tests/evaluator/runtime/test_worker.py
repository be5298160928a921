import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import worker_jobs

from hloeval.evaluator.runtime.errors import RemoteError, WorkerFailure
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Limits, Worker


@pytest.fixture
def worker():
    with Worker() as worker:
        yield worker


def test_one_process_serves_many_calls_and_survives_exceptions(worker):
    pid = worker.call(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        worker.call(int, "x")
    with pytest.raises(RemoteError, match="Odd: strange"):
        worker.call(worker_jobs.raise_local_error)
    with pytest.raises(RemoteError, match="SystemExit"):
        worker.call(sys.exit, 3)
    assert worker.call(os.getpid) == pid != os.getpid()


def test_a_segfault_names_its_stage_and_the_next_call_works(worker):
    with pytest.raises(WorkerFailure, match=r"while outer: .*Segmentation fault.*last words"):
        worker.call(worker_jobs.segfault)
    assert worker.call(abs, -1) == 1


def test_death_while_idle_is_not_blamed_on_the_next_call(worker):
    pid = worker.call(os.getpid)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))
    time.sleep(0.2)
    assert worker.call(os.getpid) != pid


def test_a_stage_times_out(worker):
    with pytest.raises(WorkerFailure) as failure:
        worker.call(worker_jobs.sleep_in_stages, 30, timeout=0.1)
    assert (failure.value.kind, failure.value.stage) == ("timeout", "sleeping 0")


def test_each_stage_has_the_whole_time(worker):
    worker.call(worker_jobs.sleep_in_stages, 0)
    worker.limits = Limits(timeout=1)
    assert worker.call(worker_jobs.sleep_in_stages, 0.1, stages=12) == "awake"


def test_memory_is_capped():
    with Worker(Limits(memory=300 << 20)) as worker, pytest.raises(WorkerFailure) as failure:
        worker.call(worker_jobs.hoard, 400 << 20)
    assert (failure.value.kind, failure.value.stage) == ("memory", "hoarding")


def test_prints_go_to_standard_error(worker, capfd):
    worker.call(print, "hello")
    worker.call(print, "again")
    assert capfd.readouterr() == ("", "hello\nagain\n")


def test_a_worker_can_have_workers(worker):
    assert worker.call(worker_jobs.pid_of_inner_worker) != worker.call(os.getpid)


def test_nothing_overlaps_a_timing():
    with LocalExecutor(3) as executor:
        spans = [pair for _, pair in executor.map(worker_jobs.work_then_time, range(7))]
    everything = [span for pair in spans for span in pair]
    assert len(spans) == 7
    for _, timing in spans:
        assert [s for s in everything if s[0] < timing[1] and timing[0] < s[1]] == [timing]


COMMAND = """
import signal, sys, worker_jobs
signal.signal(signal.SIGINT, signal.default_int_handler)
from hloeval.evaluator.runtime.executor import LocalExecutor
with LocalExecutor(1) as executor:
    list(executor.map(lambda worker, path: worker.call(worker_jobs.hang_with_child, path), sys.argv[1:]))
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_command(tmp_path, sent):
    path = tmp_path / "pids"
    command = subprocess.Popen(
        [sys.executable, "-c", COMMAND, path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_until(path.exists)
        pids = [int(pid) for pid in path.read_text().split()]
        assert all(map(is_running, pids))
        command.send_signal(sent)
        command.wait(30)
        wait_until(lambda: not any(map(is_running, pids)))
    finally:
        command.kill()


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
