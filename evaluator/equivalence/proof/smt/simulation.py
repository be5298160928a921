"""Tries two expressions on random values, which refutes most far sooner than a solver does."""

from collections.abc import Sequence
from functools import lru_cache

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.evaluator.equivalence.domains import within
from hloeval.evaluator.equivalence.elements import distance, exact, is_inexact, magnitude, smallest
from hloeval.evaluator.equivalence.proof.algebra.folding import fold
from hloeval.evaluator.equivalence.proof.algebra.terms import READ
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.proof.smt.constraints import Constraints
from hloeval.evaluator.equivalence.proof.smt.expressions import Expression, nodes_of
from hloeval.programs.subject import Domain

GROSS = 2**-4
"""Values whose relative difference is above this differ by more than rounding."""
_EACH = 128


class Simulation:
    def __init__(
        self,
        a: Expression,
        b: Expression,
        leaves: set[Expression],
        constraints: Constraints,
        domains: Sequence[Domain | None] = (),
    ) -> None:
        self._values: dict[Expression, Array] = {}
        self._outputs: tuple[Array, Array] | None = None
        rng = np.random.default_rng(0)
        for number, node in enumerate(nodes_of([a, b], leaves)):
            if node.dtype == OPAQUE:
                return
            if node.value is not None:
                value: Array | None = np.broadcast_to(node.value, 4 * _EACH)
            elif node.operands and node not in leaves:
                value = self._computed(node)
            else:
                domain = domains[node.element[0]] if node.element and domains else None
                value = within(_samples(node.dtype, number), domain, rng)
            if value is None:
                return
            self._values[node] = value
        is_kept = np.ones(4 * _EACH, np.bool_)
        for node in constraints.finite:
            is_kept &= np.isfinite(exact(self._values[node]))
        for operator, x, y in constraints.unwrapped:
            low, high = integer_limits(x.dtype)
            result = getattr(np, operator)(*(exact(self._values[each]) * 1.0 for each in (x, y)))
            is_kept &= (low < result) & (result < high)
        # A sample that breaks an assumption is made to agree.
        self._outputs = self._values[a], np.where(is_kept, self._values[b], self._values[a])

    def _computed(self, node: Expression) -> Array | None:
        operands = [self._values[operand] for operand in node.operands]
        if node.function[0] != READ:
            return fold(node.function, operands, node.dtype)
        choice = operands[0].clip(0, len(operands) - 2)
        return np.asarray(np.stack(operands[1:])[choice, np.arange(len(choice))])

    def refutes(self, is_strict: bool) -> bool:
        if self._outputs is None:
            return False
        a, b = map(exact, self._outputs)
        flipped = (
            (a == 0) & (np.signbit(a.real) != np.signbit(b.real)) if a.dtype.kind in "fc" else False
        )
        return bool(((distance(a, b) > 0) | (is_strict & flipped)).any())

    def counterexamples(self) -> list[Hint]:
        """Arguments on which they differ by more than rounding: the first of each kind of value."""
        arguments = [node for node in self._values if node.element]
        if self._outputs is None or not arguments:
            return []
        a, b = self._outputs
        differs = distance(a, b) > GROSS * np.maximum(magnitude(a), magnitude(b))
        for values in self._values.values():  # XLA flushes subnormals at will
            if is_inexact(values.dtype):
                differs &= (magnitude(values) == 0) | (magnitude(values) >= smallest(values.dtype))
        elements, found = (
            tuple(node.element for node in arguments if node.element),
            np.flatnonzero(differs),
        )
        _, firsts = np.unique(found // _EACH, return_index=True)
        return [
            Hint(elements, tuple(np.asarray(self._values[node][sample]) for node in arguments))
            for sample in found[firsts]
        ]


@lru_cache(maxsize=2048)
def _samples(dtype: DType, seed: int) -> Array:
    """Ordinary values first, then ties, then every scale, then special values."""
    rng, kind = np.random.default_rng(seed), kind_of(dtype)
    if kind == "bool":
        return rng.random(4 * _EACH) < 0.5
    if kind == "complex":
        parts = [_samples(np.finfo(dtype).dtype, 2**20 + 2 * seed + n) for n in range(2)]
        return np.stack(parts, -1).view(dtype)[:, 0]
    small = rng.integers(-8, 8, _EACH, endpoint=True)
    if kind == "float":
        info = ml_dtypes.finfo(dtype)
        scaled = rng.standard_normal(_EACH) * 2.0 ** rng.integers(
            info.minexp, info.maxexp - 2, _EACH
        )
        special = rng.choice([0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, -np.nan], _EACH)
        return np.concatenate([rng.standard_normal(_EACH), small / 2, scaled, special]).astype(
            dtype
        )
    low, high = integer_limits(dtype)
    scaled = rng.integers(-(2**63), 2**63 - 1, _EACH) >> rng.integers(0, 64, _EACH)
    special = rng.choice(np.array([n % 2**64 for n in (low, high, -1, 0, 1)], np.uint64), _EACH)
    return np.concatenate([abs(small), small, scaled, special.view(np.int64)]).astype(dtype)
