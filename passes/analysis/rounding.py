"""Where another order of float arithmetic costs more than a rounding."""

from collections.abc import Iterable, Iterator

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.ir import traits
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import is_inexact

_SEARCH_LIMIT = 400
"""This is a heuristic: reordering is allowed in any case. So it looks only a short way ahead."""


def binades(factors: Array) -> float:
    """By how many powers of two these constants scale at most, up or down."""
    magnitudes = np.abs(factors).astype(np.float64)
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes != 0)]
    return float(np.abs(np.log2(magnitudes)).max(initial=0))


def is_moderate(binades: float, dtype: DType) -> bool:
    """Whether such a factor leaves half of the exponent's range to another."""
    return binades <= int(ml_dtypes.finfo(dtype).maxexp) / 2


def is_extreme_factor(value: Value) -> bool:
    """A constant so small or so large that it decides whether a product is finite."""
    numbers = value.constant if value.splat is None else value.splat
    if numbers is None:
        return False
    return bool((numbers == 0).any()) or not is_moderate(binades(numbers), value.dtype)


def rounding_compounds(result: Value) -> bool:
    """Whether a loop's result comes back to it, on a later outer trip, through a difference
    that is divided by. Eliminations such as Durbin's, LU and Cholesky do that.
    """
    loop, inside = result.op, set(result.op.walk()) if result.op else set()
    differences = [user.result for _, user in _uses([result], loop) if user.name == traits.SUBTRACT]
    quotients = [
        user.result for value, user in _uses(differences, loop) if _divides_by(user, value)
    ]
    return any(user in inside for _, user in _uses(quotients, loop))


def _divides_by(op: Op, value: Value) -> bool:
    return op.name == "stablehlo.divide" and op.operands[1] is value


def _uses(values: Iterable[Value], end: Op | None = None) -> Iterator[tuple[Value, Op]]:
    """Each use of the values and of the floats that follow from them, but not through `end`."""
    pending = [value for value in values if is_inexact(value.dtype)]
    seen = set(pending)
    for value in pending:
        for user in value.users:
            yield value, user
            if len(seen) < _SEARCH_LIMIT and user is not end:
                fresh = [v for v in _next(value, user) if v not in seen and is_inexact(v.dtype)]
                seen.update(fresh)
                pending += fresh


def _next(value: Value, user: Op) -> list[Value]:
    owner = user.parent.owner if user.parent and user is user.parent.terminator else user
    if owner is None or owner.name not in traits.CONTROL_FLOW:
        return list(owner.results) if owner else []
    places = [index for index, operand in enumerate(user.operands) if operand is value]
    carried = [owner.results, *(block.arguments for block in owner.blocks if block.arguments)]
    return [values[index] for values in carried for index in places if index < len(values)]
