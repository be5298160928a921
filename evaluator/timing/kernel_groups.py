"""From a profile's kernel launches to the rows of --kernels. Imports no JAX."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hloeval.common.errors import UserError
from hloeval.evaluator.results.records import Kernel

TOTAL = "(total)"
_AS_REGEX = {"regex": "{}", "exact": r"\A{}\Z", "startswith": r"\A{}"}


class Launch(NamedTuple):
    kernel: str
    iteration: int
    seconds: float


@dataclass(frozen=True)
class Grouping:
    patterns: tuple[tuple[str, re.Pattern[str]], ...] = ()
    """Each with the name of its group. Without any, all kernels are kept."""
    by_pattern: bool = False

    def row_of(self, kernel: str) -> str | None:
        """The first pattern that matches takes the kernel, so that the rows add up to the total."""
        for group, pattern in self.patterns:
            if pattern.search(kernel):
                return group if self.by_pattern else kernel
        return None if self.patterns else kernel


def parse_grouping(patterns: Sequence[str], group_by_pattern: bool) -> Grouping:
    if group_by_pattern and not patterns:
        raise UserError("--group-by-pattern has no groups. Add --kernel-pattern NAME=PATTERN.")
    return Grouping(tuple(map(_pattern, patterns)), group_by_pattern)


def _pattern(spec: str) -> tuple[str, re.Pattern[str]]:
    name, _, written = spec.partition("=")
    pattern, colon, kind = written.rpartition(":")
    if not colon or kind not in _AS_REGEX:  # a kernel's own name may hold colons
        pattern, kind = written, ""
    if not pattern or name.strip() in ("", TOTAL):
        raise UserError(
            f"--kernel-pattern {spec!r} needs a name of its own and a pattern. "
            "Write NAME=PATTERN[:regex|:exact|:startswith]."
        )
    source = _AS_REGEX.get(kind, "{}").format(pattern if kind == "regex" else re.escape(pattern))
    try:
        return name.strip(), re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        raise UserError(f"--kernel-pattern {spec!r}: {error}. Mend the expression.") from None


def kernel_rows(
    side: Literal["baseline", "candidate"], launches: Iterable[Launch], grouping: Grouping
) -> tuple[Kernel, ...]:
    """The rows that ran, the longest first, and their total. None if nothing matched."""
    rows: dict[str, str | None] = {}
    seconds: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    counts: Counter[str] = Counter()
    for kernel, iteration, taken in launches:
        if kernel not in rows:
            rows[kernel] = grouping.row_of(kernel)
        if (row := rows[kernel]) is not None:
            for name in (row, TOTAL):
                seconds[name][iteration] += taken
                counts[name] += 1
    iterations = sorted(seconds.get(TOTAL, ()))
    kernels = [
        Kernel(side, name, tuple(round(seconds[name][k], 12) for k in iterations), count)
        for name, count in counts.items()
    ]
    return tuple(sorted(kernels, key=lambda kernel: (kernel.name == TOTAL, -sum(kernel.samples))))
