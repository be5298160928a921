"""How far rounding alone moves each element of the baseline's outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.domains import bounds
from hloeval.evaluator.equivalence.elements import epsilon, exact, is_inexact
from hloeval.evaluator.equivalence.sampling.mismatches import Gap, Gaps
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, Side, Variant
from hloeval.evaluator.equivalence.sampling.variants.rounding_noise import Shake
from hloeval.programs.subject import Domain

MARGIN = 32
"""A difference counts as noise up to what errors of this many epsilons at each step cause."""
_JUMP_EPSILONS = 8
_NUDGES = 8
_SHAKES = 24


@dataclass(frozen=True)
class Noise:
    """Each method takes the gaps to be explained, and gives those that it cannot explain."""

    inputs: Arrays
    centre: Arrays
    """What the baseline gives on `inputs`, as exactly as is known."""
    rng: np.random.Generator

    def nudged(self, side: Side, domains: Sequence[Domain | None]) -> Iterator[list[Array]]:
        """Outputs for inputs that are a few units in the last place away. Compiles nothing."""
        if any(is_inexact(array.dtype) for array in self.inputs):
            for _ in range(_NUDGES):
                near = [self._nudge(*each) for each in zip(self.inputs, domains, strict=True)]
                if side.ends(near):
                    yield side(near)

    def beyond_drift(self, gaps: Gaps, shaken: Variant | None, coarsest: float) -> Gaps:
        """Noise that is proportional to the errors made. A large shake, scaled down, shows that
        and little else: a comparison that flips does not move the output any further for it."""
        gain = coarsest**-0.4
        for outputs in self._runs(shaken, Shake(gain), _NUDGES) if gaps else ():

            def drift(gap: Gap, outputs: Arrays = outputs) -> Array:
                moved = gap.between(outputs, self.centre)
                return np.where(np.isfinite(moved), moved * (MARGIN / gain), 0.0)

            if not (gaps := gaps.beyond(drift)):
                break
        return gaps

    def beyond_jumps(
        self, gaps: Gaps, shaken: Variant | None, spare_exact: bool, folding: float = 0.0
    ) -> Gaps:
        """All noise: also comparisons and conversions that rounding decides, and chaos.

        `folding` is the epsilon of the type in which a pass may have folded constants.
        """
        shake = Shake(_JUMP_EPSILONS, spare_exact, folding / 2)
        for outputs in self._runs(shaken, shake, _SHAKES) if gaps else ():
            if not (gaps := self.beyond_run(gaps, outputs, MARGIN / _JUMP_EPSILONS)):
                break
        return gaps

    def beyond_run(self, gaps: Gaps, outputs: Arrays, factor: float) -> Gaps:
        return gaps.beyond(lambda gap: factor * gap.between(outputs, self.centre))

    def _runs(self, shaken: Variant | None, shake: Shake, count: int) -> Iterator[list[Array]]:
        for _ in range(count):
            if shaken and (outputs := shaken([*self.inputs, *shake.arguments(self.rng)])):
                yield outputs

    def _nudge(self, array: Array, domain: Domain | None) -> Array:
        if not is_inexact(array.dtype):
            return array
        values = array if array.itemsize >= 4 else exact(array)
        steps = self.rng.integers(-2, 2, array.shape, np.int8, endpoint=True)
        values = values * (1 + steps * np.array(epsilon(array.dtype), values.real.dtype))
        if domain is not None and array.dtype.kind != "c":
            values = np.clip(values, *bounds(domain, array.dtype))
        near = np.asarray(values).astype(array.dtype, copy=False)
        return np.where(np.isfinite(near), near, array)
