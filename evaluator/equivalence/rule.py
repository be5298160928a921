"""The one rule for rounding: a candidate may err a small multiple of what the baseline does.

docs/equivalence.md states it. Each test starts with the errors that are known already, and asks for
more runs only while an element is left that they do not cover.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.backend.compiled import Arrays
from hloeval.evaluator.equivalence.elements import (
    distance,
    epsilon,
    is_inexact,
    magnitude,
    smallest,
    steps_apart,
    typical,
    ulp,
)
from hloeval.evaluator.equivalence.measurement import AMPLIFICATION, MOST_RUNS, Measurement
from hloeval.evaluator.equivalence.mismatches import Mismatch, Mismatches
from hloeval.evaluator.equivalence.options import CheckOptions

LAST_PLACES = 4
_LESS_ACCURATE = 16
"""How many times the baseline's largest error in an output the candidate's error may be."""
_OTHER_FORMULA = 8
"""How many times the baseline's error in an element the two true values may lie apart."""
_MOST_FOR_LUCK = 64
"""How many times its error the baseline may have been spared by luck."""
_FEW_DIGITS, _FEW_DIGITS_ULPS = 64, 1024
"""How many times its own error and sensitivity, and how many ULP, a small element may err."""
_NEW_CONSTANT = 3
"""A new constant may be off by so many times its rounding, ..."""
_MOST_FOR_CONSTANTS = 512
"""... as long as that costs at most so many times the baseline's error."""
_NOISE = 16
"""An output that is so many times its true size is only rounding error."""
_SINGLE = epsilon(np.dtype(np.float32))

Moved = Callable[[], Sequence[Array]]
"""How far the rounding of the candidate's new constants moves each output."""


def noticeable(first: Arrays, second: Arrays) -> Mismatches:
    """The differences that need an explanation."""
    return Mismatches.of(first, second).beyond(lambda each: _last_places(each.of(first)))


def of_another_formula(
    suspects: Mismatches, baseline: Measurement, candidate: Measurement, moved: Moved | None
) -> Mismatches:
    """The suspects whose true values differ too, by more than rounding could make them.

    The candidate's own errors count a little, since the higher precision rounds as well.
    """
    a, b = baseline, candidate
    left = suspects.between(a.truth, b.truth)
    left = left.where(lambda each: 2 * each.between(a.written, b.written) >= each.size)

    def allowance(each: Mismatch) -> Array:
        own = _OTHER_FORMULA * each.of(a.error) + each.of(a.amplified)
        other = 2 * each.of(b.error) + each.of(b.amplified) / AMPLIFICATION
        return np.asarray(own + other + _last_places(each.of(a.written)))

    # Only a tie needs many runs, and ties are rare where each run takes long.
    rounds = iter(range(1 if a.is_costly else MOST_RUNS))
    return _narrowed(
        left,
        allowance,
        a,
        moved,
        lambda: next(rounds, None) is not None and a.refine() | b.refine(),
    )


def less_accurate(
    suspects: Mismatches, baseline: Measurement, outputs: Arrays, moved: Moved | None = None
) -> Mismatches:
    """The suspects in which these outputs are much further from the truth than the baseline."""
    a = baseline

    def allowance(each: Mismatch) -> Array:
        dtype, true = a.written[each.output].dtype, magnitude(each.of(a.truth))
        largest, nearby = _largest(a.error[each.output]), each.of(a.nearby)
        # Other last bits also spoil what the inputs' author arranged, such as exact products.
        most = _MOST_FOR_LUCK * (largest + epsilon(dtype) * typical(a.truth[each.output]))
        largest = max(largest, min(_largest(a.nearby[each.output]), most))
        own = np.maximum(
            each.of(a.error), np.where(np.isfinite(nearby), np.minimum(nearby, most), nearby)
        )
        allowed = _LESS_ACCURATE * np.maximum(own, largest) + each.of(a.amplified)
        if not is_inexact(dtype):
            return np.asarray(allowed)
        # Beside a pole, as in `1 / (x - y)`, the baseline has no right digits either.
        is_pole = np.isinf(each.of(outputs)) & (4 * np.maximum(own, nearby) >= true) & (true > 0)
        return np.where(is_pole, np.inf, allowed + LAST_PLACES * ulp(true, dtype))

    return _narrowed(suspects.between(outputs, a.truth), allowance, a, moved, a.refine)


