"""The tables of `evaluate list`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report.tables import plain_table
from hloeval.evaluator.report.text import printable

if TYPE_CHECKING:
    from hloeval.evaluator.task.inventory import Inventory


def passes_table(found: "Inventory") -> Table:
    """Under each pass: its other names, its options with their defaults, and its patterns."""
    table = plain_table(["pass", "what it does"])
    for entry in found.passes:
        table.add_row(Text(printable(entry.name), "bold"), printable(entry.summary))
        rows = [(f"  {alias}", "another name") for alias in entry.aliases]
        rows += [(f"  {{{name}={value}}}", "option") for name, value in entry.options.items()]
        rows += [(f"  {name}", summary) for name, summary in entry.patterns.items()]
        _fill(table, rows)
    return table


def pipelines_table(found: "Inventory") -> Table:
    rows = [(name, ", ".join(passes)) for name, passes in found.pipelines.items()]
    return _fill(plain_table(["pipeline", "passes"]), rows)


def programs_table(found: "Inventory") -> Table:
    rows = [
        (ref.name, ref.family, ", ".join(map(str, ref.sizes)), ref.summary)
        for ref in found.programs
    ]
    return _fill(plain_table(["program", "family", "sizes", "what it computes"]), rows)


def _fill(table: Table, rows: Iterable[Sequence[str]]) -> Table:
    for row in rows:
        table.add_row(*map(printable, row))
    return table
