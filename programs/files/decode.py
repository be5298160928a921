"""From bytes to text, and naming what is no MLIR at all. Imports no JAX."""

import codecs
import re

from hloeval.common.errors import UserError
from hloeval.programs.files.console import without_colours, without_prompts

BYTECODE = b"ML\xefR"
EXPORT = "Export StableHLO instead, as with jax.jit(f).lower(*args).as_text()."

_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What editors and web pages leave behind: marks of joined files, no-break spaces, Ctrl-Z.
_STAND_INS = {"\r\n": "\n", "\r": "\n", "\ufeff": "", "\u200b": "", "\xa0": " ", "\x1a": ""}
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_HLO = re.compile(r"^[ \t]*+(?:HloModule|ENTRY)\s", re.MULTILINE)
_OTHER_TEXT = (
    (r"\{\s*lambda\b", "a jaxpr", EXPORT),
    (r"; ModuleID|target triple|define\s.*@", "LLVM IR", EXPORT),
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
    return "func.func" not in text and bool(_HLO.search(text))


def decode(data: bytes, label: str) -> str:
    if data.startswith(_ARCHIVES):
        raise UserError(f"{label}: this is a compressed archive, not a module. Unpack it first.")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:  # outside comments and strings MLIR is ASCII, so any guess does
        text = data.decode("cp1252" if encoding == "utf-8" else encoding, errors="replace")
    text = text.rstrip("\0")
    if "\0" in text:
        raise UserError(f"{label}: this is binary data, but no MLIR bytecode. {EXPORT}")
    for found, meant in _STAND_INS.items():
        text = text.replace(found, meant)
    return without_prompts(without_colours(text))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:8]
    for zeros, letters, encoding in (
        (head[1::2], head[::2], "le"),
        (head[::2], head[1::2], "be"),
    ):
        if zeros and not any(zeros) and all(letters):
            return f"utf-16-{encoding}"
    return "utf-8"


def refuse_other_format(text: str, label: str) -> None:
    """For text in which no function was found."""
    head = text[:100_000]
    for start, name, remedy in _OTHER_TEXT:
        if found := re.search(rf"^[ \t]*(?:{start})", head, re.MULTILINE):
            line = head.count("\n", 0, found.start()) + 1
            raise UserError(f"{label}:{line}: this is {name}, not StableHLO. {remedy}")
