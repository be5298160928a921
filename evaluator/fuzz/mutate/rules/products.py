"""Matrix products and convolutions."""

from hloeval.evaluator.fuzz.generate.values import Shape, without
from hloeval.evaluator.fuzz.mutate.graph import Type
from hloeval.evaluator.fuzz.mutate.repair import ANY, Fit, Rules
from hloeval.evaluator.fuzz.mutate.rules.movement import STEPS

RULES = Rules()

_SIDES = ("lhs", "rhs")
_WIDER = {"i8": "i32", "ui8": "i32", "i16": "i32", "bf16": "f32", "f16": "f32", "f32": "f64"}


def window_counts(f: Fit, shape: Shape, window: Shape, dilations: tuple[str, str]) -> Shape:
    """How often a window fits along each dimension, with the op's padding and strides."""
    rank = len(shape)
    strides, spread, gaps = (f.each(n, [STEPS] * rank) for n in ("window_strides", *dilations))
    lows, highs = (
        f.each(name, ((range(-(n // 2), 1 << 16), (0, 0, 1)) for n in shape))
        for name in ("padding_low", "padding_high")
    )
    counts = []
    for axis, size in enumerate(shape):
        length = lows[axis] + max(0, (size - 1) * spread[axis] + 1) + highs[axis]
        counts.append(len(range((window[axis] - 1) * gaps[axis], length, strides[axis])))
    return tuple(counts)


def _result_element(f: Fit, element: str) -> str:
    if element != f.was(f.lead).element:
        f.attributes.pop("algorithm", None)
    wider = _WIDER.get(element, element)
    if f.old is None:
        return wider if f.choose.one_in(6) else element
    return wider if f.old.element == wider and element == f.was(f.lead).element else element


def _dot_axes(f: Fit, side: int, rank: int, counts: tuple[int, int] | None) -> tuple[Shape, Shape]:
    batches, sums = counts or (None, None)
    batch = f.axes(f"{_SIDES[side]}_batching_dimensions", range(rank), batches, range(batches or 0))
    rest = [axis for axis in range(rank) if axis not in batch]
    usual = rest[:1] if side else rest[-1:]
    return batch, f.axes(f"{_SIDES[side]}_contracting_dimensions", rest, sums, usual)


@RULES.forward("dot_general", operands=2)
def dot_general(f: Fit) -> Type:
    side = f.lead
    x = f.take(side, ANY[1:])
    batch, summed = _dot_axes(f, side, x.rank, None)
    other = list(f.ranked(f[1 - side].shape, max(f[1 - side].rank, len(batch + summed))))
    paired = sum(_dot_axes(f, 1 - side, len(other), (len(batch), len(summed))), ())
    for own, theirs in zip(batch + summed, paired, strict=True):
        other[theirs] = x.shape[own]
    f.want(1 - side, other, x.element)
    free = [without(x.shape, [*batch, *summed]), without(tuple(other), [*paired])]
    shape = (*(x.shape[axis] for axis in batch), *free[side], *free[1 - side])
    return Type(shape, _result_element(f, x.element))


@RULES.backward("dot_general")
def undot(f: Fit, wanted: Type) -> None:
    batch, summed = _dot_axes(f, 0, f[0].rank, None)
    inner = [f[0].shape[axis] for axis in summed]
    shared, free = wanted.shape[: len(batch)], wanted.shape[len(batch) :]
    split = min(f[0].rank - len(batch + summed), len(free))
    is_kept = f.old is not None and f.old.element == wanted.element
    element = f[0].element if is_kept else wanted.element
    for side, own in enumerate((free[:split], free[split:])):
        rank = len(shared) + len(inner) + len(own)
        axes = sum(_dot_axes(f, side, rank, (len(shared), len(inner))), ())
        sizes, rest = dict(zip(axes, (*shared, *inner), strict=True)), iter(own)
        f.want(side, [sizes[a] if a in sizes else next(rest) for a in range(rank)], element)


@RULES.forward("dot", operands=2)
def dot(f: Fit) -> Type:
    element = f.take(f.lead, ANY[1:]).element
    lhs, rhs = (f.ranked(f[side].shape, min(max(f[side].rank, 1), 2)) for side in range(2))
    inner = rhs[0] if f.lead else lhs[-1]
    f.want(0, (*lhs[:-1], inner), element)
    f.want(1, (inner, *rhs[1:]), element)
    return Type((*lhs[:-1], *rhs[1:]), element)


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
        f.want(side, sizes.values(), x.element)
    if x.rank != f.was(f.lead).rank:
        f.attributes.pop("window_reversal", None)
    lengths, window = (tuple(sizes[axis] for axis in spatial) for sizes in (image, kernel))
    counts = window_counts(f, lengths, window, ("lhs_dilation", "rhs_dilation"))
    sizes = dict(zip(spatial, counts, strict=True), b=image["b"] // batches, f=kernel["o"])
    shape = tuple(sizes[label] for label in _layout(f, "output_layout", "bf", spatial))
    return Type(shape, _result_element(f, x.element))
