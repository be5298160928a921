"""Refuses what parses, but would crash XLA, never compile or exhaust the machine."""

import math
from graphlib import CycleError, TopologicalSorter

from jaxlib.mlir import ir

from hloeval.common.dtypes import DTYPES
from hloeval.ir.raw import CALLEE, functions_of, is_dense, ops_by_name, target_of
from hloeval.programs import callbacks
from hloeval.programs.files.parse import ELIDED, unknown_op
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions

_DIALECTS = ("stablehlo.", "chlo.", "mhlo.", "func.", "builtin.module")
_CALLEES = CALLEE | {"stablehlo.custom_call": "called_computations"}
# XLA expands these itself, so no backend lists them.
_EXPANDED_CALLS = {
    *("ApproxTopK", "Eigh", "LayoutConstraint", "MoveToDevice", "MoveToHost", "PartialReduce"),
    *("ProductOfElementaryHouseholderReflectors", "Qr", "TopK", "annotate_device_placement"),
}
_EXPANDED_PREFIXES = ("mhlo.", "chlo.", "stablehlo.", "xla.sdy.", "check.")
_PER_DEVICE = ("sdy.manual_computation", "SPMDFullToShardShape", "xla.sdy.GlobalToLocalShape")


def vet_calls(module: ir.Module, options: LoadOptions) -> None:
    """XLA follows calls recursively, so a cycle or a very long chain overflows its stack."""
    functions = functions_of(module)
    calls: dict[str, dict[str, ir.Operation]] = {}
    for name, function in functions.items():
        if not function.regions[0].blocks:
            raise Refusal(function, f"the function @{name} has no body. Add its definition.")
        calls[name] = _callees(function)
    depth: dict[str, int] = {}
    try:
        order = list(TopologicalSorter(calls).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise Refusal(
            calls[cycle[0]][cycle[1]],
            f"recursion ({' calls '.join(f'@{name}' for name in cycle[:8])}), which XLA cannot "
            "compile. Write it as a stablehlo.while.",
        ) from None
    for name in order:
        depth[name] = 1 + max((depth[callee] for callee in calls.get(name, ())), default=0)
        if depth[name] > options.max_nesting:
            raise Refusal(
                functions[name],
                f"calls nest deeper than the limit of {options.max_nesting:,}. "
                "Inline some, or raise --max-nesting.",
            )


def _callees(function: ir.Operation) -> dict[str, ir.Operation]:
    ops, found = ops_by_name(function), {}
    for name, attribute in _CALLEES.items():
        for op in ops[name]:
            if attribute in op.attributes:
                named = op.attributes[attribute]
                for symbol in named if isinstance(named, ir.ArrayAttr) else [named]:
                    found[symbol.value] = op
    return found


def vet_ops(module: ir.Module, options: LoadOptions) -> None:
    ops = ops_by_name(module.operation)
    for name, found in ops.items():
        if name in _PER_DEVICE:
            raise _per_device(found[0], name)
        if not name.startswith(_DIALECTS):
            raise unknown_op(found[0], name)
    for op in ops["stablehlo.constant"]:
        if not is_dense(op, "value"):
            raise Refusal(op, ELIDED)
    for target, op in {target_of(op): op for op in reversed(ops["stablehlo.custom_call"])}.items():
        if target in _PER_DEVICE:
            raise _per_device(op, target)
        if options.backend == "cpu" and not (callbacks.calls_back(target) or _runs_on_cpu(target)):
            raise Refusal(
                op,
                f"unknown custom call {target!r}: XLA has no such function for the CPU. Export "
                "the module for the CPU with a current JAX, or register the call in a --plugin.",
            )
    types = {v.type: op for found in ops.values() for op in found for v in op.results}
    for function in ops["func.func"]:
        types |= dict.fromkeys(function.attributes["function_type"].value.inputs, function)
    for type_, op in types.items():
        _vet_size(type_, op, options.max_tensor_bytes)


def _per_device(op: ir.Operation, name: str) -> Refusal:
    return Refusal(op, f"{name} is code for each device of a mesh. Export it for one device.")


def _runs_on_cpu(target: str) -> bool:
    if target in _EXPANDED_CALLS or target.startswith(_EXPANDED_PREFIXES):
        return True
    import jax
    from jaxlib import xla_client

    jax.devices("cpu")  # targets are registered when the backend starts
    return target in xla_client.custom_call_targets("cpu")


def _vet_size(type_: ir.Type, op: ir.Operation, limit: int) -> None:
    if not isinstance(type_, ir.RankedTensorType) or not type_.has_static_shape:
        return
    dtype = DTYPES.get(str(type_.element_type))
    size = math.prod(type_.shape) * (dtype.itemsize if dtype else 1)
    if size > limit:
        raise Refusal(
            op,
            f"{type_} takes {size:,} bytes, and the limit is {limit:,}. "
            "Use smaller shapes, or raise --max-tensor-bytes.",
        )
