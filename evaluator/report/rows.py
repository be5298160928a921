"""Each result beside what it is measured against: its baseline, or an earlier run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hloeval.evaluator.compare.comparison import Change, compare
from hloeval.evaluator.compare.stored import labels_of, timings_of, why_untimed
from hloeval.evaluator.report import xla
from hloeval.evaluator.report.declined import at_fault
from hloeval.evaluator.report.factors import factor
from hloeval.evaluator.report.groups import is_gone, needs
from hloeval.evaluator.report.text import full_name, is_positive, mean_ratio
from hloeval.evaluator.results.records import Document, Result, Status

_ORDER = ("different", "error", "regression", "undecided", "slower", "faster", "inconclusive")
"""Verdicts by how much they matter. Any other means that there is nothing to see."""

_MOST_LINES = 40
_JUDGED_BY_BACKEND = "; judged on the backend, as the interpreter would take too long"
_BASES = {
    "exact": "proved to give the same values for all inputs",
    "reordered": "proved to differ only in the order of float sums and products",
    "real": "only tested, since it is proved only over the real numbers",
}


@dataclass(frozen=True)
class Row:
    result: Result
    current: float | None
    previous: float | None
    speedup: float | None
    """Previous over current."""
    interval: tuple[float, float] | None
    speed: str
    """A verdict on the speed, or why there is none."""
    note: str = ""

    @property
    def name(self) -> str:
        return full_name(self.result.key)

    @property
    def verdict(self) -> str:
        return problem(self.result) or ("skipped" if self.result.skipped else self.speed)


def rows_of(current: Document, previous: Document | None = None) -> list[Row]:
    if previous is None:
        return [against_baseline(result) for result in current.results]
    changes = compare(timings_of(previous), timings_of(current)).changes
    by_key = {change.key: change for change in changes}
    return [_against_run(result, by_key.get(labels_of(result))) for result in current.results]


def against_baseline(result: Result) -> Row:
    unmeasured = result.speed is None or (result.same_hlo and result.speedup is None)
    return Row(
        result,
        result.candidate.seconds,
        result.baseline.seconds,
        result.speedup if is_positive(result.speedup) else None,
        result.interval,
        why_untimed(result) if unmeasured else str(result.speed),
    )


def _against_run(result: Result, change: Change | None) -> Row:
    if change is None:
        return Row(result, result.candidate.seconds, None, None, None, "new")
    current, previous = (side.mean if side else None for side in (change.new, change.old))
    low, high = change.interval or (0, 0)
    interval = (1 / high, 1 / low) if is_positive(low) and is_positive(high) else None
    row = Row(result, current, previous, _inverse(change.ratio), interval, why_untimed(result))
    if change.verdict:
        net = factor(_inverse(change.net.ratio)) if change.net else None
        notes = [change.note, net and f"net {net}"]
        return replace(row, speed=change.verdict, note=", ".join(filter(None, notes)))
    if current or previous:  # timed on one side only: a rewrite began or stopped
        return replace(row, speed="inconclusive", note=change.note)
    return row


def _inverse(ratio: float | None) -> float | None:
    return 1 / ratio if ratio else None


def problem(result: Result) -> str | None:
    """One word for what is wrong with a result, if anything is."""
    if result.known is not None and result.status != result.unexcused_status:
        return "known"
    result = at_fault(result)
    if result.equivalence in ("different", "error"):
        return result.equivalence
    if result.regressions:
        return "regression"
    return None if result.status == Status.OK else "undecided"


def reasons(result: Result) -> list[str]:
    result = at_fault(result)
    lacking = f"--require-proof: {basis(result)}" if result.lacks_proof else ""
    listed = "listed as a known finding, but it has gone" if is_gone(result) else "known"
    return [
        *filter(None, [result.message, needs(result), lacking]),
        *([f"it is proved with {result.suggestion}"] if result.suggestion else []),
        *(found.message for found in result.regressions),
        *filter(None, [firing(result) if result.regressions or result.unsettled else ""]),
        *([f"{listed}: {result.known}"] if result.known is not None else []),
    ]


def firing(result: Result) -> str:
    """Which patterns fire otherwise than in a gate's baseline. They are where to look first."""
    if (before := result.baseline_fired) is None or not (before or result.fired):
        return ""
    counts = {
        name: (before.get(name, 0), result.fired.get(name, 0))
        for name in sorted({*before, *result.fired})
    }
    if changed := [f"{name} {old} -> {new}" for name, (old, new) in counts.items() if old != new]:
        return f"firings that changed: {', '.join(changed)}."
    return f"the module changed, but each pattern fires as often as before: {', '.join(counts)}."


