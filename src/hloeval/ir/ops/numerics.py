"""Linear algebra, normalization, random numbers and calls."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike

from hloeval.ir.attributes import ConvDims, DotDims
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import symbolic
from hloeval.ir.graph import Value
from hloeval.ir.ops.basic import check_dims, constant, create, single, tensor
from hloeval.ir.shapes import convolution_shape, dot_shape
from hloeval.ir.types import I64, Type, complex_of, real_part


@symbolic("dot_general")
def dot_general(
    lhs: Value,
    rhs: Value,
    dimension_numbers: DotDims,
    precision_config: Sequence[str] | None = None,
    dtype: DTypeLike | None = None,
    algorithm: Any = None,
) -> Value:
    """`dtype` is the result's, by default that of `lhs`. `algorithm` is another dot's."""
    dims = DotDims(*map(tuple, vars(dimension_numbers).values()))
    left = (*dims.lhs_batching_dimensions, *dims.lhs_contracting_dimensions)
    right = (*dims.rhs_batching_dimensions, *dims.rhs_contracting_dimensions)
    sizes = [
        [side.shape[dim] for dim in check_dims("dot_general", paired, side.rank)]
        for side, paired in ((lhs, left), (rhs, right))
    ]
    if sizes[0] != sizes[1]:
        raise OperandError(f"dot_general: {left} of {lhs} and {right} of {rhs} differ in size")
    type_ = tensor(dot_shape(lhs.shape, rhs.shape, dims), lhs.dtype if dtype is None else dtype)
    return create(
        "stablehlo.dot_general",
        [lhs, rhs],
        [type_],
        dot_dimension_numbers=dims,
        precision_config=precision_config or None,
        algorithm=algorithm,
    ).result


def convolution(
    lhs: Value,
    rhs: Value,
    dimension_numbers: ConvDims,
    window_strides: Sequence[int] | None = None,
    padding: Sequence[tuple[int, int]] | None = None,
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    window_reversal: Sequence[bool] | None = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    precision_config: Sequence[str] | None = None,
    dtype: DTypeLike | None = None,
) -> Value:
    dims = dimension_numbers
    window = (window_strides, padding, lhs_dilation, rhs_dilation)
    shape = convolution_shape(lhs.shape, rhs.shape, dims, *window, batch_group_count)
    return create(
        "stablehlo.convolution",
        [lhs, rhs],
        [tensor(shape, lhs.dtype if dtype is None else dtype)],
        dimension_numbers=dims,
        window_strides=window_strides,
        padding=padding,
        lhs_dilation=lhs_dilation,
        rhs_dilation=rhs_dilation,
        window_reversal=window_reversal,
        feature_group_count=feature_group_count,
        batch_group_count=batch_group_count,
        precision_config=precision_config,
    ).result


def fft(operand: Value, fft_type: str, fft_length: Sequence[int]) -> Value:
    """`fft_type` is FFT, IFFT, RFFT or IRFFT."""
    type_, length = operand.type, tuple(fft_length)
    if fft_type == "RFFT":
        last = length[-1] and length[-1] // 2 + 1
        type_ = tensor((*operand.shape[:-1], last), complex_of(operand.dtype))
    elif fft_type == "IRFFT":
        type_ = tensor((*operand.shape[:-1], length[-1]), real_part(operand.dtype))
    return single("fft", [operand], type_, fft_type=fft_type, fft_length=length)


def cholesky(operand: Value, lower: bool = False) -> Value:
    return single("cholesky", [operand], operand.type, lower=lower)


def triangular_solve(
    a: Value,
    b: Value,
    left_side: bool,
    lower: bool,
    unit_diagonal: bool = False,
    transpose_a: str = "NO_TRANSPOSE",
) -> Value:
    flags = {"left_side": left_side, "lower": lower, "unit_diagonal": unit_diagonal}
    return single("triangular_solve", [a, b], b.type, transpose_a=transpose_a, **flags)


def _batch_norm(
    name: str, operands: Sequence[Value], statistics: int, epsilon: float, feature_index: int
) -> tuple[Value, ...]:
    types = [operands[0].type, *[operands[1].type] * statistics]
    attributes = {"epsilon": float(epsilon), "feature_index": feature_index}
    return create(f"stablehlo.batch_norm_{name}", operands, types, **attributes).results


def batch_norm_inference(
    operand: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    epsilon: float,
    feature_index: int,
) -> Value:
    operands = [operand, scale, offset, mean, variance]
    return _batch_norm("inference", operands, 0, epsilon, feature_index)[0]


def batch_norm_training(
    operand: Value, scale: Value, offset: Value, epsilon: float, feature_index: int
) -> tuple[Value, ...]:
    return _batch_norm("training", [operand, scale, offset], 2, epsilon, feature_index)


def batch_norm_grad(
    operand: Value,
    scale: Value,
    mean: Value,
    variance: Value,
    grad_output: Value,
    epsilon: float,
    feature_index: int,
) -> tuple[Value, ...]:
    operands = [operand, scale, mean, variance, grad_output]
    return _batch_norm("grad", operands, 2, epsilon, feature_index)


def rng(a: Value, b: Value, shape: Sequence[int], distribution: str) -> Value:
    """`distribution` is UNIFORM or NORMAL."""
    operands = [a, b, constant(shape, I64)]
    return single("rng", operands, tensor(shape, a.dtype), rng_distribution=distribution)


def rng_bit_generator(
    initial_state: Value, shape: Sequence[int], dtype: DTypeLike, algorithm: str = "DEFAULT"
) -> tuple[Value, ...]:
    """The new state and the bits."""
    name, types = "stablehlo.rng_bit_generator", [initial_state.type, tensor(shape, dtype)]
    return create(name, [initial_state], types, rng_algorithm=algorithm).results


def custom_call(
    target: str, operands: Sequence[Value], types: Sequence[Type], **attributes: Any
) -> tuple[Value, ...]:
    name = "stablehlo.custom_call"
    return create(name, operands, types, call_target_name=target, **attributes).results


def composite(
    name: str,
    decomposition: str,
    operands: Sequence[Value],
    types: Sequence[Type],
    composite_attributes: Mapping[str, Any] | None = None,
    version: int | None = None,
) -> tuple[Value, ...]:
    """`decomposition` names a function of the module."""
    return create(
        "stablehlo.composite",
        operands,
        types,
        name=name,
        decomposition=decomposition,
        composite_attributes=composite_attributes,
        version=version,
    ).results
