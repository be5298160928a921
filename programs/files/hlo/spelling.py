"""Respells HLO text so that XLA, also an older one, parses what was meant. Lines never move."""

import itertools
import re

from jaxlib.mlir.dialects import stablehlo

from hloeval.programs.files.hlo.custom_calls import FMA
from hloeval.programs.files.hlo.syntax import read_header
from hloeval.programs.files.lexical import STRING

# Only a header as XLA prints it: on one line, with a blank one after it.
_HEADER = re.compile(
    r"^[ \t]*+HloModule [\w.\-]++, .*[^,\s](?=[ \t\r]*+\n[ \t\r]*+\n)", re.MULTILINE
)
_FMA = re.compile(r" fma\(([^()\n]*+)\)")
_METADATA = re.compile(rf', metadata=\{{(?:[^{{}}"\n]++|{STRING})*+\}}')
_SOURCE_TABLE = re.compile(
    r'^(?:FileNames|FunctionNames|FileLocations|StackFrames)[ \t\r]*+$(?:\s*+\d++ ["{].*+)*+',
    re.MULTILINE,
)
_INSTRUCTION = re.compile(r"[ \t]*+(?:ROOT )?%?[\w.\-]++ = ")
_ELEMENT = re.compile(rf"{STRING}|(?<![\w.\-%])(%?[\w.\-]++)((?:#\d++)++)")
_TOTAL_ORDER = re.compile(r"(direction=\w++, )order=TOTAL\b")
_NEGATIVE_ZERO = re.compile(r"-0(?<=[({,\s]-0)(?=[)},\s])")
_ASYNC = re.compile(r" async-(start|update|done)\((.*)")
_STABLE_TOP_K = re.compile(r"(largest=\w++), is_stable=\w++")


def portable(text: str) -> str:
    """Also without source locations, which are most of a dump and change with each version."""
    text = _METADATA.sub("", text)
    text = _HEADER.sub(lambda header: str(read_header(header[0])), text, count=1)
    if " fma(" in text and not hasattr(stablehlo, "fma"):
        text = _FMA.sub(rf' custom-call(\1), custom_call_target="{FMA}"', text)
    if "FileNames" in text:
        text = _SOURCE_TABLE.sub(lambda table: "\n" * table[0].count("\n"), text)
    text = _STABLE_TOP_K.sub(r"\1", _TOTAL_ORDER.sub(r"\1type=TOTALORDER", text))
    text = with_signed_zeros(_ASYNC.sub(_as_call, text))
    return _with_elements_read(text) if "#" in text else text


def with_signed_zeros(text: str) -> str:
    """XLA prints a negative zero as `-0`, and parses that as the integer 0."""
    return _NEGATIVE_ZERO.sub("-0.0", text)


def _as_call(op: re.Match[str]) -> str:
    """Of an `async-start`, XLA would print only the root of the computation."""
    if op[1] == "start":
        return " call-start(" + op[2].replace(", calls=", ", to_apply=", 1)
    return f" call-{op[1]}(" + re.sub(r", calls=%?[\w.\-]++", "", op[2], count=1)


def _with_elements_read(text: str) -> str:
    """The operand `%t#1` stands for a get-tuple-element, which is put before its instruction."""
    numbers, reads = itertools.count(), list[str]()

    def read(found: re.Match[str]) -> str:
        name = found[1]
        if name is None:
            return found[0]
        for index in found[2].split("#")[1:]:
            whole, name = name, f"%tuple-element_.{next(numbers)}"
            reads.append(f"{name} = get-tuple-element({whole}), index={index} ")
        return name

    lines = text.split("\n")
    for number, line in enumerate(lines):
        if "#" in line and _INSTRUCTION.match(line):
            reads.clear()
            respelt = _ELEMENT.sub(read, line)
            lines[number] = "".join(reads) + respelt
    return "\n".join(lines)
