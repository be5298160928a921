"""A convolution or a pooling of data that was moved first, which a rewrite may fold into it."""

from hloeval.evaluator.fuzz.elements import identity
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.ir import ops
from hloeval.ir.attributes import ConvDims
from hloeval.ir.graph import Value
from hloeval.ir.types import F32, I32

_EDGES = (1, 0, -1, 2, -1, -2)
_PADDINGS = (1, 0, 1, 2, 0, -1)


def windows(b: Builder) -> list[Value]:
    pick, spatial = b.choose.pick, [str(axis) for axis in range(b.choose.pick((1, 1, 2)))]
    layout = pick((["b", "f", *spatial], ["b", *spatial, "f"]))
    # Long enough that something is left after all the cropping.
    shape = tuple(pick((8, 7, 9)) if label in spatial else pick((1, 2)) for label in layout)
    x, axes = b.argument(shape, pick((F32, F32, I32))), list(map(layout.index, spatial))
    combiner = pick((None, None, "add", "maximum"))
    x = _moved(b, x, axes, identity(combiner or "add", x.dtype))
    sizes = [pick((2, 1, 3)) for _ in axes]
    strides, spread, gaps = ([pick((1, 1, 1, 1, 2)) for _ in axes] for _ in range(3))
    padding = [(pick(_PADDINGS), pick(_PADDINGS)) for _ in axes]
    if combiner is None:
        kernel = b.argument((pick((1, 2)), x.shape[layout.index("f")], *sizes), x.dtype)
        dims = ConvDims.of_layouts(layout, ["o", "i", *spatial], layout)
        return [b.put(ops.convolution(x, kernel, dims, strides, padding, spread, gaps))]
    window, strides, spread, gaps = (
        [dict(zip(axes, each, strict=True)).get(axis, 1) for axis in range(x.rank)]
        for each in (sizes, strides, spread, gaps)
    )
    padding = [dict(zip(axes, padding, strict=True)).get(axis, (0, 0)) for axis in range(x.rank)]
    spacing = {"window_strides": strides, "base_dilations": spread, "window_dilations": gaps}
    return [b.reduce_window(x, combiner, window, padding=padding, **spacing)]


def _moved(b: Builder, x: Value, axes: list[int], neutral: float) -> Value:
    """Mostly along the spatial axes alone, and padded with what the windows pad with."""
    choose = b.choose
    match choose.pick(("pad", "pad", "pad", "pad", "slice", "reverse")):
        case "slice":
            ranges = (
                range(choose.below(2), n - choose.below(2), choose.pick((1, 1, 2))) for n in x.shape
            )
            return b.slice(x, [r if a in axes else range(x.shape[a]) for a, r in enumerate(ranges)])
        case "reverse":
            return b.put(ops.reverse(x, choose.subset(axes) or axes))
    low, high, interior = (
        [choose.pick(drawn) if axis in axes else int(choose.one_in(24)) for axis in range(x.rank)]
        for drawn in (_EDGES, _EDGES, (0, 0, 0, 0, 1))
    )
    filler = b.invariant((), x.dtype) if choose.one_in(6) else b.constant(neutral, x.dtype)
    return b.put(ops.pad(x, filler, low, high, interior))
