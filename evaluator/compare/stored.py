"""The timings in a result file.

Samples of one compilation share its code layout and its moment, so they are not independent.
Counting each would call chance differences significant; a compilation counts once.
"""

import json
import unicodedata
from collections.abc import Sequence
from statistics import median
from zlib import crc32

from hloeval.evaluator.compare.timings import Labels, Series, Timings, is_time
from hloeval.evaluator.results.records import Document, Key, Result
from hloeval.evaluator.timing.statistics import log_ratio

NOT_APPLIED, SAME_HLO = "not applied", "same HLO"


def timings_of(document: Document, kernels: bool = False) -> Timings:
    series: dict[Labels, Series] = {}
    repeated: dict[str, None] = {}
    for result in document.results:
        if labels_of(result) in series:
            repeated[result.program] = None
        series[labels_of(result)] = _series(result, document.context.versions.get("jaxlib", ""))
        for kernel in result.kernels if kernels else ():
            if kernel.side == "candidate" and is_time(seconds := median(kernel.samples or [0])):
                series[labels_of(result, kernel.name)] = Series([seconds])
    notices = [f"{name} has several results of one key; the last is used" for name in repeated]
    return Timings((*Key._fields, "kernel"), series, environment_of(document), tuple(notices))


def labels_of(result: Result, kernel: str = "") -> Labels:
    """In NFC: a program is named after its file, and macOS stores é as e and an accent."""
    parts = ("" if part is None else str(part) for part in (*result.key, kernel))
    return tuple(unicodedata.normalize("NFC", part) for part in parts)


def environment_of(document: Document) -> dict[str, str]:
    hardware = document.context.hardware
    local = str(hardware) if hardware.cpu or hardware.cores else ""
    machines = {result.machine or local for result in document.results} or {local}
    found = {"hardware": " and ".join(sorted(machines - {""}))}
    if hardware.memory_bytes:  # what the kernel reports varies a little between boots
        found["memory"] = f"{hardware.memory_bytes / 2**30:.0f} GiB"
    if (flags := document.context.xla_flags) is not None:
        found["XLA_FLAGS"] = " ".join(flags.split()) or "unset"
    if (prices := document.context.prices) is not None:
        digest = crc32(json.dumps(prices, sort_keys=True).encode())
        found["cost model"] = f"calibrated prices {digest:08x}" if prices else "shipped prices"
    return found | document.context.versions


def why_untimed(result: Result) -> str:
    if result.equivalence in ("different", "error"):
        return result.equivalence
    if not result.rewrites and result.candidate.ir is None and result.speedup is None:
        return NOT_APPLIED
    return SAME_HLO if result.same_hlo else "not timed"


def _series(result: Result, compiler: str) -> Series:
    baseline, candidate = result.baseline.samples, result.candidate.samples
    if not candidate and result.candidate.seconds:
        candidate = ((result.candidate.seconds,),)
    if not candidate or not all(map(_are_times, candidate)):
        return Series([], state=why_untimed(result))
    paired = [*map(len, baseline)] == [*map(len, candidate)] and all(map(_are_times, baseline))
    control = tuple(map(log_ratio, candidate, baseline)) if paired else ()
    code = (digest, compiler) if (digest := result.candidate.hlo_digest) else ()
    return Series([median(samples) for samples in candidate], control, code=code)


def _are_times(samples: Sequence[float]) -> bool:
    return bool(samples) and all(map(is_time, samples))
