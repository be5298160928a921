"""Prints functions of drafts as text, without the cost of building them in MLIR.

The common ops get their usual syntax, and the others MLIR's generic form. Nothing is verified.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import isfinite
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import MLIR_NAMES, Array, DType, kind_of
from hloeval.ir.attributes import SHORT_NAMES, encode, grouped
from hloeval.ir.context import context_for
from hloeval.ir.graph import CONSTANT, Block, Op, Value
from hloeval.ir.table import OPS, op_names, same
from hloeval.ir.types import Type, is_inexact, real_part

_ONE_TYPE = {
    name
    for name, (_, signature) in OPS.items()
    if signature and signature.result is same and name.startswith("stablehlo.")
}
_NO_ATTRIBUTES = op_names(
    "stablehlo", "abs real imag complex clamp convert select reshape dynamic_update_slice"
)
_LISTED_ATTRIBUTES = {
    name: SHORT_NAMES[name]
    for name in op_names("stablehlo", "broadcast_in_dim concatenate dynamic_slice pad transpose")
}
_SLICE = ("start_indices", "limit_indices", "strides")


def module_text(main: Block, private: Mapping[str, Block] | None = None) -> str:
    printer = _Printer()
    printer.names.update((value, f"%arg{n}") for n, value in enumerate(main.arguments))
    printer.function("@main", main)
    for name, block in (private or {}).items():
        printer.function(f"private @{name}", block)
    return "\n".join(["module {", *printer.lines, "}\n"])


class _Names(dict[Value, str]):
    def __missing__(self, value: Value) -> str:
        self[value] = name = f"%v{len(self)}"
        return name


class _Printer:
    def __init__(self) -> None:
        self.names = _Names()
        self.lines: list[str] = []

    def function(self, name: str, block: Block) -> None:
        header = f"{name}({self._declared(block)}) -> ({_types(block.returns)})"
        self.lines.append(f"  func.func {header} {{")
        self._block(block, "    ", "return")
        self.lines.append("  }")

    def _listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.names.__getitem__, values))

    def _declared(self, block: Block) -> str:
        return ", ".join([f"{self.names[v]}: {_type(v.type)}" for v in block.arguments])

    def _block(self, block: Block, indent: str, terminator: str = "") -> None:
        for op in block.ops:
            start = f"{indent}{self._listed(op.results)} = " if op.results else indent
            if op.name == "stablehlo.while" and op.operands and not op._stored():
                self._loop(op, start, indent)
            elif text := self._usual(op):
                self.lines.append(start + text)
            else:
                self._generic(op, start, indent)
        returns = block.returns
        operands = f" {self._listed(returns)} : {_types(returns)}" if returns else ""
        self.lines.append(f"{indent}{terminator or block.terminator.name}{operands}")

    def _loop(self, op: Op, start: str, indent: str) -> None:
        (condition, body), names, carried = op.blocks, self.names, []
        for first, tested, value in zip(
            op.operands, *(b.arguments for b in op.blocks), strict=True
        ):
            names[tested] = names[value]
            carried.append(f"{names[value]} = {names[first]}")
        self.lines.append(f"{start}{op.name}({', '.join(carried)}) : {_types(op.operands)}")
        for line, block in (("cond {", condition), ("} do {", body)):
            self.lines.append(indent + line)
            self._block(block, indent + "  ")
        self.lines.append(indent + "}")

    def _usual(self, op: Op) -> str | None:
        """None if the op has no usual syntax here, or an attribute that the syntax lacks."""
        name, attributes, operands = op.name, op._stored(), self._listed(op.operands)
        if not attributes:
            if name in _ONE_TYPE:
                return f"{name} {operands} : {_type(op.results[0].type)}"
            return f"{name} {operands} : {_signature(op)}" if name in _NO_ATTRIBUTES else None
        if name == CONSTANT and isinstance(array := attributes["value"], np.ndarray):
            type_ = op.results[0].type
            return f"{name} dense<{_literal(array, type_)}> : {_type(type_)}"
        if name == "stablehlo.iota" and len(attributes) == 1:
            return f"{name} dim = {attributes['iota_dimension']} : {_type(op.results[0].type)}"
        if name == "stablehlo.compare" and len(attributes) == 1 + ("compare_type" in attributes):
            order = f", {attributes['compare_type']}" if len(attributes) > 1 else ""
            operands = f"{attributes['comparison_direction']}, {operands}{order}"
        elif name == "stablehlo.slice" and len(attributes) == len(_SLICE):
            ranges = zip(*map(attributes.__getitem__, _SLICE), strict=True)
            parts = [f"{a}:{b}" if step == 1 else f"{a}:{b}:{step}" for a, b, step in ranges]
            operands += f" [{', '.join(parts)}]"
        elif len(listed := _LISTED_ATTRIBUTES.get(name, {})) == len(attributes):
            for short, full in listed.items():
                value = attributes[full]
                operands += f", {short} = {value if isinstance(value, int) else list(value)}"
        else:
            return None
        return f"{name} {operands} : {_signature(op)}"

    def _generic(self, op: Op, start: str, indent: str) -> None:
        line = f'{start}"{op.name}"({self._listed(op.operands)})'
        for index, block in enumerate(op.blocks):
            self.lines.append(f"{indent}}}, {{" if index else f"{line} ({{")
            if block.arguments:
                self.lines.append(f"{indent}^bb0({self._declared(block)}):")
            self._block(block, indent + "  ")
        line = f"{indent}}})" if op.blocks else line
        if attributes := grouped(op.name, op._stored()):
            line += f" {{{', '.join([_entry(op.name, *each) for each in attributes.items()])}}}"
        self.lines.append(f"{line} : {_signature(op)}")


def _signature(op: Op) -> str:
    results = _type(op.results[0].type) if len(op.results) == 1 else f"({_types(op.results)})"
    return f"({_types(op.operands)}) -> {results}"


def _types(values: Iterable[Value]) -> str:
    return ", ".join([_type(value.type) for value in values])


@lru_cache(maxsize=1024)
def _type(type_: Type) -> str:
    sizes = "".join(f"{size}x" for size in type_.shape)
    return f"tensor<{sizes}{MLIR_NAMES[type_.dtype]}>" if type_.is_tensor else str(type_.opaque)


def _entry(op_name: str, name: str, value: Any) -> str:
    text = value if isinstance(value, ir.Attribute) else _encoded(op_name, name, value)
    return f"{name} = {text}" if name.replace(".", "_").isidentifier() else f'"{name}" = {text}'


@lru_cache(maxsize=4096, typed=True)
def _encoded(op_name: str, name: str, value: Any) -> str:
    with context_for(""), ir.Location.unknown():
        return str(encode(op_name, name, value))


def _literal(array: Array, type_: Type) -> str:
    """An array of one element stands for a splat."""
    if 0 in type_.shape:
        return ""
    if array.size == 1 or not any(array.strides):
        return _element(array.flat[0].tobytes(), array.dtype)
    if is_inexact(array.dtype) and array.size > 16:
        return f'"0x{array.tobytes().hex()}"'
    elements = np.array([_element(each.tobytes(), array.dtype) for each in array.flat])
    return str(elements.reshape(type_.shape).tolist()).replace("'", "")


@lru_cache(maxsize=4096)
def _element(bits: bytes, dtype: DType) -> str:
    kind, number = kind_of(dtype), np.frombuffer(bits, dtype)[0]
    if kind == "complex":
        half, part = len(bits) // 2, real_part(dtype)
        return f"({_element(bits[:half], part)}, {_element(bits[half:], part)})"
    if kind != "float":
        return str(number.item()).lower()
    if not isfinite(number):
        return f"0x{bits[::-1].hex().upper()}"
    return np.format_float_scientific(float(number), min_digits=1)
