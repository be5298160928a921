"""What the checker reads off a module without running it."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.constants import read_constant
from hloeval.common.dtypes import DType, kind_of
from hloeval.common.modules import (
    CONTROL_FLOW,
    blocks,
    body,
    dtype_of,
    flattened,
    operations,
    returned,
    size_of,
)
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.sampling.variants.booleans import is_boolean_sum
from hloeval.evaluator.equivalence.sampling.variants.convolutions import is_depthwise
from hloeval.evaluator.equivalence.sampling.variants.dataflow import (
    accumulates,
    is_quantizing,
    open_loops,
    rounds,
)
from hloeval.evaluator.equivalence.sampling.variants.indices import is_odd_index
from hloeval.evaluator.equivalence.sampling.variants.promises import promises_of
from hloeval.evaluator.equivalence.sampling.variants.random_values import RandomValues
from hloeval.evaluator.equivalence.sampling.variants.solves import SOLVE
from hloeval.evaluator.equivalence.sampling.variants.widen import can_widen

_USUAL_TRIPS = 16
_WINDOWED = {"stablehlo.dynamic_slice": 0, "stablehlo.dynamic_update_slice": 1}
"""These touch only a window. Each comes with the operand that may be smaller than its result."""
_LISTED = 64
"""Distinct values that one constant contributes."""


@dataclass
class Facts:
    signature: str = ""
    ops: int = 0
    """With calls inlined."""
    work: int = 0
    """About how many elements a run computes."""
    shapes: list[tuple[int, ...] | None] = field(default_factory=list)
    """Of the results; None for a token."""
    dtypes: set[DType] = field(default_factory=set)
    dimensions: set[int] = field(default_factory=set)
    integers: set[int] = field(default_factory=set)
    """Values of constants, like `floats`."""
    floats: set[float] = field(default_factory=set)
    has_solve: bool = False
    has_depthwise: bool = False
    has_boolean_sum: bool = False
    has_open_loop: bool = False
    """A loop may not end on some inputs."""
    has_promise: bool = False
    """It promises unique or sorted indices."""
    random_values: tuple[RandomValues, ...] = ()
    """Its last arguments, which stand for `rng` ops."""
    has_total_order: bool = False
    can_widen: bool = True
    computed: set[DType] = field(default_factory=set)
    """The float types in which it computes, without those that it only quantizes to."""
    accumulates: bool = False
    """An op combines floats in an order of the compiler's choice."""

    def __or__(self, other: "Facts") -> "Facts":
        """With the other module's numbers too: a fault may lie beside a constant that it added."""
        return replace(
            self,
            dimensions=self.dimensions | other.dimensions,
            integers=self.integers | other.integers,
            floats=self.floats | other.floats,
            has_promise=self.has_promise or other.has_promise,
        )

    @property
    def has_odd_integers(self) -> bool:
        return any(map(is_odd_index, self.dtypes))

    @property
    def inexact(self) -> set[DType]:
        return set(filter(is_inexact, self.dtypes))


def facts_of(text: str) -> Facts:
    facts = Facts()
    with flattened(text) as main:
        arguments = list(body(main).arguments)
        taken, given = (
            ", ".join(str(value.type) for value in values)
            for values in (arguments, returned(body(main)))
        )
        facts.signature = f"({taken}) -> ({given})"
        facts.shapes = [
            None if dtype_of(x) is None else tuple(x.type.shape) for x in returned(body(main))
        ]
        ops = operations(main)[1:]
        facts.ops, facts.work = len(ops), _work(body(main))
        values = [*arguments, *(value for op in ops for value in op.results)]
        for value in {value.type: value for value in values}.values():
            if (dtype := dtype_of(value)) is not None:
                facts.dtypes.add(dtype)
                facts.dimensions.update(value.type.shape)
        for op in ops:
            if op.name == "stablehlo.constant":
                _note_constant(op, facts)
            facts.has_solve |= op.name == SOLVE
            facts.has_depthwise |= is_depthwise(op)
            facts.has_boolean_sum |= is_boolean_sum(op)
            facts.accumulates = facts.accumulates or accumulates(op)
            facts.has_promise = facts.has_promise or bool(promises_of(op))
            facts.has_total_order |= "compare_type" in op.attributes and "TOTALORDER" in str(
                op.attributes["compare_type"]
            )
            facts.has_total_order |= op.name == "chlo.top_k"
        facts.can_widen = can_widen(ops)
        facts.computed = {dtype for dtype in facts.inexact if dtype.itemsize > 1}
        if facts.computed != facts.inexact:
            sites = (op for op in ops if rounds(op) and not is_quantizing(op))
            facts.computed |= facts.inexact & {dtype_of(op.results[0]) for op in sites}
        facts.has_open_loop = bool(open_loops(main))
    return facts


def _work(block: ir.Block) -> int:
    total = 0
    for op in (view.operation for view in block.operations):
        if op.name in CONTROL_FLOW:
            trips = _likely_trips(op) if op.name == "stablehlo.while" else 1
            total += trips * sum(map(_work, blocks(op)))
        elif op.name in _WINDOWED:
            total += min(map(size_of, (op.result, op.operands[_WINDOWED[op.name]])))
        else:
            total += max(map(size_of, (*op.operands, *op.results)), default=0)
    return total


def _likely_trips(loop: ir.Operation) -> int:
    """The constant that its condition compares with, as in `i < 100`."""
    test = returned(body(loop))[0].owner
    for value in () if isinstance(test, ir.Block) else test.operands:
        op, dtype = value.owner, dtype_of(value)
        if isinstance(op, ir.Block) or op.name != "stablehlo.constant" or dtype is None:
            continue
        if dtype.kind in "iu" and (limit := read_constant(op.operation, (), dtype)) is not None:
            return max(abs(int(limit)), _USUAL_TRIPS)
    return _USUAL_TRIPS


def _note_constant(op: ir.Operation, facts: Facts) -> None:
    if (dtype := dtype_of(op.result)) is None or kind_of(dtype) == "bool":
        return
    if (array := read_constant(op, tuple(op.result.type.shape), dtype)) is None:
        return
    first = exact(np.asarray(array.flat[: 2**16 if any(array.strides) else 1]))
    values = np.unique([first.real, first.imag] if kind_of(dtype) == "complex" else first)
    values = values[:: max(1, len(values) // _LISTED)].tolist()
    if is_inexact(dtype):
        facts.floats.update(value for value in values if np.isfinite(value))
    else:
        facts.integers.update(map(int, values))
