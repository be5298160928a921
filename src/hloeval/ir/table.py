"""The one table of ops: the traits of each, and the types that it takes and gives.

An op that is not listed has no traits, so it counts as one with effects.
"""

from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import DType, Kind
from hloeval.ir.types import BOOL, complex_of, real_part


class Trait(Flag):
    PURE = auto()
    """It only gives results, if the ops in its regions do."""
    ELEMENTWISE = auto()
    """Operands have the result's shape. Bounds of a clamp and a predicate may be scalars."""
    TRANSCENDENTAL = auto()
    """A backend approximates it, at the cost of many additions."""
    ASSOCIATIVE = auto()
    """Up to rounding. Such an op is commutative too."""
    BROADCASTING = auto()
    """CHLO's form of an elementwise op, which broadcasts its operands first."""
    MOVES = auto()
    """It moves or makes elements, and does no arithmetic."""
    VIEW = auto()
    """It shows all elements of its one operand in another arrangement."""
    CONSTANT = auto()
    """Its attribute `value` gives its result."""
    CONTROL_FLOW = auto()
    """A loop or a branch. Unlike a reducer, its regions may use values from outside."""


INTEGER: tuple[Kind, ...] = ("signed", "unsigned")
FLOAT: tuple[Kind, ...] = ("float",)
INEXACT: tuple[Kind, ...] = ("float", "complex")
LOGICAL: tuple[Kind, ...] = ("bool", *INTEGER)
SIGNED: tuple[Kind, ...] = ("signed", *INEXACT)
NUMBER: tuple[Kind, ...] = (*INTEGER, *INEXACT)
ANY: tuple[Kind, ...] = ("bool", *NUMBER)


def same(dtype: DType) -> DType:
    return dtype


def boolean(_: DType) -> DType:
    return BOOL


class Signature(NamedTuple):
    """Of an elementwise op whose operands all have one type."""

    arity: int
    kinds: tuple[Kind, ...]
    """The kinds of element that it takes."""
    result: Callable[[DType], DType] = same
    """The result's element type, given that of the operands."""


class OpInfo(NamedTuple):
    traits: Trait
    signature: Signature | None


_MATH = Trait.ELEMENTWISE | Trait.TRANSCENDENTAL
_COMBINER = Trait.ELEMENTWISE | Trait.ASSOCIATIVE
_BROADCASTING = """add and atan2 compare complex divide maximum minimum multiply next_after or
    polygamma power remainder select shift_left shift_right_arithmetic shift_right_logical subtract
    xor zeta"""
