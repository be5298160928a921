"""Helpers for MLIR's own objects, for code that must keep a module exactly as it is otherwise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import DTYPES, DType
from hloeval.ir.context import context_for, inline_body
from hloeval.ir.table import Trait, with_trait
from hloeval.ir.types import tensor_type

T = TypeVar("T")


CONTROL_FLOW = with_trait(Trait.CONTROL_FLOW)
CONSTANTS = with_trait(Trait.CONSTANT)
SCAFFOLD = frozenset({"builtin.module", "func.func", "func.return", "stablehlo.return"})
"""These compute nothing, so they are not counted as ops."""
CALLEE = {"func.call": "callee", "stablehlo.composite": "decomposition"}


@contextmanager
def parsed(text: str) -> Iterator[ir.Module]:
    with context_for(text), ir.Location.unknown():
        yield ir.Module.parse(text)


@contextmanager
def flattened(text: str) -> Iterator[ir.Operation]:
    """`@main` with its calls inlined, in a module that holds no function that it does not use."""
    with parsed(text) as module:
        main = inline_calls(module)
        if "tuple" in text:
            _forward_tuples(main)
        yield main


def inline_calls(module: ir.Module) -> ir.Operation:
    """Into `@main`, which it gives. Functions that nothing uses any more are removed."""
    symbols = ir.SymbolTable(module.operation)
    main = symbols["main"].operation
    while calls := [op for op in operations(main) if op.name in CALLEE]:
        for call in calls:
            callee = symbols[call.attributes[CALLEE[call.name]].value].operation
            with ir.InsertionPoint(call), call.location:
                replace_op(call, inline_body(callee, call.operands))
    if not any(op.attributes.get("called_computations") for op in operations(main)):
        for op in list(module.body.operations):
            if op.operation.name == "func.func" and op.operation != main:
                op.operation.erase()
    return main


def _forward_tuples(main: ir.Operation) -> None:
    """An element that is read from a tuple that was just built becomes that element."""
    ops = operations(main)
    tuples = [op for op in ops if op.name == "stablehlo.tuple"]
    for op in [op for op in ops if op.name == "stablehlo.get_tuple_element"]:
        source = op.operands[0].owner
        if not isinstance(source, ir.Block) and source.name == "stablehlo.tuple":
            replace_op(op, [source.operands[op.attributes["index"].value]])
    for op in reversed(tuples):
        if not is_used(op.result):
            op.erase()


def text_of(main: ir.Operation) -> str | None:
    """The module around an edited `@main`, or None if the edits left it invalid."""
    set_signature(main)
    try:
        main.parent.verify()
    except ir.MLIRError:
        return None
    return str(main.parent.get_asm(assume_verified=True))


def operations(root: ir.Operation) -> list[ir.Operation]:
    """`root` and all that is inside it, each op before those in its regions."""
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return ir.WalkResult.ADVANCE

    root.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def statements(main: ir.Operation) -> list[ir.Operation]:
    """The ops of a function and its loops and branches, not those of reducers and comparators."""
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        is_open = op.name in CONTROL_FLOW or op == main
        return ir.WalkResult.ADVANCE if is_open else ir.WalkResult.SKIP

    main.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found[1:]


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


def target_of(custom_call: ir.Operation) -> str:
    return str(custom_call.attributes["call_target_name"].value)


def is_dense(op: ir.Operation, attribute: str) -> bool:
    try:
        return isinstance(op.attributes[attribute], ir.DenseElementsAttr)
    except TypeError:  # the bindings cannot hand over complex elements
        return True


def items(values: Sequence[T]) -> list[T]:
    """Several times faster than iterating, which ends by raising an exception in C++."""
    return [values[index] for index in range(len(values))]


def body(op: ir.Operation, region: int = 0) -> ir.Block:
    return op.regions[region].blocks[0]


def blocks(op: ir.Operation) -> list[ir.Block]:
    return [block for region in items(op.regions) for block in items(region.blocks)]


def terminator(block: ir.Block) -> ir.Operation:
    return block.operations[-1].operation


def returned(block: ir.Block) -> list[ir.Value]:
    return list(terminator(block).operands)


def set_returned(block: ir.Block, values: Sequence[ir.Value]) -> None:
    old = terminator(block)
    ir.Operation.create(
        old.name, operands=list(values), loc=old.location, ip=ir.InsertionPoint(old)
    )
    old.erase()


def set_signature(function: ir.Operation, results: Sequence[ir.Value] | None = None) -> None:
    """Make the function's type follow its block, which returns `results` if they are given."""
    block = body(function)
    if results is not None:
        set_returned(block, results)
    types = [value.type for value in block.arguments], [value.type for value in returned(block)]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
    for name in ("arg_attrs", "res_attrs"):
        if name in function.attributes:
            del function.attributes[name]


