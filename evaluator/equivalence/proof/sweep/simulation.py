"""Runs nodes on random numbers, to guess which are equal. No proof rests on a guess.

So it may depart from an op's meaning, as long as equal formulas keep getting equal values: a
logarithm takes the magnitude, and a long loop that both modules have makes only two trips.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from math import prod, sqrt
from typing import NamedTuple
from zlib import crc32

import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.equivalence.elements import epsilon, exact
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.algebra.folding import fold
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts, Values
from hloeval.evaluator.equivalence.proof.evaluation.trips import Frame
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE, Loop, Node, Op, Shape, walk
from hloeval.evaluator.equivalence.proof.locality import Goal
from hloeval.evaluator.equivalence.proof.outcome import GaveUp
from hloeval.evaluator.equivalence.proof.sweep.runs import FEW_TRIPS

_MOST_WORK_OF_A_LOOP = 40_000_000
_SAMPLES = np.random.default_rng(0).random(16)
_WEIGHTS = np.random.default_rng(0).standard_normal(1009)
_REDUCTIONS = {
    "add": np.add,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
}
_OF_MAGNITUDES = frozenset({"sqrt", "rsqrt", "log", "log_plus_one"})
_MAY_OVERFLOW = _OF_MAGNITUDES | {"divide", "exponential", "power", "remainder"}


class Simulation(Machine):
    def __init__(self, graph: Graph, budget: Budget, trips: Mapping[Loop, int]) -> None:
        """A loop that is not in `trips` runs to its end, if that is affordable."""
        algebra = Algebra(Laws(), 0, budget)
        algebra.unordered = algebra  # so that every sum is folded
        super().__init__(graph, algebra, Shortcuts(skips_unreached_loops=False))
        self._trips, self._values = trips, Values()
        self._refuted: dict[Goal, bool] = {}
        self._random = np.random.default_rng(0)

    def values(self, nodes: Sequence[Node]) -> list[Tensor]:
        return self.evaluate(nodes, self._values)

    def agree(self, a: Node, b: Node) -> bool:
        return _are_close(*self.values([a, b]))

    def refutes(self, region: Goal) -> bool:
        """Whether its sides are far apart. One on scalars is tried with many values at once."""
        if region not in self._refuted:
            nodes, values = list(walk(region[:2])), Values()
            if is_scalar(nodes):
                leaves = (x for x in nodes if x.level and not x.operands and x.dtype != OPAQUE)
                values = {x: Tensor.known(self._many(x.dtype), ()) for x in leaves}
            a, b = np.broadcast_arrays(
                *(exact(np.asarray(x.values)) for x in self.evaluate(region[:2], values))
            )
            self._refuted[region] = not closeness(
                a.reshape(-1), b.reshape(-1), region.a.dtype, 2**15
            )
        return self._refuted[region]

    def _many(self, dtype: DType) -> Array:
        if kind_of(dtype) in ("signed", "unsigned"):
            return self._random.integers(-9, 10, 32).astype(dtype)
        return _drawn(self._random, (32,), dtype)

    def after_some_trips(
        self,
        loop: Loop,
        arguments: Mapping[int, Tensor],
        slots: Collection[int],
        trips: int = FEW_TRIPS,
    ) -> dict[int, Tensor]:
        """`slots` must include all that they depend on."""
        frame, state = Frame(self, loop, arguments), {slot: arguments[slot] for slot in slots}
        for _ in range(trips):
            updates = self.evaluate([loop.updates[slot] for slot in state], frame.at(state))
            state = dict(zip(state, updates, strict=True))
        return state

    def _run(
        self, loop: Loop, arguments: Mapping[int, Tensor], wanted: set[int]
    ) -> Mapping[int, Tensor]:
        if loop not in self._trips:
            with suppress(GaveUp), self.algebra.budget.limited(_MOST_WORK_OF_A_LOOP):
                results = super()._run(loop, arguments, wanted)
                if all(results[slot].is_known for slot in wanted):
                    return results
        trips = self._trips.get(loop, FEW_TRIPS)
        state = self.after_some_trips(loop, arguments, loop.closure(wanted), trips)
        return {
            slot: _filled(state[slot]) if trips == FEW_TRIPS else state[slot] for slot in wanted
        }

    def _tensor(self, node: Node, operands: Sequence[Tensor]) -> Tensor:
        if node.op in (Op.PRECISION, Op.PROMISE):
            return operands[0]
        if node.dtype == OPAQUE:
            return Tensor.known(np.zeros((), np.int64), ())
        if node.op in (Op.ARGUMENT, Op.PLACEHOLDER):
            return Tensor.known(_drawn(self._random, node.shape, node.dtype), node.shape)
        if all(each.is_known for each in operands) and node.op is not Op.ROWS:
            if node.op is Op.MAP:
                self.algebra.budget.spend(max(each.values.size for each in operands))
                return Tensor.known(_mapped(node, [each.values for each in operands]), node.shape)
            if node.op is Op.READ:  # a region may be cut between a start and its clamp
                x, *starts = operands
                lasts = (
                    length - size for length, size in zip(x.shape, node.shape[1:], strict=True)
                )
                pairs = zip(starts, lasts, strict=True)
                operands = [x, *(s.with_parts([np.clip(s.values, 0, last)]) for s, last in pairs)]
            if node.op is Op.REDUCE and node.attributes[0] in _REDUCTIONS:
                return _reduced(_REDUCTIONS[node.attributes[0]], *operands)
            if (result := super()._tensor(node, operands)).is_known:
                return result
        # All that matters of an unknown function is that equal operands give equal results.
        values = _drawn(np.random.default_rng(node.size), node.shape, node.dtype)
        if epsilon(node.dtype):
            mean = sum(np.nan_to_num(abs(exact(each.values)).mean()) for each in operands)
            values = np.asarray(values + np.sin(mean) / 4).astype(node.dtype)
        return Tensor.known(values, node.shape)


def is_scalar(nodes: Iterable[Node]) -> bool:
    return all(not x.shape and (x.op is Op.MAP or not x.operands) for x in nodes)


def _drawn(random: np.random.Generator, shape: Shape, dtype: DType) -> Array:
    """Matrices are scaled as a network's weights are, so that few functions saturate."""
    if not epsilon(dtype):
        return np.asarray(random.integers(0, 2 if dtype.kind == "b" else 7, shape)).astype(dtype)
    scale = 3 / sqrt(min(shape[-2:]) or 1) if len(shape) > 1 else 2
    values = np.asarray((random.random(shape, np.float32) - 0.45) * scale)
    if kind_of(dtype) == "complex":
        values = values + 1j * (random.random(shape, np.float32) - 0.5) * scale
    return np.asarray(values).astype(dtype)


