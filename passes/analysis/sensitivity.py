"""Whether a harmless difference in a float turns into a large one further on.

Both questions look a short way ahead only, and need live values.
"""

from collections.abc import Iterable, Iterator

from hloeval.passes.analysis.arithmetic import is_inexact
from hloeval.passes.core import traits
from hloeval.passes.core.graph import Op, Value

_TELLING = frozenset(
    f"stablehlo.{name}"
    for name in ("atan2", "bitcast_convert", "custom_call", "power", "rsqrt", "sort", "complex")
) | {"func.call", "chlo.digamma", "chlo.next_after"}
_SEARCH_LIMIT = 400


def zero_sign_matters(values: Iterable[Value]) -> bool:
    """As it does to `1 / x`."""
    return any(user.name in _TELLING or _divides_by(user, value) for value, user in _uses(values))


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
