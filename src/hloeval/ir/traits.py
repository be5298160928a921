"""The names of common ops, and the families of ops that share a trait of the table."""

from hloeval.ir.graph import Op
from hloeval.ir.table import Trait, with_trait

ADD, SUBTRACT, MULTIPLY = "stablehlo.add", "stablehlo.subtract", "stablehlo.multiply"
DIVIDE, NEGATE = "stablehlo.divide", "stablehlo.negate"
MAXIMUM, MINIMUM = "stablehlo.maximum", "stablehlo.minimum"
AND, OR, XOR = "stablehlo.and", "stablehlo.or", "stablehlo.xor"
COMPARE, SELECT, CONVERT = "stablehlo.compare", "stablehlo.select", "stablehlo.convert"
RESHAPE, TRANSPOSE = "stablehlo.reshape", "stablehlo.transpose"
BROADCAST, SLICE = "stablehlo.broadcast_in_dim", "stablehlo.slice"
CONCATENATE, REDUCE, DOT = "stablehlo.concatenate", "stablehlo.reduce", "stablehlo.dot_general"
DYNAMIC_SLICE, UPDATE_SLICE = "stablehlo.dynamic_slice", "stablehlo.dynamic_update_slice"
GATHER, SCATTER = "stablehlo.gather", "stablehlo.scatter"
CUSTOM_CALL = "stablehlo.custom_call"
TUPLE = "stablehlo.tuple"
TUPLE_ELEMENT = "stablehlo.get_tuple_element"
CONVOLUTION, REDUCE_WINDOW = "stablehlo.convolution", "stablehlo.reduce_window"
SELECT_AND_SCATTER, REMAINDER = "stablehlo.select_and_scatter", "stablehlo.remainder"
WHILE, IF, CASE = "stablehlo.while", "stablehlo.if", "stablehlo.case"

ONE_KERNEL = "hloeval.kernel"
"""Marks a loop that is compiled into one kernel. No op that needs a library may be put into it."""

ASSOCIATIVE = with_trait(Trait.ASSOCIATIVE)
BROADCASTING = with_trait(Trait.BROADCASTING)
CONTROL_FLOW = with_trait(Trait.CONTROL_FLOW)
ELEMENTWISE = with_trait(Trait.ELEMENTWISE)
MOVES = with_trait(Trait.MOVES)
TRANSCENDENTAL = with_trait(Trait.TRANSCENDENTAL)
VIEWS = with_trait(Trait.VIEW)
ELEMENTWISE_CALLS = frozenset({"cpu_digamma_ffi", "cpu_lgamma_ffi"})
"""Targets of custom calls that newer versions of JAX emit in place of CHLO's functions."""
_PURE = with_trait(Trait.PURE)


def has_effects(op: Op) -> bool:
    """Whether running it does more than give results. What is not known counts as an effect."""
    return not all(map(_is_pure, op.walk())) if op.blocks else not _is_pure(op)


def is_simple(op: Op) -> bool:
    """It has no effects and holds no loop, so it may be dropped, moved or run needlessly."""
    if not op.blocks:
        return op.name in _PURE or _is_pure(op)
    return all(inner.name != WHILE and _is_pure(inner) for inner in op.walk())


def _is_pure(op: Op) -> bool:
    if op.name == CUSTOM_CALL:
        target = op["call_target_name"]
        is_known = target in ELEMENTWISE_CALLS or target.startswith(("lapack_", "blas_"))
        return is_known and not op.get("has_side_effect")
    return op.name in _PURE
