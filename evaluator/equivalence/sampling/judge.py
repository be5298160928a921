"""Decides whether the differences between two runs on one input are rounding or a fault."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hloeval.common.dtypes import MLIR_NAMES, Array
from hloeval.evaluator.equivalence.elements import (
    epsilon,
    exact,
    is_inexact,
    magnitude,
    smallest,
    steps_apart,
    typical,
    ulp,
)
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.mismatches import Gap, Gaps, far_apart
from hloeval.evaluator.equivalence.sampling.noise import MARGIN, Noise
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, Side, Variant
from hloeval.programs.subject import Domain

_DOUBLE = epsilon(np.dtype(np.float64))
_SINGLE = epsilon(np.dtype(np.float32))
_LAST_PLACES = 4
_LESS_ACCURATE = 16
"""How many times the baseline's error the candidate's may be."""
_WIDE_SHARE = 2.0**-19
"""Of the error of an f32 run, f64 keeps 2^-29. This is that, with a margin of 1,000."""
_NEUTRAL = {-1.0, 0.0, 1.0}


@dataclass(frozen=True)
class Judgement:
    identical: bool = False
    faults: Gaps = field(default_factory=lambda: Gaps([]))
    reason: str = ""
    blurred: Gaps = field(default_factory=lambda: Gaps([]))
    """Elements that rounding moves so far that a fault could hide there."""
    max_error: float = 0.0


class Judge:
    def __init__(
        self,
        baseline: Side,
        candidate: Side,
        domains: Sequence[Domain | None],
        options: CheckOptions,
    ) -> None:
        self.baseline, self.candidate = baseline, candidate
        self._domains, self._options = domains, options
        self._coarsest = max(map(epsilon, baseline.facts.inexact), default=_DOUBLE)
        self._folded = bool((baseline.facts.floats ^ candidate.facts.floats) - _NEUTRAL)
        self._trusts_run = True
        """Whether a variant that does better than the candidate's own run may excuse that run."""

    @property
    def downcasts(self) -> list[str]:
        """The candidate's float types that are coarser than any of the baseline's."""
        dtypes = self.candidate.facts.inexact
        return sorted(MLIR_NAMES[dtype] for dtype in dtypes if epsilon(dtype) > self._coarsest)

    def with_sides(self, baseline: Side, candidate: Side) -> "Judge":
        return Judge(baseline, candidate, self._domains, self._options)

    def is_miscompiled(self, side: Side, inputs: Arrays, plain: Arrays, optimized: Arrays) -> bool:
        judge = Judge(side.plain, side, self._domains, CheckOptions(self._options.seed))
        judge._trusts_run = False
        faults = judge(inputs, plain, optimized).faults
        # XLA too may sum in another order, which can overflow where the first does not.
        if faults and (variant := side.cramped()) and (cramped := variant(inputs)) is not None:
            faults = faults.without(far_apart(plain, cramped))
        return bool(faults)

    def __call__(self, inputs: Arrays, a: Arrays, b: Arrays) -> Judgement:
        """`a` and `b` are what the baseline and the candidate gave."""
        if not (gaps := Gaps.of(a, b)):
            return Judgement(identical=True)
        if self._options.has_tolerance:
            faults = gaps.beyond(lambda gap: self._tolerance(gap, a, b))
            reason, blurred = "that is outside the given tolerance", Gaps([])
        else:
            suspects = gaps.beyond(lambda gap: _last_places(gap.of(a)))
            faults, reason, blurred = self._measure(suspects, inputs, a, b)
        errors = [_relative(gap, a) for gap in (gaps.without(blurred) if blurred else gaps)]
        return Judgement(False, faults, reason, blurred, max(errors, default=0.0))

    def _tolerance(self, gap: Gap, a: Arrays, b: Arrays) -> Array | float:
        options, wanted = self._options, gap.of(a)
        if not is_inexact(wanted.dtype):
            return 0.0
        allowed = (options.atol or 0.0) + (options.rtol or 0.0) * magnitude(wanted)
        return np.where(steps_apart(wanted, gap.of(b)) <= (options.ulp or 0), np.inf, allowed)

    def _measure(self, gaps: Gaps, inputs: Arrays, a: Arrays, b: Arrays) -> tuple[Gaps, str, Gaps]:
        """The faults, the reason, and the blurred elements."""
        if not gaps:
            return gaps, "", gaps
        note = f"; the candidate computes in {', '.join(self.downcasts)}" if self.downcasts else ""
        if (wide := self._wide(inputs)) is None:
            faults, blurred = self._at_own_precision(gaps, inputs, a, b)
            return faults, "rounding does not explain that" + note, blurred
        faults, blurred = self._in_f64(gaps, inputs, a, b, *wide)
        if faults:
            return faults, "the difference remains in f64" + note, blurred
        faults = self._lost_precision(
            gaps.without(blurred) if blurred else gaps, inputs, a, b, *wide
        )
        return faults, "they agree in f64, but the candidate loses precision or range", blurred

    def _wide(self, inputs: Arrays) -> tuple[Arrays, Arrays] | None:
        if self._coarsest == _DOUBLE:
            return None
        return self.run_both(lambda side: side.wide(self._coarsest), inputs)

    def run_both(
        self, form: Callable[[Side], Variant | None], inputs: Arrays
    ) -> tuple[Arrays, Arrays] | None:
        """The outputs of one variant of each side, or None if either gives none."""
        runs = []
        for side in (self.baseline, self.candidate):
            if not (variant := form(side)) or (outputs := variant(inputs)) is None:
                return None
            runs.append(outputs)
        return runs[0], runs[1]

    def _in_f64(
        self, gaps: Gaps, inputs: Arrays, a: Arrays, b: Arrays, wide_a: Arrays, wide_b: Arrays
    ) -> tuple[Gaps, Gaps]:
        def expected(gap: Gap) -> Array:
            error = gap.between(a, wide_a) + gap.between(b, wide_b)
            rounding = 2 * MARGIN * _DOUBLE * magnitude(gap.of(wide_a))
            floor = smallest(a[gap.output].dtype)
            return np.where(np.isfinite(error), _WIDE_SHARE * error, 0.0) + rounding + floor

        gaps = gaps.between(wide_a, wide_b).beyond(expected)
        return self._beyond_noise(gaps, self._noise(inputs, wide_a), wide_b, a, is_wide=True)

    def _at_own_precision(
        self, gaps: Gaps, inputs: Arrays, a: Arrays, b: Arrays
    ) -> tuple[Gaps, Gaps]:
        noise = self._noise(inputs, a)
        for outputs in noise.nudged(self.baseline, self._domains):
            # A nudge also breaks ties and crosses thresholds, so only small moves count here.
            def moved(gap: Gap, outputs: Arrays = outputs) -> Array:
                size = _LESS_ACCURATE * gap.between(outputs, a)
                return np.where(size <= np.sqrt(self._coarsest) * _scale(gap, a), size, 0.0)

            if not (gaps := gaps.beyond(moved)):
                break
        return self._beyond_noise(gaps, noise, b, a, is_wide=False)

    def _beyond_noise(
        self, gaps: Gaps, noise: Noise, theirs: Arrays, a: Arrays, is_wide: bool
    ) -> tuple[Gaps, Gaps]:
        """The faults, and the blurred elements."""
        unclear = gaps
        if (
            gaps
            and self.baseline.facts.has_long_product
            and _can_leave_range(noise.inputs, is_wide, self._coarsest)
        ):
            gaps = gaps.where(lambda gap: ~_out_of_range(gap.of(noise.centre), gap.of(theirs)))
        if gaps and self.baseline.facts.inexact:
            folding = self._coarsest if is_wide and self._folded else 0.0
            shaken = self.baseline.shaken(self._coarsest if is_wide else None, folding > 0)
            left = noise.beyond_drift(gaps, shaken, _DOUBLE if is_wide else self._coarsest)
            unclear = unclear.without(gaps.without(left))
            gaps = noise.beyond_jumps(left, shaken, spare_exact=True, folding=folding)
            gaps = self._beyond_poles(gaps, noise, theirs, is_wide, spare_exact=True)
        slight = max(1e-3, 2 * _LAST_PLACES * self._coarsest)
        return gaps, unclear.without(gaps).where(lambda gap: gap.size > slight * _scale(gap, a))

    def _lost_precision(
        self, gaps: Gaps, inputs: Arrays, a: Arrays, b: Arrays, wide_a: Arrays, wide_b: Arrays
    ) -> Gaps:
        noise = self._noise(inputs, wide_a)
        gaps = gaps.between(b, wide_b).beyond(
            lambda gap: _LESS_ACCURATE * ulp(gap.of(a), a[gap.output].dtype)
        )
        gaps = noise.beyond_run(gaps, a, _LESS_ACCURATE)
        for outputs in noise.nudged(self.baseline, self._domains) if gaps else ():
            if not (gaps := noise.beyond_run(gaps, outputs, _LESS_ACCURATE)):
                break
        # Whether a partial sum or product overflows or vanishes depends on the order alone.
        is_asked = gaps and self._trusts_run
        unbounded = self.candidate.wide(self._coarsest, simulate=True) if is_asked else None
        if unbounded and (simulated := unbounded(inputs)) is not None:
            gaps = gaps.nearer(simulated, wide_b)
        if not gaps:
            return gaps
        gaps = noise.beyond_jumps(gaps, self.baseline.shaken(None, False), spare_exact=False)
        return self._beyond_poles(gaps, noise, b, is_wide=False, spare_exact=False)

    def _beyond_poles(
        self, gaps: Gaps, noise: Noise, theirs: Arrays, is_wide: bool, spare_exact: bool
    ) -> Gaps:
        """Beside a pole, as in `1 / (a - b)`, one order can land nearer to it than any shake of
        the other does. There the candidate's own noise counts too."""

        def is_singular(gap: Gap) -> Array:
            if not is_inexact(theirs[gap.output].dtype):
                return np.zeros(len(gap.at), np.bool_)
            has_no_digits = 2 * gap.allowed > np.abs(exact(gap.of(noise.centre)))
            return np.asarray(has_no_digits | ~np.isfinite(gap.of(theirs)))

        if not self._trusts_run or not (singular := gaps.where(is_singular)):
            return gaps
        shaken = self.candidate.shaken(self._coarsest if is_wide else None, False)
        left = replace(noise, centre=theirs).beyond_jumps(singular, shaken, spare_exact)
        return gaps.without(singular.without(left))

    def _noise(self, inputs: Arrays, centre: Arrays) -> Noise:
        return Noise(inputs, centre, np.random.default_rng(self._options.seed))


