"""The tables of --kernels."""

from collections.abc import Sequence
from statistics import median

from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import text
from hloeval.evaluator.report.tables import titled_table
from hloeval.evaluator.results.records import Result

_SIDES = {"baseline": "before", "candidate": "after"}


def kernel_tables(results: Sequence[Result]) -> list[Table]:
    """One for each result in which a kernel ran. Figures are for one call of the program."""
    return [_table(result) for result in results if result.kernels]


def _table(result: Result) -> Table:
    title = f"kernels of {text.full_name(result.key)}"
    table = titled_table(title, ["side", "kernel"], ["launches", "median", "least", "most"])
    for kernel in result.kernels:
        launches = f"{kernel.count / len(kernel.samples):,.10g}"
        times = [text.duration(of(kernel.samples)) for of in (median, min, max)]
        table.add_row(_SIDES[kernel.side], Text(text.printable(kernel.name)), launches, *times)
    return table
