"""A baseline in a folder: the rewritten modules, and an index of what fired."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from hloeval.common.errors import UserError
from hloeval.evaluator.results.files import decode_versioned, read_file, write_file
from hloeval.evaluator.results.records import Key
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.steps import Evaluation

FORMAT = 1
INDEX = "baseline.json"


@dataclass(frozen=True)
class Earlier:
    """What the baseline's passes made of one program."""

    text: str
    rewrites: int | None = None
    """None if unknown."""
    applied: tuple[str, ...] = ()
    pass_seconds: float | None = None
    """Known only if the passes ran just now."""


@dataclass(frozen=True)
class _Entry:
    program: str
    size: int | None
    pipeline: str
    backend: str
    mode: str
    file: str
    rewrites: int
    applied: tuple[str, ...]

    @property
    def key(self) -> Key:
        return Key(self.program, self.size, self.pipeline, self.backend, self.mode)


@dataclass(frozen=True)
class _Index:
    modules: tuple[_Entry, ...]


def save_baseline(folder: Path, evaluations: Sequence[tuple[Job, Evaluation]]) -> None:
    """Add these modules to the folder. What it holds for other programs stays."""
    entries = {entry.key: entry for entry in read_index(folder)}
    taken = {entry.file.casefold() for entry in entries.values()}
    for job, evaluation in evaluations:
        if evaluation.pair is None:
            continue
        name = entries[job.key].file if job.key in entries else _free_name(folder, job, taken)
        write_file(folder / name, evaluation.pair.candidate)
        entries[job.key] = _Entry(
            *job.key, name, evaluation.result.rewrites, evaluation.result.applied
        )
    modules = msgspec.to_builtins(sorted(entries.values(), key=lambda entry: entry.file))
    write_file(folder / INDEX, json.dumps({"format": FORMAT, "modules": modules}, indent=1) + "\n")


def read_baseline(folder: Path, jobs: Sequence[Job]) -> dict[Key, Earlier]:
    """A folder with no index, such as one of `opt --out-dir`, is matched by file name."""
    entries = {entry.key: entry for entry in read_index(folder)}
    old, new = {key.pipeline for key in entries}, {job.key.pipeline for job in jobs}
    if len(old) == len(new) == 1:  # a pipeline or a command may be spelt anew
        entries = {key._replace(pipeline=jobs[0].key.pipeline): e for key, e in entries.items()}
    found = {}
    for job in jobs:
        if entry := entries.get(job.key):
            found[job.key] = Earlier(_text(folder / entry.file), entry.rewrites, entry.applied)
        elif not entries and (folder / job.file_name).is_file():
            found[job.key] = Earlier(_text(folder / job.file_name))
    if not found:
        raise UserError(
            f"{folder} holds no module for these programs and pipelines. "
            "Write them with `evaluate gate --save`, given the same arguments."
        )
    return found


def read_index(folder: Path) -> tuple[_Entry, ...]:
    path = folder / INDEX
    if not path.exists():
        return ()
    entries = decode_versioned(read_file(path), path, _Index, "a baseline's index", FORMAT).modules
    for entry in entries:
        if Path(entry.file).name != entry.file or not entry.file.endswith(".mlir"):
            raise UserError(f"{path} is damaged: {entry.file!r} is no module of this folder.")
    return entries


def _text(path: Path) -> str:
    return read_file(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _free_name(folder: Path, job: Job, taken: set[str]) -> str:
    """Never that of a file which is not ours: the folder may hold the programs themselves."""
    stem = re.sub(r"[^\w.+-]", "_", job.file_name.removesuffix(".mlir"))[:100]
    name, count = f"{stem}.mlir", 1
    while name.casefold() in taken or (folder / name).exists():
        name = f"{stem}.{(count := count + 1)}.mlir"
    taken.add(name.casefold())
    return name
