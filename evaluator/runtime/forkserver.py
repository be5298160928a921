"""A process that has imported JAX, never uses it, and forks workers.

Forking after XLA has run hangs the child, and importing JAX afresh takes seconds. The server of
`multiprocessing` does not fit: it runs the caller's main script again, cannot start from a
daemonic process such as a Dask worker, and leaves a busy child running when its parent is killed.
This one kills the workers of a client as soon as that client's socket closes.
"""

import atexit
import ctypes
import gc
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module

_NUMBER = struct.Struct("q")
_FORK = 0  # any other request is the id of a worker to end
_PR_SET_PDEATHSIG = 1
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from hloeval.evaluator.runtime.forkserver import serve; serve(int(sys.argv[1]))"
)
_PRELOADED = (  # none of them may use XLA as it loads
    "hloeval.evaluator.runtime.executable",
    "hloeval.evaluator.equivalence.check",
    "hloeval.passes.driver",
    "hloeval.programs.load",
)
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # workers share a GPU
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, which disturbs timings
}


class Client:
    def __init__(self, link: socket.socket) -> None:
        self.link, self.alive = link, True
        self._lock = threading.Lock()

    def fork(self, connection: int, log: int, board: int) -> int:
        """Start a worker that talks, prints and posts its stages on these; return its id."""
        return self._ask(_FORK, [connection, log, board])

    def end(self, pid: int) -> int:
        """Kill a worker with all that it started; return its exit code, negative for a signal."""
        return self._ask(pid, [])

    def _ask(self, request: int, descriptors: list[int]) -> int:
        with self._lock:
            try:
                socket.send_fds(self.link, [_NUMBER.pack(request)], descriptors)
                if answer := self.link.recv(_NUMBER.size, socket.MSG_WAITALL):
                    return int(_NUMBER.unpack(answer)[0])
                raise ConnectionError("the process that starts workers has ended")
            except BaseException:  # an answer may be pending, so the link is of no further use
                self.alive = False
                self.link.close()
                raise


_client: Client | None = None
_starting = threading.Lock()


def client() -> Client:
    """This process's link to the server. The first call starts it, and does not wait for it."""
    global _client
    with _starting:
        if _client is None or not _client.alive:
            ours, theirs = socket.socketpair()
            with theirs:
                server = subprocess.Popen(
                    [sys.executable, "-c", _START, str(theirs.fileno()), *sys.path],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=_ENVIRONMENT | dict(os.environ),
                    start_new_session=True,  # it must survive Ctrl-C to end the workers
                )
            _client = Client(ours)
            atexit.register(_stop, server, _client)
        return _client


def _leave_to_parent() -> None:
    """A forked process starts its own server. On a shared link, answers would go astray."""
    global _client, _starting
    if _client is not None:
        _client.alive = False
        _client.link.close()
    _client, _starting = None, threading.Lock()
    atexit.unregister(_stop)


os.register_at_fork(after_in_child=_leave_to_parent)


def _stop(server: subprocess.Popen[bytes], link: Client) -> None:
    link.link.close()
    server.terminate()
    server.wait()


def serve(descriptor: int) -> None:
    first = socket.socket(fileno=descriptor)
    first.set_inheritable(False)
    for name in _PRELOADED:
        import_module(name)
    backends = import_module("hloeval.common.backends")
    backends.defer_accelerators()
    backends.dispatch_inline()
    gc.freeze()
    workers: dict[socket.socket, set[int]] = {first: set()}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while first in workers:
            for link in select.select(list(workers), [], [])[0]:
                try:
                    _answer(link, workers)
                except (ConnectionError, struct.error):
                    while workers[link]:
                        _end(workers[link].pop())
                    del workers[link]
                    link.close()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for pid in set().union(*workers.values()):
            _end(pid)
        os._exit(0)


def _answer(link: socket.socket, workers: dict[socket.socket, set[int]]) -> None:
    data, descriptors, _, _ = socket.recv_fds(link, _NUMBER.size, 3)
    (request,) = _NUMBER.unpack(data)
    if request != _FORK:
        answer = _end(request)
        workers[link].discard(request)
    else:
        ours, theirs = socket.socketpair()  # so that a worker can have workers of its own
        if (answer := os.fork()) == 0:
            for other in (*workers, ours):
                other.close()
            _become_worker(theirs, *descriptors)
        theirs.close()
        for received in descriptors:
            os.close(received)
        workers[link].add(answer)
        workers[ours] = set()
    link.sendall(_NUMBER.pack(answer))


def _end(pid: int) -> int:
    for kill in (os.kill, os.killpg):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    with suppress(ChildProcessError):
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return -signal.SIGKILL


def _become_worker(link: socket.socket, connection: int, log: int, board: int) -> None:
    global _client
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.setsid()
        if sys.platform == "linux":  # in case the server itself is killed
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        os.set_inheritable(connection, False)
        _client = Client(link)
        import_module("hloeval.evaluator.runtime.inside").serve(connection, board)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
