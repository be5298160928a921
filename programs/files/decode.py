"""From bytes to text, and naming what is no MLIR at all. Imports no JAX."""

import re

from hloeval.common.errors import UserError
from hloeval.common.text import text_of
from hloeval.programs.files.console import with_plain_spaces, without_colours, without_prompts
from hloeval.programs.files.lexical import without_strings_and_comments
from hloeval.programs.files.logs import saved_graphs, without_line_prefixes
from hloeval.programs.files.weights import with_marks

BYTECODE = b"ML\xefR"
EXPORT = "Export StableHLO instead, as with jax.jit(f).lower(*args).as_text()."

_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_PYTORCH_MEMBER = re.compile(rb"/archive_format|serialized_exported_program\.json|/data\.pkl")
# An ONNX proto opens with its IR version, and goes on with its producer, its graph or the like.
_ONNX = re.compile(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")
_RECIPES = 'Convert it as "From other frameworks" in docs/programs.md shows.'
_HLO = re.compile(r"^[ \t]*+(?:HloModule|ENTRY)\s", re.MULTILINE)
_OTHER_TEXT = (
    (r"\{\s*lambda\b", "a jaxpr", EXPORT),
    (r"; ModuleID|target triple|define\s.*@", "LLVM IR", EXPORT),
    (r"IR \{$", "the lazy IR of PyTorch/XLA", "Save it with XLA_SAVE_TENSORS_FMT=hlo."),
    (r"hlo_module \{$|computations \{$", "a proto as text", "Dump with --xla_dump_hlo_as_text."),
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file with `git lfs pull`."),
    (r"(?i:<!doctype html|<html)", "a web page", "Download the raw file."),
    (r"import \w|from \S+ import|def \w+\(", "Python", "Give the file the extension .py."),
    (r"\A\s*(?:\[\s*)?\{\s*\"", "JSON", EXPORT),
)


def is_binary_module(data: bytes) -> bool:
    """MLIR bytecode, a portable artifact, or a `jax.export` file, which holds one."""
    return data.startswith(BYTECODE) or (
        b"\0" in data[:8] and BYTECODE in data and not data.startswith(_ARCHIVES)
    )


def is_hlo(text: str) -> bool:
    """HLO may hold MLIR, in a kernel's configuration or in the CHECK lines of a test."""
    if not (("HloModule" in text or "ENTRY" in text) and _HLO.search(text)):
        return False
    return "func.func" not in text or "func.func" not in without_strings_and_comments(text)


def decode(data: bytes, label: str) -> str:
    """A huge file comes with marks for its weights; `weights.restored` puts those back."""
    if model := _model_format(data):
        raise UserError(f"{label}: this is {model}, not StableHLO. {_RECIPES}")
    if data.startswith(_ARCHIVES):
        raise UserError(f"{label}: this is a compressed archive, not a module. Unpack it first.")
    text = text_of(with_marks(data)).rstrip("\0\x1a")  # padding, or Ctrl-Z
    is_cut_proto = data.startswith(b"\n") and b"\x12" in data[:300]  # fields 1 and 2
    if "\0" in text or re.match(r"[\x01-\x08]", text) or is_cut_proto:
        raise UserError(
            f"{label}: this is binary data, but no MLIR bytecode and no whole HLO proto. {EXPORT}"
        )
    text = without_line_prefixes(without_colours(with_plain_spaces(text)))
    return without_prompts(saved_graphs(text))


def _model_format(data: bytes) -> str | None:
    # A zip file names its first member at its start, and all of them at its end.
    if data.startswith(b"PK\x03\x04") and _PYTORCH_MEMBER.search(data[:1024] + data[-(2**16) :]):
        return "a PyTorch model"
    return "an ONNX model" if _ONNX.match(data) else None


def refuse_other_format(text: str, label: str) -> None:
    """For text in which no function was found."""
    head = text[:100_000]
    for start, name, remedy in _OTHER_TEXT:
        if found := re.search(rf"^[ \t]*(?:{start})", head, re.MULTILINE):
            line = head.count("\n", 0, found.start()) + 1
            raise UserError(f"{label}:{line}: this is {name}, not StableHLO. {remedy}")
