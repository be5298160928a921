"""One module, compiled through PJRT. Use it in a worker: XLA can crash or never return."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import jax
import numpy as np
from jax.extend.backend import get_compile_options
from jaxlib import lapack
from jaxlib.mlir import ir

from hloeval.common import backends
from hloeval.common.dtypes import DTYPES, Array, DType
from hloeval.common.errors import UserError
from hloeval.evaluator.runtime import inside
from hloeval.evaluator.runtime.errors import BackendError, MissingBackend, TooLarge
from hloeval.evaluator.runtime.hlo import canonical_hlo
from hloeval.evaluator.runtime.stand_ins import with_stand_ins
from hloeval.evaluator.runtime.starts import with_safe_starts
from hloeval.evaluator.runtime.xla_options import XlaValue
from hloeval.ir.context import context_for

Buffers: TypeAlias = list[jax.Array]
Signature: TypeAlias = list[tuple[tuple[int, ...], DType]]

_TOKEN = "!stablehlo.token"
_DONATION = ("tf.aliasing_output", "jax.buffer_donor")
_MODULE_ALIASES = "mhlo.input_output_alias"
_LAPACK_CALL = re.compile(r'[@"](lapack|blas)_')
_COMPILED = ContextVar[dict[object, tuple[Any, float]] | None]("compiled", default=None)


def share_compilations() -> None:
    """From now on, this thread compiles a module only once for the same options."""
    _COMPILED.set({})


def stop_sharing() -> bool:
    """Free the shared compilations. Returns whether there were any."""
    compiled = _COMPILED.get()
    _COMPILED.set(None)
    return bool(compiled)


@contextmanager
def shared_compilations() -> Iterator[None]:
    share_compilations()
    try:
        yield
    finally:
        stop_sharing()


def client_for(backend: str) -> Any:
    try:
        return backends.start(backend)
    except RuntimeError as error:
        raise MissingBackend(
            f"the backend {backend!r} is not available ({first_line(error)}). It needs the "
            "device and JAX's plugin for it, such as jax[cuda] or jax[tpu]; or use --backend cpu."
        ) from None


class Prepared(NamedTuple):
    """A module as it is handed to XLA."""

    text: str
    parameters: Signature
    token_results: set[int]
    has_widened_starts: bool

    @property
    def uses_lapack(self) -> bool:
        return _LAPACK_CALL.search(self.text) is not None


def prepared(text: str, avoids_bugs: bool) -> Prepared:
    text, parameters, token_results = _prepare(text)
    text, has_widened_starts = with_safe_starts(text) if avoids_bugs else (text, False)
    return Prepared(with_stand_ins(text), parameters, token_results, has_widened_starts)


def check_fits(planned: int, platform: str) -> None:
    """Raise TooLarge unless a run that plans so many bytes fits."""
    limit = inside.memory_limit()
    if platform == "cpu" and not 0 <= planned <= limit:
        raise TooLarge(
            f"running the module needs {planned / 2**30:,.1f} GiB, and the limit is "
            f"{limit / 2**30:,.1f} GiB. Use smaller shapes, or raise --max-memory."
        )


class Executable:
    """Runs `@main`. Tokens go in and come out as `bool[0]`; no argument is ever donated.

    Callbacks into Python get stand-ins. Equal inputs give equal outputs.
    """

    GPU_OPTIONS: ClassVar[dict[str, bool]] = {"xla_gpu_deterministic_ops": True}
    """Otherwise scatters add in whatever order their threads arrive."""
    _AVOIDS_BUGS: ClassVar[bool] = True

    def __init__(self, text: str, backend: str = "cpu", **xla_options: XlaValue) -> None:
        client = client_for(backend)
        self.device = client.devices()[0]
        module = prepared(text, self._AVOIDS_BUGS)
        text, self.parameters, self._token_results, self.has_widened_starts = module
        if module.uses_lapack:  # these calls segfault until LAPACK is loaded
            lapack.prepare_lapack_call("potrf_ffi", np.dtype("float32"))
        self._xla_options = sorted(xla_options.items())
        overrides: dict[str, Any] = xla_options
        if self.device.platform == "gpu":
            overrides = self.GPU_OPTIONS | overrides
        compiled, key = _COMPILED.get(), (text, backend, *sorted(overrides.items()))
        compiled = {} if compiled is None else compiled
        if key not in compiled:
            compiled[key] = _compile(client, text, overrides)
        self.loaded, self.compile_seconds = compiled[key]

    @cached_property
    def hlo(self) -> str:
        """The optimized HLO."""
        return str(self.loaded.get_hlo_text())

    @cached_property
    def fingerprint(self) -> str:
        """Equal for modules whose optimized HLO differs in names and locations only.

        Options count too: some, such as fast math, change the code that the same HLO becomes.
        """
        options = "".join(f"\n{name}={value}" for name, value in self._xla_options)
        return hashlib.sha256((canonical_hlo(self.hlo) + options).encode()).hexdigest()

    @cached_property
    def memory_bytes(self) -> int:
        """Arguments, results and temporaries, as XLA plans them."""
        stats = self.loaded.get_compiled_memory_stats()
        planned = stats.argument_size_in_bytes + stats.output_size_in_bytes
        return int(planned + stats.temp_size_in_bytes - stats.alias_size_in_bytes)

    def check_memory(self) -> None:
        """Raise TooLarge unless a run fits. Running does this too; call it before making inputs."""
        check_fits(self.memory_bytes, self.device.platform)

    def put(self, arrays: Sequence[Array]) -> Buffers:
        """Place arguments on the device. PJRT itself would take an i32 for an f32."""
        self.check_memory()
        given = [(array.shape, array.dtype) for array in arrays]
        if given != self.parameters:
            raise UserError(f"@main takes {_show(self.parameters)}, not {_show(given)}.")
        return [buffer.block_until_ready() for buffer in backends.placed(arrays, self.device)]

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        return self.outputs(self.put(arrays))

    def outputs(self, buffers: Buffers) -> list[Array]:
        outputs = self.run(buffers)
        return [
            np.zeros(0, np.bool_) if index in self._token_results else np.asarray(output)
            for index, output in enumerate(outputs)
        ]

    def run(self, buffers: Buffers) -> Buffers:
        """One call, waited for."""
        try:
            outputs: Buffers = self.loaded.execute(buffers)
            for output in outputs:
                output.block_until_ready()
        except (RuntimeError, ValueError) as error:
            raise BackendError(first_line(error)) from None
        return outputs

    def seconds(self, buffers: Buffers, calls: int = 1) -> float:
        """The mean wall time of `calls` calls in a row."""
        run = self.run
        start = time.perf_counter()
        for _ in range(calls):
            run(buffers)
        return (time.perf_counter() - start) / calls


class TimedExecutable(Executable):
    """Compiled as `jax.jit` would compile it: determinism makes a GPU slower."""

    GPU_OPTIONS: ClassVar[dict[str, bool]] = {}

    def reloaded(self) -> Self:
        """The same machine code at another address. Its `compile_seconds` are those of loading."""
        start, overrides = time.perf_counter(), dict[str, Any](self._xla_options)
        options = get_compile_options(1, 1, env_options_overrides=overrides)
        try:
            serialized, twin = self._serialized, copy(self)
            twin.loaded = self.device.client.deserialize_executable(
                serialized, [self.device], options
            )
        except (RuntimeError, ValueError) as error:
            raise BackendError(first_line(error)) from None
        twin.compile_seconds = time.perf_counter() - start
        return twin

    @cached_property
    def _serialized(self) -> bytes:
        """A twin inherits this, since XLA would serialize a loaded executable without its code."""
        return bytes(self.device.client.serialize_executable(self.loaded))


def _compile(client: Any, text: str, overrides: dict[str, Any]) -> tuple[Any, float]:
    """The loaded executable, and the seconds that it took."""
    options = get_compile_options(1, 1, env_options_overrides=overrides)
    start = time.perf_counter()
    try:
        loaded = client.compile_and_load(text, client.devices()[:1], options)
    except (RuntimeError, ValueError) as error:
        raise BackendError(first_line(error)) from None
    return loaded, time.perf_counter() - start


def _prepare(text: str) -> tuple[str, Signature, set[int]]:
    """The text without donation, which would delete inputs; its parameters; its token results."""
    with context_for(text):
        try:
            module = ir.Module.parse(text)
            main = ir.SymbolTable(module.operation)["main"]
        except ir.MLIRError as error:
            raise BackendError(" ".join(str(error).split())[:1000]) from None
        except KeyError:
            raise BackendError("the module has no function @main") from None
        signature = ir.FunctionType(main.attributes["function_type"].value)
        parameters = [_parameter(type_) for type_ in signature.inputs]
        tokens = {index for index, type_ in enumerate(signature.results) if str(type_) == _TOKEN}
        if any(name in text for name in (*_DONATION, _MODULE_ALIASES)):
            _drop_donation(module, main)
            text = str(module)
    return text, parameters, tokens


def _parameter(type_: ir.Type) -> tuple[tuple[int, ...], DType]:
    if str(type_) == _TOKEN:
        return (0,), np.dtype(np.bool_)
    is_static = isinstance(type_, ir.RankedTensorType) and type_.has_static_shape
    if not is_static or str(type_.element_type) not in DTYPES:
        raise BackendError(f"an argument of type {type_} cannot be passed through PJRT")
    return tuple(type_.shape), DTYPES[str(type_.element_type)]


def _drop_donation(module: ir.Module, main: ir.OpView) -> None:
    if _MODULE_ALIASES in module.operation.attributes:
        del module.operation.attributes[_MODULE_ALIASES]
    if "arg_attrs" in main.attributes:
        main.attributes["arg_attrs"] = ir.ArrayAttr.get(
            [
                ir.DictAttr.get({a.name: a.attr for a in attributes if a.name not in _DONATION})
                for attributes in main.attributes["arg_attrs"]
            ]
        )


def _show(signature: Signature) -> str:
    return "(" + ", ".join(f"{dtype}{list(shape)}" for shape, dtype in signature) + ")"


def first_line(error: Exception | str) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:1000]
