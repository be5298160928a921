"""The greedy search, for any kind of failure. It only steers a worker, and imports no JAX."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.subject import Subject

if TYPE_CHECKING:
    from hloeval.evaluator.explain.shrink.apply import Size

_FEW_OPS = 3
_EXTRA_SECONDS = 20.0


def minimize(
    worker: Worker,
    subject: Subject,
    still_fails: Callable[[Subject], Subject | None],
    seconds: float,
) -> Subject:
    """The smallest failing subject found in time. `still_fails` gives None, or its argument,
    perhaps with better examples. It must survive a module whose loops never end."""
    start, seen = time.monotonic(), {subject.text}
    size, position, misses = worker.call(_size, subject.text), 0, 0
    # The last few edits of a tiny module are quick, and do the most for its reader.
    while time.monotonic() - start < seconds + _EXTRA_SECONDS * (size[0] <= _FEW_OPS):
        found = None
        with suppress(WorkerFailure):
            found = worker.call(_edited, subject, position)
        if found is None:
            position, misses = position + 1, misses + 1
            continue
        count, smaller, new_size = found
        if misses >= count:
            break
        is_new = smaller is not None and new_size < size and smaller.text not in seen
        if smaller is None or not is_new or (failing := still_fails(smaller)) is None:
            seen.add(smaller.text if smaller else "")
            position, misses = (position + 1) % count, misses + 1
            continue
        # A large edit that failed may work on a module of half the size, so try those again.
        position = 0 if 2 * new_size[0] < size[0] else position
        subject, size, misses = failing, new_size, 0
    return subject


def _size(text: str) -> "Size":
    from hloeval.evaluator.explain.shrink.apply import size_of

    return size_of(text)


def _edited(subject: Subject, position: int) -> tuple[int, Subject | None, "Size"]:
    """How many edits there are, what the one at this position gives, and the size of that."""
    from hloeval.evaluator.explain.shrink.apply import edited, edits_for, size_of

    edits = [*edits_for(subject.text), None]
    smaller = edited(subject, edits[position % len(edits)])
    return len(edits), smaller, size_of(smaller.text) if smaller else (0, 0, 0, 0)
