"""Lowers constants, elementwise ops and static data movement."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.equivalence.proof.algebra.formats import has_infinity, has_sign
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    BOOL,
    Node,
    Op,
    Region,
    in_order,
    splat_of,
    walk,
)
from hloeval.evaluator.equivalence.proof.graph.source import Source, lowers
from hloeval.ir.constants import read_constant

_ON_BOOLEANS = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}
_BINARY = """add and atan2 compare complex divide maximum minimum multiply or power remainder
    shift_left shift_right_arithmetic shift_right_logical subtract xor select"""
_CHLO_BINARY = "next_after polygamma zeta"


@lowers("constant")
@lowers("constant", "chlo")
def _constant(g: Graph, op: Source) -> Node | None:
    array = read_constant(op.op, op.shape, op.dtype)
    return None if array is None else g.constant(array)


@lowers("constant_like", "chlo")
def _constant_like(g: Graph, op: Source) -> Node | None:
    return None if kind_of(op.dtype) == "complex" else g.full(op.shape, op["value"].value, op.dtype)


@lowers("iota")
def _iota(g: Graph, op: Source) -> Node:
    return g.iota(op.shape, op["iota_dimension"].value, op.dtype)


@lowers("get_dimension_size")
def _dimension(g: Graph, op: Source) -> Node:
    return g.full((), op.operands[0].shape[op["dimension"].value], op.dtype)


@lowers(
    f"""{_BINARY} abs cbrt ceil clamp convert cosine count_leading_zeros exponential
    exponential_minus_one floor imag is_finite log log_plus_one logistic negate not popcnt real
    reduce_precision round_nearest_afz round_nearest_even rsqrt sign sine sqrt tan tanh"""
)
@lowers(
    f"""{_CHLO_BINARY} acos acosh asin asinh atan atanh bessel_i1e conj cosh digamma erf erf_inv
    erfc is_inf is_neg_inf is_pos_inf lgamma mulhi sinh square tan""",
    "chlo",
)
def _elementwise(g: Graph, op: Source) -> Node | None:
    name = op.name.removeprefix("broadcast_")
    operands = [g.spread(operand, op.shape) for operand in op.operands]
    x = operands[0]
    if name == "compare":
        return _compare(g, op, *operands)
    if name == "reduce_precision":
        bits = op["exponent_bits"].value, op["mantissa_bits"].value
        return g.node(Op.MAP, op.shape, op.dtype, operands, name, *bits)
    if attributes := op.key("broadcast_dimensions")[1:]:  # such as result_accuracy
        return g.node(Op.MAP, op.shape, op.dtype, operands, f"{name} with {attributes}")
    if op.dtype == BOOL:
        name = _ON_BOOLEANS.get(name, name)
    is_complex = kind_of(x.dtype) == "complex"
    match name:
        case "convert":
            return g.convert(x, op.dtype)
        case "select":
            return g.select(*operands)
        case "subtract" if kind_of(x.dtype) != "float" or has_sign(x.dtype):
            return g.map("add", x, g.map("negate", operands[1]))
        case "clamp" if op.dtype == BOOL:
            return g.map("and", g.map("or", operands[1], x), operands[2])
        case "clamp":
            return g.map("minimum", g.map("maximum", operands[1], x), operands[2])
        case "square" if not is_complex:
            return g.map("multiply", x, x)
        case "real" | "conj" if not is_complex:
            return x
        case "imag" if not is_complex:
            return g.like(x, 0)
        case "real" | "imag" if x.function == "complex":
            return x.operands[name == "imag"]
        case "abs" if is_complex and x.function == "negate":
            return g.map(name, *x.operands, dtype=op.dtype)
        case "is_inf" | "is_pos_inf" | "is_neg_inf" if has_infinity(x.dtype):
            x = g.map("abs", x) if name == "is_inf" else x
            return g.compare("EQ", x, g.like(x, -np.inf if name == "is_neg_inf" else np.inf))
        case "remainder" if x.dtype.kind == "f" and (divisor := splat_of(operands[1])) is not None:
            return g.map(name, x, g.like(x, abs(divisor)))
        case "power" if kind_of(x.dtype) == "float" and (power := _small_power(g, *operands)):
            return power
    return g.map(name, *operands, dtype=op.dtype)


def _small_power(g: Graph, x: Node, exponent: Node) -> Node | None:
    """The powers that one IEEE operation gives correctly rounded."""
    number, one = splat_of(exponent), g.like(x, 1)
    forms = {0.0: one, 1.0: x, 2.0: g.map("multiply", x, x), -1.0: g.map("divide", one, x)}
    return None if number is None else forms.get(float(number))


def _compare(g: Graph, op: Source, a: Node, b: Node) -> Node | None:
    kind, order = kind_of(a.dtype), op.word("compare_type")
    usual = {"signed": "SIGNED", "unsigned": "UNSIGNED", "bool": "UNSIGNED"}.get(kind, "FLOAT")
    is_total = order == "TOTALORDER" and kind == "float"
    if not is_total and order not in ("", "NOTYPE", usual):
        return None
    return g.compare(op.word("comparison_direction"), a, b, is_total)


@lowers(" ".join(f"broadcast_{name}" for name in f"{_BINARY} {_CHLO_BINARY}".split()), "chlo")
def _broadcasting(g: Graph, op: Source) -> Node | Sequence[Node] | None:
    if op.has("broadcast_dimensions"):
        dimensions = op.numbers("broadcast_dimensions")
        operands = [
            g.broadcast(x, op.shape, dimensions) if len(x.shape) < len(op.shape) else x
            for x in op.operands
        ]
        op = replace(op, operands=operands)
    return _elementwise(g, op)


def is_elementwise(region: Region) -> bool:
    return all(
        node.op in (Op.MAP, Op.PARAMETER, Op.CONSTANT) and not node.shape
        for node in walk(region.results)
    )


@lowers("map")
def _map(g: Graph, op: Source) -> Node | None:
    (region,) = op.regions
    if not is_elementwise(region):
        return None
    values: dict[Node, Node] = {}
    for node in in_order(walk(region.results)):
        if node.op is Op.MAP:
            operands = [values[operand] for operand in node.operands]
            values[node] = g.node(Op.MAP, op.shape, node.dtype, operands, *node.attributes)
        else:
            is_given = node.op is Op.PARAMETER
            values[node] = op.operands[node.attributes[0]] if is_given else g.spread(node, op.shape)
    return values[region.results[0]]


@lowers("bitcast_convert")
def _bitcast(g: Graph, op: Source) -> Node:
    (x,) = op.operands
    if x.shape != op.shape:
        return g.rows("bitcast", [x], op.shape, op.dtype, min(len(x.shape), len(op.shape)))
    if x.dtype == op.dtype or {kind_of(x.dtype), kind_of(op.dtype)} == {"signed", "unsigned"}:
        return g.convert(x, op.dtype)
    return g.map("bitcast", x, dtype=op.dtype)


@lowers("reshape")
def _reshape(g: Graph, op: Source) -> Node:
    return g.reshape(op.operands[0], op.shape)


@lowers("transpose")
def _transpose(g: Graph, op: Source) -> Node:
    return g.transpose(op.operands[0], op.numbers("permutation"))


@lowers("broadcast broadcast_in_dim")
def _broadcast(g: Graph, op: Source) -> Node:
    if op.name == "broadcast":
        return g.spread(op.operands[0], op.shape)
    return g.broadcast(op.operands[0], op.shape, op.numbers("broadcast_dimensions"))


@lowers("slice")
def _slice(g: Graph, op: Source) -> Node:
    bounds = map(op.numbers, ("start_indices", "limit_indices", "strides"))
    return g.slice(op.operands[0], dict(enumerate(map(range, *bounds))))


@lowers("reverse")
def _reverse(g: Graph, op: Source) -> Node:
    return g.reverse(op.operands[0], op.numbers("dimensions"))


@lowers("concatenate")
def _concatenate(g: Graph, op: Source) -> Node:
    operands = [x for x in op.operands if x.size] or op.operands
    if len(operands) == 1:
        return operands[0]
    return g.node(Op.CONCATENATE, op.shape, op.dtype, operands, op["dimension"].value)


@lowers("pad")
def _pad(g: Graph, op: Source) -> Node:
    low, high = op.numbers("edge_padding_low"), op.numbers("edge_padding_high")
    x, value = op.operands
    return g.pad(x, value, list(zip(low, high, op.numbers("interior_padding"), strict=True)))
