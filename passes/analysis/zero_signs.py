"""Whether the sign of a zero can change anything but the sign of other zeros, as in `1 / x`.

A forward taint analysis. It lists the ops that are known to be blind to the sign; any other op
counts as seeing it.
"""

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.ir import traits
from hloeval.ir.graph import Op, Value
from hloeval.ir.traits import op_names
from hloeval.ir.types import is_inexact
from hloeval.passes.analysis.arithmetic import direction_of

_LINEAR = (
    traits.MOVES
    | op_names(
        "stablehlo",
        """add complex convert convolution dot dot_general fft imag multiply negate real select
        subtract""",
    )
    | op_names("chlo", "broadcast_add broadcast_multiply broadcast_subtract conj square")
)
"""These at most pass the sign on to a zero of their result, even on complex numbers."""
_PASSING = op_names(
    "stablehlo",
    """batch_norm_inference cbrt ceil clamp exponential_minus_one floor log_plus_one maximum
    minimum reduce_precision remainder round_nearest_afz round_nearest_even sign sine sqrt tan
    tanh""",
) | op_names(
    "chlo",
    "asin asinh atan atanh bessel_i1e broadcast_maximum broadcast_minimum erf erf_inv sinh tan",
)
"""So do these on real numbers. On complex ones, the sign picks the side of a branch cut."""
_ABSORBING = op_names(
    "stablehlo", "abs cosine exp2 exponential is_finite log log2 logistic"
) | op_names("chlo", "acos acosh cosh erfc is_inf is_neg_inf is_pos_inf lgamma square")
"""These give the same for both real zeros."""
_APPLY_REGIONS = op_names("stablehlo", "map reduce reduce_window scatter select_and_scatter sort")
_NEVER_NEGATIVE = op_names("stablehlo", "abs exponential logistic") | {"chlo.square"}


class ZeroSigns:
    """Rewrites keep what a value is used for, so the answers hold for a whole run of a pass."""

    def __init__(self) -> None:
        self._answers: dict[Value, bool] = {}

    def matter(self, value: Value) -> bool:
        """A draft has no users yet, so the answer is that for the op which it is a clone of."""
        if not is_inexact(value.dtype):
            return False
        if value.op is not None and value.op.is_draft:
            origin = value.op.origin
            return origin is None or self.matter(origin.results[value.index])
        if value not in self._answers:
            self._search(value)
        return self._answers[value]

    def _search(self, root: Value) -> None:
        reached_from: dict[Value, Value | None] = {root: None}
        pending = [root]
        while pending:
            value = pending.pop()
            for user in value.users:
                tainted = _tainted(value, user)
                if tainted is None or any(self._answers.get(each) for each in tainted):
                    on_path: Value | None = value
                    while on_path is not None:
                        self._answers[on_path], on_path = True, reached_from[on_path]
                    return
                for each in tainted:
                    if each not in reached_from and each not in self._answers:
                        if is_inexact(each.dtype):
                            reached_from[each] = value
                            pending.append(each)
        self._answers |= dict.fromkeys(reached_from, False)


def may_be_negative_zero(value: Value) -> bool:
    while op := value.made_by(*traits.VIEWS, traits.SLICE):
        value = op.operands[0]
    square = value.made_by(traits.MULTIPLY)
    is_square = square is not None and square.operands[0] is square.operands[1]
    return not (is_square or value.made_by(*_NEVER_NEGATIVE))


def _tainted(value: Value, user: Op) -> list[Value] | None:
    """The values that the sign can reach through this use. None if the user may see it."""
    owner = user.parent.owner if user.parent and user is user.parent.terminator else None
    if owner is not None and owner.name == "func.func":
        return None if owner.get("sym_visibility") == "private" else []
    holder = owner or user
    if holder.name in traits.CONTROL_FLOW:
        places = [index for index, operand in enumerate(user.operands) if operand is value]
        carried = [holder.results, *(block.arguments for block in holder.blocks)]
        return [values[index] for values in carried for index in places if index < len(values)]
    if not holder.plain:
        return None
    if holder.name in _APPLY_REGIONS:
        return [*holder.results, *(a for block in holder.blocks for a in block.arguments)]
    if owner is not None:
        return None
    if _absorbs(value, user):
        return []
    return list(user.results) if _passes(value, user) else None


def _absorbs(value: Value, op: Op) -> bool:
    if op.name in (traits.COMPARE, "chlo.broadcast_compare"):
        return direction_of(op) is not None
    if kind_of(value.dtype) == "complex":
        return op.name == "stablehlo.abs"
    if op.name in (traits.ADD, traits.SUBTRACT, traits.MAXIMUM, traits.MULTIPLY):
        other = op.operands[op.operands[0] is value]
        if op.name == traits.MULTIPLY or (number := other.splat) is None:
            return op.name == traits.MULTIPLY and other is value
        # As in 1 / (x + 1e-6). Backends flush a subnormal constant to zero.
        magnitude = float(number) if op.name == traits.MAXIMUM else abs(float(number))
        return magnitude >= (2.0**-14 if value.dtype == np.float16 else 2.0**-126)
    return op.name in _ABSORBING


def _passes(value: Value, op: Op) -> bool:
    if op.name in ("stablehlo.divide", "chlo.broadcast_divide"):
        return op.operands[1] is not value
    if op.name in _LINEAR:
        return True
    if kind_of(value.dtype) == "complex":
        return False
    if op.name == "stablehlo.power":  # only a negative odd exponent turns the sign into -inf
        exponent = op.operands[1].splat
        is_safe = exponent is not None and (float(exponent) >= 0 or float(exponent) % 2 != 1)
        return is_safe or op.operands[0] is not value
    return op.name in _PASSING
