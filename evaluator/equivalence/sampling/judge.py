"""Decides whether the differences between two runs on one input are rounding or a fault.

An excuse is local: it applies to an element only if its cause lies in what that element is computed
from, and differs between the two modules. So each is tested by running a variant with that cause
turned up, and seeing whether the element moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import (
    distance,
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
from hloeval.evaluator.equivalence.sampling.mismatches import Mismatch, Mismatches
from hloeval.evaluator.equivalence.sampling.noise import MARGIN, Noise
from hloeval.evaluator.equivalence.sampling.pair import DOUBLE, Pair
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, NoOracle, Runnable, Variant
from hloeval.evaluator.equivalence.sampling.variants.forms import Form, Probe
from hloeval.evaluator.equivalence.sampling.variants.rounding_noise import Level
from hloeval.programs.subject import Domain

_SINGLE = epsilon(np.dtype(np.float32))
_LAST_PLACES = 4
_LESS_ACCURATE = 16
"""How many times the baseline's error the candidate's may be."""
_WIDE_SHARE = 2.0**-19
"""Of the error of an f32 run, f64 keeps 2^-29. This is that, with a margin of 1,000."""
_BASELINE, _CANDIDATE = 0, 1
_NONE = Mismatches([])


class Cause(Enum):
    """Why a difference is a fault. Each value is the reason that the user reads."""

    TOLERANCE = "that is outside the given tolerance"
    UNEXPLAINED = "rounding does not explain that"
    FORMULA = "the difference remains in f64"
    PRECISION = "they agree in f64, but the candidate loses precision or range"
    INTEGER = "they agree in f64, but only one of them rounds on the way to this integer"
    SHARED = "rounding does not explain that, since both modules round alike there"
    ORDER = "the arithmetic was reordered, which --strict-fp forbids"


@dataclass(frozen=True)
class Judgement:
    identical: bool = False
    faults: Mismatches = field(default_factory=lambda: _NONE)
    cause: Cause | None = None
    ill_conditioned: Mismatches = field(default_factory=lambda: _NONE)
    """Elements that rounding moves so far that a fault could hide there."""
    max_error: float = 0.0


@dataclass(frozen=True)
class Judge:
    pair: Pair
    domains: Sequence[Domain | None]
    options: CheckOptions
    judges_xla: bool = False
    """The pair is two compilations of one module. The second may not vouch for itself."""

    def with_modules(self, baseline: Runnable, candidate: Runnable) -> "Judge":
        return replace(self, pair=self.pair.with_modules(baseline, candidate))

    def is_miscompiled(
        self, module: Runnable, inputs: Arrays, plain: Arrays, optimized: Arrays
    ) -> bool:
        judge = Judge(
            Pair.of_compilations(module), self.domains, CheckOptions(self.options.seed), True
        )
        return bool(judge(inputs, plain, optimized).faults)

    def __call__(self, inputs: Arrays, a: Arrays, b: Arrays) -> Judgement:
        """`a` and `b` are what the baseline and the candidate gave."""
        if not (mismatches := Mismatches.of(a, b)):
            return Judgement(identical=True)
        if self.options.has_tolerance:
            faults = mismatches.beyond(lambda each: self._tolerance(each, a, b))
            judgement = Judgement(faults=faults, cause=Cause.TOLERANCE)
        elif suspects := mismatches.beyond(lambda each: _last_places(each.of(a))):
            judgement = _Case(self, inputs, a, b).judge(suspects)
        else:
            judgement = Judgement()
        return replace(
            judgement, max_error=largest_error(mismatches.without(judgement.ill_conditioned), a)
        )

    def _tolerance(self, mismatch: Mismatch, a: Arrays, b: Arrays) -> Array | float:
        options, wanted = self.options, mismatch.of(a)
        if not is_inexact(wanted.dtype):
            return 0.0
        allowed = (options.atol or 0.0) + (options.rtol or 0.0) * magnitude(wanted)
        return np.where(steps_apart(wanted, mismatch.of(b)) <= (options.ulp or 0), np.inf, allowed)

    def beyond_perturbations(self, inputs: Arrays, mismatches: Mismatches, a: Arrays) -> Mismatches:
        """Without the elements that are mere rounding noise, as a gradient that should be zero is.

        Inputs 2 ULP away move those as far. That compiles nothing, but also excuses a broken tie,
        so it is only for a pair that is proved.
        """
        noise = Noise(inputs, a, np.random.default_rng(self.options.seed))
        finite = mismatches.where(lambda each: np.isfinite(each.size))
        left = finite.afresh()
        for outputs in noise.perturbed(self.pair.baseline, self.domains):
            if not (left := noise.beyond_run(left, outputs, _LESS_ACCURATE)):
                break
        return mismatches.without(finite.without(left))

    def responds(self, inputs: Arrays, output: int) -> bool:
        """Whether this input could have shown a fault: errors at the changed ops move most of the
        output, and only slightly. One that saturates the program does not."""
        form = Form(self.pair.limit if self.pair.can_widen else None, True, Probe.NOISE)
        noisy = self.pair.variant(_BASELINE, form) or self.pair.variant(_CANDIDATE, form)
        noise = Noise(inputs, (), np.random.default_rng(self.options.seed))
        runs = [outputs[output] for n in (0, MARGIN) for outputs in noise.runs(noisy, Level(n), 1)]
        if len(runs) < 2 or not is_inexact(runs[0].dtype):
            return True
        moved, scale = distance(*runs), np.maximum(magnitude(runs[0]), typical(runs[0]))
        return bool(
            2 * np.count_nonzero((moved > 0) & (moved <= _slight(self.pair) * scale)) > moved.size
        )


class _Case:
    """One input on which the two modules differ."""

    def __init__(self, judge: Judge, inputs: Arrays, a: Arrays, b: Arrays) -> None:
        self._judge, self._pair, self._inputs, self._a, self._b = judge, judge.pair, inputs, a, b

    def judge(self, suspects: Mismatches) -> Judgement:
        if (wide := self._wide()) is None:
            left = self._beyond_perturbations(suspects, self._a)
            judgement = self._beyond_noise(left, Form(), self._a, self._b, Cause.UNEXPLAINED)
        else:
            judgement = self._in_f64(suspects, *wide)
            if not judgement.faults:
                judgement = self._precision(
                    suspects.without(judgement.ill_conditioned), judgement, *wide
                )
        if judgement.faults or self._judge.judges_xla:
            return judgement
        return replace(
            judgement,
            faults=self._without_local_cause(suspects, wide and wide[0]),
            cause=Cause.SHARED,
        )

    def _wide(self) -> tuple[Arrays, Arrays] | None:
        try:
            return (
                self._pair.run_both(Form(self._pair.limit), self._inputs)
                if self._pair.can_widen
                else None
            )
        except NoOracle as error:
            self._pair.baseline.runner.notices.append(str(error))
            return None

    def _in_f64(self, suspects: Mismatches, wide_a: Arrays, wide_b: Arrays) -> Judgement:
        """Rounding errors shrink by 2^29 in f64, and a wrong formula stays as wrong."""

        def expected(each: Mismatch) -> Array:
            error = each.between(self._a, wide_a) + each.between(self._b, wide_b)
            rounding = 2 * MARGIN * DOUBLE * magnitude(each.of(wide_a))
            floor = smallest(self._a[each.output].dtype)
            return np.where(np.isfinite(error), _WIDE_SHARE * error, 0.0) + rounding + floor

        left = suspects.between(wide_a, wide_b).beyond(expected)
        if self._pair.baseline.compiles_slowly and (faults := self._steady(left, wide_a, wide_b)):
            return Judgement(faults=faults, cause=Cause.FORMULA)
        return self._beyond_noise(left, Form(self._pair.limit), wide_a, wide_b, Cause.FORMULA)

    def _steady(self, mismatches: Mismatches, wide_a: Arrays, wide_b: Arrays) -> Mismatches:
        """Those that are as large in both precisions and on inputs nearby. Rounding, a tie or chaos
        would make another difference each time, so these need no variant with noise."""

        def rounding(each: Mismatch) -> Array:
            error = each.between(self._a, wide_a) + each.between(self._b, wide_b)
            least = self._pair.coarsest * _scale(each, self._a)
            return np.asarray(_LESS_ACCURATE * (error + least))

        mismatches = mismatches.beyond(rounding).where(lambda each: np.isfinite(each.size))
        is_moved = False
        for near in self._noise(wide_a).nearby(self._judge.domains):
            if not mismatches or not (runs := self._pair.run_both(Form(self._pair.limit), near)):
                return _NONE
            mismatches, is_moved = mismatches.where(partial(_is_as_large, *runs)), True
        return mismatches if is_moved else _NONE

    def _precision(
        self, suspects: Mismatches, so_far: Judgement, wide_a: Arrays, wide_b: Arrays
    ) -> Judgement:
        """The candidate may be more accurate than the baseline, but not much less."""
        a, b, noise = self._a, self._b, self._noise(wide_a)
        errors = suspects.between(b, wide_b).beyond(
            lambda each: _LESS_ACCURATE * ulp(each.of(a), a[each.output].dtype)
        )
        errors = self._beyond_perturbations(noise.beyond_run(errors, a, _LESS_ACCURATE), wide_a)
        errors = self._beyond_range(errors, Form()).afresh()
        errors = noise.beyond_jumps(
            errors, self._noisy(errors, _BASELINE, Form()), spare_exact=False
        )
        if faults := self._beyond_poles(errors, Form(), wide_a, b, spare_exact=False):
            return replace(so_far, faults=faults, cause=Cause.PRECISION)
        # No integer is more accurate than another, so rounding must be able to move it either way.
        integers = suspects.where(
            lambda each: np.full(len(each.at), not is_inexact(a[each.output].dtype))
        )
        integers = self._beyond_range(integers.between(a, wide_a).beyond(lambda _: 0.0), Form())
        noisy = self._noisy(integers, _CANDIDATE, Form())
        faults = self._noise(wide_b).beyond_jumps(integers, noisy, spare_exact=False)
        return replace(so_far, faults=faults, cause=Cause.INTEGER)

    def _without_local_cause(self, suspects: Mismatches, wide_a: Arrays | None) -> Mismatches:
        """The steps so far let any op's rounding excuse an element, since XLA may fuse even shared
        ops differently. A large difference must come from a changed op: here the others round
        alike on both sides, as `x * 0.1` does before `> c` and `>= c`."""
        suspects, is_wide = suspects.far_apart(self._a), wide_a is not None
        if not suspects or not any(sites.has_unchanged for sites in self._pair.sites):
            return _NONE
        form = Form(self._pair.limit if is_wide else None, is_local=True)
        if (
            runs := self._pair.run_both(form if is_wide else Runnable.unfused, self._inputs)
        ) is None:
            return _NONE
        left = suspects.between(*runs).where(
            lambda each: 2 * each.size >= each.between(self._a, self._b)
        )
        left = self._beyond_noise(left, form, *runs, Cause.SHARED).faults
        left = self._beyond_range(left, Form())
        return left if wide_a is None else self._beyond_cancellation(left, wide_a)

    def _beyond_cancellation(self, mismatches: Mismatches, wide_a: Arrays) -> Mismatches:
        """A shared op's error can reach an element on one side only, as that of `a*c` does when
        `a*b + a*c` is factored and `a*c` has another user. Unlike a broken tie, that is drift."""
        mismatches, size = mismatches.afresh(), _LAST_PLACES * self._pair.coarsest / DOUBLE
        for side in (_BASELINE, _CANDIDATE):
            noisy = self._noisy(mismatches, side, Form(self._pair.limit))
            mismatches = self._noise(wide_a).beyond_drift(mismatches, noisy, DOUBLE, size)
        return mismatches

    def _beyond_perturbations(self, mismatches: Mismatches, centre: Arrays) -> Mismatches:
        """Lest the baseline be exact by luck, it also runs on inputs 2 ULP away. Those break ties
        and cross thresholds too, so only small moves count."""
        runs = self._noise(centre).perturbed(self._pair.baseline, self._judge.domains)
        for outputs in runs if mismatches else ():

            def moved(each: Mismatch, outputs: Arrays = outputs) -> Array:
                size = _LESS_ACCURATE * each.between(outputs, centre)
                return np.where(
                    size <= np.sqrt(self._pair.coarsest) * _scale(each, self._a), size, 0.0
                )

            if not (mismatches := mismatches.beyond(moved)):
                break
        return mismatches

    def _beyond_noise(
        self, mismatches: Mismatches, form: Form, a: Arrays, b: Arrays, cause: Cause
    ) -> Judgement:
        """`a` and `b` are the outputs of the two modules in this form."""
        mismatches = mismatches.afresh()
        noise, noisy = self._noise(a), self._noisy(mismatches, _BASELINE, form)
        unclear = noise.beyond_drift(
            mismatches, noisy, self._pair.coarsest if form.widened is None else DOUBLE
        )
        left = noise.beyond_jumps(unclear, noisy, spare_exact=True)
        left = self._beyond_poles(self._beyond_range(left, form), form, a, b, spare_exact=True)
        slight = _slight(self._pair)
        unclear = unclear.without(left).where(
            lambda each: each.size > slight * _scale(each, self._a)
        )
        return Judgement(faults=left, cause=cause, ill_conditioned=unclear)

    def _beyond_range(self, mismatches: Mismatches, form: Form) -> Mismatches:
        """Whether a partial sum or product overflows or vanishes depends on the order alone."""
        pair, inputs = self._pair, self._inputs
        for side in (_CANDIDATE, _BASELINE) if mismatches else ():
            outputs = (
                pair.sites[_BASELINE].reordered_outputs & pair.sites[_CANDIDATE].reordered_outputs
            )
            if not any(each.output in outputs for each in mismatches):
                break
            reduced = pair.variant(side, replace(form, probe=Probe.RANGE))
            off, on = (reduced and reduced([*inputs, np.array(n)]) for n in (False, True))
            module = (pair.baseline, pair.candidate)[side]
            unclamped = module.plain if form.widened is None else pair.variant(side, form)
            if off and on and unclamped and (usual := unclamped(inputs)):
                mismatches = mismatches.beyond(partial(_moved_by_range, outputs, usual, off, on))
        return mismatches

    def _beyond_poles(
        self, mismatches: Mismatches, form: Form, a: Arrays, b: Arrays, spare_exact: bool
    ) -> Mismatches:
        """Beside a pole, as in `1 / (x - y)`, one order can land nearer to it than any noise takes
        the other. There the candidate's own noise counts too."""

        def is_singular(each: Mismatch) -> Array:
            if not is_inexact(b[each.output].dtype):
                return np.zeros(len(each.at), np.bool_)
            has_no_digits = 2 * each.allowed > np.abs(exact(each.of(a)))
            return np.asarray(has_no_digits | ~np.isfinite(each.of(b)))

        if self._judge.judges_xla or not (singular := mismatches.where(is_singular)):
            return mismatches
        # Measured from the same code without noise, lest a fault of XLA's pass for noise.
        noisy = self._noisy(singular, _CANDIDATE, form)
        quiet = next(self._noise(b).runs(noisy, Level(0), 1), b)
        left = self._noise(quiet).beyond_jumps(singular, noisy, spare_exact)
        return mismatches.without(singular.without(left))

    def _noisy(self, mismatches: Mismatches, side: int, form: Form) -> Variant | None:
        """Compiled only if there is something to explain."""
        return self._pair.variant(side, replace(form, probe=Probe.NOISE)) if mismatches else None

    def _noise(self, centre: Arrays) -> Noise:
        return Noise(self._inputs, centre, np.random.default_rng(self._judge.options.seed))


