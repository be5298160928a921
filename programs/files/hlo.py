"""XLA's HLO text as StableHLO text."""

import re

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.ir.context import hlo_to_stablehlo, new_context
from hloeval.ir.raw import ops_by_name, replace_by_region, replace_op
from hloeval.programs.files.lexical import check_nesting, line_of
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions

_COMPLAINT = re.compile(r"was parsing (\d+):\d+: error: (.*)")
_ELIDED = re.compile(r"constant\(\{\s*\.\.\.\s*\}\)")


def as_stablehlo(text: str, label: str, options: LoadOptions) -> str:
    check_nesting(text, label, options.max_nesting)
    if elided := _ELIDED.search(text):  # XLA's parser would make values up
        raise Refusal(
            line_of(text, elided.start()),
            "a constant was elided when the HLO was printed, so its values are lost. "
            "Dump it again with --xla_dump_large_constants.",
        )
    try:
        bytecode = hlo_to_stablehlo(text)
    except (RuntimeError, ValueError) as error:
        found = _COMPLAINT.search(str(error))
        line, cause = (int(found[1]), found[2]) if found else (None, str(error))
        cause = " ".join(cause.split())[:400].rstrip(".")
        raise Refusal(line, f"invalid HLO: {cause}. Mend it, or dump the module again.") from None
    with new_context(), ir.Location.unknown():
        module = ir.Module.parse(bytecode)
        _undo_scheduling(module)
        return str(module)


def _undo_scheduling(module: ir.Module) -> None:
    """Optimized HLO has fusions and bitcasts. They depend on layouts, which StableHLO lacks."""
    ops = ops_by_name(module.operation)
    for op in ops["mhlo.bitcast"]:
        with ir.InsertionPoint(op):
            replace_op(op, [_relaid(op)])
    for op in ops["mhlo.copy"]:
        replace_op(op, list(op.operands))
    for op in ops["mhlo.fusion"]:
        replace_by_region(op)


def _relaid(bitcast: ir.Operation) -> ir.Value:
    """The same elements in the same order in memory. A layout lists dimensions, minor first."""
    source, result = (
        [int(k) for k in re.findall(r"\d+", str(bitcast.attributes[name]).partition(":")[0])][::-1]
        for name in ("source_layout", "result_layout")
    )
    value, type_ = bitcast.operands[0], bitcast.result.type
    if value.type.element_type != type_.element_type:
        raise Refusal(
            None, "a bitcast changes the element type. Use the dump from before optimizations."
        )
    stored = ir.RankedTensorType.get([type_.shape[k] for k in result], type_.element_type)
    value = stablehlo.reshape(stored, _transposed(value, source))
    return _transposed(value, [result.index(k) for k in range(len(result))])


def _transposed(value: ir.Value, order: list[int]) -> ir.Value:
    return value if order == sorted(order) else stablehlo.transpose(value, order)
