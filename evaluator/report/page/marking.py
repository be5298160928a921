"""Marks the lines of a module that its counterpart lacks."""

import re
from collections import Counter

_VALUE = re.compile(r"%[\w.$#:-]+")
_LOCATION = re.compile(r' loc\((?:#loc\d*|unknown|"[^"]*")\)')
_LOCATION_ALIAS = re.compile(r"#loc\d* = loc\(")


def marked_lines(module: str, other: str | None) -> list[tuple[str, bool]]:
    """Values' names and indentation do not count: any rewrite renumbers all that follows it."""
    unmatched = Counter(map(_shape, _lines(other or module)))
    lines = []
    for line in _lines(module):
        unmatched[shape := _shape(line)] -= 1
        lines.append((line, unmatched[shape] < 0))
    return lines


def _lines(module: str) -> list[str]:
    """Without source locations, which would crowd out the ops."""
    lines = module.splitlines()
    return [_LOCATION.sub("", line) for line in lines if not _LOCATION_ALIAS.match(line)]


def _shape(line: str) -> str:
    return _VALUE.sub("%", line.strip())
