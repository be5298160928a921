"""Ops whose meaning only a backend knows, such as custom calls. Each runs there alone."""

import re
from functools import cache
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.reference.arithmetic import WIDE, Arithmetic
from hloeval.evaluator.equivalence.reference.formats import stored, wider
from hloeval.evaluator.equivalence.reference.graph import Node, Type, Unsupported
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine
from hloeval.ir.raw import operations, tensor

_SINGLE_LAPACK = re.compile(r"^lapack_[sc]")


def on_backend(node: Node, machine: Machine) -> Kernel:
    """A LAPACK routine has a twin in higher precision. Any other op narrows its operands."""
    backend = machine.backend
    if backend is None or node.reads != set(node.operands) or _has_tuple(node.op):
        raise Unsupported(f"it cannot run this {node.op.name}")
    target = node.scalar("call_target_name", "")
    twin = _SINGLE_LAPACK.sub(lambda found: found[0][:-1] + "dz"[found[0][-1] == "c"], target)
    text = cache(lambda is_wide: _alone(node, twin if is_wide else None))

    def kernel(*operands: Array) -> Any:
        arithmetic = machine.state.arithmetic_of(node)
        is_wide = arithmetic is WIDE and twin != target
        given = [
            np.asarray(_disturbed(arithmetic, x, type_), _dtype(type_, is_wide))
            for x, type_ in zip(operands, node.operand_types, strict=True)
        ]
        results = [
            x
            if is_wide or type_.dtype is None
            else _disturbed(arithmetic, stored(x, type_.dtype), type_)
            for x, type_ in zip(backend(text(is_wide), given), node.types, strict=True)
        ]
        return results[0] if len(results) == 1 else results

    return kernel


def _disturbed(arithmetic: Arithmetic, x: Array, type_: Type) -> Array:
    """The op's own rounding cannot be varied, so a random run varies what goes in and out."""
    if not arithmetic.is_random or type_.dtype is None or not type_.is_inexact:
        return x
    wide = x.astype(wider(type_.dtype))
    return arithmetic.rounded(wide * (1 + 4 * np.finfo(wide.dtype).eps), type_.dtype)


def _dtype(type_: Type, is_wide: bool) -> DType:
    if type_.dtype is None:
        return np.dtype(np.bool_)
    return wider(type_.dtype) if is_wide and type_.is_inexact else type_.dtype


def _has_tuple(op: ir.Operation) -> bool:
    return any(isinstance(value.type, ir.TupleType) for value in (*op.operands, *op.results))


def _alone(node: Node, wide_target: str | None) -> str:
    """A module whose `@main` is this one op."""
    with node.op.context, ir.Location.unknown():
        module = ir.Module.create()
        taken, given = (
            [
                tensor(type_.shape, _dtype(type_, True)) if wide_target else value.type
                for type_, value in zip(types, values, strict=True)
            ]
            for types, values in (
                (node.operand_types, node.op.operands),
                (node.types, node.op.results),
            )
        )
        attributes = {
            "sym_name": ir.StringAttr.get("main"),
            "function_type": ir.TypeAttr.get(ir.FunctionType.get(taken, given)),
        }
        with ir.InsertionPoint(module.body):
            main = ir.Operation.create("func.func", attributes=attributes, regions=1)
            for function in _callees(node.op):
                function.clone()
        with ir.InsertionPoint(block := main.regions[0].blocks.append(*taken)):
            op = node.op.clone().operation
            for position, argument in enumerate(block.arguments):
                op.operands[position] = argument
            for result, type_ in zip(op.results, given, strict=True):
                result.set_type(type_)
            if wide_target:
                op.attributes["call_target_name"] = ir.StringAttr.get(wide_target)
            ir.Operation.create("func.return", operands=list(op.results))
        return str(module)


def _callees(op: ir.Operation) -> list[ir.Operation]:
    """All other functions of the module, if the op names one."""
    if not op.attributes.get("called_computations"):
        return []
    while op.parent is not None:
        op = op.parent
    functions = [each for each in operations(op) if each.name == "func.func"]
    return [each for each in functions if each.attributes["sym_name"].value != "main"]