def _filled(x: Tensor) -> Tensor:
    """Otherwise the rows that a shortened loop has not written would be zero in every result."""
    if x.dtype.kind not in "fc" or not x.shape or x.lanes or not x.is_known or x.values.all():
        return x
    mean = np.nan_to_num(abs(x.values).sum() / max(1, np.count_nonzero(x.values)))
    noise = _drawn(np.random.default_rng(0), (prod(x.shape),), x.dtype).reshape(x.shape)
    return Tensor.known(
        np.where(x.values, x.values, noise * (1 + np.sin(mean) / 2)).astype(x.dtype), x.shape
    )


def _reduced(function: np.ufunc, x: Tensor, init: Tensor) -> Tensor:
    total = function.reduce(exact(x.spread(x.values)), -len(x.shape))
    return Tensor.known(np.asarray(function(total, exact(init.values))).astype(x.dtype), init.shape)


def _mapped(node: Node, operands: list[Array]) -> Array:
    name, is_real = str(node.function), operands[0].dtype.kind == "f"
    if is_real and name in _OF_MAGNITUDES:
        operands = [abs(operands[0])]
    if (result := fold(node.attributes, operands, node.dtype)) is None:
        mixed = sum(exact(each) * (1.3 + n) for n, each in enumerate(operands))
        result = np.asarray(np.sin(mixed + crc32(name.encode()) % 7) * 3)
        return (result if kind_of(node.dtype) == "complex" else result.real).astype(node.dtype)
    if is_real and name in _MAY_OVERFLOW and not (is_tame := abs(result) < 1e12).all():
        return np.where(is_tame, result, np.asarray(0.7, node.dtype))
    return result


def samples_of(x: Tensor) -> Array:
    """A few elements, at places that depend on the size alone."""
    places = (_SAMPLES * prod(x.shape)).astype(np.int64)
    return exact(np.asarray(x.spread(x.values)).flat[places])


class Summary(NamedTuple):
    """Of a tensor that may be sparse, and is compared with many others."""

    weighted: complex
    """A sum of its finite elements with weights that depend on their places."""
    size: float
    allowed: float

    def is_close(self, other: "Summary") -> bool:
        gaps = abs(self.weighted - other.weighted), abs(self.size - other.size)
        return max(gaps) <= self.allowed


def summary_of(x: Tensor) -> Summary:
    values = exact(np.asarray(x.spread(x.values))).reshape(-1) * 1.0
    values = np.where(np.isfinite(values), values, 0)
    size, weights = float(abs(values).sum()), np.resize(_WEIGHTS, len(values))
    return Summary(
        complex((values * weights).sum()), size, min(256 * epsilon(x.dtype), 0.05) * size
    )


def _are_close(a: Tensor, b: Tensor) -> bool:
    """Whether they have the same elements, in whatever shapes."""
    if a.dtype != b.dtype or prod(a.shape) != prod(b.shape):
        return False
    x, y = (exact(np.asarray(each.spread(each.values))).reshape(-1) for each in (a, b))
    return bool(closeness(x, y, a.dtype))


def closeness(rows: Array, values: Array, dtype: DType, units: int = 256) -> Array:
    """For each row, whether only rounding sets it apart from the values."""
    is_same = rows == values
    if values.dtype.kind in "fc" and not is_same.all():
        sizes = np.where(np.isfinite(values), abs(values), 0)
        allowed = min(units * epsilon(dtype), 0.05) * (sizes + _typical(sizes))
        is_same |= (abs(rows - values) <= allowed) | ((rows != rows) & (values != values))
    return np.asarray(is_same.all(-1))


def _typical(sizes: Array) -> float:
    """The upper quartile of a sample. A few huge elements would swamp the mean."""
    sample = np.sort(sizes[:: len(sizes) // 61 + 1])
    return float(sample[3 * len(sample) // 4])


def is_telling(samples: Array) -> bool:
    """Whether unrelated formulas are unlikely to have these values too."""
    is_common = (samples == np.round(samples * 1.0)) & (abs(samples) < 2**12)
    return not (is_common | ~np.isfinite(samples)).all() or len(set(samples.tolist())) > 8
