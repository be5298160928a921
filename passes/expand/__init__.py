"""The pass `expand`: an op that XLA runs slowly at its shape is written out in other ops.

XLA's libraries pay for each row, matrix or window, however small. Elementwise code is fused and
vectorized instead. A sum of 3 channels is several times quicker as two additions.
"""

from hloeval.passes import inline, simplify
from hloeval.passes.core.patterns import Pass
from hloeval.passes.expand.argmax import expand_argmax
from hloeval.passes.expand.convolutions import expand_convolution, expand_pointwise
from hloeval.passes.expand.gathers import expand_gather
from hloeval.passes.expand.lapack import expand_lapack
from hloeval.passes.expand.one_hot import expand_one_hot
from hloeval.passes.expand.remainder import expand_remainder
from hloeval.passes.expand.rows import split_short_rows
from hloeval.passes.expand.scans import expand_scan
from hloeval.passes.expand.scatters import expand_scatter
from hloeval.passes.expand.stores import store_pieces, store_repeated
from hloeval.passes.expand.sums import expand_dot, expand_reduce
from hloeval.passes.expand.windows import expand_pool, expand_pool_gradient, expand_upsampling

PASS = Pass(
    "expand",
    "Write out, in ops that XLA runs quickly, what it runs slowly at its shape.",
    (
        *(expand_one_hot, split_short_rows, expand_reduce, expand_argmax, expand_dot),
        *(expand_pointwise, expand_convolution, expand_scan),
        *(expand_upsampling, expand_pool, expand_pool_gradient),
        *(expand_gather, expand_scatter, expand_lapack, expand_remainder),
        *(store_repeated, store_pieces),
    ),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
INVERSES = frozenset(
    each.name for each in (split_short_rows, expand_reduce, expand_dot, expand_scan, expand_gather)
)
"""The patterns that undo `reduce_slice_fusion` and batching."""
