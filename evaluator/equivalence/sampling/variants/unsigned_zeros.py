"""A module in which -0.0 becomes 0.0 before any op could tell the two apart."""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import kind_of
from hloeval.common.modules import (
    CONTROL_FLOW,
    compared,
    dtype_of,
    flattened,
    named,
    operations,
    splat,
    text_of,
)
from hloeval.evaluator.equivalence.sampling.variants.dataflow import MOVED

_BLIND = (
    frozenset(MOVED)
    | CONTROL_FLOW
    | {"func.return"}
    | named(
        """abs add ceil clamp complex convert convolution cosine dot dot_general exponential
        exponential_minus_one fft floor imag is_finite logistic maximum minimum multiply negate
        optimization_barrier real reduce reduce_window remainder return scatter select
        select_and_scatter sign sine sort subtract tanh"""
    )
)
"""The sign of a zero operand changes at most the sign of a zero result."""
_BLIND_IF_REAL = named("log log_plus_one sqrt")


def with_unsigned_zeros(text: str) -> str | None:
    """None if no op sees the sign of a zero."""
    with flattened(text) as main:
        places = [
            (op, n) for op in operations(main) for n in range(len(op.operands)) if _sees(op, n)
        ]
        for op, position in places:
            with ir.InsertionPoint(op):
                op.operands[position] = _unsigned(op.operands[position])
        return text_of(main) if places else None


def _sees(op: ir.Operation, position: int) -> bool:
    if op.name in _BLIND or (dtype := dtype_of(op.operands[position])) is None:
        return False
    if op.name == "stablehlo.compare":
        return "compare_type" in op.attributes and "TOTAL" in str(op.attributes["compare_type"])
    if kind_of(dtype) == "float":
        return op.name not in _BLIND_IF_REAL and (op.name, position) != ("stablehlo.divide", 0)
    return kind_of(dtype) == "complex"


def _unsigned(value: ir.Value) -> ir.Value:
    if isinstance(value.type.element_type, ir.ComplexType):
        return stablehlo.complex(_unsigned(stablehlo.real(value)), _unsigned(stablehlo.imag(value)))
    is_zero = compared("EQ", value, splat("0.0", value.type))
    return stablehlo.select(is_zero, stablehlo.abs(value), value)
