"""Negative padding, which XLA gets wrong next to windows. A slice does the same."""

from collections.abc import Sequence

from hloeval.ir import ops, traits
from hloeval.ir.builders import slices
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

CROP_FOLDED_INTO_WINDOW = Bug(
    "crop_folded_into_window",
    "A padded window over a pad with a negative edge sees the elements that were cropped",
    fixed_in=(0, 12),
)
CROPPED_CONVOLUTION_MISREADS = Bug(
    "cropped_convolution_misreads",
    "A convolution with negative padding reads elements where its other padding should be",
    fixed_in=(0, 12),
    cpu_only=True,
)

_Edges = tuple[int, int]


@matches("stablehlo.pad", traits.CONVOLUTION)
def crop_by_slice(op: Op, rewriter: Rewriter) -> None:
    """pad(x, low=-2, high=1) -> pad(x[2:], high=1), and so for a convolution's padding"""
    value, other = op.operands
    if op.name == traits.CONVOLUTION:
        dims, edges = op["dimension_numbers"].input_spatial_dimensions, op.get("padding", ())
        spacings = op.get("lhs_dilation") or [1] * len(dims)
    else:
        dims, edges = range(value.rank), tuple(zip(op["low"], op["high"], strict=True))
        spacings = [gap + 1 for gap in op["interior"]]
    if all(min(pair) >= 0 for pair in edges) or not (
        found := _cropped(value, dims, edges, spacings)
    ):
        return
    value, rest = found
    if op.name == traits.CONVOLUTION:
        rewriter.replace(op, ops.clone(op, [value, other], padding=rest).result)
    else:
        low, high = zip(*rest, strict=True)
        rewriter.replace(op, slices.pad(value, other, low, high, op["interior"]))


def _cropped(
    value: Value, dims: Sequence[int], edges: Sequence[_Edges], spacings: Sequence[int]
) -> tuple[Value, tuple[_Edges, ...]] | None:
    """The elements that stay and the padding that is left. None if no element stays."""
    box, rest = list(slices.whole(value.shape)), []
    for dim, (low, high), spacing in zip(dims, edges, spacings, strict=True):
        front, back = max(-(low // spacing), 0), max(-(high // spacing), 0)
        box[dim] = range(front, value.shape[dim] - back)
        rest.append((low + front * spacing, high + back * spacing))
    return (slices.cut(value, box), tuple(rest)) if all(box) else None
