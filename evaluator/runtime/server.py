"""Compiles, runs and times modules for another process. `served.py` starts it as a script.

It runs in environments that have only jax and NumPy, of any age. So it imports nothing of hloeval's
and needs only Python 3.9. A message is JSON, followed by raw bytes: pickles of arrays do not cross
NumPy's versions.

The process imports JAX and never uses it. Each session is a fork with a backend of its own, so
that a timing can start afresh without paying for the import again.
"""

from __future__ import annotations

import ctypes
import gc
import json
import os
import platform
import signal
import struct
import sys
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

_LENGTH = struct.Struct("<Q")
_PR_SET_PDEATHSIG = 1
_RENEW = 75
"""The exit status of a session that asks for another."""
Reply = tuple[dict[str, Any], list[bytes]]
OVERWRITES = "it overwrites its arguments"
_EMPTY = "func.func @main(%x: tensor<f32>) -> tensor<f32> {\n  return %x : tensor<f32>\n}"


def send(stream: IO[bytes], header: dict[str, Any], parts: Sequence[bytes] = ()) -> None:
    head = json.dumps({**header, "sizes": [len(part) for part in parts]}).encode()
    for part in (_LENGTH.pack(len(head)) + head, *parts):
        stream.write(part)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[dict[str, Any], list[bytes]]:
    """Raises EOFError."""

    def read(size: int) -> bytes:
        if len(data := stream.read(size)) < size:
            raise EOFError
        return data

    header = json.loads(read(_LENGTH.unpack(read(_LENGTH.size))[0]))
    return header, [read(size) for size in header.pop("sizes")]


def encoded(arrays: Sequence[Any]) -> tuple[list[Any], list[bytes]]:
    return [[array.dtype.name, array.shape] for array in arrays], [x.tobytes() for x in arrays]


def decoded(types: Sequence[Any], parts: Sequence[bytes]) -> list[Any]:
    """NumPy knows names such as bfloat16 once JAX is imported."""
    import numpy as np

    return [np.frombuffer(parts[n], name).reshape(shape) for n, (name, shape) in enumerate(types)]


def checksums(buffers: Sequence[Any]) -> list[int]:
    """Without copy-insertion XLA can give the right results, and overwrite its arguments."""
    import numpy as np

    return [zlib.crc32(np.asarray(buffer).tobytes()) for buffer in buffers]


class Session:
    """Holds one module and its arguments. Each public method answers one request."""

    def __init__(self, backend: str) -> None:
        import jax

        self._device = jax.devices(backend)[0]
        self._loaded: Any = None
        self._buffers: list[Any] = []
        self._compiled(_EMPTY, {})  # a process's first compilation also sets LLVM up

    def compile(self, parts: list[bytes], options: dict[str, Any], uses_lapack: bool) -> Reply:
        import jax
        import numpy as np

        if uses_lapack:  # its calls segfault until it is loaded, which lowering one does
            jax.jit(jax.numpy.linalg.cholesky).lower(np.eye(2, dtype=np.float32))
        start = time.perf_counter()
        loaded = self._loaded = self._compiled(parts[0], options)
        seconds = time.perf_counter() - start
        stats = loaded.get_compiled_memory_stats()
        planned = stats.argument_size_in_bytes + stats.output_size_in_bytes
        memory = planned + stats.temp_size_in_bytes - stats.alias_size_in_bytes
        hlo = "\n".join(module.to_string() for module in loaded.hlo_modules())
        return {"seconds": seconds, "memory": memory}, [hlo.encode()]

    def put(self, parts: list[bytes], types: list[Any]) -> Reply:
        import jax

        self._buffers = []
        arrays = decoded(types, parts)
        self._buffers = [jax.device_put(x, self._device).block_until_ready() for x in arrays]
        return {}, []

    def run(self, parts: list[bytes], tokens: list[int]) -> Reply:
        import numpy as np

        before = checksums(self._buffers)
        outputs = enumerate(self._called())
        if checksums(self._buffers) != before:
            raise RuntimeError(OVERWRITES)
        types, data = encoded(
            [np.zeros(0, bool) if n in tokens else np.asarray(x) for n, x in outputs]
        )
        return {"types": types}, data

    def time(self, parts: list[bytes], calls: int) -> Reply:
        """The clock runs here, so the pipe is no part of any time."""
        times = []
        for _ in range(calls):
            start = time.perf_counter()
            self._called()
            times.append(time.perf_counter() - start)
        return {"times": times}, []

    def _called(self) -> list[Any]:
        outputs: list[Any] = self._loaded.execute(self._buffers)
        for output in outputs:
            output.block_until_ready()
        return outputs

    def _compiled(self, module: str | bytes, overrides: dict[str, Any]) -> Any:
        from jax._src.compiler import get_compile_options

        client = self._device.client
        options = get_compile_options(1, 1, env_options_overrides=overrides)
        if hasattr(client, "compile_and_load"):
            return client.compile_and_load(module, [self._device], options)
        return client.compile(module, options)


def _versions() -> dict[str, str]:
    import jax
    import jaxlib.version
    import numpy as np
    from jaxlib.mlir.dialects import stablehlo

    return {
        "python": platform.python_version(),
        "jax": jax.__version__,
        "jaxlib": jaxlib.version.__version__,
        "numpy": np.__version__,
        "stablehlo": stablehlo.get_current_version(),
    }


def _serve(requests: IO[bytes], replies: IO[bytes], backend: str) -> int:
    session = Session(backend)
    gc.disable()  # a collection would land in some call's time
    send(replies, {"pid": os.getpid(), "versions": _versions()})
    with suppress(EOFError):
        while True:
            header, parts = receive(requests)
            if (name := header.pop("request")) == "renew":
                return _RENEW
            try:
                reply = getattr(session, name)(parts, **header)
            except Exception as error:
                reply = {"error": str(error).strip() or type(error).__name__}, []
            send(replies, *reply)
    return 0


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main(backend: str, descriptors: Sequence[int]) -> None:
    _end_with_parent()
    import jax

    jax.config.update("jax_enable_x64", True)  # otherwise 64-bit values are narrowed silently
    if backend == "cpu":
        jax.config.update("jax_platforms", "cpu")
    if "jax_cpu_enable_async_dispatch" in jax.config.values:  # as in hloeval's own workers
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    requests, replies = os.fdopen(descriptors[0], "rb"), os.fdopen(descriptors[1], "wb")
    _versions()  # its imports are then shared by all sessions
    status = _RENEW
    while status == _RENEW:
        if (pid := os.fork()) == 0:
            _end_with_parent()
            os._exit(_serve(requests, replies, backend))
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os._exit(128 - status if status < 0 else status)  # as a shell reports a signal


if __name__ == "__main__":
    if sys.path and os.path.dirname(os.path.realpath(__file__)) == sys.path[0]:  # noqa: PTH120
        del sys.path[0]  # the files beside this one must not stand in for a library's
    main(sys.argv[1], [int(each) for each in sys.argv[2:]])