def headline(result: Result) -> str:
    """The first line of the first reason."""
    return next(iter(reasons(result)), "").partition("\n")[0]


def place(result: Result) -> str:
    """FILE:LINE, or the program's name if it has no file."""
    return f"{result.file}:{result.line}" if result.file else result.program


def is_unchanged(result: Result) -> bool:
    """The candidate is the baseline itself, so there was nothing to prove."""
    if xla.is_of_xla(result) or xla.compares_compilers(result):
        return False
    return result.equivalence == "identical" and not (result.rewrites or result.candidate.ir)


def proof_word(result: Result) -> str:
    """For a table: the grade of a proof, or that the result was only tested."""
    if xla.is_of_xla(result):
        return f"{xla.steps_proved(result.steps)} steps" if result.passed else ""
    if is_unchanged(result):
        return ""
    if result.is_proved and result.equivalence not in ("different", "error"):
        return f"proved {result.proof}"
    return "tested" if result.passed and (result.proof or result.unproved) else ""


def basis(result: Result) -> str:
    """What a result that passed rests on. Empty for one that was stored without saying so."""
    if result.proof is None and not result.unproved:
        return ""
    proof = _BASES[result.proof] if result.proof else f"only tested, since {result.unproved}"
    proof = xla.basis(result) if xla.is_of_xla(result) else proof
    proof += " and all shapes" if result.types and result.proof == "exact" else ""
    judge = _JUDGED_BY_BACKEND if result.judge == "backend" else ""
    return ", ".join(filter(None, [proof, loosened(result)])) + judge


def loosened(result: Result) -> str:
    """Every setting that lets more pass, such as "assuming finite, within rtol 0.1"."""
    tolerance = ", ".join(f"{name} {value:g}" for name, value in result.tolerance.items())
    parts = {
        "assuming": ", ".join(result.assumed),
        "within": tolerance,
        "for arguments": ", ".join(f"{name} {words}" for name, words in result.domains.items()),
        "up to": f"{100 * result.threshold:g}% slower" if result.threshold else "",
    }
    return ", ".join(f"{word} {settings}" for word, settings in parts.items() if settings)


def loosened_tally(results: Iterable[Result]) -> str:
    """Such as "12 assuming finite; 1 within rtol 0.1", of the results that were judged."""
    counts = Counter(loosened(result) for result in results if not result.skipped)
    return "; ".join(f"{count:,} {words}" for words, count in counts.most_common() if words)


def errors(result: Result) -> tuple[str, str] | None:
    """Each side's error in ULP, if both were measured and the module was changed."""
    before, after = result.baseline.error, result.candidate.error
    is_changed = result.candidate.ir or result.steps or xla.compares_compilers(result)
    if before is None or after is None or not is_changed:
        return None
    return _ulps(before), _ulps(after)


def _ulps(error: float) -> str:
    return f"{error:.2g}" if error < 10 or error >= 1e5 else f"{error:.0f}"


def accuracy(result: Result) -> str:
    """Such as "3 ULP before, 11 after"."""
    both = errors(result)
    return f"{both[0]} ULP before, {both[1]} after" if both else ""


def paired_compile_ratio(result: Result) -> float | None:
    """Baseline over candidate as the gate rules on it: pair by pair, not by the medians."""
    pairs = zip(result.baseline.compile_samples, result.candidate.compile_samples, strict=False)
    return mean_ratio(old / new for old, new in pairs if new) if result.speedup else None


