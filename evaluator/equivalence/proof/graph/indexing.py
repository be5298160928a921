"""Lowers the ops that read or write at computed indices to READ and WRITE."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import integer_limits
from hloeval.evaluator.equivalence.proof.graph.builder import Graph, identity, inverse
from hloeval.evaluator.equivalence.proof.graph.elementwise import is_elementwise
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    ASSOCIATIVE,
    INDEX,
    Node,
    Op,
    Region,
    splat_of,
)
from hloeval.evaluator.equivalence.proof.graph.source import Source, lowers
from hloeval.evaluator.equivalence.proof.outcome import Obstacle

_BEYOND_ANY_TENSOR = 2**48


@dataclass(frozen=True)
class Promise:
    """That the windows of one op are sorted or, if not `is_sorted`, that they do not overlap."""

    obstacle: Obstacle
    """What stands in the way of a proof if only the candidate relies on it."""
    is_sorted: bool
    sizes: tuple[int, ...]
    """Of a window, for each component of an index."""
    limits: tuple[int, ...]
    """The last start that is in range, likewise."""


@lowers("dynamic_slice")
def _dynamic_slice(g: Graph, op: Source) -> Node:
    x, *starts = op.operands
    starts = [_as_index(g, g.reshape(start, [1])) for start in starts]
    return g.reshape(_read(g, x, starts, op.shape, 1), op.shape)


@lowers("dynamic_update_slice")
def _dynamic_update_slice(g: Graph, op: Source) -> Node:
    x, update, *starts = op.operands
    starts = [_as_index(g, g.reshape(start, [1])) for start in starts]
    clamped = _clamped(g, x, starts, update.shape)
    written = _write(g, x, g.reshape(update, (1, *update.shape)), clamped, None, clamped)
    return written if written is x else _unguarded(g, written, starts) or written


def _unguarded(g: Graph, write: Node, starts: Sequence[Node]) -> Node | None:
    """An update that changes nothing unless its start is in range is a scatter of one window."""
    (x, updates, *clamped), (combiner,) = write.operands, write.attributes
    if (choice := _bare(updates)).function != "select":
        return None
    predicate, new, other = choice.operands
    if combiner is None:
        old = _bare(other)
        is_idle = old.op is Op.READ and old.shape == updates.shape and old.operands == (x, *clamped)
    else:
        number, neutral = splat_of(other), identity(combiner.operator, x.dtype)
        is_idle = not (number is None or neutral is None) and number.tobytes() == neutral.tobytes()
    if not is_idle or not (tests := _range_tests(predicate)):
        return None
    indices = (_bare(start) for start in starts)
    ranges = [
        (_bare(index.operands[0]) if index.function == "convert" else index, length - size)
        for index, length, size in zip(indices, x.shape, updates.shape[1:], strict=True)
    ]
    if not tests <= set(ranges):
        return None
    triples = zip(ranges, starts, clamped, strict=True)
    used = [start if each in tests else inside for each, start, inside in triples]
    operands = [x, g.reshape(new, updates.shape), *used]
    return g.node(Op.WRITE, x.shape, x.dtype, operands, combiner)


def _range_tests(predicate: Node) -> set[tuple[Node, int]] | None:
    """Each `i` and `n`, if it is a conjunction of `i == clamp(0, i, n)` for scalar integers."""
    while predicate.op in (Op.RESHAPE, Op.BROADCAST):
        (predicate,) = predicate.operands
    if predicate.function == "and":
        a, b = map(_range_tests, predicate.operands)
        return a | b if a and b else None
    if predicate.function != "eq" or predicate.size != 1:
        return None
    index, inside = predicate.operands
    if index.dtype.kind != "i" or inside.function != "minimum":
        return None
    floor, last = inside.operands[0], splat_of(inside.operands[1])
    if floor.function != "maximum" or floor.operands[0] is not index or last is None:
        return None
    return {(_bare(index), int(last))} if splat_of(floor.operands[1]) == 0 else None


def _bare(node: Node) -> Node:
    return node.operands[0] if node.op is Op.RESHAPE else node


@lowers("gather")
def _gather(g: Graph, op: Source) -> Node | None:
    x, sizes = op.operands[0], op.numbers("slice_sizes")
    numbers = stablehlo.GatherDimensionNumbers(op["dimension_numbers"])
    if 0 in sizes:
        return None
    batching = dict(
        zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True)
    )
    indices = _Indices(
        g, op.operands[1], numbers.index_vector_dim, numbers.start_index_map, batching
    )
    if op.flag("indices_are_sorted"):
        indices.promise(Obstacle.PROMISE, True, x, sizes, op.guard)
    windows = _read(g, x, indices.starts(len(sizes)), sizes, prod(indices.grid))
    order = [each for each in range(len(op.shape)) if each not in numbers.offset_dims]
    order += numbers.offset_dims
    return g.transpose(g.reshape(windows, [op.shape[each] for each in order]), inverse(order))


@lowers("scatter")
def _scatter(g: Graph, op: Source) -> Node | None:
    """A window that is partly out of range is dropped whole, as XLA does it."""
    (region,) = op.regions
    if len(op.types) > 1 or not is_elementwise(region):
        return None
    x, given, updates = op.operands
    if not x.dtype == updates.dtype == op.dtype:
        return None
    numbers = stablehlo.ScatterDimensionNumbers(op["scatter_dimension_numbers"])
    batching = dict(
        zip(numbers.input_batching_dims, numbers.scatter_indices_batching_dims, strict=True)
    )
    window = iter(updates.shape[each] for each in numbers.update_window_dims)
    single = {*numbers.inserted_window_dims, *batching}
    sizes = [1 if each in single else next(window) for each in range(len(x.shape))]
    indices = _Indices(
        g, given, numbers.index_vector_dim, numbers.scattered_dims_to_operand_dims, batching
    )
    if op.flag("indices_are_sorted"):
        indices.promise(Obstacle.PROMISE, True, x, sizes, op.guard)
    if op.flag("unique_indices"):
        indices.promise(Obstacle.PROMISE, False, x, sizes, op.guard)
    (result,) = region.results
    if result.level == 0:
        updates = g.spread(result, updates.shape)
    overwrites = result.level == 0 or (result.op is Op.PARAMETER and result.uses(1))
    if not (_accumulates(region) or (overwrites and splat_of(updates) is not None)):
        indices.promise(Obstacle.WRITE_ORDER, False, x, sizes, op.guard)
    grid = [each for each in range(len(updates.shape)) if each not in numbers.update_window_dims]
    updates = g.transpose(updates, grid + numbers.update_window_dims)
    updates, starts = g.reshape(updates, (prod(indices.grid), *sizes)), indices.starts(len(sizes))
    clamped = _clamped(g, x, starts, sizes)
    return _write(g, x, updates, starts, None if overwrites else region, clamped)


def _accumulates(region: Region) -> bool:
    """Whether it is `old + f(update)`, for which the order of the updates does not matter."""
    (result,) = region.results
    return result.function in ASSOCIATIVE and any(
        old.op is Op.PARAMETER and old.uses(0) and not term.uses(0)
        for old, term in (result.operands, result.operands[::-1])
    )


class _Indices:
    """Those of a gather or scatter. `batching` maps the operand's dimensions to theirs."""

    def __init__(
        self, g: Graph, given: Node, vector: int, targets: Sequence[int], batching: dict[int, int]
    ) -> None:
        if vector == len(given.shape):
            given = g.reshape(given, (*given.shape, 1))
        others = [each for each in range(len(given.shape)) if each != vector]
        self._g, self._targets = g, targets
        self._vectors = _as_index(g, g.transpose(given, [*others, vector]))
        self._batching = {ours: others.index(theirs) for ours, theirs in batching.items()}
        self.grid = self._vectors.shape[:-1]

    def promise(
        self, obstacle: Obstacle, is_sorted: bool, x: Node, sizes: Sequence[int], guard: Node
    ) -> None:
        g, batch, last = self._g, list(self._batching.values()), len(self.grid)
        rest = [each for each in range(last) if each not in batch]
        rows = g.grouped(self._vectors, batch, rest, [last])
        if rows.shape[1] > 1:
            limits = tuple(x.shape[each] - sizes[each] for each in self._targets)
            promise = Promise(obstacle, is_sorted, tuple(sizes[d] for d in self._targets), limits)
            rows = g.node(Op.PROMISE, rows.shape, INDEX, [rows, guard], promise)
            order = [*batch, *rest, last]
            rows = g.reshape(rows, [self._vectors.shape[each] for each in order])
            self._vectors = g.transpose(rows, inverse(order))

    def starts(self, rank: int) -> list[Node]:
        """For each dimension of the operand, the start of each window."""
        g, count = self._g, prod(self.grid)
        starts = {ours: g.iota(self.grid, theirs) for ours, theirs in self._batching.items()}
        for component, target in enumerate(self._targets):
            starts[target] = g.slice(
                self._vectors, {len(self.grid): range(component, component + 1)}
            )
        zero = g.full([count], 0, INDEX)
        return [g.reshape(starts.get(each, zero), [count]) for each in range(rank)]


