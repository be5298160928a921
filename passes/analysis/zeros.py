"""Whether the sign of a zero can turn into more than the sign of a zero."""

from collections.abc import Iterable

from hloeval.passes.ir import traits
from hloeval.passes.ir.graph import Value

_TELLING = frozenset(
    f"stablehlo.{name}"
    for name in ("atan2", "bitcast_convert", "custom_call", "power", "rsqrt", "sort", "complex")
) | {"func.call", "chlo.digamma", "chlo.next_after"}
_SEARCH_LIMIT = 200


def zero_sign_matters(values: Iterable[Value]) -> bool:
    """Looks a short way ahead for an op such as `1 / x`. The values must be live."""
    pending = [value for value in values if value.dtype.kind not in "iub"]
    seen = set(pending)
    while pending and len(seen) < _SEARCH_LIMIT:
        value = pending.pop()
        for user in value.users:
            is_divisor = user.name == "stablehlo.divide" and user.operands[1] is value
            if user.name in _TELLING or is_divisor:
                return True
            owner = user.parent.owner if user.parent and not user.results else user
            if user.name != traits.COMPARE and owner is not None:
                arguments = (argument for block in user.blocks for argument in block.arguments)
                fresh = [new for new in (*owner.results, *arguments) if new not in seen]
                seen.update(fresh)
                pending += fresh
    return False