_STABLEHLO: list[tuple[str, Trait, Signature | None]] = [
    ("add multiply maximum minimum", _COMBINER, Signature(2, ANY)),
    ("and or xor", _COMBINER, Signature(2, LOGICAL)),
    ("subtract divide remainder", Trait.ELEMENTWISE, Signature(2, NUMBER)),
    ("shift_left shift_right_arithmetic", Trait.ELEMENTWISE, Signature(2, INTEGER)),
    ("shift_right_logical", Trait.ELEMENTWISE, Signature(2, INTEGER)),
    ("negate", Trait.ELEMENTWISE, Signature(1, NUMBER)),
    ("not", Trait.ELEMENTWISE, Signature(1, LOGICAL)),
    ("popcnt count_leading_zeros", Trait.ELEMENTWISE, Signature(1, INTEGER)),
    ("sign", Trait.ELEMENTWISE, Signature(1, SIGNED)),
    ("floor ceil round_nearest_even round_nearest_afz", Trait.ELEMENTWISE, Signature(1, FLOAT)),
    ("reduce_precision", Trait.ELEMENTWISE, Signature(1, FLOAT)),
    ("sqrt rsqrt", Trait.ELEMENTWISE, Signature(1, INEXACT)),
    ("fma", Trait.ELEMENTWISE, Signature(3, FLOAT)),
    ("abs", Trait.ELEMENTWISE, Signature(1, SIGNED, real_part)),
    ("real imag", Trait.ELEMENTWISE, Signature(1, INEXACT, real_part)),
    ("complex", Trait.ELEMENTWISE, Signature(2, FLOAT, complex_of)),
    ("is_finite", Trait.ELEMENTWISE, Signature(1, FLOAT, boolean)),
    ("compare", Trait.ELEMENTWISE, Signature(2, ANY, boolean)),
    ("clamp convert select", Trait.ELEMENTWISE, None),
    ("power", _MATH, Signature(2, NUMBER)),
    ("atan2", _MATH, Signature(2, INEXACT)),
    ("exponential exponential_minus_one exp2 log log_plus_one log2", _MATH, Signature(1, INEXACT)),
    ("cbrt logistic sine cosine tan tanh", _MATH, Signature(1, INEXACT)),
    ("constant", Trait.MOVES | Trait.CONSTANT, None),
    ("reshape transpose broadcast_in_dim", Trait.MOVES | Trait.VIEW, None),
    ("concatenate dynamic_slice dynamic_update_slice gather iota", Trait.MOVES, None),
    ("pad reverse slice", Trait.MOVES, None),
    ("while if case", Trait.CONTROL_FLOW, None),
    ("map reduce reduce_window scatter select_and_scatter sort return", Trait.PURE, None),
    ("cholesky convolution dot dot_general fft triangular_solve", Trait.PURE, None),
    ("batch_norm_grad batch_norm_inference batch_norm_training", Trait.PURE, None),
    ("bitcast_convert broadcast get_dimension_size rng_bit_generator", Trait.PURE, None),
    ("tuple get_tuple_element", Trait.PURE, None),
]
_CHLO: list[tuple[str, Trait, Signature | None]] = [
    ("acos acosh asin asinh atan atanh bessel_i1e cosh sinh tan", _MATH, Signature(1, INEXACT)),
    ("digamma erf erf_inv erfc lgamma", _MATH, Signature(1, FLOAT)),
    ("polygamma zeta", _MATH, Signature(2, FLOAT)),
    ("conj square", Trait.ELEMENTWISE, Signature(1, INEXACT)),
    ("is_inf is_neg_inf is_pos_inf", Trait.ELEMENTWISE, Signature(1, FLOAT, boolean)),
    ("mulhi", Trait.ELEMENTWISE, Signature(2, INTEGER)),
    ("next_after", Trait.ELEMENTWISE, Signature(2, FLOAT)),
    (" ".join(f"broadcast_{name}" for name in _BROADCASTING.split()), Trait.BROADCASTING, None),
    ("constant constant_like", Trait.CONSTANT, None),
    ("top_k", Trait.PURE, None),
]
OPS = {
    f"{dialect}.{name}": OpInfo(traits | Trait.PURE, signature)
    for dialect, rows in (("stablehlo", _STABLEHLO), ("chlo", _CHLO))
    for names, traits, signature in rows
    for name in names.split()
}
RECENT = frozenset({"stablehlo.exp2", "stablehlo.log2", "stablehlo.fma"})
"""Only the newer of the supported versions of StableHLO have these."""
_MISSING = {name for name in RECENT if not hasattr(stablehlo, f"{name.split('.')[1].title()}Op")}


def with_trait(trait: Trait) -> frozenset[str]:
    """The names of those ops that this version of StableHLO has."""
    return frozenset(name for name, info in OPS.items() if trait in info.traits) - _MISSING


def signature_of(name: str) -> Signature:
    signature = OPS[name].signature
    assert signature is not None, name
    return signature


def op_names(dialect: str, names: str) -> frozenset[str]:
    return frozenset(f"{dialect}.{name}" for name in names.split())


def full_name(name: str) -> str:
    """`add` becomes `stablehlo.add`, and `chlo.erf` stays."""
    return name if "." in name else f"stablehlo.{name}"


def short_name(name: str) -> str:
    return name.removeprefix("stablehlo.")
