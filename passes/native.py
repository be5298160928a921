"""The native MLIR passes that jaxlib has, named as mlir-opt does: `builtin.module(cse)`."""

import re
from collections.abc import Iterator
from functools import cache, partial

from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import mhlo, stablehlo

from hloeval.common.errors import UserError
from hloeval.ir.context import context_for
from hloeval.passes.core.patterns import Pass
from hloeval.passes.outcome import PassError

_MODULE = "builtin.module"
_START = re.compile(r"\s*([\w.]+)\s*\(")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[(){},]""")


def end_of_native(spec: str, position: int) -> int | None:
    """Where the MLIR pipeline ends that starts here, if one does."""
    if not _START.match(spec, position):
        return None
    for token, depth in _tokens(spec, position):
        if token[0] == ")" and depth == 0:
            return token.end()
    raise UserError(f"the MLIR pipeline {spec[position:].strip()!r} lacks a closing bracket.")


@cache
def native_passes(spec: str) -> tuple[Pass, ...]:
    """A pass for each that the pipeline names, so that blame can tell them apart.

    Its summary is the pipeline of that pass alone.
    """
    passes = []
    for name, alone in _leaves(spec):
        whole = alone if alone.startswith((f"{_MODULE}(", "any(")) else f"{_MODULE}({alone})"
        try:
            _manager(whole, context_for(""))
        except ValueError as error:
            raise UserError(f"the MLIR pipeline {spec!r}: {_refusal(name, error)}") from None
        passes.append(Pass(name, whole, (), edit=partial(_run, name, whole)))
    return tuple(passes)


def _leaves(spec: str) -> Iterator[tuple[str, str]]:
    """The name of each pass, and a pipeline of that pass alone."""
    if not (start := _START.match(spec)):
        if not (name := spec.partition("{")[0].strip()):
            raise UserError("an MLIR pipeline lacks a pass. Write it as builtin.module(cse).")
        yield name, spec.strip()
        return
    anchor, inner = start[1], spec.rstrip()[start.end() : -1]
    if anchor != "any" and not context_for("").is_registered_operation(anchor):
        raise UserError(f"the MLIR pipeline {spec!r}: there is no op {anchor!r} to run passes on.")
    if end_of_native(spec, 0) != len(spec.rstrip()):
        raise UserError(f"the MLIR pipeline {spec!r} lacks a comma after a closing bracket.")
    commas = [token.start() for token, depth in _tokens(inner) if token[0] == "," and depth == 0]
    for first, last in zip([-1, *commas], [*commas, len(inner)], strict=True):
        for name, alone in _leaves(inner[first + 1 : last]):
            yield name, f"{anchor}({alone})"


def _tokens(text: str, position: int = 0) -> Iterator[tuple[re.Match[str], int]]:
    """Brackets and commas, each with the number of brackets that are open after it."""
    depth = 0
    for token in _TOKEN.finditer(text, position):
        depth += (token[0] in "({") - (token[0] in ")}")
        yield token, depth


def _refusal(name: str, error: ValueError) -> str:
    if "does not refer to a registered pass" in str(error):
        return f"jaxlib has no pass {name!r}. For a pass of another tool, use --opt-cmd."
    if anchor := re.search(r"restricted to '([\w.]+)'", str(error)):
        return f"{name} runs on {anchor[1]}. Write {anchor[1]}({name})."
    return " ".join(str(error).split())


def _run(name: str, spec: str, module: ir.Module) -> None:
    manager = _manager(spec, module.context)
    manager.enable_verifier(False)  # the caller verifies, and tells invalid IR from a failure
    try:
        manager.run(module.operation)
    except ir.MLIRError as error:
        raise PassError(name, name, " ".join(str(error).split())[:600]) from None


def _manager(spec: str, context: ir.Context) -> passmanager.PassManager:
    _register()
    return passmanager.PassManager.parse(spec, context)


@cache
def _register() -> None:
    stablehlo.register_stablehlo_passes()
    mhlo.register_mhlo_passes()
