"""Finds the settings of XLA that make a fault go away. It only steers a worker; imports no JAX."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.xla.dump import CODEGEN, IMPORT, UNNAMED
from hloeval.evaluator.xla.target import Target
from hloeval.evaluator.xla.validation import Validation, in_worker, scratch

Setting: TypeAlias = tuple[str, str | bool | int]

_EVERYWHERE: tuple[Setting, ...] = (
    ("xla_backend_optimization_level", 0),
    ("xla_allow_excess_precision", False),
)
_SWITCHES: dict[str, tuple[Setting, ...]] = {
    "cpu": (
        ("xla_cpu_experimental_ynn_fusion_type", ""),
        ("xla_cpu_use_fusion_emitters", False),
        ("xla_cpu_enable_fast_min_max", False),
        ("xla_cpu_enable_platform_dependent_math", False),
    ),
    "gpu": (
        ("xla_gpu_enable_triton_gemm", False),
        ("xla_gpu_autotune_level", 0),
        ("xla_gpu_enable_fast_min_max", False),
    ),
}
"""The options that choose a library or a code generator. Each jaxlib knows most of them."""


def cures_of(
    worker: Worker, found: Validation, options: CheckOptions, seconds: float
) -> tuple[list[Setting], bool]:
    """The settings that each give the right result, and whether all were tried in time."""
    deadline, cures = time.monotonic() + seconds, list[Setting]()
    with scratch() as folder:
        target = Target(found.subject, options, folder)
        for setting in dict.fromkeys(_likeliest_first(found, options.backend)):
            if time.monotonic() > deadline:
                return cures, False
            with suppress(BackendError, WorkerFailure):
                if worker.call(in_worker, "is_cured_by", target, (setting,), found.verdict.witness):
                    cures.append(setting)
    return cures, True


def spelt(setting: Setting) -> str:
    """As it follows `--` in XLA_FLAGS."""
    name, value = setting
    return f"{name}={str(value).lower() if isinstance(value, bool) else value}"


def _likeliest_first(found: Validation, backend: str) -> Iterator[Setting]:
    yield from _without(found.culprit.suspects if found.culprit else ())
    yield from _SWITCHES.get(backend, ())
    yield from _without(step.name for step in found.steps)
    yield from _EVERYWHERE


def _without(passes: Iterable[str]) -> Iterator[Setting]:
    # Without its copies, XLA overwrites values that it still needs.
    fixed = (IMPORT, CODEGEN, UNNAMED, "copy-insertion")
    return (("xla_disable_hlo_passes", name) for name in passes if name not in fixed)
