"""Brings the keys of two traces into one form."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.compare.numbers import MARKS, plain
from hloeval.evaluator.compare.sheet import column_name
from hloeval.evaluator.compare.timings import Labels, Series, Timings


def align(old: Timings, new: Timings, ignored: Collection[str] = ()) -> tuple[Timings, Timings]:
    """Give both the same columns, less the `ignored` ones, and the same spelling of values."""
    known = dict.fromkeys((*new.columns[:-1], *old.columns[:-1], new.columns[-1]))
    dropped = {_column(name, known) for name in ignored}
    old, only_old = _note_extra_columns(old, new, dropped)
    new, only_new = _note_extra_columns(new, old, dropped)
    columns = [name for name in known if name not in dropped | only_old | only_new]
    old, new = _select(old, columns), _select(new, columns)
    return _respell(old, new), new


def _column(written: str, known: Collection[str]) -> str:
    for name in (column_name(written), f"config.{column_name(written)}"):
        if name in known:
            return name
    raise unknown_name("column", written, known, "head -1 FILE")


def _values(timings: Timings, column: str) -> set[str]:
    at = timings.columns.index(column)
    return {key[at] for key in timings.series}


def _note_extra_columns(
    own: Timings, other: Timings, dropped: set[str]
) -> tuple[Timings, set[str]]:
    """A column that only one side has can be left out if it tells none of its rows apart."""
    extra = [name for name in own.columns if name not in other.columns and name not in dropped]
    constant = {name for name in extra if len(_values(own, name)) == 1}
    notices = [
        f"the other file has no column {name}" + (", so it is ignored" if name in constant else "")
        for name in extra
    ]
    return replace(own, notices=(*own.notices, *notices)), constant


def _select(timings: Timings, columns: Sequence[str]) -> Timings:
    if tuple(columns) == timings.columns:
        return timings
    positions = [timings.columns.index(c) if c in timings.columns else None for c in columns]
    series: dict[Labels, Series] = {}
    for key, found in timings.series.items():
        short = tuple("" if at is None else key[at] for at in positions)
        if series.setdefault(short, found) is not found:
            raise UserError(
                f"--ignore would mix the samples of several keys in {' / '.join(short)!r}. "
                "Ignore only a column that tells the files apart, not the rows."
            )
    return replace(timings, columns=tuple(columns), series=series)


def _respell(old: Timings, new: Timings) -> Timings:
    """A spreadsheet saves True as TRUE, and 0.50 as 0,5. Use the new file's spelling."""
    renames = [_renames(_values(old, name), _values(new, name)) for name in old.columns]
    if not any(renames):
        return old
    series = {
        tuple(rename.get(value, value) for rename, value in zip(renames, key, strict=True)): found
        for key, found in old.series.items()
    }
    notices = [
        f"{name} is spelt differently: {min(rename)} is taken for {rename[min(rename)]}"
        for name, rename in zip(old.columns, renames, strict=True)
        if rename
    ]
    return replace(old, series=series, notices=(*old.notices, *notices))


def _renames(old: set[str], new: set[str]) -> dict[str, str]:
    """Pairs the values that have no exact match, where there is just one way to."""
    by_meaning = defaultdict(list)
    for value in new - old:
        for meaning in _meanings(value):
            by_meaning[meaning].append(value)
    pairs = {}
    for value in old - new:
        matches = {match for meaning in _meanings(value) for match in by_meaning[meaning][:2]}
        if len(matches) == 1:
            pairs[value] = matches.pop()
    claims = Counter(pairs.values())
    return {value: match for value, match in pairs.items() if claims[match] == 1}


def _meanings(value: str) -> set[str | Decimal]:
    numbers = (plain(value, mark) for mark in MARKS)
    return {value.casefold(), *(Decimal(number) for number in numbers if number)}
