"""Finds the table in a CSV file, however a spreadsheet has saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hloeval.common.errors import UserError
from hloeval.common.text import decoded

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 1000
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"PAR1": "a Parquet file. Export it as CSV",
}


class Sheet(NamedTuple):
    columns: list[str]
    delimiter: str
    rows: Iterator[tuple[int, list[str]]]
    """What follows the header, each row with the number of its first line."""


def decode(data: bytes, source: str) -> tuple[str, list[str]]:
    """The text, with a notice if it is not Unicode. Excel's plain "CSV" is Windows-1252."""
    for magic, cause in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise UserError(f"{source} is {cause}.")
    text, encoding = decoded(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(f"{source} is not text: line {line} has a NUL byte. Save it as UTF-8 CSV.")
    return text, ["not UTF-8, so read as Windows-1252"] if encoding == "cp1252" else []


def column_name(written: str) -> str:
    """ "Duration (µs)" is duration_us, and "Config Name" is config.name."""
    plain = unicodedata.normalize("NFKC", written).casefold().replace("\u03bc", "u")
    name = "_".join(re.findall(r'[^\s\ufeff_()\[\]"-]+', plain))
    return re.sub(r"^config[._]+", "config.", name)


def find_sheet(text: str, source: str, required: Sequence[str]) -> Sheet:
    """The header is the first line that names every required column."""
    if not text.strip():
        raise UserError(f"{source} is empty.")
    lines = io.StringIO(text, newline="")
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for number, line in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            columns = _header(line, delimiter)
            found = sum(name in columns for name in required)
            if found == len(required):
                return Sheet(columns, delimiter, _rows(lines, delimiter, number, source))
            if (found, len(columns)) > (nearest[0], len(nearest[2])):
                nearest = found, number, columns
    found, number, columns = nearest
    missing = " and ".join(name for name in required if name not in columns)
    seen = f" Line {number} has {', '.join(columns)[:200]!r}." if len(columns) > 1 else ""
    cause = f"has no column {missing}" if found else f"has no header row that names {missing}"
    raise UserError(f"{source} {cause}.{seen} Give a result file, or a CSV trace that has them.")


def _header(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    columns = [*map(column_name, cells)]
    while columns and not columns[-1]:
        columns.pop()
    return columns


def _rows(
    lines: Iterator[str], delimiter: str, header_line: int, source: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for row in reader:
            yield line, row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{source}, line {line}: {error}. Look for a quotation mark that is not closed."
        ) from None
