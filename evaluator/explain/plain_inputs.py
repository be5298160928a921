"""Inputs that a reader can follow, to try in place of drawn ones. Imports no JAX."""

from collections.abc import Iterator, Sequence

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.programs.subject import Argument


def counting(arguments: Sequence[Argument], inputs: Sequence[Array]) -> Iterator[list[Array]]:
    """0, 1, 2, ... through all arguments, so that an element that lands wrongly names its origin.

    Integers may be indices that the fault needs. So a second input keeps the scalars among them,
    and a third keeps them all.
    """
    if all(array.size <= 1 for array in inputs):
        return
    free = {n for n, each in enumerate(arguments) if _is_free(each) and each.type.dtype != np.bool_}
    floats = {n for n in free if is_inexact(inputs[n].dtype)}
    arrays = floats | {n for n in free if inputs[n].size > 1}
    for chosen in dict.fromkeys(tuple(sorted(each)) for each in (free, arrays, floats) if each):
        plain, start = list(inputs), 0
        for position in chosen:
            plain[position] = _counted(inputs[position], start)
            start += inputs[position].size
        yield plain


def _counted(array: Array, start: int) -> Array:
    """The array stays if its type cannot count that far."""
    with np.errstate(all="ignore"):
        counted = np.arange(start, start + array.size).reshape(array.shape).astype(array.dtype)
    return counted if _is_finite(counted) else array


def uniform(arguments: Sequence[Argument], inputs: Sequence[Array]) -> Iterator[list[Array]]:
    """All floats 1; then all infinite, unless the input is finite."""
    floats = {n for n, x in enumerate(arguments) if _is_free(x) and is_inexact(x.type.dtype)}
    for fill in (1.0, np.inf)[: 1 if all(map(_is_finite, inputs)) else 2] if floats else ():
        yield [np.full_like(x, fill) if n in floats else x for n, x in enumerate(inputs)]


def _is_free(argument: Argument) -> bool:
    return not argument.domain and not argument.is_fixed


def _is_finite(array: Array) -> bool:
    return not is_inexact(array.dtype) or bool(np.isfinite(array).all())