def largest_error(mismatches: Mismatches, a: Arrays) -> float:
    """The largest relative difference that is finite."""
    errors = (each.size / _scale(each, a) for each in mismatches)
    return max(
        (float(each.max(where=np.isfinite(each), initial=0.0)) for each in errors), default=0.0
    )


def _moved_by_range(
    outputs: frozenset[int], usual: Arrays, off: Arrays, on: Arrays, mismatch: Mismatch
) -> Array | float:
    """The allowance from runs with the reduced range off and on. It is unlimited for an element
    that the reduced range changes beyond recognition."""
    if mismatch.output not in outputs:
        return 0.0
    least = np.minimum(magnitude(mismatch.of(usual)), magnitude(mismatch.of(on)))
    return np.where(mismatch.between(usual, on) > least, np.inf, 4 * mismatch.between(off, on))


def _is_as_large(first: Arrays, second: Arrays, mismatch: Mismatch) -> Array:
    return np.asarray(abs(mismatch.between(first, second) - mismatch.size) < mismatch.size / 4)


def _slight(pair: Pair) -> float:
    """A relative difference below this could hide no fault of note."""
    return max(1e-3, 2 * _LAST_PLACES * pair.coarsest)


def _last_places(values: Array) -> Array | float:
    """What needs no explanation. In a coarse type, that many units could hide a real fault."""
    if epsilon(values.dtype) > _SINGLE:
        return smallest(values.dtype)
    return _LAST_PLACES * ulp(values, values.dtype)


def _scale(mismatch: Mismatch, outputs: Arrays) -> Array:
    return np.maximum(magnitude(mismatch.of(outputs)), typical(outputs[mismatch.output]))
