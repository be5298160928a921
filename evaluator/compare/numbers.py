"""Numbers as spreadsheets write them: 1234.5, 1,234.5, 1234,5, 1.234,5, 1 234,5 or 1'234.5."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

Mark: TypeAlias = Literal[".", ","]
"""What stands before the decimals."""


def _grammar(mark: str, separator: str) -> re.Pattern[str]:
    grouped = rf"(?!0)\d{{1,3}}(?P<by>[{separator}'\u2019\s])(?:\d{{2,3}}(?P=by))*\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d{{1,3}})?")


_GRAMMARS: dict[Mark, re.Pattern[str]] = {".": _grammar(".", ","), ",": _grammar(",", ".")}
MARKS = tuple(_GRAMMARS)


class Evidence(NamedTuple):
    mark: Mark | None
    """None if the cell at `position` could be read either way."""
    position: int = 0
    """Of the cell that settles the mark, or leaves it open."""
    guessed: bool = False


def plain(cell: str, mark: Mark) -> str | None:
    """The number as Python writes it, or None if `cell` is none."""
    if cell.replace(mark, "", 1).isdecimal():  # the usual case, at a fraction of the cost
        return cell.replace(mark, ".")
    if not (found := _GRAMMARS[mark].fullmatch(cell)):
        return None
    return (cell.replace(found["by"], "") if found["by"] else cell).replace(mark, ".")


def decimal_mark(cells: Sequence[str], delimiter: str) -> Evidence:
    """The first cell that can be read in only one way settles it for the whole column."""
    unclear: dict[Mark, int] = {}
    for position, cell in enumerate(cells):
        if "." in cell or "," in cell:
            marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)]
            if len(marks) == 1:
                return Evidence(marks[0], position)
            if marks:  # such as 1,234
                unclear.setdefault("." if "." in cell else ",", position)
    # Spreadsheets separate fields by semicolons where the comma is the decimal mark.
    usual: Mark = "," if delimiter == ";" else "."
    if unclear.keys() <= {usual}:
        return Evidence(usual)
    if unclear.keys() == {"."} and all("." in cell for cell in cells):  # a profiler's 3 decimals
        return Evidence(".", guessed=True)
    return Evidence(None, min(unclear.values()))
