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
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.turns import MachineTurns
from hloeval.evaluator.runtime.worker import Limits, Worker

try:
    import distributed
except ImportError:
    raise UserError("--scheduler needs Dask: pip install 'hloeval[distributed]'.") from None

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_CONNECT_SECONDS = 10


class ClusterExecutor:
    """A file that an item names by a Path travels with it. Dask redoes a lost worker's tasks."""

    def __init__(self, address: str, limits: Limits) -> None:
        self._limits, self._session = limits, secrets.token_hex(8)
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

    def map(
        self, task: Callable[[Worker, Item], Answer], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Answer]]:
        pending = {
            self._client.submit(
                _run, self._session, self._limits, _packed((task, item)), pure=False
            ): item
            for item in items
        }
        try:
            for future in distributed.as_completed(list(pending), loop=self._client.loop):
                yield pending.pop(future), _answer(future)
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


class _Packer(pickle.Pickler):
    def persistent_id(self, value: object) -> tuple[str, bytes] | None:
        if not isinstance(value, Path) or not value.is_file():
            return None
        # Neighbours stay neighbours, so that one plugin can import another.
        folder = hashlib.sha256(bytes(value.resolve().parent)).hexdigest()[:12]
        try:
            return f"{folder}/{value.name}", value.read_bytes()
        except OSError:
            return None


def _packed(value: object) -> bytes:
    stream = io.BytesIO()
    _Packer(stream).dump(value)
    return stream.getvalue()


# All that follows runs in the processes of Dask's workers.


class _Session:
    """The files and the worker processes of one command. Plugins make them unfit for another."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="hloeval-"))
        self.workers: dict[int, Worker] = {}
        self.running = 0

    def unpack(self, packed: bytes) -> Any:
        folder = self.folder

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, file: tuple[str, bytes]) -> Path:
                path = folder / file[0]
                if not path.exists():
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(file[1])
                return path

        return Unpacker(io.BytesIO(packed)).load()

    def end(self) -> None:
        for worker in self.workers.values():
            worker.close()
        shutil.rmtree(self.folder, ignore_errors=True)


_sessions: dict[str, _Session] = {}
_lock = threading.Lock()


def _run(name: str, limits: Limits, packed: bytes) -> Any:
    with _lock:
        for other in [key for key, each in _sessions.items() if key != name and not each.running]:
            _sessions.pop(other).end()  # a command that was killed never ends its own
        session = _sessions[name] = _sessions.get(name) or _Session()
        task, item = session.unpack(packed)
        worker = session.workers.setdefault(threading.get_ident(), Worker(limits, _turns()))
        session.running += 1
    try:
        return task(worker, item)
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
