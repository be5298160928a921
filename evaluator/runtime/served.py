"""A module that another process compiles and runs: under other XLA_FLAGS, or with another jaxlib.

Use it in a worker. That ends the process with itself, and holds it to its limits.
"""

import atexit
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hloeval.common.dtypes import Array
from hloeval.evaluator.runtime import inside, server
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.executable import Executable, check_fits, first_line, prepared
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.runtime.xla_options import Compiler, inherited_flags
from hloeval.ir.context import portable_artifact

_OWN_ENVIRONMENT = ("PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")
"""These would give another interpreter this one's packages."""
_LOG_LINE = re.compile(r"[EF]\d{4} .*?\] (.*)")


class Server:
    """Runs `server.py`. Raises OSError if it cannot be started, and WorkerFailure if it dies."""

    def __init__(self, compiler: Compiler, backend: str) -> None:
        environment = dict(os.environ, XLA_FLAGS=_all_flags(compiler), TF_CPP_MIN_LOG_LEVEL="2")
        for name in _OWN_ENVIRONMENT if compiler.python else ():
            environment.pop(name, None)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        (reads, requests), (replies, writes) = os.pipe(), os.pipe()
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        words = [compiler.python or sys.executable, server.__file__, backend]
        try:
            self._process = subprocess.Popen(
                [*words, str(reads), str(writes)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=(reads, writes),
                env=environment,
            )
        finally:
            os.close(reads)
            os.close(writes)
        atexit.register(self.close)
        self._session = 0
        self.versions: dict[str, str] = {}
        self.renew()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def renew(self) -> None:
        """Start a fresh session. The earlier one's executables are gone."""
        inside.forget_child(self._session)
        with inside.stage("starting another XLA"):
            hello, _ = self.ask("renew" if self._session else None)
        self._session, self.versions = hello["pid"], hello["versions"]
        inside.count_child(self._session)

    def ask(
        self, request: str | None, parts: Sequence[bytes] = (), **arguments: object
    ) -> tuple[dict[str, Any], list[bytes]]:
        try:
            if request is not None:
                server.send(self._requests, {"request": request, **arguments}, parts)
            header, data = server.receive(self._replies)
        except (EOFError, BrokenPipeError):
            raise WorkerFailure("crash", inside.current_stage(), self._cause_of_death()) from None
        if "error" in header:
            raise BackendError(first_line(header["error"]))
        return header, data

    def close(self) -> None:
        inside.forget_child(self._session)
        atexit.unregister(self.close)
        for stream in (self._requests, self._replies, self._log):
            with suppress(OSError):
                stream.close()
        self._process.kill()
        self._process.wait()

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        self._log.seek(0)
        lines = [line.strip() for line in self._log.read().decode(errors="replace").splitlines()]
        self.close()
        number = -code if code < 0 else code - 128
        is_signal = number in signal.valid_signals()
        how = f"crashed ({signal.strsignal(number)})" if is_signal else f"exited with status {code}"
        # XLA logs the cause first, and Python prints it last.
        logged = [found[1] for line in lines if (found := _LOG_LINE.match(line))]
        words = logged[:1] or [x for x in lines if x and not x.startswith(("@", "***"))][-1:]
        return f"its process {how}" + "".join(f": {each[:500]}" for each in words)


_servers: dict[tuple[object, ...], Server] = {}


def fresh_server(compiler: Compiler, backend: str, role: Role) -> Server:
    """With a new session. Each role keeps its process, since importing JAX takes a second."""
    key = role, backend, compiler.python, _all_flags(compiler)
    if key in _servers and _servers[key].is_alive:
        _servers[key].renew()
        return _servers[key]
    for other in [other for other in _servers if other[0] is role]:
        _servers.pop(other).close()
    _servers[key] = Server(compiler, backend)
    return _servers[key]


def _all_flags(compiler: Compiler) -> str:
    def quoted(value: str) -> str:
        is_plain = re.fullmatch(r"[^\s'\"\\]*", value)
        return value if is_plain else '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'

    own = (f"--{name}={quoted(value)}" for name, value in compiler.flags)
    return " ".join([inherited_flags(), *own]).strip()


class ServedExecutable:
    """As `Executable`, but its server holds one set of arguments: the last that were put."""

    def __init__(
        self, text: str, backend: str, compiler: Compiler, role: Role, is_timed: bool = False
    ) -> None:
        """It ends the session of the last executable with this role."""
        server_ = self._server = fresh_server(compiler, backend, role)
        module = self._module = prepared(text, avoids_bugs=is_timed)  # a check must see them
        self._backend = backend
        is_checked_on_gpu = backend == "gpu" and not is_timed
        options = {
            **(Executable.GPU_OPTIONS if is_checked_on_gpu else {}),
            **dict(compiler.options),
        }
        settings = {"options": options, "uses_lapack": module.uses_lapack}
        try:
            facts, (hlo,) = server_.ask("compile", [module.text.encode()], **settings)
        except BackendError as refusal:  # StableHLO's text changes between versions
            try:
                artifact = portable_artifact(module.text, server_.versions["stablehlo"])
            except RuntimeError:
                raise refusal from None
            facts, (hlo,) = server_.ask("compile", [artifact], **settings)
        self.compile_seconds: float = facts["seconds"]
        self.memory_bytes: int = facts["memory"]
        self.hlo = hlo.decode()

    def put(self, arrays: Sequence[Array]) -> None:
        check_fits(self.memory_bytes, self._backend)
        types, parts = server.encoded(arrays)
        self._server.ask("put", parts, types=types)

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        self.put(arrays)
        tokens = sorted(self._module.token_results)
        header, parts = self._server.ask("run", tokens=tokens)
        return server.decoded(header["types"], parts)

    def times(self, calls: int) -> list[float]:
        """The seconds of each of so many calls in a row."""
        times: list[float] = self._server.ask("time", calls=calls)[0]["times"]
        return times
