"""Quantized types, which XLA does not run, as the integer arithmetic that they stand for."""

from jaxlib.mlir import ir

from hloeval.programs.files.parse import first_complaint, parse, run_passes
from hloeval.programs.files.refusal import Refusal

QUANTIZED = "!quant."
_LOWER = "func.func(stablehlo-legalize-quant-to-math,chlo-legalize-to-stablehlo)"


def parse_quantized(text: str) -> ir.Module:
    """Needs a current context."""
    # jaxlib has no binding that loads the dialect, but this pass depends on it.
    run_passes(ir.Module.parse(""), "vhlo-legalize-to-stablehlo")
    module = parse(text)
    try:
        run_passes(module, _LOWER)
    except ir.MLIRError as error:
        raise _unsupported(*first_complaint(error)) from None
    if QUANTIZED in str(module):
        raise _unsupported(None, "some remain")
    return module


def _unsupported(line: int | None, cause: str) -> Refusal:
    return Refusal(
        line,
        f"these quantized types are unsupported, as jaxlib cannot lower them to integers: {cause}. "
        "Export the model with its operands dequantized.",
    )
