"""A bitcast reads the same memory under another shape. StableHLO has no layouts, so the elements
are moved into the order in which they lie in memory, and out of it again."""

import math
import re
from collections.abc import Sequence

from hloeval.programs.files.hlo.builder import Builder
from hloeval.programs.files.hlo.syntax import ArrayShape, array_shape, arrays_in, integers
from hloeval.programs.files.refusal import Refusal

_TILES = re.compile(r"T((?:\([^)]*+\))++)")
# Tiles, the size of a packed element, and the memory space.
_KNOWN_DETAILS = re.compile(r"(?:T(?:\([\d,]++\))++|[ES]\(\d++\))*+")
_NUMBER = re.compile(r"(?:s|u|b?f)(8|16|32|64)(?:e\w++)?")

Tile = tuple[int, ...]


def bitcast(builder: Builder, value: str, source_shape: str, result_shape: str) -> str:
    def refusal(cause: str) -> Refusal:
        return Refusal(
            None,
            f"the bitcast from {source_shape} to {result_shape} {cause}. "
            "Use the dump from before optimizations.",
        )

    if re.search(r"^\(| \(|<=|\?", f"{source_shape} {result_shape}"):
        raise refusal("is not between arrays of static shape")
    [source], [result] = arrays_in(source_shape), arrays_in(result_shape)
    if not all(_KNOWN_DETAILS.fullmatch(each.details) for each in (source, result)):
        raise refusal("depends on a layout that only the device knows")
    tiles, result_tiles = _tiles(source), _tiles(result)
    if source.element != result.element:
        bits, result_bits = _bits(source), _bits(result)
        if not bits or not result_bits or (bits != result_bits and (tiles or result_tiles)):
            raise refusal("depends on how the device stores these types")
    if _are_tiled_alike(source, result):
        tiles = result_tiles = []
    value = builder.transpose(value, source.major_to_minor)
    for tile in tiles:
        value = _tiled(builder, value, tile)
    retyped = _retyped(builder, value, result)
    stages = [_stored(result)]
    for tile in result_tiles:
        stages.append(_tiled_sizes(stages[-1], tile))
    if retyped is None or builder.array(retyped).count != math.prod(stages[-1]):
        raise refusal("changes the size in memory")
    value = builder.reshape(retyped, stages.pop())
    for tile in reversed(result_tiles):
        value = _untiled(builder, value, tile, stages.pop())
    return builder.transpose(value, _inverse(result.major_to_minor))


def _tiles(shape: ArrayShape) -> list[Tile]:
    found = _TILES.search(shape.details)
    return [integers(tile) for tile in found[1].split(")(")] if found else []


def _bits(shape: ArrayShape) -> int:
    """0 for a type that `bitcast_convert` does not take, or that may be packed."""
    found = _NUMBER.fullmatch(shape.element)
    return int(found[1]) if found else 0


def _stored(shape: ArrayShape) -> list[int]:
    return [shape.sizes[k] for k in shape.major_to_minor]


def _are_tiled_alike(a: ArrayShape, b: ArrayShape) -> bool:
    """Then tiling and untiling cancel."""
    tiles = _tiles(a)
    rank = max(map(len, tiles), default=0)
    is_same = tiles == _tiles(b) and _stored(a)[-rank:] == _stored(b)[-rank:]
    return is_same and all(len(tile) <= len(tiles[0]) for tile in tiles)


def _retyped(builder: Builder, value: str, result: ArrayShape) -> str | None:
    """None if the bytes do not make whole elements."""
    source = builder.array(value)
    if source.element == result.element:
        return value
    sizes, bits, result_bits = source.sizes, _bits(source), _bits(result)
    if bits > result_bits:
        sizes = (*sizes, bits // result_bits)
    elif bits < result_bits:
        count, rest = divmod(source.count, result_bits // bits)
        if rest:
            return None
        value, sizes = builder.reshape(value, (count, result_bits // bits)), (count,)
    return builder.add("bitcast-convert", array_shape(result.element, sizes), [value])


def _tiled_sizes(sizes: Sequence[int], tile: Tile) -> list[int]:
    """The dimensions that the tile does not cover, the numbers of tiles, and the tile."""
    sizes = _at_rank(sizes, tile)
    counts = [-(-size // edge) for size, edge in zip(sizes[-len(tile) :], tile, strict=True)]
    return [*sizes[: -len(tile)], *counts, *tile]


def _tiled(builder: Builder, value: str, tile: Tile) -> str:
    sizes = builder.array(value).sizes
    padded, split, order = _tiling(sizes, tile)
    value = builder.resize(builder.reshape(value, _at_rank(sizes, tile)), padded)
    return builder.transpose(builder.reshape(value, split), order)


def _untiled(builder: Builder, value: str, tile: Tile, sizes: Sequence[int]) -> str:
    padded, _, order = _tiling(sizes, tile)
    value = builder.reshape(builder.transpose(value, _inverse(order)), padded)
    return builder.reshape(builder.resize(value, _at_rank(sizes, tile)), sizes)


def _tiling(sizes: Sequence[int], tile: Tile) -> tuple[list[int], list[int], list[int]]:
    """The sizes padded to whole tiles; those with each tiled dimension split in two; and the
    order of these in memory."""
    tiled = _tiled_sizes(sizes, tile)
    outer = len(tiled) - 2 * len(tile)
    padded = tiled[:outer] + [n * edge for n, edge in zip(tiled[outer:], tile, strict=False)]
    order = [*range(outer), *range(outer, len(tiled), 2), *range(outer + 1, len(tiled), 2)]
    return padded, [tiled[k] for k in _inverse(order)], order


def _at_rank(sizes: Sequence[int], tile: Tile) -> list[int]:
    return [1] * (len(tile) - len(sizes)) + list(sizes)


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
