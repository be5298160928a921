"""Families of static slices of one tensor."""

from collections.abc import Callable, Sequence
from itertools import product

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.ir.graph import Value
from hloeval.ir.types import I32, Shape

_PATTERNS = ("run", "run", "run", "strided", "blocks", "grid", "diagonal", "irregular", "windows")
_FLAWS = ("gap", "repeat", "moved", "other tensor", "other stride")


def slice_family(
    b: Builder, count: int, shape: Shape, dtype: DType, near_miss: bool = False
) -> Callable[[int], Value]:
    """A function that writes slice number n of `count`, reshaped to `shape`."""
    choose = b.choose
    pattern = choose.pick(_PATTERNS)
    sizes, moving = _moving_axes(b, shape, pattern)
    steps = [choose.pick((1, 1, 1, 1, 1, 2)) if size > 1 else 1 for size in sizes]
    base = [choose.pick((0, 0, 0, 1, 2)) for _ in sizes]
    starts = []
    for offsets in _offsets(b, pattern, count, sizes[moving[0]] * steps[moving[0]]):
        moves = dict(zip(moving, offsets, strict=True))
        starts.append([first + moves.get(axis, 0) for axis, first in enumerate(base)])
    flaw, odd = (choose.pick(_FLAWS), choose.below(count)) if near_miss else ("", -1)
    if flaw == "gap":
        for later in starts[odd:]:
            later[moving[0]] += 1
    elif flaw == "repeat":
        starts[odd] = starts[odd - 1]
    elif flaw == "moved":
        starts[odd][choose.below(len(sizes))] += 1
    windows = [
        [
            range(first, first + size * step, step)
            for first, size, step in zip(start, sizes, steps, strict=True)
        ]
        for start in starts
    ]
    if flaw == "other stride":
        windows[odd] = [
            range(r.start, r.start + len(r) * (r.step + 1), r.step + 1) for r in windows[odd]
        ]
    extents = tuple(
        max(window[axis][-1] for window in windows) + choose.pick((1, 1, 1, 2))
        for axis in range(len(sizes))
    )
    source = b.argument(extents, dtype)
    stranger = b.argument(extents, dtype) if flaw == "other tensor" else source
    dynamic = set(steps) == {1} and flaw != "other stride" and choose.one_in(10)

    def write(n: int) -> Value:
        tensor = stranger if n == odd else source
        if dynamic:
            firsts = [b.constant(r.start, I32) for r in windows[n]]
            return b.reshape(b.dynamic_slice(tensor, firsts, tuple(sizes)), shape)
        return b.reshape(b.slice(tensor, windows[n]), shape)

    return write


def _moving_axes(b: Builder, shape: Shape, pattern: str) -> tuple[list[int], list[int]]:
    """A slice's sizes, and the axes along which the slices lie."""
    sizes = list(shape)
    if pattern in ("blocks", "windows") and sizes:
        return sizes, [b.choose.below(len(sizes))]
    first = b.choose.between(0, len(sizes))
    sizes.insert(first, 1)
    if pattern not in ("grid", "diagonal"):
        return sizes, [first]
    second = b.choose.between(first + 1, len(sizes))
    if second == len(sizes) or not b.choose.one_in(3):
        sizes.insert(second, 1)
    return sizes, b.choose.shuffled([first, second])


def _offsets(b: Builder, pattern: str, count: int, width: int) -> Sequence[Shape]:
    match pattern:
        case "grid":
            columns, stride = b.choose.pick((2, 3)), b.choose.pick((1, 1, 2))
            return list(product(range(count), range(0, columns * stride, stride)))[:count]
        case "diagonal":
            slope = b.choose.pick((1, 1, 2, -1))
            return [(n, count - 1 - n if slope < 0 else n * slope) for n in range(count)]
        case "irregular":
            return [(b.choose.below(2 * count),) for _ in range(count)]
        case "strided":
            stride = b.choose.pick((2, 3))
        case "blocks":
            stride = b.choose.pick((width, width, width + 1))
        case _:
            stride = 1
    return [(n * stride,) for n in range(count)]
