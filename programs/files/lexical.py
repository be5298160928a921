"""What can be done to MLIR text before it is safe, or possible, to parse. Lines never move."""

import re
from collections.abc import Iterable

import numpy as np

from hloeval.common.errors import UserError
from hloeval.programs.ref import Span

# A string that is not closed ends with its line, so that no text is scanned twice.
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?'
COMMENT = r"//[^\n]*+"
NAME = r"[\w$.\-]++"

_OPAQUE = re.compile(rf"{STRING}|{COMMENT}")
_LOCATION = re.compile(rf"{STRING}|{COMMENT}|l(?<![\w$.%@#]l)oc\((?:#\w+\))?")
_PARENTHESIS = re.compile(rf"{STRING}|[()]")
_RESOURCE = re.compile(rf'(?<![\w$.\-"])({NAME}|"[^"\n]*+")\s*:\s*"0x')
_RESOURCE_USE = re.compile(r"dense_resource<([^>\n]*)>")
_FOREIGN_CONSTANT = re.compile(
    r'arith\.constant(?= dense|"\(\) <?\{value = dense)|util\.unfoldable_constant(?=\s++dense)'
)
_IREE_BARRIER = re.compile(r"util\.optimization_barrier(?= %[^:\n]*+: tensor<)")
_OLD_ARRAY = re.compile(
    r"(?P<name>dimensions|_sizes|_indices|strides|dilations?|_padding(?:_low|_high)?|permutation"
    r"|fft_length) = dense<\[?(?P<values>[-\d, ]*+)\]?> : tensor<(?P<count>\d{1,3})xi64>"
)
_ALIGNMENT_DIGITS = 8
_NO_BRACKETS = bytes(set(range(256)) - set(b"([{<)]}>\n"))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"([{<")], _STEPS[list(b")]}>")] = 1, -1


def line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def excerpt(text: str, spans: Iterable[Span]) -> str:
    """Only the given pieces, each on the line where it was."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += ["\n" * text.count("\n", done, start), text[start:end]]
        done = end
    return "".join(pieces)


def is_blank(text: str) -> bool:
    return not re.sub(COMMENT, "", text).strip()


def without_strings_and_comments(text: str) -> str:
    return _OPAQUE.sub("", text)


def too_deep(label: str, line: int | None, what: str, limit: int) -> UserError:
    return UserError(
        f"{label}{f':{line}' if line else ''}: {what} nest deeper than the limit of {limit:,}. "
        "Flatten the module, or raise --max-nesting."
    )


def check_nesting(text: str, label: str, limit: int) -> None:
    """MLIR's parser recurses at each bracket, and overflows its stack."""
    code = without_strings_and_comments(text).encode().replace(b"->", b"").replace(b"<=", b"")
    code = code.translate(None, _NO_BRACKETS)
    brackets = np.frombuffer(code, np.uint8)
    past = np.cumsum(_STEPS[brackets], dtype=np.int32) > limit
    if past.any():
        raise too_deep(label, code.count(b"\n", 0, past.argmax()) + 1, "brackets", limit)


def without_locations(text: str) -> str:
    """Then every op is located in this very file, and an excerpt needs no `#loc` definitions."""
    if "loc(" not in text:
        return text
    kept, done, position = [], 0, 0
    while found := _LOCATION.search(text, position):
        position = found.end()
        if text[found.start()] != "l":
            continue
        depth = int(found[0].endswith("("))
        while depth and (token := _PARENTHESIS.search(text, position)):
            depth += (token[0] == "(") - (token[0] == ")")
            position = token.end()
        if depth:  # cut short, which is for the parser to say
            break
        kept.append(Span(done, found.start()))
        done = position
    return excerpt(text, [*kept, Span(done, len(text))])


def with_resources_inlined(text: str) -> str:
    """`dense_resource<name>`, which XLA does not take, as `dense<"0x...">`."""
    start = text.rfind("\n{-#")
    if start < 0 or "dense_resource<" not in text:
        return text
    blobs = {
        found[1]: text[found.end() + _ALIGNMENT_DIGITS : text.find('"', found.end())]
        for found in _RESOURCE.finditer(text, start)
    }
    return _RESOURCE_USE.sub(
        lambda use: f'dense<"0x{blobs[use[1]]}">' if use[1] in blobs else use[0], text[:start]
    )


def with_stablehlo_names(text: str) -> str:
    """A tensor's `arith.constant`, and IREE's constant and barrier, have StableHLO's syntax."""
    if "arith." not in text and "util." not in text:
        return text
    text = _FOREIGN_CONSTANT.sub("stablehlo.constant", text)
    return _IREE_BARRIER.sub("stablehlo.optimization_barrier", text)


def with_array_attributes(text: str) -> str:
    """Older StableHLO wrote lists of dimensions as tensors."""

    def as_array(old: re.Match[str]) -> str:
        values = old["values"]
        if "," not in values:
            values = ", ".join([values] * int(old["count"]))
        return f"{old['name']} = array<i64{': ' if values else ''}{values}>"

    return _OLD_ARRAY.sub(as_array, text)
