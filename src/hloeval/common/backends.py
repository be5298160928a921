"""Starts JAX's backends only when they are asked for, and puts arrays on their devices."""

from collections.abc import Sequence
from typing import Any

import jax
from jax._src.xla_bridge import backends_are_initialized
from jax.core import ShapedArray
from jax.extend import backend as backends
from jaxlib import xla_client

from hloeval.common.dtypes import Array

_is_deferred = False


def defer_accelerators() -> None:
    """Call before JAX is used. It would start every device that it finds, and take its memory."""
    global _is_deferred
    if not jax.config.values["jax_platforms"]:  # JAX_PLATFORMS is the user's to set
        jax.config.update("jax_platforms", "cpu")
        _is_deferred = True


def dispatch_inline() -> None:
    """Call before JAX is used. The CPU then runs a module on the calling thread.

    JAX would hand it to another thread. Waking that one takes from 0 to 200 µs, as the scheduler
    pleases, which swamps the time of a fast module. See docs/timing.md.
    """
    jax.config.update("jax_cpu_enable_async_dispatch", False)


def start(backend: str) -> Any:
    """The backend's PJRT client. Raises RuntimeError if this machine lacks it."""
    global _is_deferred
    if _is_deferred and backend != "cpu":
        _is_deferred = False
        jax.config.update("jax_platforms", None)
        backends.clear_backends()
    return backends.get_backend(backend)


def is_started(backend: str) -> bool:
    """Whether this process has taken the backend's devices. Asking starts nothing."""
    names = ("cuda", "rocm") if backend == "gpu" else (backend,)
    return backends_are_initialized() and any(name in backends.backends() for name in names)


def placed(arrays: Sequence[Array], device: Any) -> list[jax.Array]:
    """As `jax.device_put`, which takes longer than a small module does to run."""
    sharding, put = jax.sharding.make_single_device_sharding(device), xla_client.batched_device_put
    with jax.enable_x64(True):  # otherwise 64-bit values are narrowed silently
        return [
            put(ShapedArray(x.shape, x.dtype), sharding, [x], [device], True, enable_x64=True)
            for x in arrays
        ]


def compiler_options(lowered: jax.stages.Lowered) -> tuple[tuple[str, Any], ...]:
    """Those given to `jax.jit`, sorted by name. The module's text does not hold them."""
    lowering: Any = lowered._lowering
    return tuple(sorted(dict(lowering._compiler_options_kvs).items()))
