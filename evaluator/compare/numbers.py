"""Numbers as spreadsheets write them: 1234.5, 1,234.5, 1234,5, 1.234,5, 1 234,5 or 1'234.5."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal[".", ","]
"""What stands before the decimals."""


def _grammar(mark: str, separator: str) -> re.Pattern[str]:
    grouped = rf"(?!0)\d{{1,3}}(?P<by>[{separator}'\u2019\s])(?:\d{{2,3}}(?P=by))*\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d{{1,3}})?")


_GRAMMARS: dict[Mark, re.Pattern[str]] = {".": _grammar(".", ","), ",": _grammar(",", ".")}
MARKS = tuple(_GRAMMARS)


class UnclearMarkError(Exception):
    """The cells at `positions` leave open what the decimal mark is, or disagree on it."""

    def __init__(self, *positions: int) -> None:
        self.positions = positions


def plain(cell: str, mark: Mark) -> str | None:
    """The number as Python writes it, or None if `cell` is none."""
    if not (found := _GRAMMARS[mark].fullmatch(cell)):
        return None
    return (cell.replace(found["by"], "") if found["by"] else cell).replace(mark, ".")


def decimal_mark(cells: Sequence[str], delimiter: str) -> tuple[Mark, bool]:
    """The mark of a whole column, and whether it is a guess that the user should hear of."""
    proofs: dict[Mark, int] = {}
    unclear: dict[Mark, int] = {}
    whole_numbers = False
    for position, cell in enumerate(cells):
        if cell.isdecimal():
            whole_numbers = True
            continue
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)]
        if len(marks) == 1:
            proofs.setdefault(marks[0], position)
        elif marks and ("." in cell or "," in cell):  # such as 1,234
            unclear.setdefault("." if "." in cell else ",", position)
    if len(proofs) > 1:
        raise UnclearMarkError(*sorted(proofs.values()))
    if proofs or not unclear:
        return next(iter(proofs), MARKS[0]), False
    # Spreadsheets separate fields by semicolons where the comma is the decimal mark.
    usual: Mark = "," if delimiter == ";" else "."
    if list(unclear) == [usual]:
        return usual, False
    if list(unclear) == ["."] and not whole_numbers:  # a profiler's three decimals
        return ".", True
    raise UnclearMarkError(min(unclear.values()))
