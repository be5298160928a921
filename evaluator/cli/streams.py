"""Standard output and error that write all that they are given, or say why not."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from hloeval.common.errors import UserError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Descriptor(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # What is still buffered would fail again when Python flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if isinstance(error, BrokenPipeError):
                raise
            raise UserError(f"cannot write {self.name}: {error.strerror}.") from None


def guard_standard_streams() -> None:
    # A closed stream is None. A descriptor that is open for reading refuses writes as that would.
    sys.stdout = _guarded(sys.stdout or open(os.devnull), "standard output")  # noqa: PTH123, SIM115
    if sys.stderr is not None:
        sys.stderr = _guarded(sys.stderr, "standard error")


def _guarded(stream: TextIO, name: str) -> TextIO:
    """Always buffered: under PYTHONUNBUFFERED, Python drops the rest of a short write."""
    descriptor = _Descriptor(os.dup(stream.fileno()), "w")
    descriptor.name = name
    return io.TextIOWrapper(
        io.BufferedWriter(descriptor),
        stream.encoding,
        "backslashreplace",  # a name or a µ must not break an ASCII pipe
        line_buffering=bool(stream.line_buffering or getattr(stream, "write_through", False)),
    )
