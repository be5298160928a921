"""Messages between the command and a worker. Large arrays go in shared memory.

A model's weights cross several times in one evaluation. They are copied once, and then each process
maps the same pages. They are read-only from then on. Imports no JAX.
"""

import io
import mmap
import os
import pickle
import sys
import tempfile
import weakref
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

_LARGE, _ALIGNMENT = 2**20, 64
"""With that alignment, XLA uses an array where it lies."""


class _Region(mmap.mmap):
    descriptor: int

    @classmethod
    def of(cls, descriptor: int) -> "_Region":
        """Takes the descriptor over."""
        region = cls(descriptor, 0, access=mmap.ACCESS_READ)
        region.descriptor = descriptor
        weakref.finalize(region, os.close, descriptor)
        return region


class Message(NamedTuple):
    pickled: bytes
    regions: list[_Region | None]


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.regions: list[_Region | None] = [None]
        """The first is for the arrays that are in none yet."""
        self.new: io.BufferedRandom | None = None
        self._offsets: dict[int, tuple[Any, int]] = {}

    def persistent_id(self, value: Any) -> Any:
        np = sys.modules.get("numpy")
        if np is None or type(value) is not np.ndarray or value.nbytes < _LARGE:
            return None
        if value.dtype.hasobject:
            return None
        owner = value
        while isinstance(owner, np.ndarray):
            owner = owner.base
        region = owner.obj if isinstance(owner, memoryview) else owner
        if not isinstance(region, _Region) or not value.flags.c_contiguous:
            return 0, self._copied(value), value.shape, value.dtype
        if not any(each is region for each in self.regions):
            self.regions.append(region)
        number = next(n for n, each in enumerate(self.regions) if each is region)
        start = np.frombuffer(region, np.uint8).ctypes.data
        return number, value.ctypes.data - start, value.shape, value.dtype

    def _copied(self, array: Any) -> int:
        if id(array) not in self._offsets:
            self.new = self.new or _memory_file()
            offset = self.new.seek(-self.new.tell() % _ALIGNMENT, os.SEEK_CUR)
            self.new.write(array.ravel().view("u1"))
            self._offsets[id(array)] = array, offset
        return self._offsets[id(array)][1]


def _memory_file() -> io.BufferedRandom:
    if sys.platform == "linux":
        return os.fdopen(os.memfd_create("hloeval"), "w+b")
    return tempfile.TemporaryFile()


def packed(value: object) -> Message:
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump(value)
    if pickler.new is not None:
        with pickler.new as new:
            new.flush()
            pickler.regions[0] = _Region.of(os.dup(new.fileno()))
    return Message(file.getvalue(), pickler.regions)


class _Unpickler(pickle.Unpickler):
    def __init__(self, message: Message) -> None:
        super().__init__(io.BytesIO(message.pickled))
        self._regions = message.regions

    def persistent_load(self, place: Any) -> Any:
        import numpy as np

        number, offset, shape, dtype = place
        return np.ndarray(shape, dtype, self._regions[number], offset)


def unpacked(message: Message) -> Any:
    return _Unpickler(message).load()


def send(connection: Connection, header: tuple[Any, ...], message: Message) -> None:
    connection.send((*header, message.pickled, [each is not None for each in message.regions]))
    for region in message.regions:
        if region is not None:
            reduction.send_handle(connection, region.descriptor, 0)


def received(connection: Connection, pickled: bytes, has_regions: list[bool]) -> Message:
    """From the last two items of what `send` sent."""
    regions = [
        _Region.of(reduction.recv_handle(connection)) if has else None for has in has_regions
    ]
    return Message(pickled, regions)
