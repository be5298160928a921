"""Measures one module's rounding error on one input, with as many runs as a ruling needs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import count

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.backend.compiled import Arrays
from hloeval.evaluator.equivalence.elements import distance, epsilon, exact, is_inexact
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.reference.arithmetic import WIDE, Arithmetic, Order, Random
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.interpreter import Settings
from hloeval.evaluator.equivalence.reference.state import OutOfFuel

AMPLIFICATION = 8
_LEAST_RUNS, MOST_RUNS = 6, 60
_PATIENCE = 4e8
"""The work of so many runs as written bounds their number."""
_LARGEST_NUDGED = 2**20


class Measurement:
    """Each list has an array for each output, with the largest error seen so far in each element.

    This class measures on the backend, for a module that the interpreter would take too long on.
    """

    def __init__(
        self,
        inputs: Arrays,
        written: Arrays,
        run: Callable[[Arrays], Arrays],
        run_wide: Callable[[Arrays], Arrays | None],
        work: float,
        seed: int,
    ) -> None:
        self.inputs, self.written = inputs, written
        self._run, self._run_wide, self._rng = run, run_wide, np.random.default_rng(seed)
        self._runs = iter(range(int(np.clip(_PATIENCE / (work + 1), _LEAST_RUNS, MOST_RUNS))))
        self.is_costly = work > 5 * _PATIENCE
        self.nearby = self._no_errors()
        """On inputs a few units in the last place away, since a run can be exact by luck."""
        self.sensitivity = self._no_errors()
        """How far the true value moves with the last bits of the inputs."""
        self.amplified = self._no_errors()
        """With errors of AMPLIFICATION times the size. It shows which comparisons can flip."""

    def _no_errors(self) -> list[Array]:
        return [np.broadcast_to(0.0, each.shape) for each in self.written]

    @cached_property
    def _wide(self) -> Arrays | None:
        with suppress(OutOfFuel):
            return self._run_wide(self.inputs)
        return None

    @property
    def has_truth(self) -> bool:
        """If not, the run as written stands in for it, and errors are how far runs spread."""
        return self._wide is not None

    @cached_property
    def truth(self) -> Arrays:
        """The outputs in higher precision."""
        return self._within_range(self._wide or self.written)

    @cached_property
    def error(self) -> list[Array]:
        return list(map(distance, self.written, self.truth))

    def refine(self) -> bool:
        """Makes one more run, if any is left."""
        if (number := next(self._runs, None)) is None:
            return False
        with suppress(OutOfFuel):
            self._sample(number)
        return True

    def _sample(self, number: int) -> None:
        inputs = nudged(self.inputs, self._rng)
        truth = self._run_wide(inputs) if self.has_truth else None
        errors = self.nearby if self.has_truth and type(self) is not Measurement else self.error
        _grow(errors, self._run(inputs), self._within_range(truth or self.truth))

    def refine_sensitivity(self) -> None:
        """The backend cannot take inputs of higher precision."""

    def note(self, outputs: Arrays) -> None:
        """Counts another run's errors too, such as the backend's."""
        _grow(self.error, outputs, self.truth)

    def _within_range(self, outputs: Arrays) -> Arrays:
        """A value that its type cannot hold is truly an overflow."""
        return [_overflowed(wide, own) for wide, own in zip(outputs, self.written, strict=True)]


class InterpretedMeasurement(Measurement):
    def __init__(
        self,
        module: Module,
        inputs: Arrays,
        written: Arrays,
        settings: Settings,
        work: float,
        seed: int,
        sums_narrow: bool = False,
    ) -> None:
        self._module, self._settings, self._sums_narrow = module, settings, sums_narrow
        self._seeds = count(seed * 1000)
        super().__init__(
            inputs,
            written,
            lambda x: self._in(Random(next(self._seeds), Order.SHUFFLED), x),
            lambda x: self._in(WIDE, x),
            5 * work,
            seed,
        )

    def _in(self, arithmetic: Arithmetic, inputs: Arrays) -> Arrays:
        settings = replace(self._settings, arithmetic=arithmetic)
        if inputs is not self.inputs:
            settings = replace(settings, known={}, skipped=())
        return self._module.interpreted(inputs, settings).outputs

    def _sample(self, number: int) -> None:
        seed, kind = next(self._seeds), number % 6
        if kind == 4:
            super()._sample(number)
            return
        is_amplified = kind in (2, 5)
        arithmetic = Random(
            seed,
            Order.WRITTEN if number == 0 else Order.SHUFFLED if kind in (0, 1, 5) else Order.EXACT,
            AMPLIFICATION if is_amplified else 0,
            flushes=kind == 0,
            sums_narrow=self._sums_narrow,
        )
        outputs = self._within_range(self._in(arithmetic, self.inputs))
        _grow(self.amplified if is_amplified else self.error, outputs, self.truth)

    def refine_sensitivity(self) -> None:
        graph, known = self._module.graph, {}
        for slot, array in zip(graph.main.arguments, self.inputs, strict=True):
            if is_inexact(array.dtype) and array.size <= _LARGEST_NUDGED:
                wide = WIDE.operand(array, array.dtype)
                known[slot] = wide + wide * epsilon(array.dtype) * self._rng.uniform(
                    -1, 1, array.shape
                )
        with suppress(OutOfFuel):
            settings = replace(self._settings, arithmetic=WIDE, known=known, skipped=())
            outputs = self._module.interpreted(self.inputs, settings).outputs
            _grow(self.sensitivity, self._within_range(outputs), self.truth)

    def moved_by(self, constants: Sequence[Node]) -> list[Array]:
        """How far the true outputs move if these constants are off by half a unit in the last
        place, as a constant is that was rounded."""
        moved = self._no_errors()
        for _ in range(2 if len(constants) == 1 else 4):
            known = dict(self._settings.known)
            for node in constants:
                assert node.value is not None
                value = node.value if any(node.value.strides) else np.asarray(node.value.flat[0])
                unit = np.ldexp(epsilon(node.dtype) / 4, np.frexp(abs(value))[1]) * (value != 0)
                off = WIDE.operand(value, node.dtype) + unit * self._rng.choice(
                    [-1, 1], value.shape
                )
                known[node.results[0]] = np.broadcast_to(off, node.shape)
            with suppress(OutOfFuel):
                settings = replace(self._settings, arithmetic=WIDE, known=known)
                outputs = self._module.interpreted(self.inputs, settings).outputs
                _grow(moved, self._within_range(outputs), self.truth)
        return moved


def nudged(inputs: Arrays, rng: np.random.Generator) -> Arrays:
    """With other last bits in each float. Huge arrays, such as weights, are not copied for it."""

    def nudge(array: Array) -> Array:
        if not is_inexact(array.dtype) or array.size > _LARGEST_NUDGED:
            return array
        factors = 1 + epsilon(array.dtype) * rng.integers(-2, 3, array.shape)
        moved = np.asarray(exact(array) * factors).astype(array.dtype)
        return np.where(np.isfinite(moved), moved, array)

    return [nudge(array) for array in inputs]


def _grow(errors: list[Array], outputs: Arrays, truth: Arrays) -> None:
    for position, pair in enumerate(zip(outputs, truth, strict=True)):
        errors[position] = np.maximum(errors[position], distance(*pair))


def _overflowed(wide: Array, own: Array) -> Array:
    if wide.dtype == own.dtype or not is_inexact(own.dtype):
        return wide
    if not (is_beyond := abs(wide) > float(ml_dtypes.finfo(own.dtype).max)).any():
        return wide
    return np.where(is_beyond, wide.astype(own.dtype).astype(wide.dtype), wide)
