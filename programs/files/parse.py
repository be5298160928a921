"""From text to a module, with MLIR's complaints turned into a cause and a remedy."""

import re

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager

from hloeval.programs.files.lexical import is_blank, with_array_attributes
from hloeval.programs.files.refusal import ForeignOp, InvalidIR, Refusal, line_at

ELIDED = (
    "a constant was elided when the module was printed, so its values are lost. "
    "Print it again without --mlir-elide-elementsattrs-if-larger or large_elements_limit."
)
_UNKNOWN_OP = re.compile(
    r"(?:custom op|unregistered operation) '(\w+\.[\w.]+)'(?= is unk| fou| *$)"
)
_ELISION = re.compile(r'__elided__|elided_large_const|dense<"?(?:0x\w*)?(?:\.\.\.|…)|0xDEADBEEF"')


def unknown_op(where: ir.Operation | int | None, name: str) -> Refusal:
    dialect = name.partition(".")[0]
    if dialect in ("stablehlo", "chlo", "mhlo", "func"):
        return InvalidIR(
            where, f"this version of jaxlib has no op {name}. Check its spelling, or upgrade jax."
        )
    return ForeignOp(
        where,
        f"the op {name} belongs to the dialect {dialect!r}, which XLA cannot run. "
        "Lower it to StableHLO first.",
    )


def parse(text: str) -> ir.Module:
    """Needs a current context."""
    try:
        module = ir.Module.parse(text)
    except ir.MLIRError as error:
        if "dense array attribute" in str(error) and (newer := with_array_attributes(text)) != text:
            return parse(newer)
        raise _explained(error, text) from None
    if "vhlo.func_v" in text:
        upgrade = f"vhlo-to-version{{target={stablehlo.get_current_version()}}}"
        run_passes(module, f"{upgrade},vhlo-legalize-to-stablehlo")
    return module


def run_passes(module: ir.Module, pipeline: str) -> None:
    stablehlo.register_stablehlo_passes()
    PassManager.parse(f"builtin.module({pipeline})").run(module.operation)


def first_complaint(error: ir.MLIRError) -> tuple[int | None, str]:
    """Its line, and its words."""
    if not error.error_diagnostics:
        return None, " ".join(str(error).split())[:400]
    first = error.error_diagnostics[0]
    return line_at(first.location), " ".join(first.message.split())[:400].rstrip(".")


def _explained(error: ir.MLIRError, text: str) -> Refusal:
    line, cause = first_complaint(error)
    here, _, after = text.split("\n", (line or 1) - 1)[-1].partition("\n")
    if is_blank(after) and any(text.count(start) > text.count(end) for start, end in ("{}", "()")):
        return InvalidIR(line, f"the text is truncated ({cause}). Save or copy all of it.")
    if unknown := _UNKNOWN_OP.search(cause):
        return unknown_op(line, unknown[1])
    if _ELISION.search(here):
        return Refusal(line, ELIDED)
    return InvalidIR(line, f"invalid IR: {cause}. Mend that line, or export the module again.")
