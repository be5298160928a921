"""The custom calls that XLA's passes put in the place of plain ops, as those ops again."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hloeval.programs.files.hlo.builder import Builder
from hloeval.programs.files.hlo.syntax import (
    Instruction,
    array_shape,
    arrays_in,
    braced,
    without_layouts,
    without_tiles,
)
from hloeval.programs.files.refusal import Refusal

FMA = "hloeval.fma"
"""Takes the place of the op `fma` where this jaxlib cannot parse that."""
_DOT_DIMENSIONS = ("lhs_batch", "lhs_contracting", "rhs_batch", "rhs_contracting")


def custom_call(
    builder: Builder, call: Instruction, operands: Sequence[str], shapes: Sequence[str]
) -> str:
    """One whose meaning is not known stays, with the layouts that its target is given.

    `shapes` are those of the operands, with their layouts.
    """
    expand = _EXPANSIONS.get(call.attributes["custom_call_target"].strip('"'))
    if expand and operands and (value := expand(builder, call, operands)):
        return value
    attributes = {key: value for key, value in call.attributes.items() if key != "sharding"}
    # StableHLO keeps the layouts of the results only along with those of the operands.
    if any(
        list(each.major_to_minor) != sorted(each.major_to_minor) for each in arrays_in(call.shape)
    ):
        attributes.setdefault("operand_layout_constraints", braced(shapes))
    if constraints := attributes.get("operand_layout_constraints"):
        attributes["operand_layout_constraints"] = without_tiles(constraints)
    return builder.add("custom-call", without_tiles(call.shape), operands, attributes)


def backend_config(instruction: Instruction) -> Mapping[str, Any]:
    """Empty unless it is JSON, as the configurations of XLA's own ops are."""
    try:
        config = json.loads(instruction.attributes.get("backend_config", "{}"))
    except ValueError:
        return {}
    return config if isinstance(config, dict) else {}


def _annotation(builder: Builder, call: Instruction, operands: Sequence[str]) -> str | None:
    """It says where the operand is to lie, and gives it back."""
    is_same = without_layouts(call.shape) == without_layouts(builder.shape(operands[0]))
    return operands[0] if is_same else None


def _top_k(builder: Builder, call: Instruction, operands: Sequence[str]) -> str | None:
    """The kernel goes by the total order and keeps ties in order, whatever the comparator says."""
    results = arrays_in(call.shape)
    if len(operands) != 1 or len(results) != 2 or not results[0].sizes:
        return None
    attributes = {"k": str(results[0].sizes[-1]), "largest": "true"}
    return builder.add("topk", without_layouts(call.shape), operands, attributes)


def _slice_to_dynamic(builder: Builder, call: Instruction, operands: Sequence[str]) -> str | None:
    value, *sizes = operands
    shape = builder.array(value)
    wanted = without_layouts(call.shape).removesuffix("]").partition("[")[2].split(",")
    dimensions = list(map(str, shape.sizes))
    if not len(sizes) == len(wanted) == len(dimensions):
        return None
    for axis, size in enumerate(sizes):
        if wanted[axis].startswith("<="):
            dimensions[axis] = wanted[axis]
            bounded = f"{shape.element}[{','.join(dimensions)}]"
            attributes = {"dimensions": braced([axis])}
            value = builder.add("set-dimension-size", bounded, [value, size], attributes)
    return value


def _fma(builder: Builder, call: Instruction, operands: Sequence[str]) -> str:
    """The product of two narrower floats is exact in f64."""
    result = arrays_in(call.shape)[0]
    if result.element not in ("f16", "bf16", "f32") or len(operands) != 3:
        raise Refusal(None, f"this version of jaxlib has no fma of {call.shape}. Upgrade jax.")
    wide = array_shape("f64", result.sizes)
    a, b, c = (builder.add("convert", wide, [operand]) for operand in operands)
    total = builder.add("add", wide, [builder.add("multiply", wide, [a, b]), c])
    return builder.add("convert", without_layouts(call.shape), [total])


def _gemm(builder: Builder, call: Instruction, operands: Sequence[str]) -> str | None:
    """cuBLAS computes `alpha * dot(a, b) + beta * c`. A second result is its workspace."""
    config = backend_config(call).get("gemm_backend_config", {})
    result, *workspace = arrays_in(call.shape)
    alpha, beta = config.get("alpha_real", 0), config.get("beta", 0)
    precision = config.get("precision_config", {})
    if (
        "dot_dimension_numbers" not in config
        or config.get("epilogue", "DEFAULT") != "DEFAULT"
        or precision.get("algorithm", "ALG_UNSET") != "ALG_UNSET"
        or result.element not in ("f16", "bf16", "f32", "f64")
        or len(operands) != (3 if beta else 2)
        or any(each.element != "s8" for each in workspace)
    ):
        return None
    attributes = {
        f"{name}_dims": braced(config["dot_dimension_numbers"].get(f"{name}_dimensions", ()))
        for name in _DOT_DIMENSIONS
    }
    if precisions := precision.get("operand_precision"):
        attributes["operand_precision"] = braced(each.lower() for each in precisions)
    # The scaling and the sum are done in the accumulator, which has at least 32 bits.
    element = "f64" if result.element == "f64" else "f32"
    is_plain = alpha == 1 and not beta
    shape = array_shape(result.element if is_plain else element, result.sizes)

    def converted(value: str, to: str) -> str:
        is_there = builder.array(value).element == to
        return value if is_there else builder.add("convert", array_shape(to, result.sizes), [value])

    def scaled(value: str, factor: float) -> str:
        if factor == 1:
            return value
        factors = builder.splat(repr(float(factor)), element, result.sizes)
        return builder.add("multiply", shape, [value, factors])

    value = scaled(builder.add("dot", shape, operands[:2], attributes), alpha)
    if beta:
        value = builder.add("add", shape, [value, scaled(converted(operands[2], element), beta)])
    value = converted(value, result.element)
    if not call.shape.startswith("("):
        return value
    return builder.tuple([value, *(builder.zeros("s8", each.sizes) for each in workspace)])


_EXPANSIONS: dict[str, Callable[[Builder, Instruction, Sequence[str]], str | None]] = {
    "LayoutConstraint": _annotation,
    "MoveToDevice": _annotation,
    "MoveToHost": _annotation,
    "Sharding": _annotation,
    "annotate_device_placement": _annotation,
    "xla.sdy.FuncResultSharding": _annotation,
    FMA: _fma,
    "TopK": _top_k,
    "SliceToDynamic": _slice_to_dynamic,
    "__cublas$gemm": _gemm,
    "__cublas$lt$matmul": _gemm,
}
