"""Reads of windows, at starts that may be known only at run time."""

from collections.abc import Sequence
from math import prod

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Shape, Tensor
from hloeval.evaluator.equivalence.proof.algebra.terms import READ
from hloeval.evaluator.equivalence.proof.graph.nodes import INDEX


def strides_of(shape: Shape) -> list[int]:
    return [prod(shape[dimension + 1 :]) for dimension in range(len(shape))]


def offsets_of(sizes: Sequence[int], strides: Sequence[int]) -> Array:
    """The flat place of each element of a window that starts at 0."""
    steps = (
        grid * stride for grid, stride in zip(np.indices(sizes, sparse=True), strides, strict=True)
    )
    return np.asarray(sum(steps, np.int64(0)))


def narrowed(
    algebra: Algebra, x: Tensor, starts: Sequence[Tensor], shape: Shape
) -> tuple[Tensor, list[Tensor]]:
    """The part of `x` that the starts can reach, and the starts within it."""
    reach, moved = [], []
    for start, size in zip(starts, shape[1:], strict=True):
        low, high = algebra.bounds(algebra.fingerprinted(start))
        reach.append(slice(low, high + size))
        moved.append(algebra.call("add", start, Tensor.known(np.asarray(-low, INDEX), start.shape)))
    return x[tuple(reach)], moved


def read(algebra: Algebra, x: Tensor, starts: Sequence[Tensor], shape: Shape) -> Tensor:
    """`shape` is the number of windows, and then their sizes."""
    sizes, strides = shape[1:], strides_of(x.shape)
    starts = [algebra.settled(start) for start in starts]
    if all(start.is_known and start.values.size == 1 for start in starts):
        algebra.budget.spend()
        corner = (start.values.item() for start in starts)
        return x[tuple(slice(at, at + n) for at, n in zip(corner, sizes, strict=True))].broadcast(
            shape
        )
    pairs = list(zip(starts, strides, strict=True))
    first = np.asarray(sum((s.values * stride for s, stride in pairs if s.is_known), np.int64(0)))
    lanes = np.broadcast_shapes(x.lanes, *(start.lanes for start in starts))
    algebra.budget.spend(prod(lanes) * prod(shape))
    places = first.reshape(first.shape + (1,) * len(sizes)) + offsets_of(sizes, strides)
    if not (moving := [each for each, start in enumerate(starts) if not start.is_known]):
        return x.take(places, shape)
    counts = [x.shape[each] - sizes[each] + 1 for each in moving]
    choice = Tensor.known(np.zeros((), INDEX), shape[:1])
    for dimension, count in zip(moving, counts, strict=True):
        scaled = algebra.call("multiply", choice, Tensor.known(np.asarray(count, INDEX), shape[:1]))
        choice = algebra.call("add", scaled, starts[dimension])
    choice = choice.reshape((shape[0], *[1] * len(sizes))).broadcast(shape)
    options = offsets_of(counts, [strides[each] for each in moving]).reshape(-1)
    return _chosen(algebra, x, places, options, choice)


def _chosen(algebra: Algebra, x: Tensor, places: Array, options: Array, choice: Tensor) -> Tensor:
    """`x.flat[places + options[choice]]`: a hash of the choice and of all its options."""
    shape, family = choice.shape, algebra.family(x.dtype)
    distinct, which = np.unique(places, return_inverse=True)
    extent = len(distinct), len(options)
    algebra.budget.spend(prod(x.lanes) * prod(extent))
    table = algebra.fingerprinted(x).take(distinct[:, None] + options, extent)
    is_strict = algebra.laws.tracks_signs
    keys = table.spread(family.hash("option", *family.full_key(algebra.parts(table))))
    columns = [algebra.digest(table, 1, each) for each in dict.fromkeys((False, is_strict))]
    rows = np.arange(prod(keys.shape[:-1])).reshape(keys.shape[:-1])
    summary = (rows, (keys == keys[..., :1]).all(-1), *columns)
    row, is_uniform, *digests = (
        Tensor(extent[:1], INDEX, summary).take(which.reshape(places.shape), shape).parts
    )
    hashes = [family.hash("read", digest, algebra.key(choice)) for digest in digests]
    parts = family.symbol_with_sign(hashes[0], hashes[-1])
    if algebra.terms is None:
        result = Tensor(shape, x.dtype, parts)
    else:
        terms = np.broadcast_to(table.parts[-1], keys.shape).reshape(-1, len(options))
        operands = algebra.fingerprinted(choice).parts[-1], row
        result = algebra.made((READ,), shape, x.dtype, parts, operands, terms)
    if kind_of(x.dtype) in ("signed", "unsigned"):
        result = algebra.within(result, *algebra.bounds(table))
    if is_uniform.any():
        result = algebra.where(is_uniform, x.take(places, shape), result)
    if found := algebra.constants(choice):
        direct = x.take(places + options[np.where(found[0], found[1], 0)], shape)
        result = algebra.where(found[0], direct, result)
    return result
