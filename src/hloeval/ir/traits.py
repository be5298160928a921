"""Families of ops."""

from jaxlib.mlir.dialects import stablehlo

from hloeval.ir.graph import Op


def op_names(dialect: str, names: str) -> frozenset[str]:
    return frozenset(f"{dialect}.{name}" for name in names.split())


def _if_known(names: str) -> frozenset[str]:
    """Ops that only the newer of the supported versions of StableHLO have."""
    known = (name for name in names.split() if hasattr(stablehlo, f"{name.capitalize()}Op"))
    return op_names("stablehlo", " ".join(known))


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

ASSOCIATIVE = frozenset({ADD, MULTIPLY, MAXIMUM, MINIMUM, AND, OR, XOR})
"""These are commutative too."""
CONTROL_FLOW = frozenset({WHILE, IF, CASE})
VIEWS = frozenset({RESHAPE, TRANSPOSE, BROADCAST})

TRANSCENDENTAL = (
    op_names(
        "stablehlo",
        """atan2 cbrt cosine exponential exponential_minus_one log log_plus_one logistic power sine
    tan tanh""",
    )
    | op_names(
        "chlo",
        """acos acosh asin asinh atan atanh bessel_i1e cosh digamma erf erf_inv erfc lgamma
        polygamma sinh tan zeta""",
    )
    | _if_known("exp2 log2")
)
ELEMENTWISE = (
    ASSOCIATIVE
    | TRANSCENDENTAL
    | _if_known("fma")
    | op_names(
        "stablehlo",
        """abs ceil clamp compare complex convert count_leading_zeros divide floor imag is_finite
        negate not popcnt real reduce_precision remainder round_nearest_afz round_nearest_even
        rsqrt select shift_left shift_right_arithmetic shift_right_logical sign sqrt subtract""",
    )
    | op_names("chlo", "conj is_inf is_neg_inf is_pos_inf mulhi next_after square")
)
"""Operands have the result's shape. A clamp's bounds and a select's predicate may be scalars."""
BROADCASTING = op_names(
    "chlo",
    " ".join(
        f"broadcast_{name}"
        for name in """add and atan2 compare complex divide maximum minimum multiply next_after or
        polygamma power remainder select shift_left shift_right_arithmetic shift_right_logical
        subtract xor zeta""".split()  # noqa: SIM905
    ),
)
MOVES = VIEWS | op_names(
    "stablehlo",
    "concatenate constant dynamic_slice dynamic_update_slice gather iota pad reverse slice",
)
"""These do no arithmetic."""

_PURE = (
    ELEMENTWISE
    | BROADCASTING
    | MOVES
    | CONTROL_FLOW
    | op_names(
        "stablehlo",
        """batch_norm_grad batch_norm_inference batch_norm_training bitcast_convert broadcast
        cholesky convolution dot dot_general fft get_dimension_size get_tuple_element map reduce
        reduce_window return rng_bit_generator scatter select_and_scatter sort triangular_solve
        tuple""",
    )
    | op_names("chlo", "constant constant_like top_k")
)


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
        return not op.get("has_side_effect") and target.startswith(("lapack_", "blas_"))
    return op.name in _PURE
