"""Reads a CSV trace: a row for each sample, with config.* columns, kernel_name and duration_us."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from statistics import median

from hloeval.common.errors import UserError
from hloeval.evaluator.compare.numbers import MARKS, Evidence, Mark, decimal_mark, plain
from hloeval.evaluator.compare.sheet import Sheet, column_name, decode, find_sheet
from hloeval.evaluator.compare.timings import Labels, Series, Timings, is_time

KERNEL, DURATION, COMPILATION = "kernel_name", "duration_us", "compilation"
_ENVIRONMENT = re.compile(r"(context\.)?(hardware|cpu|device|versions?\..+|(.+[._])?version)")
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_TOTAL = re.compile(r"(grand )?total:?|sum:?|average:?", re.IGNORECASE)


def read_trace(data: bytes, source: str, mark: Mark | None = None) -> Timings:
    """`source` names the file in errors. Without `mark`, the durations show the decimal mark."""
    text, notices = decode(data, source)
    text = unicodedata.normalize("NFC", text)  # some systems store an accent apart from its letter
    return _Reader(find_sheet(text, source, (KERNEL, DURATION)), source, notices).read(mark)


@dataclass
class _Reader:
    sheet: Sheet
    source: str
    notices: list[str]
    left_out: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Line numbers by the reason."""

    def read(self, mark: Mark | None) -> Timings:
        names = self.sheet.columns
        keys = [*(name for name in names if name.startswith("config.")), KERNEL]
        environment = [name for name in names if _ENVIRONMENT.fullmatch(name) and name not in keys]
        grouped = COMPILATION in names
        columns = [*keys, *environment, *([COMPILATION] if grouped else [])]
        groups = self._groups(columns, mark)
        series: dict[Labels, Series] = defaultdict(lambda: Series([]))
        for labels, seconds in groups.items():
            # Samples of one compilation are not independent, and so count as one.
            once = grouped and labels[-1]
            series[labels[: len(keys)]].seconds.extend([median(seconds)] if once else seconds)
        self.notices += [
            f"rows left out {reason}: {len(lines):,}, the first on line {min(lines)}"
            for reason, lines in self.left_out.items()
        ]
        if not series:
            cause = "; ".join(self.notices) if self.left_out else "no row follows the header"
            raise UserError(f"{self.source} has no samples: {cause}.")
        if keys == [KERNEL]:
            self.notices.append(f"no column is named config.*, so {KERNEL} alone is the key")
        found = {
            name.removeprefix("context."): " and ".join(sorted({key[at] for key in groups} - {""}))
            for at, name in enumerate(environment, len(keys))
        }
        return Timings(tuple(keys), dict(series), found, tuple(self.notices), by_row=not grouped)

    def _groups(self, columns: list[str], mark: Mark | None) -> dict[Labels, list[float]]:
        """The seconds of all rows that agree in `columns`."""
        groups: dict[Labels, list[float]] = {}
        as_written: dict[Labels, list[float] | None] = {}
        targets, cells, lines = [], [], []
        kernel = columns.index(KERNEL)
        for line, picked in self._rows(columns):
            if (written := picked[:-1]) not in as_written:
                labels = tuple(map(str.strip, written))
                is_total = not labels[kernel] and any(map(_TOTAL.fullmatch, labels))
                as_written[written] = None if is_total else groups.setdefault(labels, [])
            if (target := as_written[written]) is None:
                self.left_out["with a total"].append(line)
                continue
            targets.append(target)
            cells.append(picked[-1].strip())
            lines.append(line)
        for target, seconds in zip(targets, self._seconds(cells, lines, mark), strict=True):
            target.append(seconds)
        return groups

    def _rows(self, columns: list[str]) -> Iterator[tuple[int, Labels]]:
        """The cells of `columns` and the duration, for each row that holds a sample."""
        names = self.sheet.columns
        for name, count in Counter(names).items():
            if count > 1 and name in (*columns, DURATION):
                raise UserError(f"{self.source} has {count} columns {name!r}. Keep one.")
        positions = [names.index(name) for name in (*columns, DURATION)]
        pick, width, needed = itemgetter(*positions), len(names), max(positions) + 1
        for line, row in self.sheet.rows:
            if len(row) == width and row[positions[-1]][:1].isdecimal():  # nearly every row
                yield line, pick(row)
                continue
            filled = [at for at, cell in enumerate(row) if cell.strip()]
            if not filled or (len(row) >= width and self._is_header(row, positions[-1])):
                continue
            if filled == [0] and (len(row) < needed or positions[-1]):
                self.left_out["with only a title"].append(line)
            elif len(row) < needed or filled[-1] >= width:
                raise self._error(line, self._misfit(len(row)))
            elif row[positions[-1]].strip().casefold() in _MISSING:
                self.left_out[f"without a {DURATION}"].append(line)
            else:
                yield line, pick(row)

    def _is_header(self, row: list[str], duration: int) -> bool:
        """Files that were joined repeat it."""
        names = self.sheet.columns
        repeated = column_name(row[duration]) == DURATION
        return repeated and [*map(column_name, row[: len(names)])] == names

    def _misfit(self, cells: int) -> str:
        width = len(self.sheet.columns)
        remedy = (
            f"Put a value that holds {self.sheet.delimiter!r}, such as a decimal comma, in quotes"
            if cells > width
            else "If the file was cut short, remove the row"
        )
        return f"the row has {cells} fields, and the header {width}. {remedy}"

    def _seconds(self, cells: list[str], lines: list[int], mark: Mark | None) -> Iterator[float]:
        found = Evidence(mark) if mark else decimal_mark(cells, self.sheet.delimiter)
        if found.mark is None:
            raise self._error(
                lines[found.position],
                f"{DURATION} {cells[found.position]!r} may have decimals or thousands. "
                "Give --decimal point or --decimal comma",
            )
        if found.guessed:
            self.notices.append(f"took {cells[0]} to have decimals; else give --decimal comma")
        for cell, line in zip(cells, lines, strict=True):
            number = plain(cell, found.mark)
            if number and (is_time(seconds := float(number) / 1e6) or seconds == 0):
                yield seconds
                continue
            cause = "is no number of microseconds"
            if not number and any(plain(cell, other) for other in MARKS):
                at = found.position
                source = "--decimal gives" if mark else f"{cells[at]!r} on line {lines[at]}"
                cause = f"has another decimal mark than {source}"
            remedy = f"Write one such as 12{found.mark}5, or remove the row"
            raise self._error(line, f"{DURATION} is {cell[:40]!r}, which {cause}. {remedy}")

    def _error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.source}, line {line}: {cause}.")
