"""A progress bar."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def tracked(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """The items, with a bar that names the running steps if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    from hloeval.evaluator.report.text import printable
    from hloeval.evaluator.runtime.worker import running_stages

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
