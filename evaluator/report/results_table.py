"""The table of results that `run`, `diff` and `gate` print."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeAlias

from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import declined, text
from hloeval.evaluator.report.factors import factor, factor_interval
from hloeval.evaluator.report.rows import (
    errors,
    loosened,
    paired_compile_ratio,
    problem,
    proof_word,
)
from hloeval.evaluator.report.rules import types_of
from hloeval.evaluator.report.tables import plain_table
from hloeval.evaluator.report.xla import compares_compilers, is_of_xla
from hloeval.evaluator.results.records import Result

Cells: TypeAlias = dict[str, Callable[[Result], str | Text]]

_NUMBERS = ("rewrites", "ops", "before", "after", "speedup", "run time", "compile")
_STYLES = {
    **dict.fromkeys(("identical", "equivalent", "faster"), "green"),
    **dict.fromkeys(("inconclusive", "undecided"), "yellow"),
    **dict.fromkeys(("different", "error", "regression"), "bold red"),
    "slower": "red",
}


def results_table(results: Sequence[Result], command: str, stacked: bool = False) -> Table:
    """`stacked` puts related cells above one another, for a narrow terminal.

    A declined rewrite that was tried fills the row of its program.
    """
    groups = _groups([result.forced or result for result in results], command)
    if not stacked:
        groups = [{name: cell} for group in groups for name, cell in group.items()]
    heads = ["\n".join(group) for group in groups]
    table = plain_table(heads, [head for head in heads if head.startswith(_NUMBERS)])
    for column in table.columns[1:]:
        column.no_wrap = True
    for result in results:
        table.add_row(*(_stack(_cells(group, result)) for group in groups))
    return table


def _cells(group: Cells, result: Result) -> list[str | Text]:
    if (trial := result.forced) is None:
        return [cell(result) for cell in group.values()]
    choice = Text(declined.choice(trial), "yellow" if trial.speed == "faster" else "dim")
    return [choice if name == "rewrites" else cell(trial) for name, cell in group.items()]


def _groups(results: Sequence[Result], command: str) -> list[Cells]:
    """Cells that would say nothing of any result are left out."""
    first = "rule" if command == "verify" else "program"
    names: Cells = {first: lambda result: text.program_name(result.key)}
    for name in ("pipeline", "mode", "backend"):
        if len({getattr(result, name) for result in results}) > 1:
            names[name] = attrgetter(name)
    size: Cells = {"ops": _ops} if command == "diff" else {"rewrites": _rewrites, "ops": _ops}
    if (is_xla := all(map(is_of_xla, results))) or all(map(compares_compilers, results)):
        size = {"ops": lambda result: str(result.baseline.ops or text.NOTHING)}
    check: Cells = {"equivalence": lambda r: Text(r.equivalence, _STYLES[r.equivalence])}
    if any(map(loosened, results)):
        check["judged"] = loosened
    if any(result.needs for result in results):
        check["needs"] = lambda result: ",".join(result.needs)
    if any(map(proof_word, results)):
        head = "proved" if is_xla else "proof"
        check[head] = lambda r: Text(proof_word(r), "green" if r.is_proved else "yellow")
    if is_xla and any(result.blamed for result in results):
        check["blamed"] = lambda result: ", ".join(result.blamed)
    if command == "verify":
        types: Cells = {"types": types_of}
        return [names, check, types] if any(map(types_of, results)) else [names, check]
    if any(map(_errors, results)):
        check["error (ULP)"] = _errors
    if not any(result.speed or result.regressions for result in results):
        return [names, size, check]
    if not any(result.speedup for result in results):
        return [names, size, check, {"verdict": _verdict}]
    times: Cells = {
        "before": lambda result: text.duration(result.baseline.seconds),
        "after": lambda result: text.duration(result.candidate.seconds),
    }
    speed: Cells = {
        "speedup": lambda result: _times(result.speedup),
        "interval": lambda result: _interval(result.interval),
    }
    rest: Cells = {"verdict": _verdict, "compile time": _compile_time}
    if command == "gate":
        speed = {
            "run time": lambda result: factor(result.speedup),
            "interval": lambda result: _interval(factor_interval(result.speedup, result.interval)),
        }
        rest["compile time"] = lambda result: factor(paired_compile_ratio(result))
    return [names, size, check, times, speed, rest]


def _stack(cells: Sequence[str | Text]) -> Text:
    return Text("\n").join(Text(text.printable(c)) if isinstance(c, str) else c for c in cells)


def _rewrites(result: Result) -> str | Text:
    if result.baseline.ops is None:
        return text.NOTHING
    if result.rewrites:
        return str(result.rewrites)
    if any(run.name == "opt-cmd" for run in result.passes):  # a command gives no reason
        return Text("not applied", "dim")
    is_declined = result.declined or result.declines
    return Text(f"not applied: {'declined' if is_declined else 'no match'}", "dim")


def _ops(result: Result) -> str:
    before, after = result.baseline.ops, result.candidate.ops
    return text.NOTHING if before is None else f"{before} -> {after}"


def _errors(result: Result) -> str:
    return " -> ".join(errors(result) or ())


def _times(ratio: float | None) -> str:
    return text.NOTHING if ratio is None else f"{text.figure(ratio)}x"


def _interval(interval: tuple[float, float] | None) -> str:
    return f"[{', '.join(map(text.figure, interval))}]" if interval else ""


def _compile_time(result: Result) -> str:
    """Only from a timing, as the compilations of a check compete for the machine."""
    return factor(result.compile_ratio if result.speedup else None)


def _verdict(result: Result) -> Text:
    word = problem(result) if result.regressions or result.unsettled else result.speed
    untimed = word == "same" and result.same_hlo and result.speedup is None
    return Text("same HLO" if untimed else word or text.NOTHING, _STYLES.get(word or "", "dim"))
