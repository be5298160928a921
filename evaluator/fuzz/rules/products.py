"""Matrix products and convolutions."""

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.rules.movement import STEPS
from hloeval.evaluator.fuzz.rules.repair import Fit, Rules
from hloeval.ir.attributes import ConvDims, grouped
from hloeval.ir.shapes import convolution_shape, dot_shape
from hloeval.ir.table import NUMBER
from hloeval.ir.types import BF16, F16, F32, F64, I8, I16, I32, U8, Shape, Type

RULES = Rules()

_SIDES = ("lhs", "rhs")
_WIDER = {I8: I32, U8: I32, I16: I32, BF16: F32, F16: F32, F32: F64}


def spacing(
    f: Fit, shape: Shape, dilations: tuple[str, str]
) -> tuple[Shape, list[tuple[int, int]], Shape, Shape]:
    """Of windows over this shape: strides, padding, and the two dilations of these names."""
    rank = len(shape)
    strides, spread, gaps = (f.each(n, [STEPS] * rank) for n in ("window_strides", *dilations))
    lows, highs = (
        f.each(name, ((range(-(n // 2), 1 << 16), (0, 0, 1)) for n in shape))
        for name in ("padding_low", "padding_high")
    )
    return strides, list(zip(lows, highs, strict=True)), spread, gaps


def _result_dtype(f: Fit, dtype: DType) -> DType:
    if dtype != f.was(f.lead).dtype:
        f.attributes.pop("algorithm", None)
    wider = _WIDER.get(dtype, dtype)
    if f.old is None:
        return wider if f.choose.one_in(6) else dtype
    return wider if f.old.dtype == wider and dtype == f.was(f.lead).dtype else dtype


def _dot_axes(f: Fit, side: int, rank: int, counts: tuple[int, int] | None) -> tuple[Shape, Shape]:
    batches, sums = counts or (None, None)
    batch = f.axes(f"{_SIDES[side]}_batching_dimensions", range(rank), batches, range(batches or 0))
    rest = [axis for axis in range(rank) if axis not in batch]
    usual = rest[:1] if side else rest[-1:]
    return batch, f.axes(f"{_SIDES[side]}_contracting_dimensions", rest, sums, usual)


@RULES.forward("dot_general", operands=2)
def dot_general(f: Fit) -> Type:
    side = f.lead
    x = f.take(side, NUMBER)
    batch, summed = _dot_axes(f, side, x.rank, None)
    other = list(f.ranked(f[1 - side].shape, max(f[1 - side].rank, len(batch + summed))))
    paired = sum(_dot_axes(f, 1 - side, len(other), (len(batch), len(summed))), ())
    for own, theirs in zip(batch + summed, paired, strict=True):
        other[theirs] = x.shape[own]
    f.want(1 - side, other, x.dtype)
    dims = grouped(f.op.name, f.attributes)["dot_dimension_numbers"]
    return Type(dot_shape(f[0].shape, f[1].shape, dims), _result_dtype(f, x.dtype))


@RULES.backward("dot_general")
def undot(f: Fit, wanted: Type) -> None:
    batch, summed = _dot_axes(f, 0, f[0].rank, None)
    inner = [f[0].shape[axis] for axis in summed]
    shared, free = wanted.shape[: len(batch)], wanted.shape[len(batch) :]
    split = min(f[0].rank - len(batch + summed), len(free))
    is_kept = f.old is not None and f.old.dtype == wanted.dtype
    dtype = f[0].dtype if is_kept else wanted.dtype
    for side, own in enumerate((free[:split], free[split:])):
        rank = len(shared) + len(inner) + len(own)
        axes = sum(_dot_axes(f, side, rank, (len(shared), len(inner))), ())
        sizes, rest = dict(zip(axes, (*shared, *inner), strict=True)), iter(own)
        f.want(side, [sizes[a] if a in sizes else next(rest) for a in range(rank)], dtype)


@RULES.forward("dot", operands=2)
def dot(f: Fit) -> Type:
    dtype = f.take(f.lead, NUMBER).dtype
    lhs, rhs = (f.ranked(f[side].shape, min(max(f[side].rank, 1), 2)) for side in range(2))
    inner = rhs[0] if f.lead else lhs[-1]
    f.want(0, (*lhs[:-1], inner), dtype)
    f.want(1, (inner, *rhs[1:]), dtype)
    return Type((*lhs[:-1], *rhs[1:]), dtype)


def _layout(f: Fit, name: str, letters: str, spatial: list[str]) -> tuple[str, ...]:
    labels, old = [*letters, *spatial], f.attributes.get(name, ())
    if sorted(map(str, old)) != sorted(labels):
        old = labels if f.choose.one_in(2) else f.choose.shuffled(labels)
    f.attributes[name] = layout = tuple(old)
    return layout


@RULES.forward("convolution", operands=2)
def convolution(f: Fit) -> Type:
    x = f.take(f.lead, ("signed", "float"), least_rank=3)
    spatial = [str(axis) for axis in range(x.rank - 2)]
    layouts = _layout(f, "input_layout", "bf", spatial), _layout(f, "kernel_layout", "oi", spatial)
    image, kernel = (
        dict(zip(layout, (n or 1 for n in f.ranked(f[side].shape, x.rank)), strict=True))
        for side, layout in enumerate(layouts)
    )
    divisors = [n for n in range(1, image["f"] + 1) if image["f"] % n == 0]
    features = f.one("feature_group_count", divisors, (1, 1, 1, image["f"]))
    divisors = [n for n in (1, 2, image["b"]) if image["b"] % n == 0 and 1 in (n, features)]
    batches = f.one("batch_group_count", divisors, (1, 1, 1, 1, divisors[-1]))
    if f.lead:
        image["f"] = kernel["i"] * features
    kernel["i"] = image["f"] // features
    kernel["o"] += -kernel["o"] % (features * batches)
    for side, sizes in enumerate((image, kernel)):
        f.want(side, sizes.values(), x.dtype)
    if x.rank != f.was(f.lead).rank:
        f.attributes.pop("window_reversal", None)
    window = spacing(f, tuple(image[axis] for axis in spatial), ("lhs_dilation", "rhs_dilation"))
    dims = ConvDims.of_layouts(*layouts, _layout(f, "output_layout", "bf", spatial))
    shape = convolution_shape(f[0].shape, f[1].shape, dims, *window, batches)
    return Type(shape, _result_dtype(f, x.dtype))