def digits_lost(
    suspects: Mismatches, baseline: Measurement, outputs: Arrays, refines: bool
) -> Mismatches:
    """The suspects that are small for their output, and lose the digits that the baseline keeps, as
    in `1 - sigmoid(x)`. One that is small because its terms cancel never had any."""
    a = baseline

    def allowance(each: Mismatch) -> Array | float:
        if not is_inexact(dtype := a.written[each.output].dtype):
            return np.inf
        own = np.maximum.reduce([each.of(errors) for errors in (a.error, a.nearby, a.sensitivity)])
        true = magnitude(each.of(a.truth))
        floor = np.clip(
            true / 2, LAST_PLACES * ulp(true, dtype), _FEW_DIGITS_ULPS * ulp(true, dtype)
        )
        return np.where(
            np.isfinite(each.size), _FEW_DIGITS * own + floor + each.of(a.amplified), np.inf
        )

    left = suspects.between(outputs, a.truth).beyond(allowance)
    for _ in range(MOST_RUNS // 8 if refines else 0):
        if left:
            a.refine_sensitivity()
            left = left.beyond(allowance)
    return _narrowed(left, allowance, a, None, a.refine) if refines else left


def _narrowed(
    left: Mismatches,
    allowance: Callable[[Mismatch], Array | float],
    baseline: Measurement,
    moved: Moved | None,
    refine: Callable[[], bool],
) -> Mismatches:
    def with_constants(each: Mismatch) -> Array | float:
        output = baseline.written[each.output]
        if moved is None or not is_inexact(output.dtype):
            return allowance(each)
        most = _MOST_FOR_CONSTANTS * (
            each.of(baseline.error) + ulp(each.of(baseline.truth), output.dtype)
        )
        return np.asarray(allowance(each) + np.minimum(_NEW_CONSTANT * each.of(moved()), most))

    moved = moved and cache(moved)
    if not (left := left.beyond(allowance)):
        return left
    while refine() and (left := left.beyond(allowance)) and (left := left.beyond(with_constants)):
        pass
    return left.beyond(with_constants)


def without_digits(
    suspects: Mismatches, baseline: Measurement, candidate: Measurement, coarsest: float
) -> Mismatches:
    """The suspects that are apart even in higher precision. If that is no fault, it is chaos,
    which could hide one. Mere noise, as in a gradient that should be 0, is far smaller there."""

    def slight(each: Mismatch) -> Array:
        own = each.of(baseline.error)
        noise = np.where(np.isfinite(own), own / 1024, 0.0)
        return np.maximum(slight_share(coarsest) * scale_of(each, baseline.truth), noise)

    return suspects.between(baseline.truth, candidate.truth).beyond(slight)


def slight_share(coarsest: float) -> float:
    """A relative difference below this could hide no fault of note."""
    return max(1e-3, 2 * LAST_PLACES * coarsest)


def beyond_tolerance(first: Arrays, second: Arrays, options: CheckOptions) -> Mismatches:
    """The user's own rule, which takes the place of the measured one."""

    def tolerance(each: Mismatch) -> Array | float:
        wanted = each.of(first)
        if not is_inexact(wanted.dtype):
            return 0.0
        allowed = (options.atol or 0.0) + (options.rtol or 0.0) * magnitude(wanted)
        return np.where(steps_apart(wanted, each.of(second)) <= (options.ulp or 0), np.inf, allowed)

    return Mismatches.of(first, second).beyond(tolerance)


def error_in_ulps(runs: Sequence[Arrays], truth: Arrays, baseline: Arrays) -> float | None:
    """The largest finite error of these runs; None without a float output.

    An element below its output's mean magnitude is measured in the last place of that mean: one
    that cancels to nearly 0 would otherwise show millions. For the same reason an output that is
    mere noise in the baseline counts only if there is no other.
    """
    floats = [n for n, true in enumerate(truth) if is_inexact(true.dtype)]
    meaningful = [n for n in floats if not typical(baseline[n]) > _NOISE * typical(truth[n])]
    errors = [
        _largest(distance(outputs[n], truth[n]) / _spacing(truth[n], outputs[n].dtype))
        for outputs in runs
        for n in meaningful or floats
    ]
    return max(errors, default=None)


def _spacing(true: Array, dtype: DType) -> Array:
    size = np.maximum(np.maximum(magnitude(true), typical(true)), smallest(dtype))
    return np.maximum(np.ldexp(epsilon(dtype) / 2, np.frexp(size)[1]), smallest(dtype))


def largest_difference(mismatches: Mismatches, first: Arrays) -> float:
    """Relative to the outputs `first`, and among those that are finite."""
    return max((_largest(each.size / scale_of(each, first)) for each in mismatches), default=0.0)


def scale_of(mismatch: Mismatch, outputs: Arrays) -> Array:
    return np.maximum(magnitude(mismatch.of(outputs)), typical(outputs[mismatch.output]))


def _largest(errors: Array) -> float:
    return float(np.max(errors, where=np.isfinite(errors), initial=0.0))


def _last_places(values: Array) -> Array | float:
    """What needs no explanation. In a coarse type, that many units could hide a real fault."""
    if epsilon(values.dtype) > _SINGLE:
        return smallest(values.dtype)
    return LAST_PLACES * ulp(values, values.dtype)
