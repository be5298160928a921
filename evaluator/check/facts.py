"""What the checker reads off a module without running it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.check.elements import is_inexact
from hloeval.evaluator.check.forms.convolutions import is_depthwise
from hloeval.evaluator.check.forms.dataflow import accumulates, has_long_product, open_loops
from hloeval.evaluator.check.forms.indices import is_odd_index
from hloeval.evaluator.check.forms.solves import SOLVE
from hloeval.evaluator.check.modules import (
    body,
    dtype_of,
    flattened,
    operations,
    returned,
)

_LISTED = 64
"""Distinct values that one constant contributes."""
_NUMBER = re.compile(r"-?\d+\.\d+(?:e[-+]?\d+)?", re.IGNORECASE)


@dataclass
class Facts:
    signature: str = ""
    dtypes: set[DType] = field(default_factory=set)
    dimensions: set[int] = field(default_factory=set)
    integers: set[int] = field(default_factory=set)
    """Values of constants, like `floats`."""
    floats: set[float] = field(default_factory=set)
    has_loop: bool = False
    has_solve: bool = False
    has_depthwise: bool = False
    has_open_loop: bool = False
    """A loop may not end on some inputs."""
    has_long_product: bool = False
    """Even f64 can overflow in one order of the factors and not in another."""
    accumulates: bool = False
    """An op combines floats in an order of the compiler's choice."""

    def __or__(self, other: "Facts") -> "Facts":
        """With the other module's numbers too: a fault may lie beside a constant that it added."""
        return replace(
            self,
            dimensions=self.dimensions | other.dimensions,
            integers=self.integers | other.integers,
            floats=self.floats | other.floats,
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
        ops = operations(main)[1:]
        values = [*arguments, *(value for op in ops for value in op.results)]
        for value in {value.type: value for value in values}.values():
            if (dtype := dtype_of(value)) is not None:
                facts.dtypes.add(dtype)
                facts.dimensions.update(value.type.shape)
        for op in ops:
            if op.name == "stablehlo.constant":
                _note_constant(op, facts)
            facts.has_loop |= op.name == "stablehlo.while"
            facts.has_solve |= op.name == SOLVE
            facts.has_depthwise |= is_depthwise(op)
            facts.accumulates = facts.accumulates or accumulates(op)
        facts.has_long_product = has_long_product(ops)
        facts.has_open_loop = facts.has_loop and bool(open_loops(main))
    return facts


def _note_constant(op: ir.Operation, facts: Facts) -> None:
    if (dtype := dtype_of(op.result)) is None or kind_of(dtype) == "bool":
        return
    values = np.unique(_values(op, dtype))
    values = values[:: max(1, len(values) // _LISTED)].tolist()
    if is_inexact(dtype):
        facts.floats.update(value for value in values if np.isfinite(value))
    else:
        facts.integers.update(map(int, values))


def _values(constant: ir.Operation, dtype: DType) -> Array:
    if kind_of(dtype) != "complex":
        with suppress(TypeError, ValueError, BufferError, AttributeError):
            attribute = constant.attributes["value"]
            if attribute.is_splat and is_inexact(dtype):
                return np.array(attribute.get_splat_value().value)
            if dtype.type.__module__ == "numpy":
                values = np.asarray(attribute).view(dtype)
                return np.asarray(values.flat[:1] if attribute.is_splat else values.flat[: 2**16])
    # The bindings give no other values. Printing an op in place would walk its whole module.
    printed = constant.clone(ip=False).get_asm(large_elements_limit=_LISTED)
    return np.array([float(number) for number in _NUMBER.findall(printed)])
