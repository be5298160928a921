"""Reduces that batching has made large, with repairs for what XLA's library then gets wrong.

The repairs take time, so they are drafted here, where the cost model sees them.
"""

from collections.abc import Sequence

import numpy as np

from hloeval.passes.analysis.zero_signs import may_be_negative_zero
from hloeval.passes.batching import sums
from hloeval.passes.batching.batch import Batch
from hloeval.passes.builders import reductions, views
from hloeval.passes.core import ops, traits
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.traits import ADD, MAXIMUM, MINIMUM
from hloeval.passes.targets import bugs


def total(
    batch: Batch,
    combiner: str,
    value: Value,
    dims: Sequence[int],
    init: Value | None,
    sign_matters: bool,
    may_contract: bool = True,
    keeps_nan: bool = True,
) -> Value:
    """As `reductions.reduce`. `sign_matters` says that a result of zero must have the right sign.

    A sum of products becomes a dot if `may_contract`, and if the sign allows: a dot sums to +0.0.
    """
    sign_matters = sign_matters and not starts_at_plus_zero(combiner, init)
    if combiner == ADD and may_contract and not sign_matters:
        if (product := sums.contraction(batch.dot_precision, value, dims)) is not None:
            return product
    is_float = value.dtype.kind == "f" or value.dtype.name == "bfloat16"
    if not is_float or value.size < bugs.LIBRARY_ELEMENTS:
        return reductions.reduce(combiner, value, dims, init)
    if sign_matters and _loses_sign(batch, combiner, value):
        found = _with_zero_sign(combiner, value, dims)
        if init is not None:
            found = reductions.combine(combiner, views.broadcast(init, found.shape), found)
    else:
        found = reductions.reduce(combiner, value, dims, init)
    if keeps_nan and combiner in (MAXIMUM, MINIMUM) and bugs.LARGE_MAX_DROPS_NAN in batch.bugs:
        witness = reductions.reduce(ADD, ops.abs(value), dims)
        return ops.select(ops.compare("NE", witness, witness), witness, found)
    return found


def starts_at_plus_zero(combiner: str, init: Value | None) -> bool:
    """Such a sum is never -0.0, in any order."""
    if combiner != ADD or init is None or (zero := init.splat) is None:
        return False
    return not any(zero.tobytes())


def _loses_sign(batch: Batch, combiner: str, value: Value) -> bool:
    is_exposed = bugs.LARGE_REDUCE_LOSES_ZERO_SIGN in batch.bugs
    return is_exposed and combiner in (ADD, MAXIMUM, MINIMUM) and may_be_negative_zero(value)


def _with_zero_sign(combiner: str, value: Value, dims: Sequence[int]) -> Value:
    """A sum or maximum of zero is -0.0 if all sign bits are set, and a minimum if any is."""
    found, size = reductions.reduce(combiner, value, dims), value.dtype.itemsize
    bits = ops.bitcast_convert(value, f"i{size}")
    signs = reductions.reduce(traits.OR if combiner == MINIMUM else traits.AND, bits, dims)
    zero = ops.bitcast_convert(ops.and_(signs, int(np.iinfo(bits.dtype).min)), value.dtype)
    return ops.select(ops.compare("EQ", found, 0), zero, found)


def is_softmax_shift(reduce: Op) -> bool:
    """Whether it is the maximum in `sum(exp(x - max(x)))`, where a NaN comes back by itself."""
    value, users = reduce.operands[0], reduce.results[0].users
    while len(users) == 1 and users[0].name in traits.VIEWS:
        users = users[0].result.users
    is_shift = (
        len(users) == 1 and users[0].name == traits.SUBTRACT and users[0].operands[0] is value
    )
    after = users[0].result.users if is_shift else ()
    powers = [op.result for op in after if op.name == "stablehlo.exponential"]
    return any(op.name == traits.REDUCE for power in powers for op in power.users)
