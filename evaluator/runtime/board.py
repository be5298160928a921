"""Shared memory in which a worker shows its stages, and where the command looks now and then.

A check enters tens of thousands of stages. A message for each would wake the command each time.
Imports no JAX.
"""

import mmap
import pickle
import struct
import zlib
from typing import NamedTuple

from hloeval.evaluator.runtime.stages import Stage

SIZE = 2**16
_HEADER = struct.Struct("II")


class Posting(NamedTuple):
    """The innermost stage."""

    name: Stage
    timeout: float | None
    """None is the worker's own limit."""
    start: float
    """By `time.monotonic`, and moved on by the time that the stages within it took."""
    children: tuple[int, ...] = ()
    """The processes that compile and run for the worker. Their memory counts as its own."""


class Board:
    def __init__(self, descriptor: int) -> None:
        """The file must have the length SIZE."""
        self._memory = mmap.mmap(descriptor, SIZE)

    def post(self, posting: Posting) -> None:
        data = pickle.dumps(tuple(posting))
        record = _HEADER.pack(len(data), zlib.crc32(data)) + data
        self._memory[: len(record)] = record

    def read(self) -> Posting | None:
        """None while a posting is half written."""
        length, checksum = _HEADER.unpack_from(self._memory)
        data = self._memory[_HEADER.size : _HEADER.size + length]
        return Posting(*pickle.loads(data)) if data and zlib.crc32(data) == checksum else None
