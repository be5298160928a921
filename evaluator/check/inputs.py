"""Inputs for a subject, within its domains."""

import numpy as np

from hloeval.common.dtypes import Array, integer_limits, kind_of
from hloeval.evaluator.check.options import CheckOptions
from hloeval.programs.subject import Argument, Subject


def timing_inputs(subject: Subject, options: CheckOptions) -> list[Array]:
    """Ordinary values on which the baseline ends: the user's, the author's, or drawn ones."""
    rng = np.random.default_rng(options.seed)
    return [_draw(a, rng) if a.example is None else a.example for a in subject.arguments]


def _draw(argument: Argument, rng: np.random.Generator) -> Array:
    shape, dtype, domain = argument.type.shape, argument.type.dtype, argument.domain
    low, high = (domain.low, domain.high) if domain else (None, None)
    if kind_of(dtype) in ("float", "complex"):
        values = rng.standard_normal(shape)
        if low is not None:
            values = low + np.abs(values) + 0.1 if high is None else rng.uniform(low, high, shape)
        return np.asarray(values).astype(dtype)
    least, most = integer_limits(dtype)
    least, most = (
        int(max(least, -9) if low is None else low),
        int(min(most, 9) if high is None else high),
    )
    return np.asarray(rng.integers(least, most, shape, endpoint=True)).astype(dtype)
