"""Optimized HLO text without what cannot affect speed: names and source locations."""

import re

_METADATA = re.compile(r',? metadata=\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\}')
_NAME = re.compile(r"%[\w.\-]+")
_HEADER = re.compile(r"^((?:ENTRY )?%[\w.\-]+) \(.*\{$")


def canonical_hlo(hlo: str) -> str:
    lines = hlo.splitlines()
    # Tables of file names and stack frames precede the first computation.
    first = next((index for index, line in enumerate(lines) if _HEADER.match(line)), 0)
    # A header repeats the types of its computation's parameters and root, with their names.
    body = "\n".join(_HEADER.sub(r"\1 {", line) for line in lines[first:])
    numbers: dict[str, int] = {}
    return _NAME.sub(
        lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", _METADATA.sub("", body)
    )
