"""Output files that are never half-written, and JSON files that carry a format version."""

import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hloeval.common.errors import UserError

T = TypeVar("T")

STANDARD = Path("-")
"""As an output, standard output; as an input, standard input."""


def check_writable(path: Path) -> None:
    """Raise UserError now if `write_file(path)` would fail later. Makes missing folders."""
    if path == STANDARD:
        return
    with _explained(path):
        if path.is_dir():
            raise UserError(f"cannot write {path}: it is a folder. Give the name of a file.")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(0, "the file is read-only")
        if not is_stream(path):
            scratch = _scratch_beside(path.resolve())
            scratch.touch()
            scratch.unlink()


def check_writable_folder(folder: Path) -> None:
    with _explained(folder):
        scratch = _scratch_beside(folder / "file")
        scratch.touch()
        scratch.unlink()


def check_makeable(folder: Path) -> None:
    """Like `check_writable_folder`, for a folder that is made only when it is needed."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "is read-only" if nearest.is_dir() else "is not a folder"
        raise UserError(f"cannot write {folder}: {nearest} {cause}. Choose another path.")


def is_stream(path: Path) -> bool:
    """True for standard output, a pipe or a device, which can be written once and not replaced."""
    named = str(path).startswith(("/dev/std", "/dev/fd/"))
    try:
        return path == STANDARD or named or path.is_fifo() or path.is_char_device()
    except OSError:
        return False


def write_file(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, whenever this is interrupted."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path == STANDARD:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    with _explained(path):
        if is_stream(path):
            path.write_bytes(data)
            return
        target = path.resolve()  # a symbolic link stays one
        scratch = _scratch_beside(target)
        try:
            with scratch.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def append_to_file(path: Path, text: str) -> None:
    with _explained(path), path.open("ab") as file:
        file.write(text.encode())


def companion_of(path: Path, suffix: str) -> Path:
    """A hidden file that belongs to `path`."""
    target = path.resolve()
    return target.with_name(f".{target.name[:200]}.{suffix}")


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the only run that writes `path`, or raise UserError. A claim ends with its process."""
    if is_stream(path):
        yield
        return
    import filelock  # slow to import, and most commands claim nothing

    marker = companion_of(path, "lock")  # the file itself is replaced, and a lock with it
    lock = filelock.FileLock(marker, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UserError(
            f"cannot write {path}: another run is writing it. Give each run its own "
            "file; `evaluate report` joins them."
        ) from None
    except OSError:  # some network file systems have no locks
        pass
    try:
        yield
    finally:
        with suppress(OSError):
            marker.unlink()
        lock.release()


def read_file(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STANDARD else path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None


def decode_versioned(data: bytes, path: Path, type_: type[T], what: str, newest: int) -> T:
    """A JSON object with a "format" field, as `type_`. `what` is such as "a result file"."""
    try:
        content: Any = json.loads(data)  # from bytes, it takes a BOM and UTF-16
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON ({error})" if data.strip() else "it is empty"
        raise UserError(f"{path} is not {what}: {cause}.") from None
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise UserError(f'{path} is not {what}: it has no "format" number.')
    if version > newest:
        raise UserError(
            f"{path} has format {version}, and this hloeval reads formats up to {newest}. "
            "A newer hloeval wrote it: upgrade to read it."
        )
    try:
        return msgspec.convert(content, type_)
    except msgspec.ValidationError as error:
        raise UserError(f"{path} is not {what}, or is damaged: {error}.") from None


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{secrets.token_hex(8)}.part")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"{error.filename} is a file" if type(error) is FileExistsError else error.strerror
        raise UserError(f"cannot write {path}: {cause}. Choose another path.") from None
