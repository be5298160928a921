"""Writes of windows, at starts that may be known only at run time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.algebra import reductions
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Shape, Tensor
from hloeval.evaluator.equivalence.proof.evaluation.reads import offsets_of, strides_of
from hloeval.evaluator.equivalence.proof.graph.builder import identity
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, Node, Op, Region, in_order, walk

_MOST_CANDIDATES = 2**21
_LEAST_BATCH = 8


@dataclass(frozen=True)
class Write:
    updates: Tensor
    """One window after another along dimension 0, in the order in which they are written."""
    starts: Sequence[Tensor]
    combiner: Region | None
    """None overwrites."""

    @property
    def operator(self) -> str | None:
        return self.combiner.operator if self.combiner else None


def write(algebra: Algebra, x: Tensor, given: Write) -> Tensor:
    given = replace(given, starts=[algebra.settled(start) for start in given.starts])
    if all(start.is_known for start in given.starts):
        return _at_known(algebra, x, given, None)
    # Each window goes to every place that it could start at, under the condition that it does.
    count, *sizes = given.updates.shape
    ranges = _ranges(algebra, x.shape, given)
    choices = prod(
        len(each) for each, x in zip(ranges, given.starts, strict=True) if not x.is_known
    )
    is_batched = choices * _LEAST_BATCH <= prod(map(len, ranges))
    if is_batched and count * choices * prod(sizes) <= _MOST_CANDIDATES // 4:
        return _in_own_rows(algebra, x, given, ranges)
    if count * prod(map(len, ranges)) * (1 if given.operator else prod(sizes)) > _MOST_CANDIDATES:
        return _uninterpreted(algebra, x, given)
    places, is_hit = _candidates(algebra, ranges, given)
    choices = is_hit.shape[1]
    if given.operator and (neutral := identity(given.operator, x.dtype)) is not None:
        totals = reductions.masked_total(algebra, given.operator, is_hit, given.updates, neutral)
        return _at_known(algebra, x, Write(totals, places, given.combiner), None)
    extent = count * choices, *sizes
    algebra.budget.spend(prod(extent))
    updates = given.updates.along(0, np.arange(count).repeat(choices))
    places = [each.along(0, np.tile(np.arange(choices), count)) for each in places]
    guards = is_hit.reshape((extent[0], *[1] * len(sizes))).broadcast(extent)
    return _at_known(algebra, x, Write(updates, places, given.combiner), guards)


def _in_own_rows(algebra: Algebra, x: Tensor, given: Write, ranges: list[Array]) -> Tensor:
    """Where some starts are known, as in a batch, each window has only the others to choose."""
    sizes = given.updates.shape[1:]
    moving = [n for n, start in enumerate(given.starts) if not start.is_known]
    unknown = replace(given, starts=[given.starts[n] for n in moving])
    options, is_hit = _candidates(algebra, [ranges[n] for n in moving], unknown)
    windows, choices = np.divmod(np.arange(prod(is_hit.shape)), is_hit.shape[1])
    places = [
        options[moving.index(n)].along(0, choices) if n in moving else start.along(0, windows)
        for n, start in enumerate(given.starts)
    ]
    extent = len(windows), *sizes
    algebra.budget.spend(prod(extent))
    updates = given.updates.along(0, windows)
    guards = is_hit.reshape((extent[0], *[1] * len(sizes))).broadcast(extent)
    if given.operator and (neutral := identity(given.operator, x.dtype)) is not None:
        updates = algebra.call("select", guards, updates, Tensor.known(neutral, extent))
        return _at_known(algebra, x, Write(updates, places, given.combiner), None)
    return _at_known(algebra, x, Write(updates, places, given.combiner), guards)


def _uninterpreted(algebra: Algebra, x: Tensor, given: Write) -> Tensor:
    """Too large to spell out, so it matches only the same write."""
    is_strict = algebra.laws.tracks_signs or (given.combiner is not None and not given.operator)
    # A scatter that adds is its operand plus the sums of the updates.
    is_sum = given.operator == "add" and algebra.is_associative("add", x.dtype)
    operands = (*([] if is_sum else [x]), given.updates, *given.starts)
    digests = (algebra.digest(each, 0, is_strict) for each in operands)
    kind = algebra.name((given.combiner, x.shape, given.updates.shape, is_sum))
    name = np.asarray(algebra.field.hash("write", kind, *digests))
    written = algebra.symbols(name, x.shape, x.dtype)
    return algebra.call("add", x, written) if is_sum else written


def _ranges(algebra: Algebra, shape: Shape, given: Write) -> list[Array]:
    """The possible starts in each dimension."""
    sizes = given.updates.shape[1:]
    ranges = []
    for start, length, size in zip(given.starts, shape, sizes, strict=True):
        low, high = algebra.bounds(start)
        last = max(0, min(high, length - size))
        ranges.append(np.arange(min(max(low, 0), last), last + 1))
    return ranges


def _candidates(algebra: Algebra, ranges: list[Array], given: Write) -> tuple[list[Tensor], Tensor]:
    """The possible starts, and whether each window has each of them."""
    count = given.updates.shape[0]
    extent = count, prod(map(len, ranges))
    algebra.budget.spend(prod(extent))
    places = [
        Tensor.known(grid.reshape(-1), extent[1:]) for grid in np.meshgrid(*ranges, indexing="ij")
    ]
    is_hit = Tensor.known(np.asarray(True), extent)
    for start, place in zip(given.starts, places, strict=True):
        starts = start.reshape((count, 1)).broadcast(extent)
        is_there = algebra.call("eq", starts, place.broadcast(extent), dtype=BOOL)
        is_hit = algebra.call("and", is_hit, is_there)
    return places, is_hit


def _at_known(algebra: Algebra, x: Tensor, given: Write, guards: Tensor | None) -> Tensor:
    """All lanes are laid end to end, so that this is one scatter into one dimension."""
    count, *sizes = given.updates.shape
    involved = [x, given.updates, *given.starts, *([guards] if guards else [])]
    lanes, strides = np.broadcast_shapes(*(each.lanes for each in involved)), strides_of(x.shape)
    algebra.budget.spend(prod(lanes) * max(prod(x.shape) // 4, prod(given.updates.shape)))
    first = np.arange(prod(lanes)).reshape(*lanes, 1) * prod(x.shape) + np.zeros(count, np.int64)
    is_inside = np.ones(first.shape, np.bool_)
    for start, length, size, stride in zip(given.starts, x.shape, sizes, strides, strict=True):
        first = first + start.values * stride
        is_inside &= (start.values >= 0) & (start.values <= length - size)
    targets = (first[..., None] + offsets_of(sizes, strides).reshape(-1)).reshape(-1)
    kept = np.flatnonzero(is_inside.repeat(prod(sizes)))
    kept = kept[np.argsort(targets[kept], kind="stable")]
    if not len(kept):
        return x
    updates = given.updates.flat(lanes).along(0, kept)
    guards = guards and guards.flat(lanes).along(0, kept)
    flat = _scatter(algebra, x.flat(lanes), targets[kept], replace(given, updates=updates), guards)
    return flat.with_parts(flat.reshape((*lanes, *x.shape)).parts, x.shape)


def _scatter(
    algebra: Algebra, x: Tensor, targets: Array, given: Write, guards: Tensor | None
) -> Tensor:
    """`targets` are sorted, and the updates of one target are in their order."""
    updates = given.updates
    is_first = np.concatenate([[True], targets[1:] != targets[:-1]])
    places, firsts = targets[is_first], np.flatnonzero(is_first)
    if guards is None and given.combiner is None:
        return _put(algebra, x, places, updates.along(0, np.append(firsts[1:], len(targets)) - 1))
    values = x.along(0, places)
    if guards is None and given.operator:
        totals = reductions.segment_totals(algebra, given.operator, updates, is_first)
        values = reductions.merged(algebra, given.operator, values, totals)
        return _put(algebra, x, places, values)
    lengths = np.diff(firsts, append=len(targets))
    for turn in range(lengths.max()):
        active = np.flatnonzero(lengths > turn)
        old, new = values.along(0, active), updates.along(0, firsts[active] + turn)
        if given.combiner is not None:
            new = _combine(algebra, given.combiner, old, new)
        if guards is not None:
            new = algebra.call("select", guards.along(0, firsts[active] + turn), new, old)
        values = new if len(active) == len(places) else _put(algebra, values, active, new)
    return _put(algebra, x, places, values)


def _put(algebra: Algebra, x: Tensor, places: Array, values: Tensor) -> Tensor:
    if len(places) == x.shape[0]:
        return values
    x, values = algebra.alike([x, values])

    def one(old: Array, new: Array) -> Array:
        if old.size == new.size == 1 and old.tobytes() == new.tobytes():
            return old
        result = np.array(x.spread(old))
        result[places] = new
        return result

    return x.with_parts([one(old, new) for old, new in zip(x.parts, values.parts, strict=True)])


def _combine(algebra: Algebra, region: Region, *arguments: Tensor) -> Tensor:
    """A region of scalar functions, on whole tensors."""
    values: dict[Node, Tensor] = {}
    for node in in_order(walk(region.results)):
        if node.op is Op.PARAMETER:
            values[node] = arguments[node.attributes[0]]
        elif node.op is Op.CONSTANT:
            values[node] = Tensor.known(node.attributes[0].array, arguments[0].shape)
        else:
            operands = [values[operand] for operand in node.operands]
            values[node] = algebra.apply(node.attributes, operands, node.dtype)
    return values[region.results[0]]
