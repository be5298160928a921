"""Which of IEEE's special values a float type has. Most types below 16 bits lack some."""

from functools import cache

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.evaluator.equivalence.elements import exact


def has_infinity(dtype: DType) -> bool:
    """Without one, an overflow gives NaN or, if there is no NaN either, the largest number."""
    return _holds(dtype, "inf")


def has_nan(dtype: DType) -> bool:
    return _holds(dtype, "nan")


def has_negative_zero(dtype: DType) -> bool:
    return _holds(dtype, "-0.0")


def has_sign(dtype: DType) -> bool:
    return _holds(dtype, "-1.0")


@cache
def _holds(dtype: DType, number: str) -> bool:
    """Numbers are compared as text, which tells the zeros apart and matches NaN."""
    with np.errstate(all="ignore"):
        return str(float(exact(np.asarray(float(number)).astype(dtype)).real)) == number
