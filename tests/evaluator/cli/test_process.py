"""What only a real process shows: its imports, and its end."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from command_line import EVALUATE, chain, is_gone, wait_for, write

SWEEP = "a.mlir b.mlir c.mlir --plugin mine.py --pass hang --no-timing -j 1 --json out.json"


def test_help_imports_nothing_slow():
    script = "import sys; from hloeval.evaluator.cli.main import *; evaluate(['--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "--pass" in printed
    assert not {"jax", "numpy", "scipy", "jinja2", "hypothesis"} & set(printed.split())


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_sweep_leaves_no_worker_and_resumes(cli, number, status):
    write(a=chain("abs"), b=chain("cosine"), c=chain("negate"))
    # In a background job SIGINT is ignored, which a child inherits. A handler it does not inherit.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = subprocess.Popen([*EVALUATE, *SWEEP.split()], stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, inherited)
    try:
        wait_for(lambda: Path("hanging").exists() and Path("out.json").exists())
        helpers = psutil.Process(command.pid).children(recursive=True)
    finally:
        command.send_signal(number)
    assert "Traceback" not in command.communicate(timeout=30)[1]
    assert command.returncode == status
    assert len(helpers) >= 2
    wait_for(lambda: all(map(is_gone, helpers)), seconds=10)

    (saved,) = json.loads(Path("out.json").read_text())["results"]
    write(b=chain("exponential"))
    done = cli(f"{SWEEP} --resume")
    results = json.loads(Path("out.json").read_text())["results"]
    assert (done.status, [result["program"] for result in results]) == (0, ["a", "b", "c"])
    assert results[0] == saved  # its times too, so it was not done again


def test_resume_redoes_what_has_changed_and_refuses_another_context(cli, monkeypatch):
    write(a=chain("abs"), b=chain("abs"), c=chain("abs"))
    cli(SWEEP)
    write(c=chain("abs", "abs"))
    assert "2 of 3" in cli(f"{SWEEP} --resume").err
    before = Path("out.json").read_text()
    assert "--seed 0" in cli(f"{SWEEP} --resume --seed 1").err
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    assert "other XLA_FLAGS" in cli(f"{SWEEP} --resume").err
    assert Path("out.json").read_text() == before


SLOW_BLAME = """
import os, time
from hloeval import pattern
from hloeval.evaluator.runtime.inside import stage

@pattern("stablehlo.sine")
def drop_sine(op, rewriter):
    if os.path.exists("fired"):
        with stage("dawdling"):
            time.sleep(600)
    open("fired", "w").close()
    rewriter.replace(op, op.operands[0])
"""


def test_a_verdict_is_shown_and_saved_before_blame_and_the_bar_names_the_step(cli):
    write(a=chain("sine"))
    Path("mine.py").write_text(SLOW_BLAME)
    ours, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "200"}
    line = SWEEP.replace("b.mlir c.mlir", "").replace("hang", "drop_sine").split()
    command = subprocess.Popen([*EVALUATE, *line], stderr=terminal, env=environment)
    os.close(terminal)
    try:
        shown = b""
        while b"dawdling" not in shown:
            shown += os.read(ours, 4096)
    finally:
        command.kill()
        command.wait()
        os.close(ours)
    assert b"a is different" in shown
    (saved,) = json.loads(Path("out.json").read_text())["results"]
    assert (saved["equivalence"], saved["digest"]) == ("different", "")
