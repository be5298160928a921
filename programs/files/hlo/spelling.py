"""Respells the HLO text of a newer XLA so that an older one parses it. Lines never move."""

import itertools
import re

from hloeval.programs.files.lexical import STRING

_METADATA = re.compile(rf', metadata=\{{(?:[^{{}}"\n]++|{STRING})*+\}}')
_SOURCE_TABLE = re.compile(
    r'^(?:FileNames|FunctionNames|FileLocations|StackFrames)[ \t\r]*+$(?:\s*+\d++ ["{].*+)*+',
    re.MULTILINE,
)
_INSTRUCTION = re.compile(r"[ \t]*+(?:ROOT )?%?[\w.\-]++ = ")
_ELEMENT = re.compile(rf"{STRING}|(?<![\w.\-%])(%?[\w.\-]++)((?:#\d++)++)")
_TOTAL_ORDER = re.compile(r"(direction=\w++, )order=TOTAL\b")
_STABLE_TOP_K = re.compile(r"(largest=\w++), is_stable=\w++")


def portable(text: str) -> str:
    """Also without source locations, which are most of a dump and change with each version."""
    text = _METADATA.sub("", text)
    if "FileNames" in text:
        text = _SOURCE_TABLE.sub(lambda table: "\n" * table[0].count("\n"), text)
    text = _STABLE_TOP_K.sub(r"\1", _TOTAL_ORDER.sub(r"\1type=TOTALORDER", text))
    return _with_elements_read(text) if "#" in text else text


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
