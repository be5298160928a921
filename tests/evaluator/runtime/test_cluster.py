import json
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from command_line import PLUGIN, chain, is_gone, wait_for, write
from worker_jobs import worker_pid

from hloeval.evaluator.runtime.executor import open_executor
from hloeval.evaluator.runtime.turns import MachineTurns, ProcessTurns

distributed = pytest.importorskip("distributed")

# The first worker to meet a cosine says who it is and waits to be killed.
STALLING = """
import os, pathlib
@pattern("stablehlo.cosine")
def stall(op, rewriter):
    marker = pathlib.Path({marker!r})
    if not marker.exists():
        marker.write_text(str(os.getpid()))
        time.sleep(600)
"""


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and two workers, which share no folder with the command."""
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        processes=False,
        protocol="tcp",
    ) as scheduler:
        address, workers = scheduler.scheduler_address, []
        flags = "--nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
        try:
            for name in "ab":
                (tmp_path / name).mkdir()
                line = [sys.executable, "-m", "dask", "worker", address, *flags.split()]
                workers.append(subprocess.Popen(line, cwd=tmp_path / name))
            yield address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_sweep_takes_its_plugin_along_and_outlives_a_worker(cli, cluster, tmp_path):
    address, workers = cluster
    marker, orphans = tmp_path / "stalled", []
    write(p=chain("negate", "negate", "abs"), q=chain("cosine"), r=chain("subtract"))
    Path("mine.py").write_text(PLUGIN + STALLING.format(marker=str(marker)))

    def kill_the_stalled():
        stalled = psutil.Process(int(wait_for(lambda: marker.exists() and marker.read_text())))
        orphans.append(stalled)
        ancestors = {parent.pid for parent in stalled.parents()}
        next(worker for worker in workers if worker.pid in ancestors).kill()

    killer = threading.Thread(target=kill_the_stalled, daemon=True)
    killer.start()
    passes = "--plugin mine.py --pipeline double_negation,stall,subtract_self"
    done = cli(f". {passes} --always-time --time-budget 0.01 --scheduler {address} --json -")
    killer.join()

    p, q, r = json.loads(done.out)["results"]
    assert (p["rewrites"], p["equivalence"], q["equivalence"]) == (1, "identical", "identical")
    assert p["speedup"] > 0
    assert p["machine"]
    assert (done.status, r["equivalence"]) == (1, "different")
    assert cli(r["counterexample"]["command"].removeprefix("evaluate")).status == 1
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    wait_for(lambda: is_gone(orphans[0]), seconds=10)

    fuzzed = cli(f"fuzz --plugin mine.py --pass subtract_self --scheduler {address} --json -")
    assert fuzzed.status == 1, fuzzed
    assert json.loads(fuzzed.out)["results"][0]["counterexample"]["pattern"] == "subtract_self"

    fuzzed = cli(f"fuzz --plugin mine.py --pass simplify --examples 2 --scheduler {address}")
    assert "2 modules" in fuzzed.out
    assert fuzzed.status == 0


@pytest.mark.parametrize(("backend", "count"), [("cpu", 2), ("gpu", 1)])
def test_the_threads_of_a_dask_worker_share_one_worker_on_an_accelerator(backend, count):
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, processes=False, **here
        ) as dask,
        open_executor(scheduler=dask.scheduler_address) as executor,
    ):
        executor.run_on([backend])
        assert len({pid for _, pid in executor.map(worker_pid, [count] * 4)}) == count


def test_a_bad_address_is_bad_usage(cli):
    done = cli("--scheduler nonsense://127.0.0.1")
    assert done.status == 2
    assert "dask scheduler" in done.err


@pytest.mark.parametrize("make", [MachineTurns, lambda _: ProcessTurns()])
def test_no_one_works_while_another_is_alone(make, tmp_path):
    turns, events = make(tmp_path), []
    turns.be_alone("timer")

    def check():
        turns.join("checker")
        events.append("check")
        turns.leave("checker")

    checker = threading.Thread(target=check)
    checker.start()
    checker.join(0.1)
    events.append("timed")
    turns.leave("timer")
    checker.join()
    assert events == ["timed", "check"]


def test_a_fuzzer_without_workers_ends_in_time_and_undecided(cli):
    here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, processes=False, **here) as empty:
        done = cli(f"fuzz --pass simplify --minutes 0.02 --scheduler {empty.scheduler_address}")
    assert (done.status, "Waiting for workers" in done.err) == (3, True)
