"""Remembers what --tune chose. An entry that cannot be read or written is simply measured again."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from hloeval.common.errors import UserError
from hloeval.evaluator.results.context import cache_folder, hardware, versions
from hloeval.evaluator.results.files import write_file


@dataclass(frozen=True)
class Entry:
    choices: dict[str, str] | None
    """None keeps the program as it came."""
    default_digest: str
    """Of what the passes make by themselves. If that changes, so may the best choice."""
    digest: str
    """Of the module that was checked."""
    account: str


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def path_for(*key: object) -> Path:
    return cache_folder() / "tuning" / f"{digest(repr((key, versions(), hardware())))}.json"


def load(path: Path) -> Entry | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Entry)
    return None


def store(path: Path, entry: Entry) -> None:
    with suppress(OSError, UserError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, msgspec.json.encode(entry))
