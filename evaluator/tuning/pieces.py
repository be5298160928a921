"""Times the alternatives of one place, each as a module of its own. Runs in a worker."""

from collections.abc import Collection
from dataclasses import replace
from statistics import median

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.facts import facts_of
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.reference.graph import read_graph
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.runtime.errors import BackendError, TooLarge
from hloeval.evaluator.runtime.executable import TimedExecutable
from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.ir.traits import ONE_KERNEL
from hloeval.passes import barriers
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import Decision
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text
from hloeval.programs.ref import LoadOptions

_ROUNDS, _SAMPLE_SECONDS, _LONG_CALL = 7, 0.001, 0.02


def timed_pieces(
    decision: Decision, names: Collection[str], settings: Settings, then: str | None = None
) -> dict[str, float]:
    """Seconds for each of these alternatives. `then` is a pipeline that would follow them.

    Empty if drawn inputs would tell nothing, as when they decide how long a loop runs.
    """
    if not decision.pieces or any(
        facts_of(read_graph(decision.pieces[name])).has_open_loop for name in names
    ):
        return {}
    settings = replace(settings, pieces_from=None, explain=False, choices={}, is_tuning=False)
    backend, runs = settings.backend, {}
    for name in names:
        text = decision.pieces[name]
        if pipeline := "loop_to_kernel" if ONE_KERNEL in text else then:
            text = run_pipeline(text, pipeline, settings).text
        if barriers.BARRIER in text:
            text = run_pipeline(text, barriers.PASS.name, settings).text
        try:
            with stage("compiling a piece"):
                subject = load_text(text, name, LoadOptions(backend=backend))
                executable = TimedExecutable(subject.text, backend)
                runs[name] = (
                    executable,
                    executable.put(timing_inputs(subject, CheckOptions(backend=backend))),
                )
        except (BackendError, TooLarge, UserError):
            return {}
    with alone(), stage("timing"):
        first = {
            name: min(each.seconds(buffers) for _ in range(2))
            for name, (each, buffers) in runs.items()
        }
        samples: dict[str, list[float]] = {name: [] for name in runs}
        for _ in range(_ROUNDS):
            for name, (each, buffers) in runs.items():
                if first[name] < _LONG_CALL:
                    calls = max(1, round(_SAMPLE_SECONDS / first[name]))
                    samples[name].append(median(each.seconds(buffers) for _ in range(calls)))
    return {name: median(samples[name] or [first[name]]) for name in runs}
