"""Backends other than the CPU, as far as a machine without them can tell."""

import pytest
from command_line import run
from worker_jobs import platforms_around

from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker

PROGRAM = """
import jax, jax.numpy as jnp
from hloeval import Input, program

@program(Input(4, 4))
def f(x):
    return jax.lax.platform_dependent(jnp.linalg.cholesky(x), cpu=jnp.sin, cuda=jnp.cos, tpu=jnp.tanh)
"""


@pytest.mark.parametrize(("backend", "op"), [("cpu", "sine"), ("gpu", "cosine"), ("tpu", "tanh")])
def test_programs_are_lowered_for_the_backend(backend, op, tmp_path, capsys):
    (tmp_path / "f.py").write_text(PROGRAM)
    text = run(capsys, f"opt --backend {backend}", str(tmp_path / "f.py")).out
    assert [name for name in ("sine", "cosine", "tanh") if f"stablehlo.{name}" in text] == [op]
    assert ("lapack" in text) == (backend == "cpu")


@pytest.mark.skipif("os.environ.get('JAX_PLATFORMS')", reason="the user's choice stands")
def test_a_worker_starts_other_devices_only_when_asked():
    with Worker() as worker:
        assert worker.call(platforms_around, "cpu") == ("cpu", "cpu", 2)
        assert worker.call(platforms_around, "tpu") == ("cpu", None, 2)


def test_an_accelerator_gets_one_worker():
    with LocalExecutor(3) as executor:
        executor.run_on(["cpu"])
        assert executor.jobs == 3
        executor.run_on(["cpu", "gpu"])
        workers = {worker for _, worker in executor.map(lambda worker, _: worker, range(8))}
        assert (executor.jobs, len(workers)) == (1, 1)
