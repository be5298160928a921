"""Times a rewrite that has passed its check against the original. Runs in a worker."""

from functools import partial

from hloeval.evaluator.equivalence.effects import without_callbacks
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.runtime.errors import BackendError, TooLarge
from hloeval.evaluator.runtime.executable import TimedExecutable
from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.timing.brief import BriefTiming, time_briefly
from hloeval.programs.subject import Subject

_SHARE_OF_COMPILING = 0.25
_LEAST_SECONDS = 0.05


def timing_of(
    subject: Subject, candidate: str, options: CheckOptions, verdict: Verdict
) -> BriefTiming | None:
    """None if there is nothing to choose. An original that XLA gets wrong must not win on speed."""
    if not verdict.passed or verdict.same_hlo or verdict.miscompile:
        return None
    subject, candidate = without_callbacks(subject, candidate)
    sides = []
    try:
        for role, text in ((Role.BASELINE, subject.text), (Role.CANDIDATE, candidate)):
            with stage(Work(Activity.COMPILING, role)):
                sides.append(TimedExecutable(text, options.backend, **dict(options.xla_options)))
        if sides[0].has_widened_starts:  # without them, as JAX would run it, it is miscompiled
            return None
        buffers = sides[0].put(timing_inputs(subject, options))
        seconds = _SHARE_OF_COMPILING * sum(side.compile_seconds for side in sides)
        with alone():
            calls = [partial(side.seconds, buffers) for side in sides]
            return time_briefly(calls, max(_LEAST_SECONDS, seconds))
    except (BackendError, TooLarge):  # the check has passed, so the cost model's choice stands
        return None
