"""The steps from HLO to StableHLO, and XLA's complaints as refusals."""

import re

from jaxlib.mlir import ir

from hloeval.ir.context import canonical_hlo, context_for, hlo_proto_as_text, hlo_to_stablehlo
from hloeval.programs.files.hlo.imported import tidy
from hloeval.programs.files.hlo.lowering import lowered
from hloeval.programs.files.hlo.spelling import portable
from hloeval.programs.files.hlo.syntax import read_module
from hloeval.programs.files.lexical import check_nesting, line_of
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions

_COMPLAINT = re.compile(r"was parsing (\d+):\d+: error: (.*)")
_ELIDED = re.compile(r"constant\(\{\s*\.\.\.\s*\}\)")


def as_stablehlo(
    text: str, label: str, options: LoadOptions, trusts_trip_counts: bool = False
) -> str:
    """With `trusts_trip_counts`, a loop runs its `known_trip_count`, as XLA's runtime has it."""
    text = portable(text)
    check_nesting(text, label, options.max_nesting)
    if elided := _ELIDED.search(text):  # XLA's parser would make values up
        raise Refusal(
            line_of(text, elided.start()),
            "a constant was elided when the HLO was printed, so its values are lost. "
            "Dump it again with --xla_dump_large_constants.",
        )
    try:
        text = canonical_hlo(text)
    except (RuntimeError, ValueError) as error:
        line, cause = _complaint(error)
        raise Refusal(line, f"invalid HLO: {cause}. Mend it, or dump the module again.") from None
    text = str(lowered(read_module(text), trusts_trip_counts))
    try:
        bytecode = hlo_to_stablehlo(text)
        with context_for(text), ir.Location.unknown():
            module = ir.Module.parse(bytecode)
            tidy(module, text)
            return str(module)
    except (RuntimeError, ValueError, ir.MLIRError) as error:
        raise Refusal(
            None,
            f"the HLO is invalid, or has no form in StableHLO: {_complaint(error)[1]}. "
            "Mend it, or use the dump from before optimizations.",
        ) from None


def proto_as_text(module: bytes) -> str:
    """Of a serialized HloModuleProto."""
    try:
        return hlo_proto_as_text(module)
    except (RuntimeError, ValueError) as error:
        raise Refusal(
            None,
            f"cannot read the HLO proto: {_complaint(error)[1]}. If it is whole, a newer version "
            "wrote it: upgrade jax, or dump it with --xla_dump_hlo_as_text.",
        ) from None


def _complaint(error: Exception) -> tuple[int | None, str]:
    found = _COMPLAINT.search(str(error))
    line, cause = (int(found[1]), found[2]) if found else (None, str(error))
    return line, " ".join(cause.split())[:400].rstrip(".")
