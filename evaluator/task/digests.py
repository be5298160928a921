"""Digests of all that a job's result depends on, as far as that is known before it runs."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.optimizers.sources import files_of_command, with_local_imports
from hloeval.evaluator.results.files import is_stream
from hloeval.evaluator.results.records import Key
from hloeval.evaluator.task.job import Job


def digests_of(jobs: Iterable[Job]) -> dict[Key, str]:
    """Each changes with the job's settings, the files that it names, and the code that runs."""
    installed = _combined(_installed_sources())

    @cache
    def of_file(path: Path) -> str:
        return _combined(with_local_imports(path) if path.suffix.lower() == ".py" else [path])

    @cache
    def of_command(command: str | None) -> str:
        return _combined(files_of_command(command)) if command else ""

    def plain(value: object) -> object:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, Path):
            return of_file(value)
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        return sorted(value) if isinstance(value, frozenset) else repr(value)

    def digest(job: Job) -> str:
        job = replace(job, method=replace(job.method, failures=None))
        parts = job, prices.stored(job.key.backend), installed, of_command(job.optimizer.command)
        text = json.dumps(parts, default=plain, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    return {job.key: digest(job) for job in jobs}


def _installed_sources() -> list[Path]:
    """Built-in passes and programs, and installed plugins: a checkout changes under one version."""
    plugins = {point.module.partition(".")[0] for point in entry_points(group="hloeval.plugins")}
    found = []
    for spec in filter(
        None, map(find_spec, ["hloeval.passes", "hloeval.programs", *sorted(plugins)])
    ):
        for folder in spec.submodule_search_locations or ():
            found += sorted(Path(folder).rglob("*.py"))
        if spec.origin and not spec.submodule_search_locations:
            found += with_local_imports(Path(spec.origin))
    return found


def _combined(paths: Iterable[Path]) -> str:
    return hashlib.sha256(" ".join(map(_content_digest, paths)).encode()).hexdigest()


def _content_digest(path: Path) -> str:
    if is_stream(path):
        return ""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
