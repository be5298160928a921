"""What a module means on one input, and which elements of another run contradict that."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.backend.compiled import Arrays, ModuleError
from hloeval.evaluator.equivalence.case import Case
from hloeval.evaluator.equivalence.elements import distance, epsilon, exact, is_inexact
from hloeval.evaluator.equivalence.judge import BASELINE, Execution, Judge
from hloeval.evaluator.equivalence.measurement import Measurement
from hloeval.evaluator.equivalence.mismatches import Mismatch, Mismatches
from hloeval.evaluator.equivalence.reference.arithmetic import Order, Random
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.interpreter import Settings
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.reference.watch import accumulates

_LEANINGS = (1, -1, 0, 0, 0, 0)
_FUSED_RUNS = 8
_SPREAD = 4
"""How many times as far as those runs move an element, another way of computing it may."""


@dataclass(frozen=True)
class _NeverExact(Random):
    """Also moves exact results. XLA divides by 49 as it multiplies by 1/49, which is not exact."""

    leaning: int = 0
    """All results go up in size, or all down, or with 0 each its own way."""

    def rounded(self, values: Array, dtype: DType, lost: Array | None = None) -> Array:
        way = self.leaning or self._uniform(np.abs(values).astype(np.float64)) * 1.5
        return super().rounded(values * (1 + values.real.dtype.type(epsilon(dtype)) * way), dtype)


@dataclass(frozen=True)
class _Fused(Random):
    """Rounds equal values apart, as happens when only one of two equal products is fused."""

    def _uniform(self, values: Array) -> Array:
        return np.asarray(self.rng.uniform(-1, 1, np.shape(values)), values.dtype)


class Reference:
    """The module's run as it is written."""

    def __init__(self, judge: Judge, inputs: Arrays, execution: Execution) -> None:
        self._judge, self.inputs, self.execution = judge, inputs, execution
        self.outputs = execution.run.outputs
        self.case = Case(judge, inputs, (execution, execution))

    @cached_property
    def measurement(self) -> Measurement:
        return self.case.measurement(BASELINE, is_local=False, sums_narrow=True)

    def contradicted_by(self, outputs: Arrays) -> Mismatches:
        """The elements that no rounding and no order of a sum explains."""
        options = self._judge.options
        if options.has_tolerance:
            return rule.beyond_tolerance(self.outputs, outputs, options)
        if not (suspects := rule.noticeable(self.outputs, outputs)):
            return suspects
        if wrong := rule.less_accurate(suspects, self.measurement, outputs):
            wrong = self._beyond_other_roundings(wrong.between(self.outputs, outputs))
            wrong = self._beyond_fusing(wrong, outputs)
        return wrong or self._hidden_overflows(suspects, outputs)

    def depends_on_zero_signs(self, elements: Mismatches) -> bool:
        if (unsigned := self.case.with_unsigned_zeros()) is None:
            return False
        return not elements.without(Mismatches.of(self.outputs, unsigned.outputs[BASELINE]))

    def _beyond_other_roundings(self, wrong: Mismatches) -> Mismatches:
        for seed, leaning in enumerate(_LEANINGS if self.execution.is_interpreted else ()):
            arithmetic = _NeverExact(seed, Order.SHUFFLED, 0, seed % 2 == 0, True, leaning)
            if wrong and (other := self._run_in(arithmetic)):
                wrong = wrong.beyond(partial(self._spread, other))
        return wrong

    def _beyond_fusing(self, wrong: Mismatches, outputs: Arrays) -> Mismatches:
        """A fused multiply-add may leave the rounding error of `a * b - a * b`. But it is no
        excuse for a NaN or an infinity."""
        nodes = self._judge.pair.baseline.graph.main.walk() if wrong else ()
        others = {node for node in nodes if node.name != "multiply"}

        def spread(other: Arrays, each: Mismatch) -> Array:
            return np.where(np.isfinite(exact(each.of(outputs))), self._spread(other, each), 0.0)

        for seed in range(_FUSED_RUNS if self.execution.is_interpreted else 0):
            if wrong and (other := self._run_in(_Fused(seed, amplification=2), others)):
                wrong = wrong.beyond(partial(spread, other))
        return wrong

    def _spread(self, other: Arrays, elements: Mismatch) -> Array:
        return _SPREAD * elements.between(self.outputs, other)

    def _hidden_overflows(self, suspects: Mismatches, outputs: Arrays) -> Mismatches:
        """Where the module overflows however it rounds, and this run gives a number."""

        def is_hidden(each: Mismatch) -> Array:
            if not is_inexact(self.outputs[each.output].dtype):
                return np.zeros(len(each.at), np.bool_)
            return ~np.isfinite(exact(each.of(self.outputs))) & np.isfinite(exact(each.of(outputs)))

        hidden = suspects.where(is_hidden).between(self.outputs, outputs)
        return (
            self._beyond_other_roundings(hidden)
            if self.execution.is_interpreted
            else Mismatches([])
        )

    def _run_in(self, arithmetic: Random, kept: Collection[Node] | None = None) -> Arrays | None:
        settings: Settings = self._judge.settings(BASELINE, self.execution, is_local=False)
        if kept is None:  # the order of a sum is XLA's to choose, even in front of a barrier
            kept = {node for node in settings.kept if not accumulates(node)}
        try:
            settings = replace(settings, arithmetic=arithmetic, kept=kept)
            return self._judge.pair.baseline.interpreted(self.inputs, settings).outputs
        except (OutOfFuel, ModuleError):
            return None

    def informative_outputs(self, outputs: Arrays) -> set[int]:
        """Those of which most elements are numbers, and close in both runs. The rule lets anything
        pass where the module is chaotic, so only these were really tested."""
        share = rule.slight_share(self._judge.pair.coarsest) * 16
        found = set()
        for position, (own, other) in enumerate(zip(self.outputs, outputs, strict=True)):
            gap = distance(own, other)
            if is_inexact(own.dtype):
                size = np.abs(exact(own))
                is_number = np.isfinite(size)
                scale = size[is_number].mean() if is_number.any() else np.nan
                is_close = (gap <= share * np.maximum(size, scale))[is_number]
            else:
                is_close = gap == 0
            if own.size == 0 or 2 * np.count_nonzero(is_close) > is_close.size:
                found.add(position)
        return found
