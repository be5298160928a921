"""XLA's CPU backend hands a large float reduce to a library, which loses NaN and signs of zero.

So it does with pooling whose windows do not overlap. Only batching makes a small reduce large.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.drafts import remake
from hloeval.ir.graph import Op, Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.traits import ADD, MAXIMUM, MINIMUM
from hloeval.ir.types import Type
from hloeval.passes.analysis.zero_signs import may_be_negative_zero
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

LIBRARY_ELEMENTS = 4096

LARGE_MAX_DROPS_NAN = Bug(
    "large_max_drops_nan",
    "A float maximum or minimum of 4,096 elements or more drops NaN, in pooling too",
    fixed_in=(0, 12),
    cpu_only=True,
)
LARGE_REDUCE_LOSES_ZERO_SIGN = Bug(
    "large_reduce_loses_zero_sign",
    "A float sum, maximum or minimum of 4,096 elements or more can give the wrong zero",
    cpu_only=True,
)

Reducer: TypeAlias = Callable[[str, Value], Value]
"""Combines the same groups of elements of any value of one shape, from the combiner's identity."""

_PASS_NAN = (ADD, traits.SUBTRACT, traits.MULTIPLY, "stablehlo.divide")


def is_large(combiner: str | None, value: Value) -> bool:
    """Whether the library would take a reduce of the value."""
    is_float = kind_of(value.dtype) == "float"
    return is_float and combiner in (ADD, MAXIMUM, MINIMUM) and value.size >= LIBRARY_ELEMENTS


def is_library_reduce(op: Op) -> bool:
    """Whether it takes this reduce or reduce_window."""
    if not is_large(reductions.combiner_of(op.blocks[0]), op.operands[0]):
        return False
    if op.name == traits.REDUCE:
        return True
    window = op["window_dimensions"]
    axes = zip(window, op.get("window_strides") or [1] * len(window), op.result.shape, strict=True)
    return all(size <= stride or count == 1 for size, stride, count in axes)


def reducer_like(op: Op) -> Reducer:
    """Over the same groups as this reduce or reduce_window."""

    def reducer(combiner: str, value: Value) -> Value:
        start = build.full((), reductions.neutral(combiner, value.dtype), value.dtype)
        body = reductions.combining_block(combiner, value.dtype)
        return remake(op, [value, start], [Type(op.result.shape, value.dtype)], [body]).result

    return reducer


def loses_zero_sign(combiner: str, value: Value, rewriter: Rewriter) -> bool:
    is_exposed = LARGE_REDUCE_LOSES_ZERO_SIGN in rewriter.target.bugs
    return is_exposed and is_large(combiner, value) and may_be_negative_zero(value)


def with_zero_sign(found: Value, combiner: str, value: Value, reducer: Reducer) -> Value:
    """A sum or maximum of zero is -0.0 if all sign bits are set, and a minimum if any is."""
    bits = ops.bitcast_convert(value, f"i{value.dtype.itemsize}")
    signs = reducer(traits.OR if combiner == MINIMUM else traits.AND, bits)
    zero = ops.bitcast_convert(ops.and_(signs, int(np.iinfo(bits.dtype).min)), value.dtype)
    return ops.select(ops.compare("EQ", found, 0), zero, found)


def drops_nan(combiner: str, value: Value, rewriter: Rewriter) -> bool:
    is_exposed = LARGE_MAX_DROPS_NAN in rewriter.target.bugs
    return is_exposed and combiner != ADD and is_large(combiner, value)


def with_nan(found: Value, value: Value, reducer: Reducer) -> Value:
    """A sum of magnitudes is NaN only if one of them is."""
    witness = reducer(ADD, ops.abs(value))
    return ops.select(ops.compare("NE", witness, witness), witness, found)


def nan_comes_back(reduce: Op) -> bool:
    """Whether it is the maximum of a softmax, where a NaN that it drops changes no result.

    The sum of `exp(x - max(x))` is NaN all the same. So all else that follows from the maximum
    must be combined with that sum, or with its logarithm.
    """
    value, dims = reduce.operands[0], reduce["dimensions"]
    users = reduce.results[0].users
    while len(users) == 1 and users[0].name in traits.VIEWS:
        users = users[0].result.users
    if len(users) != 1 or (shift := users[0]).name != traits.SUBTRACT:
        return False
    if shift.operands[0] is not value or _spread_from(shift.operands[1], dims) is not reduce:
        return False
    powers = [op for op in shift.result.users if op.name == "stablehlo.exponential"]
    sums = [
        op
        for power in powers
        for op in power.result.users
        if op.name == traits.REDUCE
        and op["dimensions"] == dims
        and reductions.combiner_of(op.blocks[0]) == ADD
    ]
    others = {user for op in (shift, *powers) for user in op.result.users} - {*powers, *sums}
    return bool(sums) and all(
        op.name in _PASS_NAN and any(_spread_from(each, dims) in sums for each in op.operands)
        for op in others
    )


def _spread_from(value: Value, dims: Sequence[int]) -> Op | None:
    """The op whose result, or its logarithm, the value repeats along just these dimensions."""
    source, origins, shape = views.view_of(value)
    if logarithm := source.made_by("stablehlo.log"):
        source, inner, _ = views.view_of(logarithm.operands[0])
        origins = tuple(None if dim is None else inner[dim] for dim in origins)
    kept = free_dims(len(shape), dims)
    wanted = (kept.index(d) if d in kept and size > 1 else None for d, size in enumerate(shape))
    return source.op if origins == tuple(wanted) else None
