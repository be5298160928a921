"""What the expansions share: when one is tried, and how its terms are cut out and combined."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.ir import ops, traits
from hloeval.ir.builders import reductions, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.analysis.zero_signs import may_be_negative_zero
from hloeval.passes.barriers import stored_if_large
from hloeval.passes.batching.plus_zero import from_plus_zero
from hloeval.passes.core.choice import trips_around
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.precision import at_precision_of, has_plain_precision

MOST_TERMS = 9
"""A longer dimension is not written out, under --force either."""
_LEAST_ELEMENTS = 4096
"""Below this an expansion saves next to nothing, so none is drafted and priced."""
_INDEXING = (traits.GATHER, traits.SCATTER)
"""These pay for each element however small they are, so in a loop all trips count."""


def is_wide(dtype: DType) -> bool:
    """Narrow floats are not: XLA accumulates them in f32."""
    return dtype in (np.float32, np.float64) or dtype.kind in "iub"


def is_worth_drafting(op: Op, rewriter: Rewriter, least: int = _LEAST_ELEMENTS) -> bool:
    sizes = [value.size for value in (*op.operands, *op.results)]
    runs = trips_around(op, rewriter.target.costs) if op.name in _INDEXING else 1
    return all(sizes) and (rewriter.force or max(sizes) * runs >= least)


def is_expandable(op: Op, rewriter: Rewriter) -> bool:
    dtype = op.results[0].dtype
    if len(op.results) > 1 or not is_wide(dtype) or dtype == np.bool_:
        return False
    return all(value.dtype == dtype for value in op.operands) and is_worth_drafting(op, rewriter)


def expand(
    op: Op,
    rewriter: Rewriter,
    drafts: Callable[[], Value] | Mapping[str, Callable[[], Value]],
    freed: Sequence[Op] = (),
) -> None:
    """Replace the op by the best draft, whose result is stored."""
    alternatives = drafts if isinstance(drafts, Mapping) else {"elementwise": drafts}
    (chosen,) = rewriter.choose(op, alternatives, replaces=[*freed, op])
    if not has_plain_precision(op, rewriter):
        chosen = at_precision_of(op, chosen)
    rewriter.replace(op, stored_if_large(chosen))


def part_at(value: Value, places: Mapping[int, int]) -> Value:
    """The value at a position of each of these dimensions, without them.

    Unlike `slices.cut` it cuts the source of a view that has other users too.
    """
    source, origins, shape = views.view_of(value)
    box = list(slices.whole(source.shape))
    for dim, at in places.items():
        if (origin := origins[dim]) is not None:
            box[origin] = range(at, at + 1)
    kept = free_dims(value.rank, list(places))
    dims, sizes = [origins[dim] for dim in kept], [shape[dim] for dim in kept]
    return views.arrange(slices.cut(source, box), dims, sizes)


def stacked(parts: Sequence[Value], dim: int) -> Value:
    return slices.concatenate([views.insert_dim(part, dim) for part in parts], dim)


def combined(
    old: Op, rewriter: Rewriter, combiner: str, terms: Sequence[Value], init: Value
) -> Value:
    """`init` is a scalar. The result is to replace that of `old`."""
    total = reduce(partial(ops.elementwise, combiner), terms)
    result = reductions.combine(combiner, total, views.broadcast(init, total.shape))
    if combiner == traits.ADD and result is not total and may_be_negative_zero(terms[0]):
        return from_plus_zero(old, rewriter, result)
    return result


def is_float_sum(op: Op) -> bool:
    is_sum = reductions.combiner_of(op.blocks[0]) in (traits.ADD, traits.MULTIPLY)
    return is_sum and op.results[0].dtype.kind == "f"
