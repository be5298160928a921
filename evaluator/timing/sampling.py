"""Interleaved timing of two modules over fresh compilations. Runs in a worker."""

import gc
import time
from collections.abc import Sequence
from statistics import median

from hloeval.common.dtypes import Array
from hloeval.evaluator.runtime.executable import Buffers, TimedExecutable
from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.xla_options import XlaOptions
from hloeval.evaluator.timing.plan import Plan, Replica, Run

SIDES = ("baseline", "candidate")
_SAMPLE_SECONDS = 0.001
_ROUND_SECONDS = 0.08
_MOST_PAIRS = 16


def sample(
    texts: tuple[str, str],
    inputs: Sequence[Array],
    backend: str,
    plan: Plan,
    xla_options: tuple[XlaOptions, XlaOptions] = ((), ()),
) -> list[Replica]:
    """Time the baseline against the candidate until `plan` has enough samples."""
    replicas: list[Replica] = []
    with alone():
        start = time.monotonic()
        while not plan.is_done(replicas, time.monotonic() - start):
            replicas.append(replicate(texts, inputs, backend, len(replicas) % 2, xla_options))
    return replicas


def replicate(
    texts: tuple[str, str],
    inputs: Sequence[Array],
    backend: str,
    first: int,
    xla_options: tuple[XlaOptions, XlaOptions] = ((), ()),
) -> Replica:
    """Compile both sides afresh and time them. Side `first` is compiled and warmed up first."""
    executables = {}
    for side in (first, 1 - first):
        with stage(Work(Activity.COMPILING, Role(SIDES[side]))):
            executables[side] = TimedExecutable(texts[side], backend, **dict(xla_options[side]))
    buffers = executables[first].put(inputs)
    warm = {side: _warm_up(exe, buffers, SIDES[side]) for side, exe in executables.items()}
    calls = {side: max(1, round(_SAMPLE_SECONDS / seconds)) for side, seconds in warm.items()}
    if max(warm.values()) < 2 * min(warm.values()):  # similar times get the same number of calls
        calls = dict.fromkeys(calls, max(calls.values()))
    pair_seconds = sum(calls[side] * warm[side] for side in warm)
    pairs = min(_MOST_PAIRS, 2 * max(1, round(_ROUND_SECONDS / pair_seconds / 2)))
    samples: dict[int, list[float]] = {0: [], 1: []}
    gc.disable()
    try:
        with stage("timing", timeout=60 + 10 * pairs * pair_seconds):
            for pair in range(pairs):
                for side in (first, 1 - first) if pair % 2 else (1 - first, first):
                    samples[side].append(_median_call(executables[side], buffers, calls[side]))
    finally:
        gc.enable()
    baseline, candidate = (
        Run(tuple(samples[side]), executables[side].compile_seconds, executables[side].memory_bytes)
        for side in (0, 1)
    )
    return Replica(baseline, candidate)


def _median_call(executable: TimedExecutable, buffers: Buffers, calls: int) -> float:
    """Not the mean: one preemption of 3 ms would make a sample of 1 ms four times as long."""
    return median([executable.seconds(buffers) for _ in range(calls)])


def _warm_up(executable: TimedExecutable, buffers: Buffers, name: str) -> float:
    """Run until caches and allocators have settled; return the seconds of one call."""
    with stage(Work(Activity.RUNNING, Role(name))):
        times = [executable.seconds(buffers)]
    with stage(Work(Activity.RUNNING, Role(name))):
        while times[0] < 1 and len(times) < 200 and sum(times[1:]) < 3 * _SAMPLE_SECONDS:
            times.append(executable.seconds(buffers))
    return median(times[1:] or times)
