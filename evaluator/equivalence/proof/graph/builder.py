"""Builds nodes, in normal forms: of two ways to write one value, both give the same node."""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import prod
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.evaluator.equivalence.proof.algebra.folding import fold_exactly
from hloeval.evaluator.equivalence.proof.algebra.tensors import compact
from hloeval.evaluator.equivalence.proof.graph import lemmas
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    ASSOCIATIVE,
    BOOL,
    INDEX,
    OPAQUE,
    Loop,
    Node,
    Op,
    Shape,
    in_order,
    splat_of,
    walk,
)


@dataclass(frozen=True)
class Literal:
    digest: bytes
    array: Array = field(compare=False)


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}
        self._splats: dict[Hashable, Node] = {}
        self._loops: dict[Hashable, Loop] = {}

    def node(
        self, op: Op, shape: Sequence[int], dtype: DType, operands: Sequence[Node], *attributes: Any
    ) -> Node:
        if 0 in shape and operands:
            return self.full(shape, 0, dtype)
        key = op, tuple(shape), dtype, tuple(operands), attributes
        if (found := self._nodes.get(key)) is None:
            level = max((each.level for each in operands), default=int(op is not Op.CONSTANT))
            parameters = 1 << attributes[0] if op is Op.PARAMETER else 0
            for operand in operands:
                parameters |= operand.parameters
            found = self._nodes[key] = Node(*key, len(self._nodes), level, parameters)
        return found

    def placeholder(self, shape: Shape, dtype: DType, level: int) -> Node:
        node = self.node(Op.PLACEHOLDER, shape, dtype, (), len(self._nodes))
        node.level = level
        return node

    def parameter(self, position: int, shape: Shape, dtype: DType) -> Node:
        return self.node(Op.PARAMETER, shape, dtype, (), position)

    def close(
        self, results: Sequence[Node], placeholders: Sequence[Node], level: int
    ) -> tuple[list[Node], list[Node]]:
        """Closure conversion: the results as functions of parameters, and what they capture.

        All that does not depend on the placeholders is captured, so invariants are hoisted.
        """
        reached = walk(results, lambda node: node.level < level)
        captures = [node for node in reached if 0 < node.level < level]
        parameters = {
            node: self.parameter(position, node.shape, node.dtype)
            for position, node in enumerate([*placeholders, *captures])
        }
        return self.substitute(results, parameters, lambda node: node.level < level), captures

    def substitute(
        self, roots: Sequence[Node], changes: Mapping[Node, Node], is_leaf: Callable[[Node], bool]
    ) -> list[Node]:
        """The roots with some nodes replaced. Nothing below a leaf changes."""
        new = dict(changes)
        for node in in_order(walk(roots, is_leaf)):
            if node.operands and not is_leaf(node):
                operands = [new.get(operand, operand) for operand in node.operands]
                new[node] = self.node(node.op, node.shape, node.dtype, operands, *node.attributes)
        return [new.get(root, root) for root in roots]

    def loop(self, condition: Node, updates: Mapping[int, Node], guard: int) -> Loop:
        key = condition, tuple(updates.items()), guard
        return self._loops.setdefault(key, Loop(condition, updates, guard))

    def constant(self, array: Array) -> Node:
        data = compact(array)
        if data.size > 1 and data.tobytes() == data.flat[0].tobytes() * data.size:
            data = np.asarray(data.flat[0])
        digest = hashlib.blake2b(str(data.shape).encode() + data.tobytes()).digest()
        return self.node(Op.CONSTANT, array.shape, array.dtype, (), Literal(digest, data))

    def full(self, shape: Sequence[int], number: Any, dtype: DType) -> Node:
        value = np.asarray(number).astype(dtype)
        if (found := self._splats.get(key := (tuple(shape), dtype, value.tobytes()))) is None:
            found = self._splats[key] = self.constant(np.broadcast_to(value, tuple(shape)))
        return found

    def like(self, node: Node, number: Any) -> Node:
        return self.full(node.shape, number, node.dtype)

    def iota(self, shape: Shape, dimension: int, dtype: DType = INDEX) -> Node:
        counts = np.arange(shape[dimension]).astype(dtype)
        return self.broadcast(self.constant(counts), shape, [dimension])

    def map(self, function: str, *operands: Node, dtype: DType | None = None) -> Node:
        """Constants are folded where that does not round, and `x * 1` is `x`."""
        shape, dtype = operands[-1].shape, operands[-1].dtype if dtype is None else dtype
        numbers = [number for each in operands if (number := splat_of(each)) is not None]
        if len(numbers) == len(operands):
            if (folded := fold_exactly(function, numbers, dtype)) is not None:
                return self.full(shape, folded, dtype)
        elif numbers and function in ASSOCIATIVE:
            neutral = identity(function, dtype)
            if neutral is not None and neutral.tobytes() == numbers[0].tobytes():
                return next(each for each in operands if splat_of(each) is None)
        elif function == "maximum" and (x := lemmas.as_magnitude(*operands)):
            return self.map("abs", x)
        elif function == "multiply" and (found := lemmas.as_remainder(*operands)):
            return self.map("remainder", found[0], self.full(shape, found[1], dtype))
        return self.node(Op.MAP, shape, dtype, operands, function)

    def compare(self, direction: str, a: Node, b: Node, is_total: bool = False) -> Node:
        """By `lt` and `eq`. Floats need `le` too, since NaN is unordered."""
        if direction == "NE":
            return self.map("not", self.compare("EQ", a, b, is_total))
        if direction in ("GT", "GE"):
            return self.compare(f"L{direction[1]}", b, a, is_total)
        if direction == "LE" and (is_total or kind_of(a.dtype) not in ("float", "complex")):
            return self.map("not", self.compare("LT", b, a, is_total))
        if a.dtype == BOOL and direction == "EQ":
            return self.map("not", self.map("xor", a, b))
        if a.dtype == BOOL:
            return self.map("and", self.map("not", a), b)
        return self.map("total_" * is_total + direction.lower(), a, b, dtype=BOOL)

    def convert(self, x: Node, dtype: DType) -> Node:
        if x.dtype == dtype:
            return x
        if x.dtype == BOOL:
            return self.select(x, self.full(x.shape, 1, dtype), self.full(x.shape, 0, dtype))
        if dtype == BOOL and kind_of(x.dtype) != "complex":
            return self.compare("NE", x, self.like(x, 0))
        return self.map("convert", x, dtype=dtype)

    def select(self, predicate: Node, a: Node, b: Node) -> Node:
        """A guarded accumulation becomes a masked one: `s + select(p, x, identity)`."""
        if a is b:
            return a
        if (known := splat_of(predicate)) is not None:
            return a if known else b
        predicate = self.spread(predicate, a.shape)
        if lemmas.repeats_nan(predicate, a, b) or lemmas.skips_remainder(predicate, a, b):
            return b
        if lemmas.restates_nan(predicate, a, b):
            return a
        if lemmas.unsigns_zero(predicate, a, b):
            return self.map("add", b, a)
        for changed, kept in ((a, b), (b, a)):
            if (function := changed.function) in ASSOCIATIVE and not _is_zero(function, kept):
                terms = _terms_beside(changed, kept)
                if terms is not None and (number := identity(function, a.dtype)) is not None:
                    for term in terms:
                        arms = (term, self.like(term, number))[:: 1 if changed is a else -1]
                        kept = self.map(function, kept, self.map("select", predicate, *arms))
                    return kept
        return self.map("select", predicate, a, b)

    def reshape(self, x: Node, shape: Sequence[int]) -> Node:
        x = x.operands[0] if x.op is Op.RESHAPE else x
        return x if x.shape == tuple(shape) else self._view(Op.RESHAPE, shape, x)

    def transpose(self, x: Node, order: Sequence[int]) -> Node:
        if x.op is Op.TRANSPOSE:
            return self.transpose(x.operands[0], [x.attributes[0][each] for each in order])
        shape = [x.shape[dimension] for dimension in order]
        if (moved := [each for each in order if x.shape[each] != 1]) == sorted(moved):
            return self.reshape(x, shape)
        return self._view(Op.TRANSPOSE, shape, x, tuple(order))

    def grouped(self, x: Node, *groups: Sequence[int]) -> Node:
        """With each group of dimensions merged into one."""
        sizes = [prod(x.shape[dimension] for dimension in group) for group in groups]
        return self.reshape(self.transpose(x, [each for group in groups for each in group]), sizes)

    def broadcast(self, x: Node, shape: Sequence[int], dimensions: Sequence[int]) -> Node:
        sizes = dict(zip(dimensions, x.shape, strict=True))
        x = self.transpose(x, inverse(dimensions))
        x = self.reshape(x, [sizes.get(dimension, 1) for dimension in range(len(shape))])
        return x if x.shape == tuple(shape) else self._view(Op.BROADCAST, shape, x)

    def spread(self, x: Node, shape: Shape) -> Node:
        """Broadcast as NumPy does."""
        if x.shape == shape and x.op not in (Op.RESHAPE, Op.TRANSPOSE):
            return x
        return self.broadcast(x, shape, range(len(shape) - len(x.shape), len(shape)))

    def slice(self, x: Node, ranges: Mapping[int, range]) -> Node:
        whole = tuple(map(range, x.shape))
        taken = tuple(ranges.get(dimension, each) for dimension, each in enumerate(whole))
        return x if taken == whole else self._view(Op.SLICE, list(map(len, taken)), x, taken)

    def reverse(self, x: Node, dimensions: Sequence[int]) -> Node:
        return self.slice(x, {each: range(x.shape[each])[::-1] for each in dimensions})

    def pad(self, x: Node, value: Node, paddings: Sequence[tuple[int, int, int]]) -> Node:
        """Each padding is (low, high, interior)."""
        if not any(map(any, paddings)):
            return x
        shape = [
            low + size + max(size - 1, 0) * interior + high
            for size, (low, high, interior) in zip(x.shape, paddings, strict=True)
        ]
        if x.size == 0 or min(shape) <= 0:
            return self.spread(value, tuple(max(size, 0) for size in shape))
        return self.node(Op.PAD, shape, x.dtype, [x, value], *((p[0], p[2]) for p in paddings))

    def rows(
        self, key: Hashable, operands: Sequence[Node], shape: Shape, dtype: DType, batch: int = 0
    ) -> Node:
        """An uninterpreted function, applied to each row of the `batch` leading dimensions."""
        types = tuple((each.shape[batch:], each.dtype) for each in operands), shape[batch:], dtype
        return self.node(Op.ROWS, shape, dtype, operands, (key, types), batch)

    def _view(self, op: Op, shape: Sequence[int], x: Node, *attributes: Any) -> Node:
        if (number := splat_of(x)) is not None:
            return self.full(shape, number, x.dtype)
        return self.node(op, shape, x.dtype, [x], *attributes)


