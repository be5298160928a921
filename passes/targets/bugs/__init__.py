"""The known bugs of XLA. tests/passes/known_bugs holds a reproducer for each.

Each file has all that is known of its bugs: what goes wrong and in which versions, how to
recognize the form, and what to write instead. A cure that is a pattern goes into the pass
`workarounds`. One that takes much time is drafted by the rewrite that needs it, so that the cost
model sees it.
"""

from jaxlib.version import __version_info__ as _JAXLIB

from hloeval.passes.targets.bugs import (
    booleans,
    conversions,
    counters,
    crops,
    depthwise,
    indices,
    inits,
    kernels,
    large_reduces,
    library_fusions,
    regrouping,
    updates,
)

KNOWN = (
    large_reduces.LARGE_MAX_DROPS_NAN,
    large_reduces.LARGE_REDUCE_LOSES_ZERO_SIGN,
    library_fusions.FUSED_MAX_DROPS_NAN,
    library_fusions.FUSED_DOT_MISREAD,
    depthwise.DEPTHWISE_SPREADS_NAN,
    inits.SPLIT_REDUCE_MISCOUNTS_INIT,
    indices.ABS_ASSUMED_NONNEGATIVE,
    indices.ABS_START_NOT_CLAMPED,
    indices.UNSIGNED_START_MISREAD,
    indices.NARROW_START_WRAPS,
    booleans.BOOLEAN_SUM_FOLDED_WRONGLY,
    conversions.COMPLEX_TO_INTEGER_CRASHES,
    counters.UNSIGNED_STEP_MISCOUNTED,
    regrouping.ARITHMETIC_REGROUPED,
    updates.SHIFTED_UPDATE_READS_OUTPUT,
    crops.CROP_FOLDED_INTO_WINDOW,
    crops.CROPPED_CONVOLUTION_MISREADS,
    kernels.UNUSED_KERNEL_ARGUMENT,
    kernels.LIBRARY_OP_IN_KERNEL,
)
PRESENT = frozenset(bug for bug in KNOWN if bug.is_in(_JAXLIB))
"""In the installed jaxlib."""
