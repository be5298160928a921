"""A baseline in a folder: the rewritten modules, and an index of what fired."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from hloeval.common.errors import UserError
from hloeval.evaluator.results.files import decode_versioned, read_file, write_file
from hloeval.evaluator.results.records import Key
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.job import Job
from hloeval.programs.files.decode import decode
from hloeval.programs.files.weights import restored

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
    fired: dict[str, int] | None = None
    """Firings by pattern; None if unknown."""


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
    source: str | None = None
    """The program's file, and its name within it. Unlike `program`, no other file changes it."""
    fired: dict[str, int] | None = None

    @property
    def key(self) -> Key:
        return Key(self.program, self.size, self.pipeline, self.backend, self.mode)


@dataclass(frozen=True)
class _Index:
    modules: tuple[_Entry, ...]
    commit: str | None = None
    """At which all of the modules were made."""


def save_baseline(
    folder: Path, evaluations: Sequence[tuple[Job, Evaluation]], commit: str | None = None
) -> None:
    """Add these modules to the folder. What it holds for other programs stays."""
    index = read_index(folder)
    kept = {entry.key: entry for entry in index.modules}
    by_source = _by_source(kept)
    taken = {entry.file.casefold() for entry in kept.values()}
    saved = []
    for job, evaluation in evaluations:
        if evaluation.pair is None:
            continue
        renamed = by_source.get(_source_key(job))
        old = [kept.pop(key) for key in (job.key, renamed and renamed.key) if key in kept]
        name = old[0].file if old else _free_name(folder, job, taken)
        write_file(folder / name, evaluation.pair.candidate)
        result = evaluation.result
        entry = _Entry(*job.key, name, result.rewrites, result.applied, _source(job), result.fired)
        saved.append(entry)
    modules = tuple(sorted([*kept.values(), *saved], key=lambda entry: entry.file))
    index = _Index(modules, None if kept and index.commit != commit else commit)
    content = {"format": FORMAT, **msgspec.to_builtins(index)}
    write_file(folder / INDEX, json.dumps(content, indent=1) + "\n")


def read_baseline(folder: Path, jobs: Sequence[Job]) -> dict[Key, Earlier]:
    """A folder with no index, such as one of `opt --out-dir`, is matched by file name."""
    entries = {entry.key: entry for entry in read_index(folder).modules}
    old, new = {key.pipeline for key in entries}, {job.key.pipeline for job in jobs}
    if len(old) == len(new) == 1:  # a pipeline or a command may be spelt anew
        entries = {key._replace(pipeline=jobs[0].key.pipeline): e for key, e in entries.items()}
    by_source, sources = _by_source(entries), {_source(job) for job in jobs} - {None}

    def by_name(job: Job) -> Earlier | None:
        if (entry := entries.get(job.key)) and entry.source not in sources:
            return _earlier(folder, entry)
        if not entries and (folder / job.file_name).is_file():
            return Earlier(_text(folder / job.file_name))
        return None

    found = {}
    for job in jobs:
        entry = by_source.get(_source_key(job))
        if earlier := _earlier(folder, entry) if entry else by_name(job):
            found[job.key] = earlier
    found |= _by_position(folder, jobs, found, by_name)
    if not found:
        raise UserError(
            f"{folder} holds no module for these programs and pipelines. "
            "Write them with `evaluate gate --save`, given the same arguments."
        )
    return found


def _by_position(
    folder: Path,
    jobs: Sequence[Job],
    found: dict[Key, Earlier],
    by_name: Callable[[Job], Earlier | None],
) -> dict[Key, Earlier]:
    """A baseline that records no sources has namesakes as `model`, `model.2` and so on."""
    groups: dict[Key, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.ref.short_name is not None:
            groups[job.key._replace(program=job.ref.short_name)].append(job)
    paired: dict[Key, Earlier] = {}
    for key, group in groups.items():
        if any(job.key in found for job in group if job.ref.name != key.program):
            continue
        names = [key.program, *(f"{key.program}.{n}" for n in range(2, len(group) + 2))]
        named = (replace(group[0], ref=replace(group[0].ref, name=name)) for name in names)
        held = list(filter(None, map(by_name, named)))
        if held and len(held) != len(group):
            raise UserError(
                f"{folder} knows the programs named {key.program} only by their order, and their "
                "number has changed. Save the baseline again with `evaluate gate --save`."
            )
        paired |= dict(zip((job.key for job in group), held, strict=False))
    return paired


def read_index(folder: Path) -> _Index:
    path = folder / INDEX
    if not path.exists():
        return _Index(())
    index = decode_versioned(read_file(path), path, _Index, "a baseline's index", FORMAT)
    for entry in index.modules:
        if Path(entry.file).name != entry.file or not entry.file.endswith(".mlir"):
            raise UserError(f"{path} is damaged: {entry.file!r} is no module of this folder.")
    return index


def _source(job: Job) -> str | None:
    ref = job.ref
    return f"{os.path.relpath(ref.path)}:{ref.short_name or ref.name}" if ref.path else None


def _source_key(job: Job) -> Key:
    return job.key._replace(program=_source(job) or "")


def _by_source(entries: dict[Key, _Entry]) -> dict[Key, _Entry]:
    return {key._replace(program=e.source): e for key, e in entries.items() if e.source}


def _earlier(folder: Path, entry: _Entry) -> Earlier:
    return Earlier(_text(folder / entry.file), entry.rewrites, entry.applied, fired=entry.fired)


def _text(path: Path) -> str:
    return restored(decode(data := read_file(path), str(path)), data)


def _free_name(folder: Path, job: Job, taken: set[str]) -> str:
    """Never that of a file which is not ours: the folder may hold the programs themselves."""
    stem = re.sub(r"[^\w.+-]", "_", job.file_name.removesuffix(".mlir"))[:100]
    name, count = f"{stem}.mlir", 1
    while name.casefold() in taken or (folder / name).exists():
        name = f"{stem}.{(count := count + 1)}.mlir"
    taken.add(name.casefold())
    return name
