"""The wall time of each step from a program to its result."""

import time
from collections.abc import Callable, Sequence
from statistics import median

from hloeval.common.dtypes import Array
from hloeval.evaluator.results.records import Phase
from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.passes.outcome import Outcome
from hloeval.programs.subject import Subject

DEFAULT_PROGRAMS = ("binary_chain", "unary_chain", "reduction_chain", "mlp")
_REPEATS = 3
_SECONDS = 5.0
_RUN_SECONDS = 0.02


def measure_phases(
    load: Callable[[], Subject],
    rewrite: Callable[[str], Outcome],
    inputs: Sequence[Array],
    backend: str,
) -> tuple[Phase, ...]:
    """Medians over a few repeats of the whole way, or fewer if it is long. Runs in a worker."""
    repeats: list[dict[str, Phase]] = []
    with alone():
        start = time.monotonic()
        while not repeats or (len(repeats) < _REPEATS and time.monotonic() - start < _SECONDS):
            with stage("measuring the phases"):
                repeats.append({p.name: p for p in _once(load, rewrite, inputs, backend)})
    return tuple(
        Phase(name, median(each[name].seconds for each in repeats if name in each), phase.ops)
        for name, phase in repeats[0].items()
    )


def _once(
    load: Callable[[], Subject],
    rewrite: Callable[[str], Outcome],
    inputs: Sequence[Array],
    backend: str,
) -> list[Phase]:
    subject = load()
    outcome = rewrite(subject.text)
    # Steps that end in StableHLO leave the counting of its ops to the passes.
    phases = [
        Phase(name, seconds, outcome.ops_before if ops is None else ops)
        for name, seconds, ops in subject.phases
    ]
    phases += _by_pass(outcome)
    before = _compile_and_run(subject.text, inputs, backend, "before", outcome.ops_before)
    if outcome.text == subject.text:
        return [*phases, *before]
    after = _compile_and_run(outcome.text, inputs, backend, "after", outcome.ops_after)
    return [*phases, before[0], after[0], before[1], after[1]]


def _by_pass(outcome: Outcome) -> list[Phase]:
    """A pass that ran several times gets their sum, and the ops after the last."""
    seconds: dict[str, float] = {}
    ops = {}
    for run in outcome.passes:
        seconds[run.name] = seconds.get(run.name, 0.0) + run.seconds
        ops[run.name] = run.ops_after
    return [Phase(f"pass {name}", seconds[name], ops[name]) for name in seconds]


def _compile_and_run(
    text: str, inputs: Sequence[Array], backend: str, when: str, ops: int
) -> tuple[Phase, Phase]:
    from hloeval.evaluator.runtime.executable import TimedExecutable  # the command imports no JAX

    executable = TimedExecutable(text, backend)
    buffers = executable.put(inputs)
    executable.run(buffers)
    runs = [executable.seconds(buffers)]
    while sum(runs) < _RUN_SECONDS:
        runs.append(executable.seconds(buffers))
    compiling = Phase(f"compile {when}", executable.compile_seconds, ops)
    return compiling, Phase(f"run {when}", median(runs))
