"""The prices that `evaluate calibrate` has fitted on this machine. Imports no JAX."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from hloeval.evaluator.results.context import cache_folder, hardware, versions
from hloeval.evaluator.results.files import write_file

_BACKENDS = {"cuda": "gpu", "rocm": "gpu"}
"""JAX lowers for a platform, and `--backend` names the kind of device."""


def path_for(backend: str) -> Path:
    return cache_folder() / "prices" / f"{_BACKENDS.get(backend, backend)}-{_machine()}.json"


def stored(backend: str) -> dict[str, float]:
    """Empty if there are none. So is a damaged file, like any other in the cache."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path_for(backend).read_bytes(), type=dict[str, float])
    return {}


def all_stored() -> dict[str, dict[str, float]]:
    """By backend."""
    files = sorted(path_for("cpu").parent.glob(f"*-{_machine()}.json"))
    backends = (file.name.rpartition("-")[0] for file in files)
    return {backend: found for backend in backends if (found := stored(backend))}


def store(backend: str, prices: dict[str, float]) -> None:
    write_file(path_for(backend), msgspec.json.format(msgspec.json.encode(prices)))


@cache
def _machine() -> str:
    here = hardware()
    return hashlib.sha256(repr((here.cpu, here.cores, versions()["jaxlib"])).encode()).hexdigest()[
        :16
    ]
