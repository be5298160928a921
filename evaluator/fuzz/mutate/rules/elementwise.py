"""Constants, and ops that work element by element."""

from collections.abc import Sequence

import ml_dtypes
import numpy as np

from hloeval.common.dtypes import DTYPES, Array
from hloeval.evaluator.fuzz.generate.builder import DIRECTIONS
from hloeval.evaluator.fuzz.generate.values import COMPLEX, ELEMENTS, is_inexact, kind, limits
from hloeval.evaluator.fuzz.mutate.graph import Type
from hloeval.evaluator.fuzz.mutate.repair import ANY, INTEGER, Fit, Rules, Stuck

RULES = Rules()

_NUMBER, _INEXACT, _FLOAT = ANY[1:], ("float", "complex"), ("float",)
_CHLO = "erf erfc erf_inv atan asin acos asinh acosh atanh sinh cosh tan square lgamma digamma"
# By the number of operands and the kinds of element that they take.
_FAMILIES: list[tuple[int, Sequence[str], str]] = [
    (2, ANY, "add multiply"),
    (2, ANY[:4], "maximum minimum"),
    (2, _NUMBER, "subtract divide"),
    (2, ANY[1:4], "remainder power"),
    (2, ANY[:3], "and or xor"),
    (2, INTEGER, "shift_left shift_right_arithmetic shift_right_logical"),
    (2, _FLOAT, "atan2"),
    (1, _NUMBER, "negate"),
    (1, ANY[:3], "not"),
    (1, INTEGER, "popcnt count_leading_zeros"),
    (1, ("signed", "float"), "sign"),
    (1, _INEXACT, "exponential log sqrt rsqrt tanh sine cosine chlo.conj"),
    (1, _FLOAT, "exponential_minus_one log_plus_one logistic cbrt tan"),
    (1, _FLOAT, "floor ceil round_nearest_even round_nearest_afz"),
    (1, _FLOAT, " ".join(f"chlo.{name}" for name in _CHLO.split())),
]
SAME_TYPE = {name: (count, kinds) for count, kinds, names in _FAMILIES for name in names.split()}
_TESTS = ("is_finite", "chlo.is_inf", "chlo.is_pos_inf", "chlo.is_neg_inf")
COMPARISONS = [f"#stablehlo<comparison_direction {name}>" for name in DIRECTIONS]
ORDERS = [f"#stablehlo<comparison_type {name}>" for name in ("TOTALORDER", "FLOAT")]


def cast(values: Array, element: str) -> Array:
    """The nearest values of this type, so that -inf becomes the least integer."""
    dtype = DTYPES[element]
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        if values.dtype.kind == "c" and kind(element) != "complex":
            values = values.real
        if is_inexact(element):
            return values.astype(complex if values.dtype.kind == "c" else float).astype(dtype)
        low, high = limits(element)
        numbers = (0 if n != n else int(min(max(n, low), high)) for n in values.ravel().tolist())
        return np.array(list(numbers), dtype)


def extremes(element: str) -> tuple[float, ...]:
    if not is_inexact(element):
        return limits(element)
    info = ml_dtypes.finfo(DTYPES[element])
    return (-0.0, np.inf, -np.inf, np.nan, float(info.max), float(info.tiny))


@RULES.forward("constant", operands=0)
def constant(f: Fit) -> Type:
    assert f.old is not None
    values = f.attributes.get("value")
    if isinstance(values, str):
        raise Stuck
    if values is None or not values.size:
        values = np.array([f.choose.pick((0, 1, 0, 1, 0, -1, 2))])
    if values.size != 1:
        values = np.resize(values, f.old.size)
    f.attributes["value"] = cast(values, f.old.element)
    return f.old


@RULES.forward("iota", operands=0)
def iota(f: Fit) -> Type:
    assert f.old is not None
    shape = f.ranked(f.old.shape, max(f.old.rank, 1))
    f.one("iota_dimension", range(len(shape)), [0, *range(len(shape))])
    return Type(shape, f.element(f.old.element, _NUMBER))


