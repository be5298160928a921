"""Numbers and names as every report writes them."""

import math
from collections.abc import Iterable
from statistics import geometric_mean

from hloeval.evaluator.results.records import Context, Key

NOTHING = "-"


def printable(text: str) -> str:
    """Spell out what a terminal would obey, XML forbids or a reader cannot see, newlines too."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def printable_lines(text: str) -> str:
    lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
    return "\n".join(map(printable, lines))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e9)} ns"


def figure(value: float | None) -> str:
    """Three significant digits, with an exponent only where it is shorter."""
    if value is None:
        return NOTHING
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e6 else f"{value:#.3g}"


def span(interval: tuple[float, float] | None) -> str:
    return f"{figure(interval[0])} to {figure(interval[1])}" if interval else NOTHING


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def program_name(key: Key) -> str:
    return key.program if key.size is None else f"{key.program}[{key.size}]"


def full_name(key: Key) -> str:
    return " / ".join((program_name(key), key.pipeline, key.backend, key.mode))


def revision(context: Context) -> str:
    """Such as "1a2b3c4 (main)"; outside a repository, the date."""
    if not context.commit:
        return moment(context) or "an undated run"
    details = ", ".join(filter(None, [context.ref, "modified" if context.dirty else ""]))
    return context.commit[:7] + (f" ({details})" if details else "")


def moment(context: Context) -> str:
    return context.date.replace("T", " ").replace("+00:00", " UTC")


def is_positive(value: float | None) -> bool:
    return value is not None and 0 < value < math.inf


def mean_ratio(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio and is_positive(ratio)]
    return geometric_mean(known) if known else None
