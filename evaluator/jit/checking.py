"""Has a worker check a rewrite, unless an earlier process has left its ruling on disk.

A ruling is stored under two keys. One includes the call's arguments, and settles the matter. The
other does not: a pass found there spares the proof and the drawn inputs, but new arguments still
run. A rewrite that was wrong or slower stays so for all arguments.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jax.extend.backend import get_backend

from hloeval.common import backends
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.jit.call import Call
from hloeval.evaluator.jit.ruling import Ruling, by_proof, by_running
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.results.cache import Cache, key_of
from hloeval.evaluator.runtime import forkserver
from hloeval.evaluator.runtime.worker import Limits, Worker
from hloeval.passes.settings import Settings

_RULINGS = Cache("verdicts", Ruling)
_SEEN = Cache("functions", bool)
_OPS_A_SECOND = 100
"""Far fewer than XLA compiles. A large module adds to the worker's time limit at this rate."""


def ruling_on(call: Call, candidate: str, is_strict: bool, is_timed: bool) -> Ruling:
    options = CheckOptions(
        backend=call.platform, strict_fp=is_strict, xla_options=call.options.compiler_options
    )
    why_not_run = _why_nothing_runs(call)
    arguments = [] if why_not_run else call.arguments()
    device = why_not_run or _device(call.platform)
    pair_key = key_of(call.text, candidate, options, device, is_timed)
    call_key = key_of(pair_key, arguments)
    earlier = _RULINGS.load(pair_key)
    if earlier is not None and (earlier.objection is not None or earlier.is_slower):
        return earlier
    if (known := _RULINGS.load(call_key)) is not None:
        return known
    limits = Limits(Limits.timeout + call.text.count("\n") / _OPS_A_SECOND)
    with Worker(limits) as worker:  # a wrong rewrite can crash XLA or never end
        if why_not_run:
            ruling = worker.call(by_proof, call.text, candidate, why_not_run)
        else:
            settings = Settings(
                force=call.options.force, strict_fp=is_strict, backend=call.platform
            )
            replay = Passes(call.options.pipeline, settings=settings).intermediates
            ruling = worker.call(
                by_running, call.text, candidate, options, arguments, is_timed, earlier, replay
            )
    if ruling.is_lasting:
        _RULINGS.save(call_key, ruling)
    if ruling.objection is None or ruling.is_wrong:
        # A pass must not hide the fault that another process has just found on its arguments.
        if ruling.is_wrong or _RULINGS.load(pair_key) is None:
            _RULINGS.save(pair_key, ruling)
    return ruling


def expect_check(function: Callable[..., Any]) -> None:
    """Call before tracing. A function that is new here has no ruling on disk yet."""
    key = key_of(*(getattr(function, name, "") for name in ("__module__", "__qualname__")))
    if _SEEN.load(key) is None:
        start_workers()
        _SEEN.save(key, True)


def start_workers() -> None:
    """Returns at once. Their server takes a second to import JAX, which another core can do."""
    with suppress(OSError):  # the check will report it
        forkserver.client()


def _why_nothing_runs(call: Call) -> str | None:
    if call.is_per_device:
        return "code inside shard_map cannot be run apart"
    if call.platform == "tpu":
        return "a worker cannot share a TPU"
    if not backends.is_started(call.platform):
        return f"this process has no {call.platform} device"
    return None


def _device(platform: str) -> tuple[str, str]:
    client = get_backend(platform)
    return client.local_devices()[0].device_kind, client.platform_version
