"""Reads a module into a graph, and prints the graph in MLIR's generic form."""

import re
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DTYPES, Array
from hloeval.evaluator.fuzz.aim import short_name
from hloeval.evaluator.fuzz.generate.values import is_inexact
from hloeval.evaluator.fuzz.generate.writer import array
from hloeval.evaluator.fuzz.mutate.graph import Op, Region, Type, Value
from hloeval.ir.constants import read_constant
from hloeval.ir.raw import blocks, body, dtype_of, flattened, normalized

# The fields of dimension numbers are attributes of their own here, so that each can be mutated.
_STRUCTS = {
    "dot_general": (
        "dot_dimension_numbers",
        "dot",
        "lhs_batching_dimensions rhs_batching_dimensions "
        "lhs_contracting_dimensions rhs_contracting_dimensions",
    ),
    "gather": (
        "dimension_numbers",
        "gather",
        "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims "
        "start_index_map",
    ),
    "scatter": (
        "scatter_dimension_numbers",
        "scatter",
        "update_window_dims inserted_window_dims input_batching_dims "
        "scatter_indices_batching_dims scatter_dims_to_operand_dims",
    ),
}
_LAYOUTS = ("input_layout", "kernel_layout", "output_layout")


def read(text: str) -> Region:
    """`@main`, with its calls inlined."""
    with flattened(text) as main:
        return _region(body(main), None, {})


def written(main: Region) -> str | None:
    """None if the module is invalid."""
    numbers = count()
    names: dict[Value, str] = defaultdict(lambda: f"%{next(numbers)}")
    header = f"func.func @main({_declared(main, names)}) -> ({_types(main.returns)})"
    try:
        return normalized(f"{header} {{\n{_body(main, 'func.return', names)}}}")
    except ir.MLIRError:
        return None


def _region(block: ir.Block, owner: Op | None, values: dict[ir.Value, Value]) -> Region:
    region = Region([Value(_type(argument)) for argument in block.arguments], owner)
    values.update(zip(block.arguments, region.parameters, strict=True))
    *statements, terminator = (op.operation for op in block.operations)
    for raw in statements:
        op = region.add(short_name(raw.name), [values[value] for value in raw.operands])
        op.fitted = [value.type for value in op.operands]
        op.regions = [_region(inner, op, values) for inner in blocks(raw)]
        op.results = [Value(_type(result), op) for result in raw.results]
        values.update(zip(raw.results, op.results, strict=True))
        for name in raw.attributes:
            op.attributes |= _decoded(op, raw, name)
    region.returns = [values[value] for value in terminator.operands]
    return region


def _type(value: ir.Value) -> Type:
    if dtype_of(value) is None:
        return Type((), str(value.type))
    return Type(tuple(value.type.shape), str(value.type.element_type))


def _decoded(op: Op, raw: ir.Operation, name: str) -> dict[str, Any]:
    if op.name == "constant" and name == "value" and (type_ := op.results[0].type).is_tensor:
        values = read_constant(raw, type_.shape, DTYPES[type_.element])
        if values is not None:
            return {name: np.array(values if any(values.strides) else values.flat[:1])}
    attribute = raw.attributes[name]
    if isinstance(attribute, ir.DenseI64ArrayAttr):
        return {name: tuple(attribute)}
    if isinstance(attribute, ir.IntegerAttr) and str(attribute.type) == "i64":
        return {name: attribute.value}
    if name == "padding":
        pairs = np.asarray(attribute).reshape(-1, 2).tolist() if len(attribute) else []
        return {
            f"padding_{end}": tuple(p[i] for p in pairs) for i, end in enumerate(("low", "high"))
        }
    text = str(attribute)
    if op.name == "convolution" and name == "dimension_numbers":
        layouts = (tuple(found.split(", ")) for found in re.findall(r"\[(.*?)\]", text))
        return dict(zip(_LAYOUTS, layouts, strict=True))
    if op.name in _STRUCTS and name == _STRUCTS[op.name][0]:
        fields: dict[str, Any] = {"index_vector_dim": 0} if op.name != "dot_general" else {}
        fields |= dict.fromkeys(_STRUCTS[op.name][2].split(), ())
        for field, numbers, number in re.findall(r"(\w+) = (?:\[(.*?)\]|(\d+))", text):
            fields[field] = int(number) if number else tuple(map(int, numbers.split(",")))
        return fields
    return {name: text}


def _body(region: Region, terminator: str, names: dict[Value, str]) -> str:
    lines = []
    for op in region.ops:
        regions = ", ".join(
            f"{{\n^bb0({_declared(inner, names)}):\n{_body(inner, 'stablehlo.return', names)}}}"
            for inner in op.regions
        )
        name = op.name if "." in op.name else f"stablehlo.{op.name}"
        lines.append(
            f"{_listed(op.results, names)} = "
            f'"{name}"({_listed(op.operands, names)}) '
            + (f"({regions}) " if regions else "")
            + f"{{{_attributes(op)}}} : ({_types(op.operands)}) -> ({_types(op.results)})\n"
        )
    returns = region.returns
    return (
        "".join(lines) + f'"{terminator}"({_listed(returns, names)}) : ({_types(returns)}) -> ()\n'
    )


def _listed(values: list[Value], names: dict[Value, str]) -> str:
    return ", ".join(names[value] for value in values)


def _declared(region: Region, names: dict[Value, str]) -> str:
    return ", ".join(f"{names[value]}: {value.type}" for value in region.parameters)


def _types(values: list[Value]) -> str:
    return ", ".join(str(value.type) for value in values)


def _attributes(op: Op) -> str:
    left = dict(op.attributes)
    if op.name in _STRUCTS:
        name, mnemonic, fields = _STRUCTS[op.name]
        taken = {field: left.pop(field) for field in fields.split()}
        if op.name != "dot_general":
            taken["index_vector_dim"] = left.pop("index_vector_dim")
        listed = (
            f"{k} = {v if isinstance(v, int) else list(v)}" for k, v in taken.items() if v != ()
        )
        left[name] = f"#stablehlo.{mnemonic}<{', '.join(listed)}>"
    if op.name == "convolution":
        layouts = (f"[{', '.join(left.pop(name))}]" for name in _LAYOUTS)
        left["dimension_numbers"] = "#stablehlo.conv<{}x{}->{}>".format(*layouts)
    if "padding_low" in left:
        pairs = [
            list(pair)
            for pair in zip(left.pop("padding_low"), left.pop("padding_high"), strict=True)
        ]
        left["padding"] = f"dense<{pairs or ''}> : tensor<{len(pairs)}x2xi64>"
    return ", ".join(f'"{name}" = {_encoded(value, op)}' for name, value in left.items())


def _encoded(value: Any, op: Op) -> str:
    if isinstance(value, np.ndarray):
        type_ = op.results[0].type
        return f"dense<{_literal(value, type_) if type_.size else ''}> : {type_}"
    return array(value) if isinstance(value, tuple) else str(value)


def _literal(values: Array, type_: Type) -> str:
    """One value stands for all. Floats go as their bits."""
    if is_inexact(type_.element):
        return f'"0x{values.tobytes().hex()}"'
    return str(values.item() if values.size == 1 else values.reshape(type_.shape).tolist()).lower()
