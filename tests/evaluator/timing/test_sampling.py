from itertools import cycle

import pytest
from timing_jobs import results_are_ready_on_return

from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.timing import sampling


def test_a_worker_does_not_hand_a_call_to_another_thread():
    with Worker() as worker:
        assert worker.call(results_are_ready_on_return) == [True] * 5


class Preempted:
    """Stands in for an executable. Every seventh call loses its core for 3 ms."""

    compile_seconds, memory_bytes = 0.1, 0

    def __init__(self, microseconds, _):
        self.times = cycle([int(microseconds) / 1e6] * 6 + [3e-3])

    def put(self, inputs):
        return inputs

    def seconds(self, _, calls=1):
        return sum(next(self.times) for _ in range(calls)) / calls


def test_preempted_calls_do_not_hide_a_gain(monkeypatch):
    monkeypatch.setattr(sampling, "TimedExecutable", Preempted)
    baseline, candidate = sampling.replicate(("100", "20"), [], "cpu", first=0)
    assert baseline.samples == pytest.approx([100e-6] * 16)
    assert candidate.samples == pytest.approx([20e-6] * 16)
