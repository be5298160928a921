"""What `evaluate compare` prints: a table, or JSON."""

import sys
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from hloeval.evaluator.compare.comparison import Change, Comparison
from hloeval.evaluator.compare.statistics import Summary
from hloeval.evaluator.compare.timings import Labels
from hloeval.evaluator.report import text
from hloeval.evaluator.report.rows import rank, tally
from hloeval.evaluator.results.store import encode
from hloeval.evaluator.timing.statistics import ALPHA, FLOOR

FORMAT = 1
_FIGURES = ("n", "old mean", "new mean", "old median", "new median", "change", "net", "p", "q", "d")
_BAD = Style(color="red", bold=True)
_STYLES = {"different": _BAD, "error": _BAD, "slower": _BAD, "faster": Style(color="green")}
_WIDEST_NAME = 100
"""One very long name must not push every other row's figures off the screen."""


def print_changes(comparison: Comparison) -> None:
    console = Console()
    lines = [(f"{line}\n", style) for line, style in _lines(comparison)]
    if console.is_terminal:
        console.print(Segments(Segment(*line) for line in lines), crop=False)
    else:
        sys.stdout.write("".join(line for line, _ in lines))


def changes_json(comparison: Comparison) -> bytes:
    """An infinite figure, such as the effect size where nothing varies, is null."""

    def named(key: Labels) -> dict[str, str]:
        return dict(zip(comparison.columns, key, strict=True))

    content = {
        "format": FORMAT,
        "warnings": comparison.warnings,
        "changes": [{"key": named(c.key), **_fields(c)} for c in comparison.changes],
        "only_old": [*map(named, comparison.only_old)],
        "only_new": [*map(named, comparison.only_new)],
    }
    return f"{encode(content)}\n".encode()


def _fields(change: Change) -> dict[str, object]:
    test = change.test
    return {
        "old": change.old and change.old._asdict(),
        "new": change.new and change.new._asdict(),
        "change": None if change.ratio is None else change.ratio - 1,
        "interval": change.interval and [bound - 1 for bound in change.interval],
        "net_change": change.net and change.net.ratio - 1,
        "t": test and test.t,
        "df": test and test.df,
        "p": test and test.p,
        "q": change.q,
        "effect_size": test and test.effect,
        "verdict": change.verdict,
        "note": change.note,
    }


def _lines(comparison: Comparison) -> Iterator[tuple[str, Style | None]]:
    if comparison.changes:
        yield from _table(comparison)
    for side, keys in (("old", comparison.only_old), ("new", comparison.only_new)):
        if keys:
            yield f"Only in the {side} file:", Style(bold=True)
            yield from ((f"  {_name([*filter(None, key)])}", None) for key in keys)
            yield "", None
    verdicts = tally(change.outcome for change in comparison.changes)
    yield f"{text.counted(len(comparison.changes), 'key')} in both: {verdicts or 'none'}.", None
    if comparison.changes:
        counts = "rows, taken as independent" if comparison.by_row else "compilations"
        dim = Style(dim=True)
        yield f"n: {counts}; p: Welch's test; q: Benjamini-Hochberg; d: Cohen's effect size.", dim
        if _has_net(comparison):
            yield "net: the change beyond that of the baseline, which p, q and d are about.", dim
        yield f"Faster or slower takes q < {ALPHA} and a change of {FLOOR:.0%}.", dim


def _has_net(comparison: Comparison) -> bool:
    return any(change.net for change in comparison.changes)


def _table(comparison: Comparison) -> Iterator[tuple[str, Style | None]]:
    """Laid out here because a Rich table takes a millisecond a row, and traces have many."""
    changes = sorted(comparison.changes, key=lambda change: rank(change.outcome))
    columns, first = comparison.columns, changes[0].key
    varying = [at for at in range(len(columns)) if any(c.key[at] != first[at] for c in changes)]
    shown = varying or [0] * bool(columns)
    shared = [f"{columns[at]}={v}" for at, v in enumerate(first) if v and at not in shown]
    if shared:
        yield text.printable("  ".join(shared)), None
    names = [_name([columns[at].removeprefix("config.") for at in shown])]
    names += [_name([change.key[at] for at in shown]) for change in changes]
    figures = [_FIGURES, *map(_figures, changes)]
    endings = [("verdict", Style(bold=True)), *map(_verdict, changes)]
    widths = [len(name) if name.isascii() else cell_len(name) for name in names]
    widest = min(max(widths), _WIDEST_NAME)
    layout = "  ".join(
        f"{{{at}:>{max(map(len, cells))}}}"
        for at, cells in enumerate(zip(*figures, strict=True))
        if cells[0] != "net" or _has_net(comparison)
    )
    for name, width, cells, (verdict, style) in zip(names, widths, figures, endings, strict=True):
        yield f"{name}{' ' * (widest - width)}  {layout.format(*cells)}  {verdict}", style
    yield "", None


def _name(labels: Sequence[str]) -> str:
    return text.printable(" / ".join(label or text.NOTHING for label in labels))


def _figures(change: Change) -> tuple[str, ...]:
    sides: tuple[Summary | None, ...] = (change.old, change.new)
    return (
        "/".join(str(side.n if side else 0) for side in sides),
        *(text.duration(side.mean if side else None) for side in sides),
        *(text.duration(side.median if side else None) for side in sides),
        text.NOTHING if change.ratio is None else f"{change.ratio - 1:+.1%}",
        f"{change.net.ratio - 1:+.1%}" if change.net else text.NOTHING,
        _probability(change.test.p if change.test else None),
        _probability(change.q),
        _effect(change.test.effect) if change.test else text.NOTHING,
    )


def _probability(value: float | None) -> str:
    if value is None:
        return text.NOTHING
    return f"{value:.3f}" if value >= 0.001 else f"{value:.0e}" if value else "0"


def _effect(value: float) -> str:
    return f"{value:+.2f}" if abs(value) < 100 else f"{value:+.3g}"


def _verdict(change: Change) -> tuple[str, Style | None]:
    words = ": ".join(filter(None, [change.verdict, change.note]))
    return words, _STYLES.get(change.outcome)