def is_used(value: ir.Value) -> bool:
    return next(iter(value.uses), None) is not None


def uses_of(value: ir.Value) -> list[tuple[ir.OpView, int]]:
    """Each user with its operand's position, as they are now, whatever is edited later."""
    return [(use.owner, use.operand_number) for use in value.uses]


def replace_op(op: ir.Operation, values: Iterable[ir.Value]) -> None:
    for old, new in zip(op.results, values, strict=True):
        old.replace_all_uses_with(new)
    op.erase()


def replace_by_region(op: ir.Operation, region: int = 0) -> None:
    """The region's ops take the op's place, with the op's operands for their arguments."""
    block = body(op, region)
    for argument, value in zip(block.arguments, op.operands, strict=False):
        argument.replace_all_uses_with(value)
    for inner in list(block.operations)[:-1]:
        inner.operation.move_before(op)
    replace_op(op, returned(block))


def rebuilt(
    op: ir.Operation, operands: Sequence[ir.Value], results: Sequence[ir.Type]
) -> ir.Operation:
    """A loop or branch before `op` that takes over its regions. The caller then removes `op`."""
    new = ir.Operation.create(
        op.name, list(results), list(operands), regions=len(op.regions), ip=ir.InsertionPoint(op)
    ).operation
    for block, region in zip(blocks(op), new.regions, strict=True):
        block.append_to(region)
    return new


def dtype_of(value: ir.Value) -> DType | None:
    """None for tokens, tuples and the like."""
    type_ = value.type
    return DTYPES.get(str(type_.element_type)) if isinstance(type_, ir.RankedTensorType) else None


def size_of(value: ir.Value) -> int:
    return int(np.prod(value.type.shape)) if isinstance(value.type, ir.RankedTensorType) else 0


def tensor(shape: Sequence[int], dtype: DType) -> ir.Type:
    return tensor_type(tuple(shape), dtype)


def make(name: str, type_: ir.Type, *operands: ir.Value, **attributes: ir.Attribute) -> ir.Value:
    """A StableHLO op with one result, at the current insertion point."""
    return ir.Operation.create(f"stablehlo.{name}", [type_], list(operands), attributes).result


def splat(number: float | str, type_: ir.Type) -> ir.Value:
    return make("constant", type_, value=ir.Attribute.parse(f"dense<{number}> : {type_}"))


def converted(value: ir.Value, dtype: DType) -> ir.Value:
    return make("convert", tensor(value.type.shape, dtype), value)


def compared(direction: str, a: ir.Value, b: ir.Value) -> ir.Value:
    attribute = stablehlo.ComparisonDirectionAttr.get(direction)
    type_ = tensor(a.type.shape, np.dtype(np.bool_))
    return make("compare", type_, a, b, comparison_direction=attribute)


def broadcast(scalar: ir.Value, shape: Sequence[int]) -> ir.Value:
    type_ = ir.RankedTensorType.get(list(shape), scalar.type.element_type)
    return make(
        "broadcast_in_dim", type_, scalar, broadcast_dimensions=ir.DenseI64ArrayAttr.get([])
    )


def with_reducer(
    name: str, reducer: str, type_: ir.Type, *operands: ir.Value, **attributes: ir.Attribute
) -> ir.Value:
    """An op such as `scatter`, whose region is the one op `reducer`."""
    op = ir.Operation.create(f"stablehlo.{name}", [type_], list(operands), attributes, regions=1)
    scalar = ir.RankedTensorType.get([], type_.element_type)
    with ir.InsertionPoint(block := op.regions[0].blocks.append(scalar, scalar)):
        ir.Operation.create("stablehlo.return", operands=[make(reducer, scalar, *block.arguments)])
    return op.result


def reduced(reducer: str, value: ir.Value, init: ir.Value) -> ir.Value:
    """Over all dimensions."""
    dimensions = ir.DenseI64ArrayAttr.get(list(range(value.type.rank)))
    return with_reducer("reduce", reducer, init.type, value, init, dimensions=dimensions)


def count_ops(text: str) -> int:
    with parsed(text) as module:
        return sum(op.name not in SCAFFOLD for op in operations(module.operation))


def inlined(text: str) -> str:
    if "call" not in text and "composite" not in text:
        return text
    with flattened(text) as main:
        return text_of(main) or text


def normalized(text: str) -> str:
    """Without comments, locations, and the author's names for values."""
    with parsed(text) as module:
        return str(module)