@RULES.backward("constant", "iota")
def source(f: Fit, wanted: Type) -> None:
    """It has no operands to change."""


def _alike(f: Fit, kinds: Sequence[str]) -> Type:
    type_ = f.take(f.lead, kinds)
    for position in range(len(f)):
        f.want(position, *type_)
    return type_


def same_type(f: Fit) -> Type:
    return _alike(f, SAME_TYPE[f.op.name][1])


for _name, (_count, _) in SAME_TYPE.items():
    RULES.forward(_name, operands=_count)(same_type)


@RULES.forward("reduce_precision")
def reduce_precision(f: Fit) -> Type:
    for name, bits in (("exponent_bits", (5, 8, 3)), ("mantissa_bits", (2, 7, 10, 23))):
        f.attributes.setdefault(name, f"{f.choose.pick(bits)} : i32")
    return _alike(f, _FLOAT)


@RULES.forward("abs", "real", "imag")
def complex_to_real(f: Fit) -> Type:
    shape, element = _alike(f, ("signed", *_INEXACT) if f.op.name == "abs" else _INEXACT)
    return Type(shape, COMPLEX.get(element, element))


@RULES.backward(*SAME_TYPE, "reduce_precision", "abs", "real", "imag")
def same_as_result(f: Fit, wanted: Type) -> None:
    is_kept = f.old is not None and f.old.element == wanted.element
    f.want(0, wanted.shape, f[0].element if is_kept else wanted.element)


@RULES.forward("complex", operands=2)
def complex_(f: Fit) -> Type:
    shape, element = f[f.lead]
    part = element if element in COMPLEX.values() else "f32"
    for position in range(2):
        f.want(position, shape, part)
    return Type(shape, f"complex<{part}>")


@RULES.forward(*_TESTS)
def test(f: Fit) -> Type:
    return Type(_alike(f, _FLOAT).shape, "i1")


@RULES.forward("compare", operands=2)
def compare(f: Fit) -> Type:
    shape, element = _alike(f, ANY)
    directions = COMPARISONS[4:] if element in COMPLEX else COMPARISONS
    f.one("comparison_direction", directions, directions)
    if kind(element) != "float" or f.attributes.get("compare_type") not in ORDERS:
        f.attributes.pop("compare_type", None)
    return Type(shape, "i1")


@RULES.forward("convert")
def convert(f: Fit) -> Type:
    return Type(f.take(0).shape, f.old.element if f.old else f.choose.pick(ELEMENTS))


@RULES.forward("bitcast_convert")
def bitcast_convert(f: Fit) -> Type:
    shape, element = f.take(0, ANY[1:4])
    width = DTYPES[element].itemsize
    twins = [e for e in ELEMENTS if kind(e) in ANY[1:4] and DTYPES[e].itemsize == width]
    return Type(shape, f.old.element if f.old and f.old.element in twins else f.choose.pick(twins))


@RULES.backward("complex", "compare", "convert", "bitcast_convert", *_TESTS)
def same_shape(f: Fit, wanted: Type) -> None:
    f.want(0, wanted.shape, f[0].element)


@RULES.forward("select", operands=3)
def select(f: Fit) -> Type:
    shape, element = f.take(f.lead or 1)
    shape = f[0].shape if f.lead == 0 and f[0].rank else shape
    f.want(0, shape if f[0].rank else (), "i1")
    f.want(1, shape, element)
    return f.want(2, shape, element)


@RULES.forward("clamp", operands=3)
def clamp(f: Fit) -> Type:
    element = f.element(f[f.lead].element, ANY[1:4])
    shape = f[f.lead].shape if f[f.lead].rank else f[1].shape
    for bound in (0, 2):
        f.want(bound, shape if f[bound].rank else (), element)
    return f.want(1, shape, element)


@RULES.backward("select", "clamp")
def chosen(f: Fit, wanted: Type) -> None:
    f.want(0, wanted.shape if f[0].rank else (), "i1" if f.op.name == "select" else wanted.element)
    f.want(1, *wanted)
