"""The tables of --ablate."""

import math
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import text
from hloeval.evaluator.report.tables import titled_table
from hloeval.evaluator.results.records import Result


def ablation_tables(results: Sequence[Result]) -> list[Table]:
    return [
        _xla_table(each) if each.ablated else _table(each, each.speedup or 1.0)
        for each in results
        if each.ablated or (each.ablation and each.speedup)
    ]


def _xla_table(result: Result) -> Table:
    """A pass is worth the time without it over the time with it. The most valuable come first."""
    speedup = result.speedup or 1.0
    worth = {name: speedup / x for name, x in result.ablation.items() if x is not None}
    title = f"passes of XLA on {text.full_name(result.key)}"
    table = titled_table(title, ["pass"], ["worth", "interval"])
    table.add_column("without it", overflow="fold")
    for name in sorted(result.ablated, key=lambda name: -worth.get(name, math.inf)):
        found = result.ablated[name]
        ends = [text.figure(speedup / end) for end in reversed(found.interval or ())]
        figure = f"{text.figure(worth[name])}x" if name in worth else found.verdict
        outcome = Text(text.printable(found.message or found.verdict))
        table.add_row(
            Text(text.printable(name)), figure, f"[{', '.join(ends)}]" if ends else "", outcome
        )
    return table


def _table(result: Result, speedup: float) -> Table:
    """The pattern that helps most comes first."""
    title = f"patterns of {text.full_name(result.key)}: {text.figure(speedup)}x with all"
    table = titled_table(title, ["pattern"], ["fired", "speedup without it"])
    for name, without in sorted(result.ablation.items(), key=lambda item: item[1] or speedup):
        shown = text.NOTHING if without is None else f"{text.figure(without)}x"
        table.add_row(Text(text.printable(name)), str(result.fired.get(name, 0)), shown)
    return table
