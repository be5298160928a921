"""Progress: a bar in a terminal, and otherwise a line now and then."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from hloeval.evaluator.report.text import printable
from hloeval.evaluator.runtime.worker import running_stages

T = TypeVar("T")
_QUIET_SECONDS = 15.0


def tracked(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """The items, while standard error shows how many are done and what is running."""
    if not sys.stderr.isatty():
        yield from _logged(items, total, doing)
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Stages(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(printable("; ".join(running_stages())), "dim", no_wrap=True)

    with progress.Progress(
        doing,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        Stages(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=1,  # drawing takes a core from whatever is being timed
    ) as bar:
        task = bar.add_task(doing, total=total)
        for item in items:
            yield item
            bar.advance(task)


def _logged(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    done, start, has_ended = 0, time.monotonic(), threading.Event()

    def log() -> None:
        while not has_ended.wait(_QUIET_SECONDS):
            line = f"{doing}: {done} of {total} done after {time.monotonic() - start:.0f} s"
            with suppress(OSError, ValueError):  # a closed log must not end the work
                print(printable("; ".join([line, *running_stages()])), file=sys.stderr, flush=True)

    threading.Thread(target=log, daemon=True).start()
    try:
        for item in items:
            yield item
            done += 1
    finally:
        has_ended.set()
