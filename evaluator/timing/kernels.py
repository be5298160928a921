"""The time of each kernel, from XLA's profiler. Runs in a worker."""

import re
import time
import warnings
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from hloeval.common.dtypes import Array
from hloeval.evaluator.results.records import Kernel
from hloeval.evaluator.runtime.executable import Buffers, TimedExecutable
from hloeval.evaluator.runtime.inside import alone, stage, temporary_folder
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.timing.kernel_groups import Grouping, Launch, kernel_rows

_ITERATION = "hloeval iteration"
_MOST_ITERATIONS = 20
_SECONDS = 1.0
_CONTROL_FLOW = re.compile(r"^\s*(?:ROOT )?%?(\S+) = .*? (?:while|conditional|call)\(.*", re.M)


def profile_kernels(
    texts: tuple[str, str], inputs: Sequence[Array], backend: str, grouping: Grouping
) -> tuple[Kernel, ...]:
    """The rows of the baseline, and then those of the candidate if it is another module."""
    with alone():
        rows = kernel_rows("baseline", _launches(texts[0], inputs, backend, "baseline"), grouping)
        if texts[1] != texts[0]:
            launches = _launches(texts[1], inputs, backend, "candidate")
            rows += kernel_rows("candidate", launches, grouping)
    return rows


def _launches(text: str, inputs: Sequence[Array], backend: str, side: str) -> list[Launch]:
    with stage(Work(Activity.PROFILING, Role(side))):
        executable = TimedExecutable(text, backend)
        buffers = executable.put(inputs)
        executable.run(buffers)
        # A long loop gives millions of events, so one iteration shows how many are affordable.
        start = time.monotonic()
        launches = _profile(executable, buffers, 1)
        iterations = min(_MOST_ITERATIONS, int(_SECONDS / (time.monotonic() - start)))
        return launches if iterations < 1 else _profile(executable, buffers, max(3, iterations))


def _profile(executable: TimedExecutable, buffers: Buffers, iterations: int) -> list[Launch]:
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with temporary_folder() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the profiler's own types
        with jax.profiler.trace(folder, profiler_options=options):
            for _ in range(iterations):
                with jax.profiler.TraceAnnotation(_ITERATION):
                    executable.run(buffers)
        profile = jax.profiler.ProfileData.from_file(str(next(folder.rglob("*.xplane.pb"))))
        return list(_read(profile, _containers(executable.hlo)))


def _containers(hlo: str) -> set[str]:
    """Ops whose time is that of the kernels within. A small loop is compiled as one kernel."""
    return {op[1] for op in _CONTROL_FLOW.finditer(hlo) if "xla_cpu_small_call" not in op[0]}


def _read(profile: Any, containers: set[str]) -> Iterator[Launch]:
    starts, events = [], []
    is_kernel: dict[str, bool] = {}
    for event in (e for plane in profile.planes for line in plane.lines for e in line.events):
        name = event.name
        if name not in is_kernel:
            is_kernel[name] = name not in containers and "hlo_op" in dict(event.stats)
        if is_kernel[name]:
            events.append((name, event.start_ns, event.duration_ns))
        elif name == _ITERATION:
            starts.append(event.start_ns)
    starts.sort()
    for name, start, nanoseconds in events:
        yield Launch(name, max(0, bisect(starts, start) - 1), nanoseconds / 1e9)
