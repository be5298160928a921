"""Removes what other tools leave in a module and what would keep passes or XLA from it."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.ir.context import mhlo_to_stablehlo
from hloeval.ir.raw import (
    body,
    functions_of,
    is_dense,
    ops_by_name,
    replace_op,
    set_signature,
    target_of,
    terminator,
)

_DIALECT_ATTRIBUTE = re.compile(r"#([A-Za-z_]\w*)[.<]")
_MHLO_OP = re.compile(r'= "?mhlo\.')
_OWN_DIALECTS = {"stablehlo", "chlo", "mhlo", "sdy", "vhlo"}
_SHARDING_ATTRIBUTES = {"mhlo.sharding", "sdy.sharding", "mhlo.spmd_output_sharding"}
_SHARDING_OPS = ("sdy.sharding_constraint", "sdy.reshard")
_SHARDING_CALLS = ("Sharding", "xla.sdy.FuncResultSharding")
_PARTITIONS = "mhlo.num_partitions"


def make_main(module: ir.Module, entry: str) -> None:
    """Make `entry` the one public function, under the name `main`."""
    functions = functions_of(module)
    for name, function in functions.items():
        if name != entry:
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")
        elif "sym_visibility" in function.attributes:
            ir.SymbolTable.set_visibility(function, "public")
    if entry == "main":
        return
    spare = "main_"
    while spare in functions:
        spare += "_"
    for old, new in (("main", spare), (entry, "main")):
        if old in functions:
            for function in functions.values():
                ir.SymbolTable.replace_all_symbol_uses(old, new, function)
            ir.SymbolTable.set_symbol_name(functions[old], new)


def drop_foreign_attributes(module: ir.Module, text: str) -> list[str]:
    dialects = set(_DIALECT_ATTRIBUTE.findall(text)) - _OWN_DIALECTS
    if "enzyme" in text:  # its facts also come as plain values, and a rewrite makes them stale
        dialects |= {"enzyme", "enzymexla"}
    if not dialects:
        return []

    def is_foreign(name: str, value: ir.Attribute) -> bool:
        if "." in name and name.partition(".")[0] in dialects:
            return True
        is_plain = isinstance(value, ir.DenseElementsAttr | ir.StringAttr | ir.TypeAttr)
        return not is_plain and not dialects.isdisjoint(_DIALECT_ATTRIBUTE.findall(str(value)))

    dropped = _drop_attributes(module, is_foreign)
    return [f"dropped attributes of foreign dialects: {', '.join(dropped)}"] if dropped else []


def drop_sharding(module: ir.Module, text: str) -> list[str]:
    """On one device, annotations say nothing about the result."""
    if "harding" not in text and "sdy." not in text:
        return []
    ops = ops_by_name(module.operation)
    calls = [op for op in ops["stablehlo.custom_call"] if target_of(op) in _SHARDING_CALLS]
    for op in calls + [op for name in _SHARDING_OPS for op in ops[name]]:
        replace_op(op, list(op.operands))
    _drop_attributes(module, lambda name, _: name in _SHARDING_ATTRIBUTES)
    if not ops["sdy.manual_computation"]:
        for op in ops["sdy.mesh"] + ops["sdy.sharding_group"]:
            op.erase()
    attributes = module.operation.attributes
    if _PARTITIONS not in attributes or (devices := attributes[_PARTITIONS].value) == 1:
        return []
    attributes[_PARTITIONS] = ir.IntegerAttr.get(attributes[_PARTITIONS].type, 1)
    return [f"dropped the sharding over {devices} devices: the program runs on one"]


def _drop_attributes(module: ir.Module, unwanted: Callable[[str, ir.Attribute], bool]) -> list[str]:
    """From ops, and from functions' arguments and results. Returns the names."""
    dropped = set()

    def keeps(name: str, value: ir.Attribute) -> bool:
        if drop := unwanted(name, value):
            dropped.add(name)
        return not drop

    def visit(op: ir.Operation) -> ir.WalkResult:
        for name in list(op.attributes):
            if name == "value" and is_dense(op, name):
                continue
            value = op.attributes[name]
            if name in ("arg_attrs", "res_attrs"):
                kept = [{a.name: a.attr for a in each if keeps(a.name, a.attr)} for each in value]
                op.attributes[name] = ir.ArrayAttr.get(list(map(ir.DictAttr.get, kept)))
            elif not keeps(name, value):
                del op.attributes[name]
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return sorted(dropped)


def with_stablehlo_ops(module: ir.Module, text: str) -> ir.Module:
    """XLA takes MHLO too, but passes know StableHLO only."""
    if "mhlo." not in text or not _MHLO_OP.search(text):
        return module
    bytecode = BytesIO()
    module.operation.write_bytecode(bytecode)
    try:
        return ir.Module.parse(mhlo_to_stablehlo(bytecode.getvalue()))
    except (RuntimeError, ValueError):  # some ops exist in MHLO alone, and still run
        return module


def flatten_tuples(module: ir.Module) -> list[str]:
    """PJRT passes no tuples, and modules that come from HLO often have them."""
    main = functions_of(module)["main"]
    block = body(main)
    end = terminator(block)
    arguments = list(block.arguments)
    if not any(isinstance(v.type, ir.TupleType) for v in [*arguments, *end.operands]):
        return []

    def assembled(type_: ir.Type) -> ir.Value:
        if not isinstance(type_, ir.TupleType):
            return block.add_argument(type_, main.location)
        return stablehlo.tuple([assembled(type_.get_type(k)) for k in range(type_.num_types)])

    with ir.InsertionPoint.at_block_begin(block), main.location:
        for argument in arguments:
            argument.replace_all_uses_with(assembled(argument.type))
    for _ in arguments:
        block.erase_argument(0)
    with ir.InsertionPoint(end), end.location:
        results = [leaf for value in end.operands for leaf in _leaves(value)]
    set_signature(main, results)
    for name in list(module.operation.attributes):
        if name.startswith(("mhlo.xla_entry_computation", "mhlo.input_output_alias")):
            del module.operation.attributes[name]
    return ["the tuples in the signature became separate arguments and results"]


def _leaves(value: ir.Value) -> Iterator[ir.Value]:
    if not isinstance(value.type, ir.TupleType):
        yield value
        return
    for index in range(value.type.num_types):
        yield from _leaves(stablehlo.get_tuple_element(value, index))
