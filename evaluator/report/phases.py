"""The tables of --phases."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import text
from hloeval.evaluator.report.tables import titled_table
from hloeval.evaluator.results.records import Phase, Result

_STAGES = ("parse", "trace", "gradient", "lower", "pass", "compile", "run")


def phase_tables(results: Sequence[Result]) -> list[Table]:
    """One a family: a column for each size, and a block of phases for each program and mode."""
    families: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.phases:
            families[result.family].append(result)
    return [_table(family, members) for family, members in families.items()]


def _table(family: str, results: list[Result]) -> Table:
    sizes = sorted({result.size for result in results}, key=lambda size: size or 0)
    columns = ["time (ops)" if size is None else f"size {size}" for size in sizes]
    table = titled_table(f"phases of {family}: time (ops)", ["program", "mode", "phase"], columns)
    blocks: dict[tuple[str, str], dict[int | None, dict[str, Phase]]] = defaultdict(dict)
    varies = len({(result.pipeline, result.backend) for result in results}) > 1
    for result in results:
        program = " / ".join(
            [result.program, result.pipeline, result.backend] if varies else [result.program]
        )
        blocks[program, result.mode][result.size] = {phase.name: phase for phase in result.phases}
    for (program, mode), by_size in blocks.items():
        for name in _in_order(name for phases in by_size.values() for name in phases):
            cells = [_cell(by_size.get(size, {}).get(name)) for size in sizes]
            table.add_row(*(Text(text.printable(cell)) for cell in (program, mode, name, *cells)))
        table.add_section()
    return table


def _in_order(names: Iterable[str]) -> list[str]:
    """Not every size has every phase, as a pass may fire on some only."""
    ranks = {stage: rank for rank, stage in enumerate(_STAGES)}
    return sorted(dict.fromkeys(names), key=lambda name: ranks.get(name.split()[0], len(ranks)))


def _cell(phase: Phase | None) -> str:
    if phase is None:
        return text.NOTHING
    return text.duration(phase.seconds) + ("" if phase.ops is None else f" ({phase.ops})")
