"""The pass `expand`: an op that XLA runs slowly at this shape becomes elementwise code.

XLA's libraries pay for each row, matrix or window, however small. Elementwise code is fused and
vectorized instead. A sum of 3 channels is several times quicker as two additions.
"""

from hloeval.passes import inline, simplify
from hloeval.passes.core.patterns import Pass
from hloeval.passes.expand.remainder import expand_remainder
from hloeval.passes.expand.sums import expand_dot, expand_reduce
from hloeval.passes.expand.windows import (
    expand_convolution,
    expand_pool,
    expand_pool_gradient,
    expand_upsampling,
)

PASS = Pass(
    "expand",
    "Write short reduces, dots, convolutions, pooling and remainders out as elementwise ops.",
    (
        *(expand_reduce, expand_dot, expand_convolution),
        *(expand_upsampling, expand_pool, expand_pool_gradient, expand_remainder),
    ),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
INVERSES = frozenset({expand_reduce.name, expand_dot.name})
"""The patterns that undo `reduce_slice_fusion`."""
