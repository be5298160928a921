"""Decides an identity on a few narrow scalars by interpreting it on every value."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.elements import distance, exact, is_inexact
from hloeval.evaluator.equivalence.reference.graph import Unsupported, read_graph
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter, Settings
from hloeval.ir.types import Shape, bits_of

_MOST = 2**16


def holds_on_all_values(
    dtypes: Sequence[DType], texts_for: Callable[[Shape], Sequence[str]], only_finite: bool
) -> bool:
    """`texts_for` gives both modules for arguments of a shape. False also if there are too many."""
    if prod(2 ** bits_of(dtype) for dtype in dtypes) > _MOST:
        return False
    pools = [_values(dtype, only_finite) for dtype in dtypes]
    inputs = [each.reshape(-1) for each in np.meshgrid(*pools)]
    try:
        with np.errstate(all="ignore"):
            ours, theirs = (
                Interpreter(read_graph(text), None).run(inputs, Settings())
                for text in texts_for((prod(map(len, pools)),))
            )
    except Unsupported:
        return False
    pairs = zip(ours.outputs, theirs.outputs, strict=True)
    is_defined = "unspecified" not in ours.events | theirs.events
    return is_defined and not any(distance(a, b).any() for a, b in pairs)


def _values(dtype: DType, only_finite: bool) -> Array:
    values = np.arange(2 ** bits_of(dtype)).astype(f"u{dtype.itemsize}").view(dtype)
    return values[np.isfinite(exact(values))] if only_finite and is_inexact(dtype) else values
