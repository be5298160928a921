"""A look at two modules in the reference interpreter alone, which compiles nothing."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.backend.compiled import Device, ModuleError
from hloeval.evaluator.equivalence.elements import epsilon
from hloeval.evaluator.equivalence.mismatches import Mismatches, far_apart
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.reference.interpreter import Settings
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.sampling.inputs import Inputs
from hloeval.evaluator.runtime.stages import Role
from hloeval.programs.subject import Subject

_TRIALS = 20
_SETTINGS = Settings(fuel=3e8)
"""An edit can make any loop endless."""
_SINGLE = epsilon(np.dtype(np.float32))


def quick_check(
    subject: Subject, candidate: str, options: CheckOptions
) -> tuple[Sequence[Array] | None, bool]:
    """The input most likely to show a fault, if any; and whether it all but certainly does."""
    device, texts = Device(options.backend), (subject.text, candidate)
    first, second = (Module(role, text, device) for role, text in zip(Role, texts, strict=True))
    if first.graph.signature != second.graph.signature:
        return None, False
    if first.interpreter is None or second.interpreter is None:
        return None, False
    is_precise = all(epsilon(dtype) <= _SINGLE for dtype in first.facts.inexact)
    far = changed = None
    with np.errstate(all="ignore"):
        for trial in islice(Inputs(subject, first.facts | second.facts, options).trials(), _TRIALS):
            try:
                a, b = (
                    each.interpreted(trial.arrays, _SETTINGS).outputs for each in (first, second)
                )
            except (OutOfFuel, ModuleError):
                break
            if not far_apart(a, b):
                changed = changed or (trial if Mismatches.of(a, b) else None)
            elif is_precise and trial.generic:
                return trial.arrays[: len(subject.arguments)], not options.has_tolerance
            else:
                far = far or trial
    best = far or changed
    return best.arrays[: len(subject.arguments)] if best else None, False
