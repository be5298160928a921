"""Saves each result as it arrives, and finds what an interrupted sweep has done already."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from hloeval.common.errors import UserError
from hloeval.evaluator.results.files import append_to_file, companion_of, is_stream, write_file
from hloeval.evaluator.results.records import Context, Key, Result
from hloeval.evaluator.results.store import assemble, encode, read_results

_SMALL_FILE = 2**15
_GROWTH = 1 / 4


class ResultFile:
    """A result file that is whole at every moment. A stream is written once, at the end.

    Replacing the file after each result would take quadratic time. So once it is no longer small,
    results go to a journal beside it until they would make it grow by a quarter.
    """

    def __init__(self, path: Path, context: Context, order: Iterable[Key]) -> None:
        self._path, self._context = path, context
        self._lines: dict[Key, str] = dict.fromkeys(order, "")
        self._saved = self._unsaved = 0
        """Characters in the file, and of the results that it lacks."""

    @property
    def _journal(self) -> Path:
        return companion_of(self._path, "journal")

    def resume(self, blanks: Sequence[Result]) -> dict[Key, Result]:
        """Keep all that the file holds. Return the results that stand if their modules are the
        same again. `blanks` has one for each job of this run."""
        if not self._path.exists():
            return {}
        earlier = read_results(self._path)
        journaled = self._journaled(earlier.context)
        results = {result.key: result for result in (*earlier.results, *journaled)}
        kept = [results[key] for key in results.keys() - {blank.key for blank in blanks}]
        if difference := _difference(earlier.context, self._context) or _looser(kept, blanks):
            raise UserError(
                f"cannot resume {self._path}: it was made {difference}. "
                "Name another file, or leave out --resume to replace it."
            )
        self._lines.update({key: encode(result) for key, result in results.items()})
        if journaled:
            self._save()
        return {k: r for k, r in results.items() if _is_final(r)}

    def add(self, result: Result) -> None:
        line = self._lines[result.key] = encode(result)
        is_first, self._unsaved = not self._unsaved, self._unsaved + len(line)
        if is_stream(self._path):
            return
        if self._saved < _SMALL_FILE or self._unsaved >= self._saved * _GROWTH:
            self._save()
        else:
            header = f"{encode(self._context)}\n" if is_first else ""
            append_to_file(self._journal, f"{header}{line}\n")

    def close(self) -> None:
        if self._unsaved:
            self._save()

    def _save(self) -> None:
        text = assemble(self._context, filter(None, self._lines.values()))
        self._saved, self._unsaved = len(text), 0
        write_file(self._path, text)
        if not is_stream(self._path):
            self._journal.unlink(missing_ok=True)

    def _journaled(self, context: Context) -> list[Result]:
        """What a killed run left in its journal, if that run also wrote the file."""
        results = []
        with suppress(OSError, ValueError, msgspec.DecodeError):  # the last line may be cut short
            header, *lines = self._journal.read_bytes().splitlines()
            if msgspec.json.decode(header, type=Context) == context:
                for line in lines:
                    results.append(msgspec.json.decode(line, type=Result))
        return results


def _is_final(result: Result) -> bool:
    """A step that was cut short may end otherwise the next time, and a finding gets fresh blame."""
    is_final = result.equivalence not in ("error", "different") and result.failure is None
    return is_final and (result.forced is None or _is_final(result.forced))


def _looser(kept: Sequence[Result], blanks: Sequence[Result]) -> str | None:
    """Results that this run does not redo would pass under settings that they do not meet."""
    for result in kept:
        if any(result.tolerance != blank.tolerance for blank in blanks):
            given = " ".join(f"--{name} {value:g}" for name, value in result.tolerance.items())
            return f"with {given or 'no tolerance'}, and this run does not redo {result.program}"
    return None


def _difference(earlier: Context, now: Context) -> str | None:
    """A file has one context, so it must not mix the results of two."""
    if earlier.command != now.command:
        return f"by `evaluate {earlier.command}`"
    if earlier.commit != now.commit:
        return f"at another commit ({earlier.commit or 'none'})"
    if earlier.versions != now.versions:
        return "with other versions of Python or the libraries"
    if earlier.xla_flags not in (None, now.xla_flags):
        return f"with other XLA_FLAGS ({earlier.xla_flags or 'none'})"
    if None not in (earlier.prices, now.prices) and earlier.prices != now.prices:
        return "with other prices in the cost model"
    if earlier.seed != now.seed:
        return f"with --seed {earlier.seed}"
    return "on other hardware" if earlier.hardware.cpu != now.hardware.cpu else None
