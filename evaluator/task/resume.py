"""Saves each result as it arrives, and finds what an interrupted sweep has done already."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.results.files import is_stream, write_file
from hloeval.evaluator.results.records import Context, Key, Result
from hloeval.evaluator.results.store import assemble, encode, read_results
from hloeval.evaluator.task.job import Job


class ResultFile:
    """A result file that is whole at every moment. A stream is written once, at the end."""

    def __init__(self, path: Path, context: Context, order: Iterable[Key]) -> None:
        self._path, self._context = path, context
        self._lines: dict[Key, str] = dict.fromkeys(order, "")

    def resume(self, digests: Mapping[Key, str]) -> dict[Key, Result]:
        """Keep all that the file holds. Return the results whose digests are still the same."""
        if not self._path.exists():
            return {}
        earlier = read_results(self._path)
        if difference := _difference(earlier.context, self._context):
            raise UserError(
                f"cannot resume {self._path}: it was made {difference}. "
                "Name another file, or leave out --resume to replace it."
            )
        self._lines.update({result.key: encode(result) for result in earlier.results})
        return {r.key: r for r in earlier.results if r.digest == digests.get(r.key)}

    def add(self, result: Result) -> None:
        self._lines[result.key] = encode(result)
        if not is_stream(self._path):
            self._save()

    def finish(self) -> None:
        if is_stream(self._path):
            self._save()

    def _save(self) -> None:
        write_file(self._path, assemble(self._context, filter(None, self._lines.values())))


def _difference(earlier: Context, now: Context) -> str | None:
    """A file has one context, so it must not mix the results of two."""
    if earlier.command != now.command:
        return f"by `evaluate {earlier.command}`"
    if earlier.commit != now.commit:
        return f"at another commit ({earlier.commit or 'none'})"
    if earlier.versions != now.versions:
        return "with other versions of Python or the libraries"
    if earlier.seed != now.seed:
        return f"with --seed {earlier.seed}"
    return "on other hardware" if earlier.hardware.cpu != now.hardware.cpu else None


def digests_of(jobs: Iterable[Job]) -> dict[Key, str]:
    """Each changes with the job's settings, and with the content of any file that it names."""
    contents: dict[Path, str] = {}

    def plain(value: object) -> object:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, Path):
            if value not in contents:
                contents[value] = _content_digest(value)
            return contents[value]
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        return sorted(value) if isinstance(value, frozenset) else repr(value)

    def digest(job: Job) -> str:
        job = replace(job, method=replace(job.method, failures=None))
        text = json.dumps(job, default=plain, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    return {job.key: digest(job) for job in jobs}


def _content_digest(path: Path) -> str:
    if is_stream(path):
        return ""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
