"""The tables of --ablate."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import text
from hloeval.evaluator.report.tables import titled_table
from hloeval.evaluator.results.records import Result


def ablation_tables(results: Sequence[Result]) -> list[Table]:
    return [_table(each, each.speedup) for each in results if each.ablation and each.speedup]


def _table(result: Result, speedup: float) -> Table:
    """The pattern that helps most comes first."""
    title = f"patterns of {text.full_name(result.key)}: {text.figure(speedup)}x with all"
    table = titled_table(title, ["pattern"], ["fired", "speedup without it"])
    for name, without in sorted(result.ablation.items(), key=lambda item: item[1] or speedup):
        shown = text.NOTHING if without is None else f"{text.figure(without)}x"
        table.add_row(Text(text.printable(name)), str(result.fired.get(name, 0)), shown)
    return table
