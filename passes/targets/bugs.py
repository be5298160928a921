"""The known bugs of XLA. tests/passes/known_bugs holds a reproducer for each."""

from jaxlib.version import __version_info__ as _JAXLIB

from hloeval.passes.core.target import Bug

LIBRARY_ELEMENTS = 4096
"""XLA's CPU backend hands a float reduce of this size to a library."""

LARGE_MAX_DROPS_NAN = Bug(
    "large_max_drops_nan",
    "A float maximum or minimum of 4,096 elements or more drops NaN",
    fixed_in=(0, 12),
    cpu_only=True,
)
LARGE_REDUCE_LOSES_ZERO_SIGN = Bug(
    "large_reduce_loses_zero_sign",
    "A float sum, maximum or minimum of 4,096 elements or more can give the wrong zero",
    cpu_only=True,
)
DEPTHWISE_SPREADS_NAN = Bug(
    "depthwise_spreads_nan",
    "A depthwise convolution in f64 spreads a NaN to all of its channels",
    cpu_only=True,
)
SPLIT_REDUCE_MISCOUNTS_INIT = Bug(
    "split_reduce_miscounts_init",
    "A reduce along a concatenation uses its init value twice, or not at all",
)
ABS_ASSUMED_NONNEGATIVE = Bug(
    "abs_assumed_nonnegative",
    "A gather at the `abs` of the least integer reads the wrong place",
    after=(0, 10, 2),
)
ABS_START_NOT_CLAMPED = Bug(
    "abs_start_not_clamped",
    "A dynamic slice at the `abs` of the least integer reads the wrong place, or crashes",
)
UNSIGNED_START_MISREAD = Bug(
    "unsigned_start_misread",
    "A constant unsigned start index with its top bit set is read as negative",
    fixed_in=(0, 12, 2),
)
NARROW_START_WRAPS = Bug(
    "narrow_start_wraps",
    "An update or scatter whose index type cannot hold the tensor's length writes elsewhere, even "
    "outside the tensor",
    fixed_in=(0, 12, 2),
)
BOOLEAN_SUM_FOLDED_WRONGLY = Bug(
    "boolean_sum_folded_wrongly",
    "The sum of two boolean constants is folded to their exclusive or",
)
UNUSED_KERNEL_ARGUMENT = Bug(
    "unused_kernel_argument",
    "The compiler aborts on a call that is one kernel, if an argument is unused",
    fixed_in=(0, 12, 2),
    cpu_only=True,
)

KNOWN = (
    LARGE_MAX_DROPS_NAN,
    LARGE_REDUCE_LOSES_ZERO_SIGN,
    DEPTHWISE_SPREADS_NAN,
    SPLIT_REDUCE_MISCOUNTS_INIT,
    ABS_ASSUMED_NONNEGATIVE,
    ABS_START_NOT_CLAMPED,
    UNSIGNED_START_MISREAD,
    NARROW_START_WRAPS,
    BOOLEAN_SUM_FOLDED_WRONGLY,
    UNUSED_KERNEL_ARGUMENT,
)
PRESENT = frozenset(bug for bug in KNOWN if bug.is_in(_JAXLIB))
"""In the installed jaxlib."""
