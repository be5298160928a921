"""Interleaved timing of two modules over fresh executables. Runs in a worker."""

import gc
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from hloeval.common.dtypes import Array
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.runtime.executable import Buffers, TimedExecutable, stop_sharing
from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.evaluator.runtime.served import ServedExecutable
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.xla_options import Compiler
from hloeval.evaluator.timing.plan import Plan, Replica, Run
from hloeval.evaluator.timing.statistics import FLOOR, call_seconds, standard_error

_ROLES = (Role.BASELINE, Role.CANDIDATE)
_USUAL = (Compiler(), Compiler())
_SAMPLE_SECONDS = 0.001
_ROUND_SECONDS = 0.08
_ROUND_PAIRS = 16
_MOST_ROUNDS = 6
_MOST_SECONDS = 0.2
"""Of sampling one pair of compilations, after which no further round starts."""
_WARM_CALLS = 8


class _Side(NamedTuple):
    """Compiled, and with its arguments in place."""

    executable: TimedExecutable | ServedExecutable
    times: Callable[[int], list[float]]
    """The seconds of each of so many calls in a row."""
    buffers: Buffers | None = None
    """None if another process holds them."""


def sample(
    texts: tuple[str, str],
    inputs: Sequence[Array],
    backend: str,
    plan: Plan,
    compilers: tuple[Compiler, Compiler] = _USUAL,
) -> list[Replica]:
    """Time the baseline against the candidate until `plan` has enough samples.

    If compilations are being shared, the first replica takes those, and ends the sharing.
    """
    replicas: list[Replica] = []
    sides: dict[int, _Side] = {}
    with alone():
        start = time.monotonic()
        while not plan.is_done(replicas, time.monotonic() - start):
            first, is_fresh = len(replicas) % 2, False
            if plan.wants_compile_time(replicas) or not (sides := _reloaded(sides, first)):
                sides = {}  # so that their memory is free for the next
                try:
                    sides = _compiled(texts, inputs, backend, compilers, first)
                finally:
                    is_fresh = not stop_sharing()
            runs = (run._replace(is_fresh=is_fresh) for run in _in_turns(sides, first))
            replicas.append(Replica(*runs))
    return replicas


def replicate(
    texts: tuple[str, str],
    inputs: Sequence[Array],
    backend: str,
    first: int,
    compilers: tuple[Compiler, Compiler] = _USUAL,
) -> Replica:
    """Compile both sides afresh and time them. Side `first` is compiled and warmed up first."""
    return _in_turns(_compiled(texts, inputs, backend, compilers, first), first)


def _in_turns(sides: dict[int, _Side], first: int) -> Replica:
    warm = {side: _warm_up(sides[side], _ROLES[side]) for side in (first, 1 - first)}
    calls = {side: max(1, round(_SAMPLE_SECONDS / seconds)) for side, seconds in warm.items()}
    if max(warm.values()) < 2 * min(warm.values()):  # similar times get the same number of calls
        calls = dict.fromkeys(calls, max(calls.values()))
    pair_seconds = sum(calls[side] * warm[side] for side in warm)
    pairs = min(_ROUND_PAIRS, 2 * max(1, round(_ROUND_SECONDS / pair_seconds / 2)))
    # Further rounds are worth their time only while they cost less than new executables.
    seconds = min(_MOST_SECONDS, sum(side.executable.compile_seconds for side in sides.values()))
    samples: dict[int, list[float]] = {0: [], 1: []}
    gc.disable()
    try:
        with stage("timing", timeout=60 + 10 * pairs * pair_seconds):
            deadline = time.monotonic() + seconds
            for _ in range(_MOST_ROUNDS):
                for pair in range(pairs):
                    for side in (first, 1 - first) if pair % 2 else (1 - first, first):
                        samples[side].append(call_seconds(sides[side].times(calls[side])))
                if time.monotonic() > deadline or standard_error(samples[0], samples[1]) < FLOOR:
                    break
    finally:
        gc.enable()
    baseline, candidate = (
        Run(tuple(samples[side]), executable.compile_seconds, executable.memory_bytes)
        for side, (executable, *_) in sorted(sides.items())
    )
    return Replica(baseline, candidate)


def _compiled(
    texts: tuple[str, str],
    inputs: Sequence[Array],
    backend: str,
    compilers: tuple[Compiler, Compiler],
    first: int,
) -> dict[int, _Side]:
    """If one side needs a process of its own, the other gets one too, so that both run alike."""
    sides: dict[int, _Side] = {}
    buffers: Buffers | None = None
    for side in (first, 1 - first):
        with stage(Work(Activity.COMPILING, role := _ROLES[side])):
            if any(compiler.needs_process for compiler in compilers):
                served = ServedExecutable(texts[side], backend, compilers[side], role, True)
                served.put(inputs)
                sides[side] = _Side(served, served.times)
            else:
                executable = TimedExecutable(texts[side], backend, **dict(compilers[side].options))
                buffers = executable.put(inputs) if buffers is None else buffers
                sides[side] = _in_process(executable, buffers)
    return sides


def _reloaded(sides: dict[int, _Side], first: int) -> dict[int, _Side]:
    """On the CPU two compilations differ only in where their code and data come to lie, and so do
    two loadings. Elsewhere the compiler tunes by measuring, so the answer is empty."""
    loaded = {}
    for side in (first, 1 - first):
        executable, _, buffers = sides[side]
        if not isinstance(executable, TimedExecutable) or buffers is None:
            return {}
        if executable.device.platform != "cpu":
            return {}
        try:
            with stage(Work(Activity.COMPILING, _ROLES[side])):
                loaded[side] = _in_process(executable.reloaded(), buffers)
        except BackendError:  # as with constants of more than 2 GiB
            return {}
    return loaded


def _in_process(executable: TimedExecutable, buffers: Buffers) -> _Side:
    return _Side(executable, partial(_times, executable, buffers), buffers)


def _times(executable: TimedExecutable, buffers: Buffers, calls: int) -> list[float]:
    return [executable.seconds(buffers) for _ in range(calls)]


def _warm_up(side: _Side, role: Role) -> float:
    """Run until caches and allocators have settled; return the seconds of an undisturbed call.

    The first calls are often slow, as threads wake and pages are mapped. If they set the number of
    calls and pairs, a fast module would get two samples of one call each.
    """
    with stage(Work(Activity.RUNNING, role)):
        times = side.times(1)
    with stage(Work(Activity.RUNNING, role)):
        while times[0] < 1 and not _is_warm(times):
            times += side.times(len(times))
    return min(times)


def _is_warm(times: list[float]) -> bool:
    if len(times) < _WARM_CALLS:
        return (len(times) - 1) * min(times) > _ROUND_SECONDS / 4
    return len(times) >= 128 or sum(times[1:]) >= 3 * _SAMPLE_SECONDS
