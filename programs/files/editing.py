"""Small tools for looking at a parsed module, mending it and refusing it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, stablehlo

_LINE = re.compile(r'"-":(\d+)')


class Refusal(Exception):
    """A cause and its remedy, at an op or a line. The caller knows the file."""

    def __init__(self, where: ir.Operation | int | None, message: str) -> None:
        super().__init__(message)
        is_op = where is not None and not isinstance(where, int)
        self.line = line_at(where.location) if is_op else where  # type: ignore[union-attr]


class ForeignOp(Refusal):
    """The module may be valid, but holds an op of a dialect that XLA does not run."""


class InvalidIR(Refusal):
    """The text does not parse, or the module does not verify."""


def line_at(location: ir.Location) -> int | None:
    found = _LINE.search(str(location))
    return int(found[1]) if found else None


def ops_by_name(root: ir.Operation) -> dict[str, list[ir.Operation]]:
    found: dict[str, list[ir.Operation]] = defaultdict(list)

    def visit(op: ir.Operation) -> ir.WalkResult:
        found[op.name].append(op)
        return ir.WalkResult.ADVANCE

    root.walk(visit)
    return found


def functions_of(module: ir.Module) -> dict[str, ir.Operation]:
    return {
        op.attributes["sym_name"].value: op.operation
        for op in module.body
        if op.operation.name == "func.func"
    }


def body_of(function: ir.Operation) -> ir.Block:
    return function.regions[0].blocks[0]


def terminator_of(function: ir.Operation) -> ir.Operation:
    operations = body_of(function).operations
    return operations[len(operations) - 1].operation


def target_of(custom_call: ir.Operation) -> str:
    return str(custom_call.attributes["call_target_name"].value)


def is_dense(op: ir.Operation, attribute: str) -> bool:
    try:
        return isinstance(op.attributes[attribute], ir.DenseElementsAttr)
    except TypeError:  # the bindings cannot hand over complex elements
        return True


def constant(literal: str, type_: ir.Type) -> ir.Value:
    return stablehlo.constant(ir.Attribute.parse(f"dense<{literal}> : {type_}"))


def replace_op(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def set_signature(function: ir.Operation, results: Sequence[ir.Value] | None = None) -> None:
    """Make the function's type follow its block's arguments, and return `results` if given."""
    if results is not None:
        old = terminator_of(function)
        with ir.InsertionPoint(old), old.location:
            func.ReturnOp(list(results))
        old.erase()
    inputs = [argument.type for argument in body_of(function).arguments]
    outputs = [value.type for value in terminator_of(function).operands]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, outputs))
    for described in ("arg_attrs", "res_attrs"):
        if described in function.attributes:
            del function.attributes[described]
