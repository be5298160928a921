"""Compares two files, each known by its content and not by its name."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.common.text import text_of
from hloeval.evaluator.compare.alignment import align
from hloeval.evaluator.compare.comparison import Comparison, compare
from hloeval.evaluator.compare.numbers import Mark
from hloeval.evaluator.compare.stored import timings_of
from hloeval.evaluator.compare.timings import Timings
from hloeval.evaluator.compare.trace import KERNEL, read_trace
from hloeval.evaluator.results.files import read_file
from hloeval.evaluator.results.store import read_results


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Nothing here is garbage, and looking for some would take a quarter of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def compare_files(
    old: Path,
    new: Path,
    ignored: Collection[str] = (),
    mark: Mark | None = None,
    kernels: bool = False,
) -> Comparison:
    before, after = _read(old, mark, kernels), _read(new, mark, kernels)
    if (KERNEL in before.columns) != (KERNEL in after.columns):
        trace, results = (old, new) if KERNEL in before.columns else (new, old)
        raise UserError(
            f"{trace} is a CSV trace, and {results} is a result file. Give two of one kind."
        )
    return compare(*align(before, after, ignored))


def _read(path: Path, mark: Mark | None, kernels: bool) -> Timings:
    data = read_file(path)
    start = text_of(data[:4096]).lstrip()
    is_json = start.startswith("{") or (path.suffix.lower() == ".json" and KERNEL not in start)
    if is_json:
        return timings_of(read_results(path, data), kernels)
    return read_trace(data, str(path), mark)
