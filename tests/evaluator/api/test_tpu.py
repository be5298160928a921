"""Only one process can hold a TPU. No test looks for one: the check is a stand-in."""

import os

import jax
import pytest

import hloeval
from hloeval.common import backends
from hloeval.evaluator.task import steps

TEXT = jax.jit(jax.numpy.sin).lower(1.0).as_text()


@pytest.mark.parametrize("is_held", [True, False])
def test_modules_run_where_the_tpu_is_and_a_worker_gives_it_back(is_held, monkeypatch):
    pids = []

    def checked(worker, job, done):
        pids.append(worker.call(os.getpid))
        return done

    monkeypatch.setattr(steps, "checked", checked)
    monkeypatch.setattr(backends, "is_started", lambda backend: is_held)
    monkeypatch.setattr(backends, "start", lambda backend: pytest.fail("the caller took a device"))
    for _ in range(2):
        hloeval.evaluate(TEXT, backend="tpu")
    assert pids == [os.getpid()] * 2 if is_held else len({*pids, os.getpid()}) == 3


def test_only_a_backend_that_jax_has_taken_counts_as_started():
    assert (backends.is_started("cpu"), backends.is_started("tpu")) == (True, False)