def uniform_dimensions(node: Node) -> set[int]:
    """Those along which broadcasting has made all elements alike."""
    if node.op not in (Op.BROADCAST, Op.TRANSPOSE, Op.RESHAPE):
        return set()
    (x,) = node.operands
    inner = uniform_dimensions(x)
    if node.op is Op.BROADCAST:
        return inner | {each for each, size in enumerate(x.shape) if size != node.shape[each]}
    if node.op is Op.TRANSPOSE:
        return {each for each, source in enumerate(node.attributes[0]) if source in inner}
    old, new = ([(d, n) for d, n in enumerate(each.shape) if n != 1] for each in (x, node))
    if [size for _, size in old] != [size for _, size in new]:
        return set()
    return {to for (source, _), (to, _) in zip(old, new, strict=True) if source in inner}


def inverse(order: Sequence[int]) -> list[int]:
    """The permutation that sorts `order`."""
    return sorted(range(len(order)), key=order.__getitem__)


@cache
def identity(function: str, dtype: DType) -> Array | None:
    """The value that leaves the other operand as it is, down to the sign of a zero."""
    kind = None if dtype == OPAQUE else kind_of(dtype)
    if kind == "complex":
        return np.asarray(complex(-0.0, -0.0), dtype) if function == "add" else None
    if kind == "float":
        number = {"add": -0.0, "multiply": 1.0, "maximum": -np.inf, "minimum": np.inf}[function]
        value = np.asarray(number).astype(dtype)
        return value if value.astype(np.float64) == number else None
    if kind is None:
        return None
    low, high = integer_limits(dtype)
    numbers = {"multiply": 1, "maximum": low, "minimum": high, "and": -1 if low else high}
    return np.asarray(numbers.get(function, 0)).astype(dtype)


def _is_zero(function: str, start: Node) -> bool:
    """`0 + x` is how any sum begins, and no sign of an accumulator."""
    return function == "add" and splat_of(start) == 0


def _terms_beside(root: Node, start: Node, depth: int = 4) -> list[Node] | None:
    """If `root` is `(start + x) + y` in some associative function, then [x, y]."""
    for inner, term in (root.operands, root.operands[::-1]):
        if inner is start:
            return [term]
        if depth and inner.attributes == root.attributes and inner.op is Op.MAP:
            if (terms := _terms_beside(inner, start, depth - 1)) is not None:
                return [*terms, term]
    return None
