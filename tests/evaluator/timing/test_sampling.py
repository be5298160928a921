from itertools import chain as joined
from itertools import cycle, repeat

import numpy as np
import pytest
from command_line import chain
from timing_jobs import results_are_ready_on_return

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.gate.decision import GatePlan
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime import executable
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.work import time_pair
from hloeval.evaluator.timing import sampling
from hloeval.evaluator.timing.plan import Plan, with_timing
from hloeval.programs.load import load_text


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


def test_a_module_with_two_speeds_gets_their_mean(monkeypatch):
    class Spinning(Preempted):
        def __init__(self, microseconds, _):
            self.times = cycle(int(each) / 1e6 for each in microseconds.split())

    monkeypatch.setattr(sampling, "TimedExecutable", Spinning)
    baseline, _ = sampling.replicate(("50 50 50 110 110", "74"), [], "cpu", first=0)
    assert baseline.samples == pytest.approx([74e-6] * 16)


def test_a_compilation_whose_samples_scatter_gets_more_of_them(monkeypatch):
    class Moody(Preempted):
        def __init__(self, microseconds, _):
            self.times = cycle([1e-3, int(microseconds) / 1e6])

    monkeypatch.setattr(sampling, "TimedExecutable", Moody)
    monkeypatch.setattr(sampling.time, "monotonic", lambda: 0.0)
    steady, moody = (sampling.replicate((a, "1000"), [], "cpu", 0) for a in ("1000", "2000"))
    assert (len(steady.baseline.samples), len(moody.baseline.samples)) == (16, 96)


def test_slow_first_calls_do_not_cut_the_samples_short(monkeypatch):
    class Cold(Preempted):
        def __init__(self, *_):
            self.times = joined([5e-3] + [30e-3] * 2, repeat(100e-6))

    monkeypatch.setattr(sampling, "TimedExecutable", Cold)
    baseline, _ = sampling.replicate(("", ""), [], "cpu", first=0)
    assert baseline.samples == pytest.approx([100e-6] * 16)


def test_only_the_first_replica_takes_the_compilations_of_the_check(monkeypatch):
    compiled, compile_ = [], executable._compile
    monkeypatch.setattr(executable, "_compile", lambda *a: compiled.append(a[1]) or compile_(*a))
    texts = chain("abs"), chain("negate")

    class TwoReplicas(Plan):
        def is_done(self, replicas, elapsed):
            return len(replicas) == 2

    with executable.shared_compilations():
        for text in texts:
            executable.Executable(text)
        replicas = sampling.sample(texts, [np.ones(4, "f")], "cpu", TwoReplicas())
    assert sorted(compiled) == sorted(texts * 2)
    side = with_timing(Result("a", "default", "cpu", "primal"), replicas).baseline
    assert (len(side.samples), len(side.compile_samples)) == (2, 1)


@pytest.mark.parametrize(("plan", "compilations"), [(Plan, 2), (GatePlan, 8)])
def test_replicas_are_only_loaded_again_unless_the_compile_time_is_ruled_on(
    monkeypatch, plan, compilations
):
    compiled, compile_ = [], executable._compile
    monkeypatch.setattr(executable, "_compile", lambda *a: compiled.append(a[1]) or compile_(*a))
    monkeypatch.setattr(plan, "is_done", lambda _, replicas, elapsed: len(replicas) == 4)
    replicas = sampling.sample((chain("abs"), chain("negate")), [np.ones(4, "f")], "cpu", plan(0))
    assert len(compiled) == compilations == sum(run.is_fresh for each in replicas for run in each)


def test_a_module_that_is_loaded_again_is_another_executable_with_the_same_results():
    first = executable.TimedExecutable(chain("negate"))
    second = first.reloaded().reloaded()
    assert second.loaded is not first.loaded
    assert second([np.ones(4, "f")])[0].tolist() == [-1] * 4


def test_each_side_is_timed_with_its_own_compiler_options(monkeypatch):
    compiled = []

    class Recorded(sampling.TimedExecutable):
        def __init__(self, text, backend, **options):
            compiled.append(options)
            super().__init__(text, backend, **options)

    class OneReplica(Plan):
        def is_done(self, replicas, elapsed):
            return bool(replicas)

    monkeypatch.setattr(sampling, "TimedExecutable", Recorded)
    subject = load_text(chain("abs"), "abs")
    options = CheckOptions(candidate_xla_options=(("xla_cpu_enable_fast_math", True),))
    time_pair(subject, (subject.text, subject.text), options, OneReplica())
    assert compiled == [{}, {"xla_cpu_enable_fast_math": True}]
