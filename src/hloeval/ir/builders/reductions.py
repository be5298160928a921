"""Reductions by one associative op."""

from collections.abc import Sequence
from functools import cache

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.ir import ops, traits
from hloeval.ir.builders import build, views
from hloeval.ir.drafts import new_block
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.traits import ADD, AND, MAXIMUM, MINIMUM, MULTIPLY, OR
from hloeval.ir.types import Type


@cache
def identity(combiner: str, dtype: DType) -> Array | None:
    """The element that changes nothing, if the type has one."""
    kind = kind_of(dtype)
    if kind in ("bool", "signed", "unsigned"):
        low, high = integer_limits(dtype)
        ones = -1 if kind == "signed" else high
        return np.array(
            {MULTIPLY: 1, MAXIMUM: low, MINIMUM: high, AND: ones}.get(combiner, 0), dtype
        )
    if kind == "complex":
        number = {ADD: complex(-0.0, -0.0), MULTIPLY: 1}.get(combiner)
        return None if number is None else np.array(number, dtype)
    if combiner in (ADD, MULTIPLY):
        element = np.array(-0.0 if combiner == ADD else 1.0).astype(dtype)
        return element if float(element) == (combiner == MULTIPLY) else None
    sign = -1.0 if combiner == MAXIMUM else 1.0
    extreme = np.array(sign * np.inf).astype(dtype)
    if not np.isinf(extreme):
        info = ml_dtypes.finfo(dtype)
        extreme = np.array(info.min if combiner == MAXIMUM else info.max).astype(dtype)
    return extreme


def neutral(combiner: str, dtype: DType) -> Array:
    """The identity, where it is known to exist."""
    element = identity(combiner, dtype)
    assert element is not None
    return element


def is_idempotent(combiner: str, dtype: DType) -> bool:
    is_boolean_sum = dtype == np.bool_ and combiner in (ADD, MULTIPLY)
    return combiner in (MAXIMUM, MINIMUM, AND, OR) or is_boolean_sum


def may_be_init(combiner: str, value: Value) -> bool:
    """Whether `reduce` can take it as its init value, which a backend may use many times."""
    if is_idempotent(combiner, value.dtype):
        return views.view_of(value).source.size == 1 or value.splat is not None
    element = value.splat
    return element is not None and bool(element == (combiner == MULTIPLY))


def needs_init(combiner: str, init: Value) -> bool:
    """Whether a reduce would be wrong without its init value, which a backend may leave out."""
    has_identity = identity(combiner, init.dtype) is not None
    return has_identity and is_idempotent(combiner, init.dtype) and not is_identity(combiner, init)


def is_identity(combiner: str, value: Value) -> bool:
    if combiner == MULTIPLY and value.dtype.kind == "c":  # (inf + 0j) * 1 has a NaN in it
        return False
    element, wanted = value.splat, identity(combiner, value.dtype)
    return element is not None and wanted is not None and element.tobytes() == wanted.tobytes()


def scalar_of(value: Value) -> Value:
    """The one element that the value repeats."""
    element = value.splat
    if element is None:
        return views.drop_dims(value, range(value.rank))
    return build.full((), element, value.dtype)


def combining_block(combiner: str | None, dtype: DType) -> Block:
    """A region that combines two scalars; with no combiner, the second wins."""
    return new_block(
        [Type((), dtype)] * 2, lambda a, b: [ops.elementwise(combiner, a, b) if combiner else b]
    )


def combiner_of(block: Block) -> str | None:
    """The associative op that is all that the region does."""
    if len(block.arguments) != 2 or (op := block.returns[0].op) is None:
        return None
    is_plain = op.name in traits.ASSOCIATIVE and set(op.operands) == set(block.arguments)
    return op.name if is_plain and len(block.ops) == 1 else None


def as_reduce(value: Value) -> tuple[Op, str] | None:
    """The reduce that gives the value, with its combiner, if it is of the plain kind."""
    op = value.made_by(traits.REDUCE)
    if op is None or len(op.results) != 1 or op.operands[0].dtype != value.dtype:
        return None
    combiner = combiner_of(op.blocks[0])
    if not combiner or not may_be_init(combiner, op.operands[1]):
        return None
    # Along no dimension XLA returns the operand, so only an identity means the same to everyone.
    return (op, combiner) if op["dimensions"] or is_identity(combiner, op.operands[1]) else None


def reduce(combiner: str, value: Value, dims: Sequence[int], init: Value | None = None) -> Value:
    """`init` is a scalar for which `may_be_init` holds; by default the identity."""
    if init is None:
        init = build.full((), neutral(combiner, value.dtype), value.dtype)
    kept = free_dims(value.rank, dims)
    shape = tuple(value.shape[d] for d in kept)
    if all(value.shape[d] == 1 for d in dims):
        return combine(combiner, views.broadcast(init, shape), views.drop_dims(value, dims))
    # Reduce what a transpose or a reshape shows, where it lies.
    source, origins, _ = views.view_of(value)
    if source is not value and source.size == value.size:
        inner = [origin for d in dims if (origin := origins[d]) is not None]
        left = free_dims(source.rank, inner)
        places = [None if (origin := origins[d]) is None else left.index(origin) for d in kept]
        return views.arrange(reduce(combiner, source, inner, init), places, shape)
    if (found := as_reduce(value)) and found[1] == combiner and value.user_count <= 1:
        operand, inner_init = found[0].operands
        both = [s for s in (init, inner_init) if not is_identity(combiner, s)] or [init]
        if value.size and (len(both) == 1 or _same(init, inner_init)):
            survivors = free_dims(operand.rank, found[0]["dimensions"])
            dims = [*found[0]["dimensions"], *(survivors[d] for d in dims)]
            value, init = operand, both[0]
    if needs_init(combiner, init):
        return ops.elementwise(
            combiner, views.broadcast(init, shape), reduce(combiner, value, dims)
        )
    return ops.reduce(value, init, dims, combining_block(combiner, value.dtype))


def combine(combiner: str, a: Value, b: Value) -> Value:
    if is_identity(combiner, a):
        return b
    return a if is_identity(combiner, b) else ops.elementwise(combiner, a, b)


def _same(a: Value, b: Value) -> bool:
    x, y = a.splat, b.splat
    return a is b or (x is not None and y is not None and x.tobytes() == y.tobytes())
