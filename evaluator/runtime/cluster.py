"""Runs tasks on a Dask cluster. There too a task only steers a worker process of ours."""

import hashlib
import io
import os
import pickle
import secrets
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.executor import jobs_on
from hloeval.evaluator.runtime.turns import MachineTurns
from hloeval.evaluator.runtime.worker import Limits, Worker

try:
    import distributed
except ImportError:
    raise UserError("--scheduler needs Dask: pip install 'hloeval[distributed]'.") from None

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.02


class ClusterExecutor:
    """A file that an item names by a Path travels with it. Dask redoes a lost worker's tasks."""

    def __init__(self, address: str, limits: Limits, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._limits, self._session = limits, secrets.token_hex(8)
        self._is_accelerated = False
        try:
            self._client = distributed.Client(
                address, timeout=min(_CONNECT_SECONDS, limits.timeout), set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UserError(
                f"no Dask scheduler answers at {address!r}: {error}. "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        if not self._client.nthreads():
            print(f"Waiting for workers to join {address}", file=sys.stderr)

    def run_on(self, backends: Iterable[str]) -> None:
        """On an accelerator, the threads of each Dask worker take turns with one worker of ours."""
        self._is_accelerated = jobs_on(backends, None) == 1

    def map(
        self, task: Callable[[Worker, Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer]]:
        sent: dict[str, Path] = {}
        pending = {
            self._client.submit(
                _run,
                self._session,
                self._limits,
                self._is_accelerated,
                _packed_with_files((task, item), sent),
                pure=False,
            ): item
            for item in items
        }
        try:
            finished = distributed.as_completed(list(pending), loop=self._client.loop)
            while pending and time.monotonic() < self._deadline:
                if not finished.has_ready():
                    time.sleep(_POLL_SECONDS)
                    continue
                future = next(finished)
                yield pending.pop(future), _unpacked(_answer(future), sent.__getitem__)
        finally:
            with suppress(Exception):  # the scheduler may be gone
                self._client.cancel(list(pending))

    def close(self) -> None:
        with suppress(Exception):
            self._client.run(_end_session, self._session, on_error="ignore")
        self._client.close()


def _answer(future: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        raise WorkerFailure("crash", "", "the cluster lost every worker that took a task") from None
    except distributed.client.FutureCancelledError as error:
        raise WorkerFailure("crash", "", f"the cluster gave up a task: {error.reason}") from None
    except ModuleNotFoundError as error:
        raise UserError(f"a worker of the cluster lacks {error.name}. Install it there.") from None


def _packed(value: object, stand_in: Callable[[Path], object]) -> bytes:
    """A pickle in which each path is replaced by its stand-in, unless that is None."""

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> object:
            return stand_in(value) if isinstance(value, Path) else None

    stream = io.BytesIO()
    Packer(stream).dump(value)
    return stream.getvalue()


def _unpacked(packed: bytes, path_of: Callable[[Any], Path]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, stand_in: object) -> Path:
            return path_of(stand_in)

    return Unpacker(io.BytesIO(packed)).load()


def _packed_with_files(value: object, sent: dict[str, Path]) -> bytes:
    """`sent` gains the files by their names on the cluster, by which an answer refers to them."""

    def name_and_content(path: Path) -> tuple[str, bytes] | None:
        if not path.is_file():
            return None
        # Neighbours stay neighbours, so that one plugin can import another.
        name = f"{hashlib.sha256(bytes(path.resolve().parent)).hexdigest()[:12]}/{path.name}"
        sent[name] = path
        try:
            return name, path.read_bytes()
        except OSError:
            return None

    return _packed(value, name_and_content)


# All that follows runs in the processes of Dask's workers.


class _Session:
    """The files and the worker processes of one command. Plugins make them unfit for another."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="hloeval-"))
        self.workers: dict[int, Worker] = {}
        self.running = 0
        self.accelerator = threading.Lock()

    def stored(self, file: tuple[str, bytes]) -> Path:
        path = self.folder / file[0]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(file[1])
        return path

    def name_of(self, path: Path) -> str | None:
        return str(path.relative_to(self.folder)) if self.folder in path.parents else None

    def end(self) -> None:
        for worker in self.workers.values():
            worker.close()
        shutil.rmtree(self.folder, ignore_errors=True)


_sessions: dict[str, _Session] = {}
_lock = threading.Lock()


def _run(name: str, limits: Limits, is_accelerated: bool, packed: bytes) -> bytes:
    with _lock:
        for other in [key for key, each in _sessions.items() if key != name and not each.running]:
            _sessions.pop(other).end()  # a command that was killed never ends its own
        session = _sessions[name] = _sessions.get(name) or _Session()
        task, item = _unpacked(packed, session.stored)
        owner = 0 if is_accelerated else threading.get_ident()
        worker = session.workers.setdefault(owner, Worker(limits, _turns()))
        session.running += 1
    try:
        with session.accelerator if is_accelerated else nullcontext():
            return _packed(task(worker, item), session.name_of)
    finally:
        with _lock:
            session.running -= 1


def _turns() -> MachineTurns:
    """Shared by all of this user's Dask workers on the machine, so that a timing has it alone."""
    folder = Path(tempfile.gettempdir(), f"hloeval-turns-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return MachineTurns(folder)


def _end_session(name: str) -> None:
    with _lock:
        if session := _sessions.pop(name, None):
            session.end()