def _last_places(values: Array) -> Array | float:
    """What needs no explanation. In a coarse type, that many units could hide a real fault."""
    if epsilon(values.dtype) > _SINGLE:
        return smallest(values.dtype)
    return _LAST_PLACES * ulp(values, values.dtype)


def _scale(gap: Gap, outputs: Arrays) -> Array:
    return np.maximum(magnitude(gap.of(outputs)), typical(outputs[gap.output]))


def _relative(gap: Gap, a: Arrays) -> float:
    errors = gap.size / _scale(gap, a)
    return float(errors.max(where=np.isfinite(errors), initial=0.0))


def _can_leave_range(inputs: Arrays, is_wide: bool, coarsest: float) -> bool:
    """Whether the inputs are many or extreme enough for a product of them to overflow."""
    sizes = (magnitude(array) for array in inputs)
    logarithm = sum(float(np.abs(np.log(each[each > 0])).sum()) for each in sizes)
    return logarithm > (300 if is_wide or coarsest == _DOUBLE else 8)


def _out_of_range(a: Array, b: Array) -> Array:
    """Where one order of a product has met `0 * inf`, or neither stayed in range."""
    if not is_inexact(a.dtype):
        return np.zeros(a.shape, np.bool_)
    is_lost = [magnitude(each) <= np.sqrt(smallest(each.dtype)) for each in (a, b)]
    return np.asarray(np.isnan(exact(a)) | np.isnan(exact(b)) | (is_lost[0] & is_lost[1]))
