"""Gives what XLA's importer made the spelling that JAX uses, so that the two can be compared."""

import re

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.ir.raw import is_used, ops_by_name, replace_op, uses_of

_IN_CHLO = ("acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "mulhi", "sinh")
_UNTIDY = re.compile(rf" (?:{'|'.join(_IN_CHLO)}|topk|custom-call|ragged-dot)\(")
_LAYOUTS = ("result_layout", "result_tilings", "xla_shape")
"""These only repeat `result_layouts`, since the tiles have been taken off."""
_FRONTEND = "mhlo.frontend_attributes"
_TYPED_FFI = 4


def tidy(module: ir.Module, hlo: str) -> None:
    attributes = module.operation.attributes
    for name in list(attributes):
        if name.startswith("mhlo.") and not name.startswith("mhlo.num_"):
            del attributes[name]
    if not _UNTIDY.search(hlo):
        return
    ops = ops_by_name(module.operation)
    for name in _IN_CHLO:
        for op in ops[f"mhlo.{name}"]:
            _rename(op, f"chlo.{name}", {})
    for op in ops["mhlo.topk"]:
        if "largest" not in op.attributes or op.attributes["largest"].value:
            _rename(op, "chlo.top_k", {"k": op.attributes["k"]})
    for op in ops["mhlo.ragged_dot"]:
        _rename(
            op, "chlo.ragged_dot", {name: _in_chlo(op.attributes[name]) for name in op.attributes}
        )
    for op in ops["stablehlo.custom_call"]:
        _respell(op)
        _untuple(op)
    module.operation.verify()


def _rename(op: ir.Operation, name: str, attributes: dict[str, ir.Attribute]) -> None:
    types = [result.type for result in op.results]
    new = ir.Operation.create(name, types, list(op.operands), attributes, ip=ir.InsertionPoint(op))
    replace_op(op, new.results)


def _in_chlo(attribute: ir.Attribute) -> ir.Attribute:
    """MHLO nests the dimension numbers of the dot in those of the ragged dot."""
    text = re.sub(r"dot_dimension_numbers = (?:#mhlo\.dot)?<([^>]*)>", r"\1", str(attribute))
    return ir.Attribute.parse(text.replace("#mhlo", "#chlo"))


def _respell(call: ir.Operation) -> None:
    attributes = call.attributes
    for name in _LAYOUTS:
        if name in attributes:
            del attributes[name]
    if _FRONTEND in attributes:
        kept = {a.name: a.attr for a in attributes[_FRONTEND] if not a.name.startswith("xla.sdy.")}
        attributes[_FRONTEND] = ir.DictAttr.get(kept)
    if "api_version" in attributes and attributes["api_version"].value == _TYPED_FFI:
        config = attributes.get("backend_config", ir.DictAttr.get({}))
        if isinstance(config, ir.DictAttr):
            attributes["mhlo.backend_config"] = config
            attributes["backend_config"] = ir.StringAttr.get("")
            del attributes["api_version"]


def _untuple(call: ir.Operation) -> None:
    """Several results in the place of a tuple of them. XLA reads the two forms alike."""
    if len(call.results) != 1 or not isinstance(whole := call.result.type, ir.TupleType):
        return
    types = [whole.get_type(index) for index in range(whole.num_types)]
    if len(types) < 2 or any(isinstance(type_, ir.TupleType) for type_ in types):
        return
    attributes = {name: call.attributes[name] for name in call.attributes}
    with ir.InsertionPoint(call):
        new = ir.Operation.create(call.name, types, list(call.operands), attributes)
        for user, _ in uses_of(call.result):
            if user.operation.name == "stablehlo.get_tuple_element":
                replace_op(user.operation, [new.results[user.attributes["index"].value]])
        if is_used(call.result):
            call.result.replace_all_uses_with(stablehlo.tuple(list(new.results)))
    call.erase()
