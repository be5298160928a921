"""Marks the lines of a module that its counterpart lacks."""

import re
from collections import Counter

_VALUE = re.compile(r"%[\w.$#:-]+")


def marked_lines(module: str, other: str | None) -> list[tuple[str, bool]]:
    """Values' names and indentation do not count: any rewrite renumbers all that follows it."""
    unmatched = Counter(map(_shape, (other or module).splitlines()))
    lines = []
    for line in module.splitlines():
        unmatched[shape := _shape(line)] -= 1
        lines.append((line, unmatched[shape] < 0))
    return lines


def _shape(line: str) -> str:
    return _VALUE.sub("%", line.strip())
