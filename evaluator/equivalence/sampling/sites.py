"""Where two modules round differently. Only such a place can excuse a difference in the results.

This is value numbering: each value gets a hash of its formula, and an op is *changed* if the other
module computes no such formula. The hash looks through data movement, so batching changes nothing.
A sum or product of several terms is the exception, since there the order of the terms matters.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.constants import read_constant
from hloeval.common.dtypes import MLIR_NAMES, kind_of
from hloeval.common.modules import (
    blocks,
    body,
    dtype_of,
    flattened,
    operations,
    returned,
    statements,
)
from hloeval.evaluator.equivalence.sampling.variants import dataflow
from hloeval.evaluator.equivalence.sampling.variants.dataflow import dependents, rounds


@dataclass(frozen=True)
class Sites:
    """Of one module. An op is given by its position in `operations` of the flattened `@main`."""

    changed: frozenset[int] = frozenset()
    """The ops that round, and that the other module does not have."""
    has_unchanged: bool = False
    reordered: frozenset[int] = frozenset()
    """The changed ops that are part of a sum or product of several terms."""
    reordered_outputs: frozenset[int] = frozenset()
    """The outputs that depend on those."""
    refolded: frozenset[int] = frozenset()
    """The changed ops whose constants the other module uses in another way."""
    round_trips: tuple[str, ...] = ()
    """The 16-bit types through which a changed value goes only to be widened again."""


def sites_of(baseline: str, candidate: str) -> tuple[Sites, Sites]:
    with flattened(baseline) as first, flattened(candidate) as second:
        ours, theirs = _Numbering(first), _Numbering(second)
        return ours.against(theirs), theirs.against(ours)


@dataclass(frozen=True)
class _Number:
    exact: int
    """Equal for the same ops on the same values."""
    sources: frozenset[int]
    """The formulas of the values that were moved here."""


@dataclass
class _Numbering:
    main: ir.Operation
    numbers: dict[ir.Value, _Number] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ops = operations(self.main)
        self.chains = dataflow.chains(self.main)
        arguments = list(body(self.main).arguments)
        self._block(body(self.main), [_leaf("argument", n) for n in range(len(arguments))])
        self.rounding = [op for op in statements(self.main) if rounds(op)]
        self.formulas = {self.numbers[op.results[0]].sources for op in self.rounding}
        varying = dependents(self.main, arguments)
        self.constants = {
            op: [(op.name, self.numbers[x].sources) for x in op.operands if x not in varying]
            for op in self.rounding
        }
        self.uses = Counter(use for uses in self.constants.values() for use in uses)

    def against(self, other: "_Numbering") -> Sites:
        changed = [
            op for op in self.rounding if self.numbers[op.results[0]].sources not in other.formulas
        ]
        reordered = [op for op in changed if op in self.chains]
        refolded = [
            op for op in changed if any(self.uses[u] != other.uses[u] for u in self.constants[op])
        ]
        reached = dependents(self.main, [result for op in reordered for result in op.results])
        outputs = (n for n, value in enumerate(returned(body(self.main))) if value in reached)
        positions = {op: position for position, op in enumerate(self.ops)}
        return Sites(
            frozenset(map(positions.__getitem__, changed)),
            len(changed) < len(self.rounding),
            frozenset(map(positions.__getitem__, reordered)),
            frozenset(outputs),
            frozenset(map(positions.__getitem__, refolded)),
            tuple(filter(None, map(_round_trip, changed))),
        )

    def _block(self, block: ir.Block, arguments: Sequence[_Number]) -> tuple[int, ...]:
        self.numbers.update(zip(block.arguments, arguments, strict=True))
        *views, end = block.operations
        for view in views:
            op = view.operation
            self.numbers.update(zip(op.results, self._op(op), strict=True))
        return tuple(self.numbers[value].exact for value in end.operands)

    def _op(self, op: ir.Operation) -> list[_Number]:
        operands = [self.numbers[value] for value in op.operands]
        if op.name == "stablehlo.while":
            return self._loop(op, operands)
        if op.name == "stablehlo.constant":
            return [_constant(op)]
        attributes = tuple(
            (name, str(op.attributes[name])) for name in op.attributes if "." not in name
        )
        regions = tuple(
            self._block(block, [_leaf("parameter", n) for n in range(len(block.arguments))])
            for block in blocks(op)
        )
        types = tuple(str(value.type) for value in op.results)
        exact = hash((op.name, attributes, types, regions, *(each.exact for each in operands)))
        if op.name in dataflow.MOVED:
            moved = operands[dataflow.MOVED[op.name]]
            return [_Number(exact, frozenset().union(*(each.sources for each in moved)))]
        if op.regions or op in self.chains or len(op.results) != 1:
            return [_leaf(exact, n) for n in range(len(op.results))]
        sources: Sequence[Hashable] = [each.sources for each in operands]
        if op.name in ("stablehlo.add", "stablehlo.multiply"):
            sources = sorted(sources, key=hash)
        formula = hash((op.name, attributes, dtype_of(op.result), *sources))
        return [_Number(exact, frozenset({formula}))]

    def _loop(self, op: ir.Operation, inits: list[_Number]) -> list[_Number]:
        """What a loop carries is unchanged only if the whole loop is, so the body is read twice."""
        pairs = list(zip(body(op, 1).arguments, returned(body(op, 1)), inits, strict=True))
        whole = 0
        for _ in range(2):
            carried = [
                init if before == after else _leaf(whole, slot, init.exact)
                for slot, (before, after, init) in enumerate(pairs)
            ]
            whole = hash(tuple(self._block(block, carried) for block in blocks(op)))
        return [each if each in inits else _leaf("final", each.exact) for each in carried]


def _leaf(*name: Hashable) -> _Number:
    return _Number(hash(name), frozenset({hash(name)}))


def _constant(op: ir.Operation) -> _Number:
    dtype, type_ = dtype_of(op.result), str(op.result.type)
    array = None if dtype is None else read_constant(op, tuple(op.result.type.shape), dtype)
    if array is None:
        return _leaf(type_)
    data = np.asarray(array.flat[: None if any(array.strides) else 1]).tobytes()
    return _Number(hash((type_, data)), frozenset({hash((dtype, data))}))


def _round_trip(op: ir.Operation) -> str | None:
    if op.name != "stablehlo.convert":
        return None
    source, dtype = dtype_of(op.operands[0]), dtype_of(op.result)
    if (
        source is None
        or dtype is None
        or kind_of(source) != "float"
        or not source.itemsize > dtype.itemsize == 2
    ):
        return None
    is_widened = any(use.owner.operation.name == op.name for use in op.result.uses)
    return MLIR_NAMES[dtype] if is_widened else None
