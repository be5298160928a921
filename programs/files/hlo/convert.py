"""The steps from HLO to StableHLO, and XLA's complaints as refusals."""

import re

from jaxlib.mlir import ir

from hloeval.ir.context import canonical_hlo, context_for, hlo_to_stablehlo
from hloeval.programs.files.hlo.complaints import complaint
from hloeval.programs.files.hlo.imported import tidy
from hloeval.programs.files.hlo.lowering import lowered
from hloeval.programs.files.hlo.spelling import portable, with_signed_zeros
from hloeval.programs.files.hlo.syntax import read_module
from hloeval.programs.files.lexical import check_nesting, line_of
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions

_IS_NEWER = re.compile("Unknown opcode|unexpected attribute")
_ELIDED = re.compile(r"constant\(\{\s*\.\.\.\s*\}\)")


def as_stablehlo(
    text: str, label: str, options: LoadOptions, trusts_trip_counts: bool = False
) -> str:
    """With `trusts_trip_counts`, a loop runs its `known_trip_count`, as XLA's runtime has it."""
    # XLA's parser would take the last computation for the entry.
    if "entry_computation_layout=" in text and "ENTRY" not in text:
        raise Refusal(
            line_of(text, len(text)), "the text is truncated before ENTRY. Save or copy all of it."
        )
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
        line, cause = complaint(error)
        remedy = "Mend it, or dump the module again."
        if _IS_NEWER.search(cause):
            remedy = "Mend it, or upgrade jax if a newer XLA wrote it."
        raise Refusal(line, f"invalid HLO: {cause}. {remedy}") from None
    text = with_signed_zeros(str(lowered(read_module(text), trusts_trip_counts)))
    try:
        bytecode = hlo_to_stablehlo(text)
        with context_for(text), ir.Location.unknown():
            module = ir.Module.parse(bytecode)
            tidy(module, text)
            return str(module.operation.get_asm(assume_verified=True))
    except (RuntimeError, ValueError, ir.MLIRError) as error:
        raise Refusal(
            None,
            f"the HLO is invalid, or has no form in StableHLO: {complaint(error)[1]}. "
            "Mend it, or use the dump from before optimizations.",
        ) from None