def _as_index(g: Graph, x: Node) -> Node:
    if integer_limits(x.dtype)[1] > integer_limits(INDEX)[1]:
        x = g.map("minimum", x, g.like(x, _BEYOND_ANY_TENSOR))
    return g.convert(x, INDEX)


def _clamped(g: Graph, x: Node, starts: Sequence[Node], sizes: Sequence[int]) -> list[Node]:
    return [
        g.map("minimum", g.map("maximum", start, g.like(start, 0)), g.like(start, length - size))
        if length > size
        else g.like(start, 0)
        for start, length, size in zip(starts, x.shape, sizes, strict=True)
    ]


def _read(g: Graph, x: Node, starts: Sequence[Node], sizes: Sequence[int], count: int) -> Node:
    if x.shape == tuple(sizes):
        return g.spread(x, (count, *sizes))
    return g.node(Op.READ, (count, *sizes), x.dtype, [x, *_clamped(g, x, starts, sizes)])


def _write(
    g: Graph,
    x: Node,
    updates: Node,
    starts: Sequence[Node],
    combiner: Region | None,
    clamped: Sequence[Node],
) -> Node:
    """`x[i] = x[i] + u` becomes `x[i] += u`, and `x[i] = x[i]` becomes nothing."""

    def is_old(node: Node) -> bool:
        read = _bare(node)
        is_read = read.op is Op.READ and read.shape == updates.shape
        return is_read and read.operands == (x, *clamped)

    if updates.size == 0:
        return x
    if combiner is None and updates.shape[0] == 1:
        if is_old(new := _bare(updates)):
            return x
        for old, term in (new.operands, new.operands[::-1]) if new.function in ASSOCIATIVE else ():
            if is_old(old):
                parameters = (g.parameter(position, (), x.dtype) for position in (0, 1))
                combiner = Region((g.map(str(new.function), *parameters),))
                updates = g.reshape(term, updates.shape)
                break
    return g.node(Op.WRITE, x.shape, x.dtype, [x, updates, *starts], combiner)
