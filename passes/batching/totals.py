"""Reduces that batching has made large, with repairs for what XLA's library then gets wrong.

The repairs take time, so they are drafted here, where the cost model sees them.
"""

from collections.abc import Sequence

from hloeval.ir.builders import reductions, views
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.traits import ADD
from hloeval.passes.batching import sums
from hloeval.passes.batching.batch import Batch
from hloeval.passes.targets.bugs import large_reduces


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

    def reducer(combiner: str, value: Value) -> Value:
        return reductions.reduce(combiner, value, dims)

    if sign_matters and large_reduces.loses_zero_sign(combiner, value, batch.rewriter):
        found = large_reduces.with_zero_sign(reducer(combiner, value), combiner, value, reducer)
        if init is not None:
            found = reductions.combine(combiner, views.broadcast(init, found.shape), found)
    else:
        found = reductions.reduce(combiner, value, dims, init)
    if keeps_nan and large_reduces.drops_nan(combiner, value, batch.rewriter):
        return large_reduces.with_nan(found, value, reducer)
    return found


def pooled(batch: Batch, pooling: Op, sign_matters: bool) -> Value:
    """The result of a drafted reduce_window that the library takes, with the same repairs."""
    (value, init), found = pooling.operands, pooling.result
    combiner = reductions.combiner_of(pooling.blocks[0])
    assert combiner is not None
    reducer = large_reduces.reducer_like(pooling)
    sign_matters = sign_matters and not starts_at_plus_zero(combiner, init)
    if sign_matters and large_reduces.loses_zero_sign(combiner, value, batch.rewriter):
        if not reductions.is_identity(combiner, init):
            raise Declined("XLA would lose the sign of a zero in the batched windows")
        found = large_reduces.with_zero_sign(found, combiner, value, reducer)
    if large_reduces.drops_nan(combiner, value, batch.rewriter):
        return large_reduces.with_nan(found, value, reducer)
    return found


def starts_at_plus_zero(combiner: str, init: Value | None) -> bool:
    """Such a sum is never -0.0, in any order."""
    if combiner != ADD or init is None or (zero := init.splat) is None:
        return False
    return not any(zero.tobytes())
