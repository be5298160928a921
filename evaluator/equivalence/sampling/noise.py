"""How far rounding alone moves each element of a module's outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.domains import bounds
from hloeval.evaluator.equivalence.elements import epsilon, exact, is_inexact
from hloeval.evaluator.equivalence.sampling.mismatches import Mismatch, Mismatches
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, Runnable, Variant
from hloeval.evaluator.equivalence.sampling.variants.rounding_noise import Level
from hloeval.programs.subject import Domain

MARGIN = 32
"""A difference counts as noise up to what errors of this many epsilons at each step cause."""
_JUMP_EPSILONS = 8
_PERTURBATIONS = 8
_NOISY_RUNS = 24


@dataclass(frozen=True)
class Noise:
    """Each `beyond` takes mismatches, and gives those that it cannot explain."""

    inputs: Arrays
    centre: Arrays
    """What the module gives on `inputs`, as exactly as is known."""
    rng: np.random.Generator

    def nearby(self, domains: Sequence[Domain | None]) -> Iterator[list[Array]]:
        """Inputs that are a few units in the last place away."""
        if any(is_inexact(array.dtype) for array in self.inputs):
            for _ in range(_PERTURBATIONS):
                yield [self._perturb(*each) for each in zip(self.inputs, domains, strict=True)]

    def perturbed(
        self, module: Runnable, domains: Sequence[Domain | None]
    ) -> Iterator[list[Array]]:
        """The outputs for those. Compiles nothing."""
        return (module(near) for near in self.nearby(domains) if module.ends(near))

    def beyond_drift(
        self, mismatches: Mismatches, noisy: Variant | None, coarsest: float, size: float = MARGIN
    ) -> Mismatches:
        """Noise that is proportional to the errors made. Much noise, scaled down, shows that and
        little else. A move is no drift if far less noise causes it too, as when a zero distance
        becomes a tiny one, and its inverse explodes. Errors of `size` epsilons are allowed."""
        gain = coarsest**-0.4
        slight = next(self.runs(noisy, Level(MARGIN), 1), self.centre) if mismatches else ()
        for outputs in self.runs(noisy, Level(gain), _PERTURBATIONS) if mismatches else ():

            def drift(mismatch: Mismatch, outputs: Arrays = outputs) -> Array:
                moved = mismatch.between(outputs, self.centre)
                grows = moved > np.sqrt(gain / MARGIN) * mismatch.between(slight, self.centre)
                return np.where(np.isfinite(moved) & grows, moved * (size / gain), 0.0)

            if not (mismatches := mismatches.beyond(drift)):
                break
        return mismatches

    def beyond_jumps(
        self, mismatches: Mismatches, noisy: Variant | None, spare_exact: bool
    ) -> Mismatches:
        """All noise: also comparisons and conversions that rounding decides, and chaos."""
        level = Level(_JUMP_EPSILONS, spare_exact, folds=True)
        for outputs in self.runs(noisy, level, _NOISY_RUNS) if mismatches else ():
            if not (mismatches := self.beyond_run(mismatches, outputs, MARGIN / _JUMP_EPSILONS)):
                break
        return mismatches

    def beyond_run(self, mismatches: Mismatches, outputs: Arrays, factor: float) -> Mismatches:
        return mismatches.beyond(lambda mismatch: factor * mismatch.between(outputs, self.centre))

    def runs(self, noisy: Variant | None, level: Level, count: int) -> Iterator[list[Array]]:
        for _ in range(count):
            if noisy and (outputs := noisy([*self.inputs, *level.arguments(self.rng)])):
                yield outputs

    def _perturb(self, array: Array, domain: Domain | None) -> Array:
        if not is_inexact(array.dtype):
            return array
        values = array if array.itemsize >= 4 else exact(array)
        steps = self.rng.integers(-2, 2, array.shape, np.int8, endpoint=True)
        values = values * (1 + steps * np.array(epsilon(array.dtype), values.real.dtype))
        if domain is not None and array.dtype.kind != "c":
            values = np.clip(values, *bounds(domain, array.dtype))
        near = np.asarray(values).astype(array.dtype, copy=False)
        return np.where(np.isfinite(near), near, array)
