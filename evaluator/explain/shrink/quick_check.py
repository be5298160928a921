"""A look at two modules that costs two compilations, where a check of a failure costs seven."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import epsilon
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import Inputs
from hloeval.evaluator.equivalence.sampling.mismatches import Mismatches, far_apart
from hloeval.evaluator.equivalence.sampling.runnable import Runnable, Runner, Variant
from hloeval.evaluator.equivalence.sampling.variants.meter import metered
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.runtime.stages import Role
from hloeval.programs.subject import Subject

_TRIALS = 20
_FUEL = 2**28
_SINGLE = epsilon(np.dtype(np.float32))


def quick_check(
    subject: Subject, candidate: str, options: CheckOptions
) -> tuple[Sequence[Array] | None, bool]:
    """The input most likely to show a fault, if any; and whether it all but certainly does."""
    runner = Runner(options.backend)
    texts = subject.text, candidate
    sides = [Runnable(role, text, runner) for role, text in zip(Role, texts, strict=True)]
    if sides[0].facts.signature != sides[1].facts.signature:
        return None, False
    try:  # an edit can make any loop endless
        first, second = (Variant(s.text, s, metered(s.text, every_loop=True)) for s in sides)
    except BackendError:
        return None, False
    facts = sides[0].facts
    is_precise = all(epsilon(dtype) <= _SINGLE for dtype in facts.inexact)
    far = changed = None
    with np.errstate(all="ignore"):
        for trial in islice(Inputs(subject, facts | sides[1].facts, options).trials(), _TRIALS):
            if (a := first(trial.arrays, _FUEL)) is None or (
                b := second(trial.arrays, _FUEL)
            ) is None:
                break
            if not far_apart(a, b):
                changed = changed or (trial if Mismatches.of(a, b) else None)
            elif is_precise and trial.generic:
                return trial.arrays[: len(subject.arguments)], not options.has_tolerance
            else:
                far = far or trial
    best = far or changed
    return best.arrays[: len(subject.arguments)] if best else None, False
