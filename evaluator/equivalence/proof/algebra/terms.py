"""The expression behind each fingerprint, kept so that a solver can be asked about it.

A term is a number. The elements of one result get consecutive numbers, a block, which holds the
numbers of their operands. Numbers move with the data, so no expression mentions data movement.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.proof.algebra.tensors import Shape, extent_of

ARGUMENT, CONSTANT, READ, UNKNOWN_TERM = "argument", "constant", "read", "unknown"


@dataclass(frozen=True, eq=False)
class Block:
    start: int
    shape: Shape
    function: tuple[Any, ...]
    dtype: DType
    keys: tuple[Array, Array]
    """Equal for terms that are equal up to the sign of a zero; and for those equal bit for bit."""
    operands: Sequence[Array]
    table: Array | None
    """A constant's values; or a read's options, one row of terms for each value of operand 1."""

    def pick(self, array: Array, terms: Array) -> Array:
        """The entries that belong to these terms of the block."""
        if array.size == 1:
            return np.full(len(terms), array.flat[0])
        if array.shape == self.shape and array.flags.c_contiguous:
            return np.asarray(array.reshape(-1)[terms - self.start])
        return np.broadcast_to(array, self.shape)[np.unravel_index(terms - self.start, self.shape)]


class Terms:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._starts = [0]
        self._searched = np.zeros(0, np.int64)
        self._firsts: Array | None = None

    def record(
        self,
        function: tuple[Any, ...],
        dtype: DType,
        keys: tuple[Array, Array],
        operands: Sequence[Array] = (),
        table: Array | None = None,
    ) -> Array:
        start, shape = self._starts[-1], extent_of([*keys, *operands])
        self.blocks.append(Block(start, shape, function, dtype, keys, operands, table))
        self._firsts = None
        self._starts.append(start + max(1, prod(shape)))
        return np.arange(start, start + prod(shape)).reshape(shape)

    def blocks_of(self, terms: Array) -> Array:
        """The position of each term's block."""
        if len(self._searched) != len(self._starts):
            self._searched = np.array(self._starts)
        return np.asarray(np.searchsorted(self._searched, terms, side="right") - 1)

    def earliest(self, terms: Array) -> Array:
        """The first terms that had these fingerprints: `x` for `x + 0`.

        Their operands came earlier still, so an expression made of such terms has no cycle.
        """
        if self._firsts is None:
            keys = [
                np.broadcast_to(block.keys[True], block.shape).reshape(-1) for block in self.blocks
            ]
            keys = [each if len(each) else np.zeros(1, np.int64) for each in keys]
            self._firsts = _first_occurrences(np.concatenate(keys))
        return np.asarray(self._firsts[terms])

    def keys_of(self, terms: Array, is_strict: bool = True) -> Array:
        keys, positions = np.zeros(len(terms), np.int64), self.blocks_of(terms)
        for group in groups_of(positions):
            block = self.blocks[positions[group[0]]]
            keys[group] = block.pick(block.keys[is_strict], terms[group])
        return keys


def _first_occurrences(keys: Array) -> Array:
    """For each key, where it first occurs. `np.unique` would need a stable sort, which is slow."""
    order = np.argsort(keys)
    ranked = keys[order]
    starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))
    firsts = np.empty_like(order)
    firsts[order] = np.minimum.reduceat(order, starts).repeat(np.diff(starts, append=len(keys)))
    return firsts


def groups_of(labels: Array) -> list[Array]:
    """The positions of equal labels."""
    if len(labels) == 0 or (labels == labels[0]).all():
        return [np.arange(len(labels))] if len(labels) else []
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(labels[order][1:] != labels[order][:-1]) + 1)
