"""A reusable process with a time-out and a memory cap. Imports no JAX."""

import os
import secrets
import shutil
import signal
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

import psutil

from hloeval.evaluator.runtime import board, forkserver, transfer
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.stages import REWRITING, Stage
from hloeval.evaluator.runtime.turns import ProcessTurns, Turns

P = ParamSpec("P")
T = TypeVar("T")

_POLL_SECONDS = 0.2
_PROCESS_TURNS = ProcessTurns()
os.register_at_fork(after_in_child=_PROCESS_TURNS.reset)


def _default_memory() -> int:
    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # a container may have less than the machine
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total // 2


@dataclass(frozen=True)
class Limits:
    timeout: float = 60.0
    """Seconds for each stage, and for what a call does outside any stage."""
    memory: int = field(default_factory=_default_memory)
    """Resident bytes. Address space is no measure: XLA reserves far more than it uses."""


class Worker:
    """Starts on the first call, and again after a failure. For one thread at a time."""

    def __init__(self, limits: Limits | None = None, turns: Turns = _PROCESS_TURNS) -> None:
        self.limits = limits or Limits()
        self.turns = turns
        self._process: _Process | None = None
        self._closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run an importable function in the worker. Raises what it raises, or WorkerFailure."""
        call = transfer.packed((function, arguments, keywords))
        self.turns.join(self)
        try:
            process = self._started()
            kind, value = process.call(call, self)
        except BaseException:
            self.restart()
            raise
        finally:
            self.turns.leave(self)
        if kind == "raise":
            raise value
        result: T = value
        return result

    def restart(self) -> None:
        """End the process. The next call gets a fresh one."""
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            process.end()

    def close(self) -> None:
        """End the process for good. Another thread may call this to cut a call short."""
        self._closed = True
        self.restart()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _started(self) -> "_Process":
        # Dying while idle, or memory that earlier calls kept, is no fault of the coming call.
        old = self._process
        if old is not None and (old.connection.poll() or old.memory() > self.limits.memory / 2):
            self.restart()
        with self._lock:
            if self._closed:
                raise InterruptedError("the worker was closed")
            self._process = self._process or _Process()
            return self._process


_running: set["_Process"] = set()


def running_stages() -> list[str]:
    """What each busy worker of this process is doing, for a progress bar."""
    return [str(name) for process in list(_running) if (name := process.stage)]


def _resident(pid: int) -> int:
    with suppress(psutil.Error):  # it may have ended since it was listed
        return int(psutil.Process(pid).memory_info().rss)
    return 0


class _Process:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        # The worker makes this folder if it needs one, and cannot remove it when it is killed.
        self._scratch = Path(tempfile.gettempdir(), f"hloeval-{secrets.token_hex(8)}")
        self._remove_scratch = weakref.finalize(self, shutil.rmtree, self._scratch, True)
        self._server = forkserver.client()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(board.SIZE)
            self._board = board.Board(shared.fileno())
            self._pid = self._server.fork(theirs.fileno(), self._log.fileno(), shared.fileno())
        self._exit_code: int | None = None
        self._next_look = 0.0
        self._lock = threading.Lock()

    def __del__(self) -> None:
        self._log.close()

    @property
    def stage(self) -> Stage:
        posting = self._board.read()
        return posting.name if posting else ""

    def call(self, call: transfer.Message, worker: Worker) -> tuple[str, Any]:
        limits, turns = worker.limits, worker.turns
        self._board.post(board.Posting("", None, time.monotonic()))
        _running.add(self)
        try:
            setting = Path.cwd(), sys.path, dict(os.environ), limits.memory, self._scratch
            transfer.send(self.connection, setting, call)
            while True:
                match self._receive(limits):
                    case (("alone" | "together") as wish,):
                        (turns.be_alone if wish == "alone" else turns.join)(worker)
                        self.connection.send(None)
                    case (kind, *reply):
                        message = transfer.received(self.connection, *reply)
                        sys.stderr.write(self._printed())
                        return kind, transfer.unpacked(message)
        except (EOFError, ConnectionError):
            raise WorkerFailure("crash", self.stage, self._cause_of_death()) from None
        finally:
            _running.remove(self)

    def end(self) -> int:
        with self._lock:
            if self._exit_code is None:
                self._exit_code = -signal.SIGKILL
                with suppress(OSError):
                    self._exit_code = self._server.end(self._pid)
                self._remove_scratch()
            return self._exit_code

    def _receive(self, limits: Limits) -> Any:
        while True:
            ready = self.connection.poll(min(_POLL_SECONDS, limits.timeout))
            if (now := time.monotonic()) >= self._next_look:
                self._next_look = now + _POLL_SECONDS
                self._check_memory(limits.memory)
            if ready:
                return self.connection.recv()
            if posting := self._board.read():
                allowed = limits.timeout if posting.timeout is None else posting.timeout
                # After Ctrl-Z, the answer may have come while this process stood still.
                if now - posting.start >= allowed and not self.connection.poll():
                    cause = f"no end after {allowed:g} s. --timeout raises this limit."
                    raise WorkerFailure("timeout", posting.name, cause)

    def memory(self) -> int:
        posting = self._board.read()
        pids = {self._pid, *(posting.children if posting else ())}
        # Listing processes takes milliseconds, and only an optimizer starts any unannounced.
        if posting and posting.name == REWRITING:
            with suppress(psutil.Error):
                pids.update(each.pid for each in psutil.Process(self._pid).children(recursive=True))
        return sum(map(_resident, pids))

    def _check_memory(self, limit: int) -> None:
        if self.memory() > limit:
            cause = f"used more than {limit / 2**30:.3g} GiB. --max-memory raises this limit."
            raise WorkerFailure("memory", self.stage, cause)

    def _printed(self) -> str:
        self._log.seek(0)
        text = self._log.read().decode(errors="replace")
        self._log.seek(0)  # the worker shares this position
        self._log.truncate()
        return text

    def _cause_of_death(self) -> str:
        code = self.end()
        how = f"crashed ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
        # XLA's last words come before its stack trace, whose lines start with @ or ***.
        lines = [line.strip() for line in self._printed().splitlines()]
        words = [line for line in lines if line and not line.startswith(("@", "***"))]
        return f"the worker {how}" + (f": {words[-1][:500]}" if words else "")
