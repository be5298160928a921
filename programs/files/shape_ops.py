"""Folds sizes that a module computes with ops of the dialects `shape`, `tensor` and `arith`."""

import re

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.ir.raw import ops_by_name, replace_op, target_of
from hloeval.programs.files.parse import run_passes

_SHAPE_OP = re.compile(r'= "?(?:shape|tensor)\.')
_QUERIES = ("tensor.dim", "shape.dim", "shape.shape_of")
_SHIELD = "hloeval.shield"


def computes_shapes(text: str) -> bool:
    """With such ops, as torch-mlir and TensorFlow do."""
    return bool(_SHAPE_OP.search(text))


def fold_shape_ops(module: ir.Module) -> None:
    """Static types let these ops fold, which makes more types static, until nothing changes.

    StableHLO refines no value that an op of another dialect uses. So each query of a size sees
    its tensor through a custom call, which goes once that tensor's type is static.
    """
    ops = ops_by_name(module.operation)
    if not any(name.startswith(("shape.", "tensor.")) for name in ops):
        return
    for op in ops["tensor.cast"]:
        if not _holds_indices(op.result):
            with ir.InsertionPoint(op), op.location:
                replace_op(op, [stablehlo.convert(op.result.type, op.operands[0])])
    for op in (op for name in _QUERIES for op in ops[name]):
        value = op.operands[0]
        with ir.InsertionPoint(op), op.location:
            op.operands[0] = stablehlo.custom_call([value.type], [value], _SHIELD)
    while True:
        run_passes(module, "canonicalize,stablehlo-refine-shapes")
        calls = ops_by_name(module.operation)["stablehlo.custom_call"]
        shields = [op for op in calls if target_of(op) == _SHIELD]
        done = [op for op in shields if op.operands[0].type.has_static_shape]
        for op in done or shields:
            replace_op(op, list(op.operands))
        if not done:
            break
    run_passes(module, "func.func(stablehlo-canonicalize-dynamism)")
    for op in ops_by_name(module.operation)["arith.constant"]:  # sizes that are also used as data
        if isinstance(op.result.type, ir.RankedTensorType) and not _holds_indices(op.result):
            with ir.InsertionPoint(op), op.location:
                replace_op(op, [stablehlo.constant(op.attributes["value"])])


def _holds_indices(value: ir.Value) -> bool:
    return isinstance(value.type.element_type, ir.IndexType)
