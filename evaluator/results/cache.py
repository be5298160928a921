"""Values that are costly to work out, kept on disk for later processes.

Losing an entry only costs time, so nothing here raises: what is damaged or cannot be read is
missing, and what cannot be written is forgotten.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from hloeval.common.errors import UserError
from hloeval.evaluator.results.context import cache_folder, hardware, versions
from hloeval.evaluator.results.files import write_file

T = TypeVar("T")

_MOST_BYTES = 2**28
"""Of one cache. Beyond that, its oldest entries go."""
_OWN_PACKAGES = ("hloeval.common", "hloeval.evaluator", "hloeval.passes", "hloeval.programs")
_OTHER_JUDGES = ("bitwuzla", "ml_dtypes", "scipy")


class Cache(Generic[T]):
    """Entries of one type, under keys from `key_of`. Many processes may use it at once."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self._name, self._kind = name, kind

    def load(self, key: str) -> T | None:
        with suppress(OSError, msgspec.DecodeError):
            checksum, _, content = (self._folder / key).read_bytes().partition(b"\n")
            if checksum == _checksum(key, content):
                return msgspec.json.decode(content, type=self._kind)
        return None

    def save(self, key: str, value: T) -> None:
        with suppress(OSError, UserError, UnicodeError):
            if len(content := msgspec.json.encode(value)) < _MOST_BYTES // 4:
                write_file(self._folder / key, _checksum(key, content) + b"\n" + content)
                self._drop_oldest()

    @property
    def _folder(self) -> Path:
        return cache_folder() / self._name

    def _drop_oldest(self) -> None:
        entries = [(path.stat(), path) for path in self._folder.glob("[!.]*")]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            if (total := total + status.st_size) > _MOST_BYTES:
                path.unlink(missing_ok=True)


def key_of(*parts: object) -> str:
    """A digest of plain data, dataclasses and arrays. A `Path` stands for the file's content.

    It also covers what any result depends on: versions, hardware, XLA_FLAGS and our own code.
    """
    digest = hashlib.sha256()
    for piece in _pieces((_installation(), os.environ.get("XLA_FLAGS", ""), parts)):
        digest.update(b"%d:" % len(piece))
        digest.update(piece)
    return digest.hexdigest()


def _pieces(value: object) -> Iterator[bytes]:
    """No `repr` of a container: a set prints in any order, and a large array only in part."""
    yield type(value).__name__.encode()
    if hasattr(value, "tobytes") and hasattr(value, "dtype"):
        yield f"{value.dtype}{getattr(value, 'shape', ())}".encode()
        yield value.tobytes()
    elif is_dataclass(value):
        yield from _pieces([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping | Set):
        yield from _pieces(sorted(value.items() if isinstance(value, Mapping) else value, key=str))
    elif isinstance(value, list | tuple):
        yield b"%d" % len(value)
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, Path):
        with suppress(OSError):  # whoever needs the file reports that
            yield value.read_bytes()
    elif isinstance(value, bytes):
        yield value
    else:
        text = value.name if isinstance(value, Enum) else str(value)
        yield text.encode(errors="backslashreplace")


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).hexdigest().encode()


@cache
def _installation() -> object:
    found = versions()
    for package in _OTHER_JUDGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found, hardware(), _instruction_sets(), _own_code()


def _instruction_sets() -> str:
    """XLA compiles for those that it finds, and virtual machines of one name differ in them."""
    with suppress(OSError):
        if line := re.search(r"^(flags|Features).*", Path("/proc/cpuinfo").read_text(), re.M):
            return line[0]
    return ""


def _own_code() -> str:
    """A checkout changes under one version."""
    digest = hashlib.sha256()
    for spec in filter(None, map(find_spec, _OWN_PACKAGES)):
        for folder in spec.submodule_search_locations or ():
            for parent, folders, names in os.walk(folder):
                folders[:] = sorted(set(folders) - {"__pycache__"})
                for name in sorted(name for name in names if name.endswith((".py", ".json"))):
                    with suppress(OSError):
                        digest.update(Path(parent, name).read_bytes())
    return digest.hexdigest()
