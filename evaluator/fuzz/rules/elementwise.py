"""Constants, and ops that work element by element."""

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.fuzz.elements import ELEMENTS, cast
from hloeval.evaluator.fuzz.rules.repair import REAL, Fit, Rules, Stuck
from hloeval.ir.attributes import DIRECTIONS
from hloeval.ir.table import NUMBER, OPS, RECENT, same, short_name
from hloeval.ir.types import BOOL, F32, F64, Type, real_part

RULES = Rules()

_ON_COMPLEX = {
    *("add", "subtract", "multiply", "divide", "negate", "abs", "real", "imag", "compare"),
    *("exponential", "log", "sqrt", "rsqrt", "tanh", "sine", "cosine", "chlo.conj"),
}
"""Other ops get no complex operands, although StableHLO may allow them."""
# Recent ops are left out so that a seed gives the same modules with every jaxlib. CHLO's binary
# ops are special functions, which are undefined for most operands.
SIGNATURES = {
    (short := short_name(name)): signature._replace(
        kinds=tuple(kind for kind in signature.kinds if kind != "complex" or short in _ON_COMPLEX)
    )
    for name, (_, signature) in OPS.items()
    if signature and name not in RECENT and (signature.arity == 1 or name.startswith("stablehlo."))
}
SAME_TYPE = {name: each for name, each in SIGNATURES.items() if each.result is same}
ORDERS = ("TOTALORDER", "FLOAT")


@RULES.forward("constant", operands=0)
def constant(f: Fit) -> Type:
    assert f.old is not None
    values = f.attributes.get("value")
    if not f.old.is_tensor or not isinstance(values, np.ndarray | None):
        raise Stuck
    if values is None or not values.size:
        values = np.array([f.choose.pick((0, 1, 0, 1, 0, -1, 2))])
    if values.size != 1:
        values = np.resize(values, f.old.size)
    f.attributes["value"] = cast(values, f.old.dtype)
    return f.old


@RULES.forward("iota", operands=0)
def iota(f: Fit) -> Type:
    assert f.old is not None
    shape = f.ranked(f.old.shape, max(f.old.rank, 1))
    f.one("iota_dimension", range(len(shape)), [0, *range(len(shape))])
    return Type(shape, f.dtype(f.old.dtype, NUMBER))


@RULES.backward("constant", "iota")
def source(f: Fit, wanted: Type) -> None:
    """It has no operands to change."""


def by_signature(f: Fit) -> Type:
    _, kinds, result = SIGNATURES[f.op.short_name]
    type_ = f.take(f.lead, kinds)
    for position in range(len(f)):
        f.want_type(position, type_)
    return Type(type_.shape, result(type_.dtype))


for _name, _signature in SIGNATURES.items():
    RULES.forward(_name, operands=_signature.arity)(by_signature)


@RULES.forward("reduce_precision")
def reduce_precision(f: Fit) -> Type:
    for name, bits in (("exponent_bits", (5, 8, 3)), ("mantissa_bits", (2, 7, 10, 23))):
        f.attributes.setdefault(name, f.choose.pick(bits))
    return by_signature(f)


@RULES.forward("complex", operands=2)
def complex_(f: Fit) -> Type:
    shape, dtype, _ = f[f.lead]
    f.want(f.lead, shape, dtype if dtype == F64 else F32)
    return by_signature(f)


@RULES.forward("compare", operands=2)
def compare(f: Fit) -> Type:
    type_, kind = by_signature(f), kind_of(f[0].dtype)
    directions = ("EQ", "NE") if kind == "complex" else DIRECTIONS
    f.one("comparison_direction", directions, directions)
    if kind != "float" or f.attributes.get("compare_type") not in ORDERS:
        f.attributes.pop("compare_type", None)
    return type_


@RULES.forward("convert")
def convert(f: Fit) -> Type:
    return Type(f.take(0).shape, f.old.dtype if f.old else f.choose.pick(ELEMENTS))


@RULES.forward("bitcast_convert")
def bitcast_convert(f: Fit) -> Type:
    shape, dtype, _ = f.take(0, REAL)
    twins = [e for e in ELEMENTS if kind_of(e) in REAL and e.itemsize == dtype.itemsize]
    return Type(shape, f.old.dtype if f.old and f.old.dtype in twins else f.choose.pick(twins))


@RULES.backward(*SIGNATURES, "convert", "bitcast_convert")
def same_shape(f: Fit, wanted: Type) -> None:
    """The element type is passed on only where the result has that of the operands."""
    signature = SIGNATURES.get(f.op.short_name)
    passes_on = signature is not None and signature.result in (same, real_part)
    is_changed = f.old is None or f.old.dtype != wanted.dtype
    f.want(0, wanted.shape, wanted.dtype if passes_on and is_changed else f[0].dtype)


@RULES.forward("select", operands=3)
def select(f: Fit) -> Type:
    shape, dtype, _ = f.take(f.lead or 1)
    shape = f[0].shape if f.lead == 0 and f[0].rank else shape
    f.want(0, shape if f[0].rank else (), BOOL)
    f.want(1, shape, dtype)
    return f.want(2, shape, dtype)


@RULES.forward("clamp", operands=3)
def clamp(f: Fit) -> Type:
    dtype = f.dtype(f[f.lead].dtype, REAL)
    shape = f[f.lead].shape if f[f.lead].rank else f[1].shape
    for bound in (0, 2):
        f.want(bound, shape if f[bound].rank else (), dtype)
    return f.want(1, shape, dtype)


@RULES.backward("select", "clamp")
def chosen(f: Fit, wanted: Type) -> None:
    dtype = BOOL if f.op.short_name == "select" else wanted.dtype
    f.want(0, wanted.shape if f[0].rank else (), dtype)
    f.want_type(1, wanted)
