"""A file's bytes, within the limit on their number."""

import sys
from pathlib import Path
from typing import BinaryIO

from hloeval.common.errors import UserError
from hloeval.programs.ref import LoadOptions, ProgramRef

_CHUNK = 2**24


def contents_of(ref: ProgramRef, options: LoadOptions) -> bytes:
    return read_bytes(ref.path, options) if ref.data is None and ref.path else ref.data or b""


def read_bytes(path: Path, options: LoadOptions) -> bytes:
    try:
        _check_size(path.stat().st_size, str(path), options)
        with path.open("rb") as stream:
            return stream.read() if path.is_file() else _read(stream, str(path), options)
    except OSError as error:
        raise UserError(
            f"{path}: cannot read the file: {error.strerror}. Check its path and permissions."
        ) from None


def read_standard_input(options: LoadOptions) -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise UserError("stdin: `-` reads a module from standard input. Pipe one in.")
    return _read(sys.stdin.buffer, "stdin", options)


def _read(stream: BinaryIO, label: str, options: LoadOptions) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK):  # a pipe does not say how long it is
        chunks.append(chunk)
        size += len(chunk)
        _check_size(size, label, options)
    return b"".join(chunks)


def _check_size(size: int, label: str, options: LoadOptions) -> None:
    if size > options.max_file_bytes:
        raise UserError(
            f"{label}: the file is larger than the limit of {options.max_file_bytes:,} bytes. "
            "Raise --max-file-bytes."
        )
