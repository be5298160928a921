"""The shape rules: the shape of an op's result, given its operands' shapes and its attributes.

They check nothing, and can be shared by all, since MLIR's verifier checks each result.
"""

from collections.abc import Container, Iterable, Sequence

from hloeval.ir.attributes import ConvDims, DotDims, GatherDims
from hloeval.ir.types import Shape


def free_dims(rank: int, *taken: Sequence[int]) -> tuple[int, ...]:
    """The dimensions that are in none of `taken`."""
    used = {dim for dims in taken for dim in dims}
    return tuple([dim for dim in range(rank) if dim not in used])


def inserted(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim:])


def resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


def without(shape: Sequence[int], dims: Container[int]) -> Shape:
    """Also the shape of a reduce along these dimensions."""
    return tuple([size for dim, size in enumerate(shape) if dim not in dims])


def interleaved(batch: Shape, window: Shape, window_dims: Sequence[int]) -> Shape:
    """The shape of a gather's result or a scatter's updates. `window_dims` are sorted."""
    for dim, size in zip(window_dims, window, strict=True):
        batch = inserted(batch, dim, size)
    return batch


def dilated(size: int, step: int) -> int:
    """The length that `size` elements span if they lie `step` apart."""
    return max((size - 1) * step + 1, 0)


def transpose_shape(shape: Shape, permutation: Iterable[int]) -> Shape:
    return tuple([shape[dim] for dim in permutation])


def slice_shape(starts: Iterable[int], limits: Iterable[int], strides: Iterable[int]) -> Shape:
    return tuple(map(len, map(range, starts, limits, strides)))


def concatenate_shape(shapes: Sequence[Shape], dim: int) -> Shape:
    return resized(shapes[0], dim, sum(shape[dim] for shape in shapes))


def pad_shape(
    shape: Shape, low: Iterable[int], high: Iterable[int], interior: Iterable[int]
) -> Shape:
    edges = zip(shape, low, high, interior, strict=True)
    return tuple([before + dilated(size, gap + 1) + after for size, before, after, gap in edges])


def gather_shape(indices: Shape, dims: GatherDims, slice_sizes: Sequence[int]) -> Shape:
    window = without(slice_sizes, (*dims.collapsed_slice_dims, *dims.operand_batching_dims))
    return interleaved(without(indices, [dims.index_vector_dim]), window, dims.offset_dims)


def dot_shape(lhs: Shape, rhs: Shape, dims: DotDims) -> Shape:
    return (
        *(lhs[dim] for dim in dims.lhs_batching_dimensions),
        *without(lhs, (*dims.lhs_batching_dimensions, *dims.lhs_contracting_dimensions)),
        *without(rhs, (*dims.rhs_batching_dimensions, *dims.rhs_contracting_dimensions)),
    )


def window_counts(
    shape: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int] | None = None,
    padding: Sequence[tuple[int, int]] | None = None,
    base_dilations: Sequence[int] | None = None,
    window_dilations: Sequence[int] | None = None,
) -> Shape:
    """How many windows fit along each dimension."""
    ones, counts = [1] * len(shape), []
    spacing = (strides or ones, base_dilations or ones, window_dilations or ones)
    edges = padding or [(0, 0)] * len(shape)
    for size, width, (low, high), stride, base, gap in zip(
        shape, window, edges, *spacing, strict=True
    ):
        padded, span = low + dilated(size, base) + high, dilated(width, gap)
        counts.append((padded - span) // stride + 1 if padded >= max(span, 1) else 0)
    return tuple(counts)


def convolution_shape(
    lhs: Shape,
    rhs: Shape,
    dims: ConvDims,
    strides: Sequence[int] | None,
    padding: Sequence[tuple[int, int]] | None,
    lhs_dilation: Sequence[int] | None,
    rhs_dilation: Sequence[int] | None,
    batch_group_count: int,
) -> Shape:
    counts = window_counts(
        [lhs[dim] for dim in dims.input_spatial_dimensions],
        [rhs[dim] for dim in dims.kernel_spatial_dimensions],
        *(strides, padding, lhs_dilation, rhs_dilation),
    )
    sizes = dict(zip(dims.output_spatial_dimensions, counts, strict=True))
    sizes[dims.output_batch_dimension] = lhs[dims.input_batch_dimension] // batch_group_count
    sizes[dims.output_feature_dimension] = rhs[dims.kernel_output_feature_dimension]
    return tuple(sizes[dim] for dim in sorted(sizes))
