"""A worker's own side: its loop, and what code running there can ask of the command.

Outside a worker `stage` and `alone` do nothing, so the same code also runs in-process.
"""

import os
import pickle
import resource
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from hloeval.evaluator.runtime import transfer
from hloeval.evaluator.runtime.board import Board, Posting
from hloeval.evaluator.runtime.errors import RemoteError
from hloeval.evaluator.runtime.stages import Stage

_connection: Connection | None = None
_board: Board | None = None
_posting = Posting("", None, 0.0)
_memory_limit: int | None = None
_scratch: Path | None = None
_is_alone = False
_children: tuple[int, ...] = ()


@contextmanager
def stage(name: Stage, timeout: float | None = None) -> Iterator[None]:
    """Name the work ("compiling the candidate") for a WorkerFailure, and time it on its own.

    A stage has `timeout` seconds, by default the worker's limit. Meanwhile the clock of the
    enclosing stage stands still.
    """
    outer, start = _posting, time.monotonic()
    _post(Posting(name, timeout, start))
    try:
        yield
    finally:
        _post(outer._replace(start=outer.start + time.monotonic() - start))


@contextmanager
def alone() -> Iterator[None]:
    """Wait until no other worker is busy, and keep it so. Every timing runs within this."""
    global _is_alone
    if _connection is None or _is_alone:
        yield
        return
    _ask(_connection, "alone")
    _is_alone = True
    try:
        yield
    finally:
        _is_alone = False
        _ask(_connection, "together")


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Unlike one of `tempfile`, it is removed even if the worker is killed."""
    if _scratch is not None:
        _scratch.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory("", "hloeval-", _scratch, ignore_cleanup_errors=True) as name:
        yield Path(name)


def current_stage() -> Stage:
    return _posting.name


def count_child(pid: int) -> None:
    """Have this process's memory counted against the worker's limit."""
    global _children
    _children = (*_children, pid)
    _post(_posting)


def forget_child(pid: int) -> None:
    global _children
    _children = tuple(child for child in _children if child != pid)
    _post(_posting)


def memory_limit() -> int:
    """Bytes that this process may use."""
    return _memory_limit or int(psutil.virtual_memory().total)


def serve(descriptor: int, board: int) -> None:
    global _board, _connection, _memory_limit, _scratch
    _board = Board(board)
    os.close(board)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    connection = _connection = Connection(descriptor)
    os.register_at_fork(after_in_child=_disconnect)
    while True:
        try:
            folder, sys.path[:], environment, _memory_limit, _scratch, *call = connection.recv()
            message = transfer.received(connection, *call)
        except EOFError:
            return
        _post(Posting("", None, time.monotonic()))
        try:
            os.chdir(folder)
            os.environ.pop("XLA_FLAGS", None)  # the caller may have removed them since
            os.environ.update(environment)
            kind, reply = "return", transfer.packed(_called(*transfer.unpacked(message)))
        except BaseException as error:  # a user's code may call sys.exit
            kind, reply = "raise", transfer.packed(_portable(error))
        if connection.closed:  # this is a fork of the worker, which must not answer too
            os._exit(0)
        sys.stdout.flush()
        sys.stderr.flush()
        transfer.send(connection, (kind,), reply)
        del message, reply  # their shared memory is freed when no process maps it


def _called(function: Callable[..., object], arguments: Any, keywords: Any) -> object:
    return function(*arguments, **keywords)


def _disconnect() -> None:
    global _board, _connection
    if _connection is not None:
        _connection.close()
    _board = _connection = None


def _post(posting: Posting) -> None:
    global _posting
    if _board is not None:
        _board.post(posting._replace(children=_children) if _children else posting)
        _posting = posting


def _ask(connection: Connection, wish: str) -> None:
    with stage("waiting for its turn", inf):
        connection.send((wish,))
        connection.recv()


def _portable(error: BaseException) -> Exception:
    """A copy that the command can unpickle without importing JAX or a user's code."""
    copy: Exception = RemoteError(f"{type(error).__name__}: {error}")
    if isinstance(error, Exception) and type(error).__module__.startswith(("hloeval", "builtins")):
        try:
            copy = pickle.loads(pickle.dumps(error))
        except Exception as cause:
            copy.add_note(f"It could not be pickled: {cause}")
    copy.add_note("In the worker:\n" + "".join(traceback.format_exception(error)))
    return copy
