"""The values that a domain allows."""

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits
from hloeval.evaluator.equivalence.elements import exact, is_inexact, smallest
from hloeval.programs.subject import Domain


def within(values: Array, domain: Domain | None, rng: np.random.Generator) -> Array:
    """Values outside the domain move into it, some of them onto its bounds."""
    if domain is None:
        return values
    if values.dtype.kind == "c":
        return np.asarray(within(values.real, domain, rng) + 1j * within(values.imag, domain, rng))
    dtype, values = values.dtype, exact(values)
    low, high = bounds(domain, dtype)
    if (outside := ~((low <= values) & (values <= high))).any():
        inside: Array
        if not is_inexact(dtype):
            inside = rng.integers(int(low), int(high), values.shape, values.dtype, endpoint=True)
        elif domain.low is not None and domain.high is not None:
            inside = rng.uniform(low, high, values.shape)
        else:
            away = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1.0)
            inside = low + away if domain.high is None else high - away
        if not domain.positive or not is_inexact(dtype):
            edges = np.array([low, high], values.dtype)
            edges = edges[[domain.low is not None, domain.high is not None]]
            if edges.size:
                at_edge = rng.random(values.shape) < 0.125
                inside = np.where(at_edge, rng.choice(edges, values.shape), inside)
        values = np.clip(np.where(outside, inside, values), low, high)
    return np.asarray(values).astype(dtype)


def bounds(domain: Domain, dtype: DType) -> tuple[float, float]:
    """The least and the greatest value of the type that lie in the domain."""
    if not is_inexact(dtype):
        least, most = integer_limits(dtype)
        low = least if domain.low is None else max(least, -int(-domain.low // 1))
        high = most if domain.high is None else min(most, int(domain.high // 1))
        return max(low, 1) if domain.positive else low, high
    largest = float(ml_dtypes.finfo(dtype).max)
    first = -largest if domain.low is None else max(domain.low, -largest)
    first = max(first, smallest(dtype)) if domain.positive else first
    last = largest if domain.high is None else min(domain.high, largest)
    edges = np.array([first, last]).astype(dtype)
    inward = np.nextafter(edges, np.array([largest, -largest]).astype(dtype))
    is_out = [float(edges[0]) < first, float(edges[1]) > last]
    return float(inward[0] if is_out[0] else edges[0]), float(inward[1] if is_out[1] else edges[1])
