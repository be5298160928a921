"""A worker's own side: its loop, and what code running there can ask of the command.

Outside a worker `stage` and `alone` do nothing, so the same code also runs in-process.
"""

import os
import pickle
import resource
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import psutil

from hloeval.evaluator.runtime.errors import RemoteError
from hloeval.evaluator.runtime.stages import Stage

_connection: Connection | None = None
_memory_limit: int | None = None
_is_alone = False


@contextmanager
def stage(name: Stage, timeout: float | None = None) -> Iterator[None]:
    """Name the work ("compiling the candidate") for a WorkerFailure, and time it on its own.

    A stage has `timeout` seconds, by default the worker's limit. Meanwhile the clock of the
    enclosing stage stands still.
    """
    _tell("enter", name, timeout)
    try:
        yield
    finally:
        _tell("leave")


@contextmanager
def alone() -> Iterator[None]:
    """Wait until no other worker is busy, and keep it so. Every timing runs within this."""
    global _is_alone
    if _connection is None or _is_alone:
        yield
        return
    _tell("alone")
    _connection.recv()
    _is_alone = True
    try:
        yield
    finally:
        _is_alone = False
        _tell("together")
        _connection.recv()


def memory_limit() -> int:
    """Bytes that this process may use."""
    return _memory_limit or int(psutil.virtual_memory().total)


def serve(descriptor: int) -> None:
    global _connection, _memory_limit
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _connection = Connection(descriptor)
    while True:
        try:
            folder, sys.path[:], environment, _memory_limit, call = _connection.recv()
        except EOFError:
            return
        try:
            os.chdir(folder)
            os.environ.update(environment)
            function, arguments, keywords = pickle.loads(call)
            reply = pickle.dumps(("return", function(*arguments, **keywords)))
        except BaseException as error:  # a user's code may call sys.exit
            reply = pickle.dumps(("raise", _portable(error)))
        sys.stdout.flush()
        sys.stderr.flush()
        _connection.send_bytes(reply)


def _tell(*message: object) -> None:
    if _connection is not None:
        _connection.send(message)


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
