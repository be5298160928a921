"""A reduce of what a one-hot mask lets through, as a scatter or a gather.

The mask is `index == key`, where the keys count up along one dimension. It has as many times the
elements of the indices as there are keys, and all but one of each row are idle.
"""

from typing import NamedTuple

from hloeval.ir import ops, traits
from hloeval.ir.attributes import GatherDims, ScatterDims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import free_dims
from hloeval.passes.analysis.arithmetic import direction_of, is_integer
from hloeval.passes.analysis.indices import fit, known
from hloeval.passes.batching.totals import starts_at_plus_zero
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.terms import combined, is_float_sum, is_wide, is_worth_drafting

_MASKING = (traits.BROADCAST, traits.COMPARE, traits.CONVERT, traits.MULTIPLY, traits.SELECT)
_MOST_FLOAT_TERMS = 256
"""A scatter adds one by one, which for more terms is clearly less accurate than a reduce."""


class _OneHot(NamedTuple):
    dim: int
    """Along which the keys count."""
    places: Value
    """Where along it the mask holds, which may be out of range. It has no such dimension."""


@matches(traits.REDUCE, reassociates=is_float_sum)
def expand_one_hot(op: Op, rewriter: Rewriter) -> None:
    """sum(where(i[:, None] == arange(n), x[:, None], 0), 0) -> zeros(n).at[i].add(x)"""
    found = reductions.as_reduce(op.results[0])
    if found is None or not is_wide(op.result.dtype) or not is_worth_drafting(op, rewriter):
        return
    combiner, init = found[1], op.operands[1]
    if reductions.needs_init(combiner, init) or not (masked := _masked(op, combiner)):
        return
    (mask, terms), dims = masked, list(op["dimensions"])
    if (one_hot := _one_hot(mask)) is None:
        return

    def draft() -> Value:
        if one_hot.dim not in dims:
            return _scattered(op, one_hot, terms, combiner)
        rest = [d - (d > one_hot.dim) for d in dims if d != one_hot.dim]
        picked = _gathered(one_hot, terms, init)
        if any(picked.shape[d] > 1 for d in rest):
            return reductions.reduce(combiner, picked, rest, init)
        return combined(op, rewriter, combiner, [views.drop_dims(picked, rest)], init)

    def is_freed(value: Value) -> bool:
        is_own = value.user_count == 1 and value.size == terms.size
        return value.op is op or (is_own and bool(value.made_by(*_MASKING)))

    old = producers([op.result], is_freed)
    rewriter.replace(op, *rewriter.choose(op, {"indexed": draft}, replaces=old))


def _masked(reduce: Op, combiner: str) -> tuple[Value, Value] | None:
    """The mask, and the terms where it holds. The others change nothing."""
    value, init = reduce.operands
    if select := value.made_by(traits.SELECT):
        mask, terms, other = select.operands
        # A term of 0.0 would change a sum that starts from -0.0.
        is_zero = all(starts_at_plus_zero(combiner, each) for each in (other, init))
        is_idle = is_zero or reductions.is_identity(combiner, other)
        return (mask, terms) if is_idle and mask.rank else None
    if starts_at_plus_zero(combiner, init) and (hits := _converted_mask(value)):
        return hits, build.like(value, 1)
    product = value.made_by(traits.MULTIPLY)  # a float times 0 may be NaN
    if combiner == traits.ADD and product and is_integer(value.dtype):
        for factor, terms in (product.operands, product.operands[::-1]):
            if hits := _converted_mask(factor):
                return hits, terms
    return None


def _converted_mask(value: Value) -> Value | None:
    source, dims, shape = views.view_of(value)
    convert = source.made_by(traits.CONVERT)
    if convert is None or convert.operands[0].dtype.kind != "b":
        return None
    return views.arrange(convert.operands[0], dims, shape)


def _one_hot(mask: Value) -> _OneHot | None:
    source, dims, shape = views.view_of(mask)
    test = source.made_by(traits.COMPARE)
    if test is None or direction_of(test) != "EQ" or not is_integer(test.operands[0].dtype):
        return None
    sides = [views.arrange(side, dims, shape) for side in test.operands]
    for index, keys in (sides, sides[::-1]):
        if (counting := _counting(keys)) and views.repeats_along(index, dim := counting[0]):
            first, index = counting[1], views.drop_dims(index, [dim])
            index = slices.widen(index, slices.index_type([index], first + shape[dim]))
            return _OneHot(dim, build.subtract(index, build.like(index, first)))
    return None


def _counting(keys: Value) -> tuple[int, int] | None:
    """The dimension along which they count up by one, and the first key."""
    source, origins, _ = views.view_of(keys)
    if (array := known(source)) is None:
        return None
    array = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    if not -(2**30) < int(array.min()) <= int(array.max()) < 2**30:
        return None
    form = fit(array.astype("int64"))
    if form is None or [step for step in form.steps if step] != [1]:
        return None
    return origins.index(form.steps.index(1)), form.offset


def _gathered(one_hot: _OneHot, terms: Value, init: Value) -> Value:
    dim, places = one_hot
    others, lanes = free_dims(terms.rank, [dim]), tuple(range(places.rank))
    numbers = GatherDims((), (dim,), tuple(others), lanes, (dim,), places.rank)
    inside = ops.clamp(0, places, terms.shape[dim] - 1)
    picked = ops.gather(terms, inside, numbers, [1] * terms.rank)
    return ops.select(
        ops.compare("EQ", inside, places), picked, views.broadcast(init, picked.shape)
    )


def _scattered(op: Op, one_hot: _OneHot, terms: Value, combiner: str) -> Value:
    (dim, places), result = one_hot, op.result
    if not views.repeats_along(terms, dim):
        raise Declined("the terms differ from key to key")
    if is_float_sum(op) and terms.size > _MOST_FLOAT_TERMS * result.size:
        raise Declined("a scatter would add that many floats less accurately")
    kept = free_dims(terms.rank, op["dimensions"])
    at = kept.index(dim)
    lanes = tuple(d - (d > dim) for d in kept if d != dim)
    numbers = ScatterDims((), (at,), tuple(free_dims(result.rank, [at])), lanes, (at,), places.rank)
    start, body = op.operands[1], reductions.combining_block(combiner, result.dtype)
    updates = views.drop_dims(terms, [dim])
    found: Value = ops.scatter(views.broadcast(start, result.shape), places, updates, numbers, body)
    return found
