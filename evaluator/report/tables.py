"""The look that the tables for a terminal share."""

from collections.abc import Collection, Iterable

from rich import box
from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import text


def plain_table(columns: Iterable[str], numbers: Collection[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in columns:
        table.add_column(name, justify="right" if name in numbers else "left", overflow="fold")
    return table


def titled_table(title: str, labels: Iterable[str], numbers: Iterable[str]) -> Table:
    heading = Text(text.printable(title), "bold")
    table = Table(title=heading, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    table.pad_edge, table.min_width = False, len(heading)
    for label in labels:
        table.add_column(label, overflow="fold")
    for number in numbers:
        table.add_column(number, justify="right", no_wrap=True)
    return table
