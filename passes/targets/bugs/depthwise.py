"""XLA turns a depthwise convolution in f64 into a full one, whose kernel is mostly zeros."""

from hloeval.common.dtypes import DType
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

DEPTHWISE_SPREADS_NAN = Bug(
    "depthwise_spreads_nan",
    "A depthwise convolution in f64 spreads a NaN to all of its channels",
    cpu_only=True,
)


def spreads_nan(features_per_group: int, dtype: DType, rewriter: Rewriter) -> bool:
    """Whether such a grouped convolution must not be made."""
    is_double = dtype.name in ("float64", "complex128")
    return features_per_group == 1 and is_double and DEPTHWISE_SPREADS_NAN in rewriter.target.bugs