def proof_tally(results: Sequence[Result]) -> str:
    """Such as "12 proved, 1 only tested, 3 unchanged"."""
    if steps := xla.steps_tally(results):
        return steps
    counts = Counter(
        "unchanged" if is_unchanged(result) else "proved" if result.is_proved else "only tested"
        for result in results
        if result.passed and basis(result) and not result.forced_fault
    )
    words = ("proved", "only tested", "unchanged")
    return ", ".join(f"{counts[word]:,} {word}" for word in words if counts[word])


def rank(verdict: str) -> int:
    return _ORDER.index(verdict) if verdict in _ORDER else len(_ORDER)


def is_notable(verdict: str) -> bool:
    return verdict in _ORDER


def tally(verdicts: Iterable[str]) -> str:
    """Such as "1 slower, 12 faster, 3 same"."""
    counts = sorted(Counter(verdicts).items(), key=lambda item: (rank(item[0]), item[0]))
    return ", ".join(f"{count:,} {verdict}" for verdict, count in counts)


def facts(result: Result) -> list[tuple[str, str]]:
    """What is known of a fault as names and values, but for its modules."""
    is_xla = xla.is_of_xla(result)
    defined = ("defined", result.defined_at)
    pattern = ("pattern", ", ".join(result.blamed))
    blame = xla.blame_and_cures(result) if is_xla else [pattern, defined]
    if (found := result.counterexample) is None:
        return [(name, value) for name, value in blame if value]
    position = f"[{', '.join(map(str, found.index))}]" if found.index else ""
    own = [("pass", found.pass_name), ("pattern", found.pattern), defined]
    own.append(("location", found.location))
    pairs = [
        ("output", f"{found.output}{position}"),
        ("reference" if is_xla else "baseline", found.baseline),
        ("XLA" if is_xla else "candidate", found.candidate),
        *((f"input {index}", value) for index, value in enumerate(found.inputs)),
        *(blame if is_xla else own),
        ("folder", found.folder),
        ("script", found.script),
        ("replay", found.command),
    ]
    return [(name, value) for name, value in pairs if value]


def guilty_step(result: Result) -> list[tuple[str, str]]:
    """The module on both sides of the step that is to blame, each with its title."""
    if (found := result.counterexample) is None:
        return []
    name = found.pattern or found.pass_name or ("those steps" if result.steps else "the rewrite")
    sides = [(f"Before {name}", found.before), (f"After {name}", found.after)]
    return [(title, module) for title, module in sides if module]


def explanation(result: Result) -> str:
    """All that is known of a problem, as plain text."""
    result = at_fault(result)
    lines = reasons(result) + [f"{name + ':':<11}{value}" for name, value in facts(result)]
    small = result.shrunk or (result.counterexample and result.counterexample.module)
    sides = guilty_step(result)
    if small and sides and small.endswith(sides[0][1]):  # it is the first side, with a comment
        sides[0] = sides[0][0], small
    elif small:
        lines += ["", small.rstrip()]
    start = _first_shown([module.splitlines() for _, module in sides])
    for title, module in sides:
        lines += ["", f"{title}:", *_lines_from(module, start)]
    return "\n".join(lines)


def _first_shown(modules: Sequence[Sequence[str]]) -> int:
    """Long modules are shown from just above the first line in which they differ."""
    if len(modules) < 2 or max(map(len, modules)) <= _MOST_LINES:
        return 0
    pairs = enumerate(zip(*modules, strict=False))
    return max(next((number for number, (a, b) in pairs if a != b), 0) - 3, 0)


def _lines_from(module: str, start: int) -> list[str]:
    lines = [f"  {line}" for line in module.rstrip().splitlines()][start:]
    left = len(lines) - _MOST_LINES
    shown = lines if left <= 0 else [*lines[:_MOST_LINES], f"  ... {left:,} more lines"]
    return [f"  ... {start:,} lines", *shown] if start else shown
