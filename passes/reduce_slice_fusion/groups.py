"""Terms of a chain that can be stacked and reduced together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import traits
from hloeval.ir.builders import reductions, slices, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.types import Shape
from hloeval.passes.batching import boxes
from hloeval.passes.batching.batch import Batch
from hloeval.passes.batching.siblings import Families, Stacker, in_slice_order
from hloeval.passes.reduce_slice_fusion.chains import Term

_CORNER_LIMIT = 2**20
STENCIL = "the slices overlap: this is a stencil, which a reduce would have to copy"


class Group(NamedTuple):
    terms: list[Term]
    """Those that it stands for."""
    stacked: Value
    """The terms along the first `lead` dimensions."""
    lead: int
    negated: bool = False
    """Their common sign, which `stacked` lacks."""
    inits: tuple[Value, ...] = ()
    """The init values of the reduces among the terms."""


class _Cut(NamedTuple):
    """All that slices must share to be read together."""

    source: Value
    shape: Shape
    strides: Shape
    dims: tuple[int | None, ...]
    """The view that makes a term of such a slice."""
    term_shape: Shape


def slice_groups(terms: Sequence[Term], combiner: str, takes_stencils: bool) -> list[Group]:
    """Of terms that are slices, or reduces of slices, seen through any view."""
    found = defaultdict(list)
    for term in terms:
        if (piece := _as_slices(term.value, combiner)) is not None:
            found[piece[0], term.negated].append((term, *piece[1:]))
    groups, reason = [], None
    for (cut, negated), members in found.items():
        if len(members) < 2:
            continue
        corners = np.concatenate(
            [np.asarray(rows).reshape(len(rows), -1) for _, rows, _ in members]
        )
        unique = np.unique(corners, axis=0)
        is_idempotent = reductions.is_idempotent(combiner, cut.source.dtype)
        corners = unique if is_idempotent else corners[np.lexsort(corners.T[::-1])]
        if len(unique) < 2:
            continue
        if not takes_stencils and boxes.is_stencil(corners, cut.shape, cut.strides):
            reason = STENCIL
            continue
        contents = boxes.read_boxes(cut.source, corners, cut.shape, cut.strides)
        lead = contents.rank - cut.source.rank
        dims = [*range(lead), *(None if dim is None else dim + lead for dim in cut.dims)]
        stacked = views.arrange(contents, dims, contents.shape[:lead] + cut.term_shape)
        inits = tuple(dict.fromkeys(init for _, _, init in members if init is not None))
        groups.append(Group([term for term, _, _ in members], stacked, lead, negated, inits))
    if reason and not groups:
        raise Declined(reason)
    return groups


def _as_slices(
    value: Value, combiner: str
) -> tuple[_Cut, Array | list[Shape], Value | None] | None:
    source, dims, _ = views.view_of(value)
    reduced: list[int] = []
    init = None
    found = reductions.as_reduce(source)
    if found and found[1] == combiner and source.user_count == 1 and value.user_count == 1:
        (operand, init), axes = found[0].operands, found[0]["dimensions"]
        source, origins, _ = views.view_of(operand)
        if source.size != operand.size or not operand.size:
            return None
        kept = free_dims(operand.rank, axes)
        dims = tuple(None if dim is None else origins[kept[dim]] for dim in dims)
        reduced = [origin for axis in axes if (origin := origins[axis]) is not None]
    if op := source.made_by(traits.SLICE):
        source, box = op.operands[0], slices.box_of(op)
    elif init is not None:
        box = slices.whole(source.shape)
    else:
        return None
    shape = tuple(1 if dim in reduced else len(part) for dim, part in enumerate(box))
    strides = tuple(part.step if size > 1 else 1 for part, size in zip(box, shape, strict=True))
    cut = _Cut(source, shape, strides, dims, value.shape)
    if not source.rank or prod(len(box[dim]) for dim in reduced) > _CORNER_LIMIT:
        return None
    if not reduced:
        return cut, [tuple(part.start for part in box)], init
    along = [part if dim in reduced else part[:1] for dim, part in enumerate(box)]
    return cut, np.stack(np.meshgrid(*along, indexing="ij"), -1).reshape(-1, len(box)), init


def mapped_groups(terms: Sequence[Term], families: Families, batch: Batch) -> list[Group]:
    """Of terms that are the same function of different slices."""
    found = defaultdict(list)
    for term in terms:
        is_slice = views.view_of(term.value).source.made_by(traits.SLICE)
        if not is_slice and (family := families.of(term.value)) is not None:
            found[family, term.negated].append(term)
    groups, reason = [], None
    for members in found.values():
        if len({term.value for term in members}) < 2:
            continue
        stacker = Stacker(replace(batch, size=len(members), as_stored=True), False)
        try:
            stacked = stacker.stack(in_slice_order([term.value for term in members], families))
        except Declined as declined:
            reason = str(declined)
            continue
        if stacker.met_stencil:
            reason = STENCIL
        else:
            groups.append(Group(members, stacked, 1, members[0].negated))
    if reason and not groups:
        raise Declined(reason)
    return groups
