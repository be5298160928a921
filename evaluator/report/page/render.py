"""Fills the templates. Every value is escaped, and the page may run its own script alone."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hloeval.evaluator.compare.stored import environment_of
from hloeval.evaluator.report import declined, factors, groups, rows, text
from hloeval.evaluator.report.outcome import baseline_of, outcome_of
from hloeval.evaluator.report.page import bars
from hloeval.evaluator.report.page.axis import Axis
from hloeval.evaluator.report.page.marking import marked_lines
from hloeval.evaluator.report.page.trends import History
from hloeval.evaluator.results.records import Document
from hloeval.evaluator.timing.statistics import FLOOR

_FACETS = ("pipeline", "backend", "mode")


def render_page(runs: Sequence[Document]) -> str:
    """`runs` are oldest first. The page is about the last, and the others are its history."""
    run, script = runs[-1], _asset("page.js")
    results = run.results
    entries = sorted(map(rows.against_baseline, results), key=_interest)
    trials = declined.trials_of(results)
    is_timed = any(result.speedup for result in (*results, *trials))

    def verdict_of(entry: rows.Row) -> str:
        """Where nothing was timed, "not timed" would say nothing."""
        result = entry.result
        return (
            result.equivalence
            if result.passed and entry.verdict == "not timed" and not is_timed
            else entry.verdict
        )

    values = {facet: list(dict.fromkeys(getattr(r, facet) for r in results)) for facet in _FACETS}
    families = bars.phases_by_family(results)
    names = [phase.name for family in families.values() for _, found in family for phase in found]
    others = (phase.name for result in results for phase in bars.phases_of(result))
    is_gate = run.context.command == "gate"
    compile_ratios = (
        rows.paired_compile_ratio(r) if is_gate else r.compile_ratio for r in results if r.speedup
    )
    return (
        _environment(is_gate)
        .get_template("page.html")
        .render(
            context=run.context,
            outcome=outcome_of(run),
            baseline=baseline_of(run.context),
            environment=environment_of(run),
            shared={facet: found[0] for facet, found in values.items() if len(found) == 1},
            varying=[facet for facet, found in values.items() if len(found) > 1],
            entries=entries,
            trials=sorted(map(rows.against_baseline, trials), key=_interest),
            verdict_of=verdict_of,
            verdicts=Counter(map(verdict_of, entries)),
            groups=groups.groups_of(entry.result for entry in entries),
            skips=groups.skips_of(results),
            is_timed=is_timed,
            speeds=Counter(result.speed for result in results),
            equivalences=Counter(r.equivalence for r in results if not r.skipped),
            mean=text.mean_ratio(result.speedup for result in results),
            timed=sum(text.is_positive(result.speedup) for result in results),
            compile_mean=text.mean_ratio(compile_ratios),
            axis=Axis.around((r.speedup, r.interval) for r in (*results, *trials)),
            history=History(runs) if len(runs) > 1 else None,
            families=families,
            legend=sorted(
                dict.fromkeys(names), key=lambda name: name.startswith(("compile ", "run "))
            ),
            colours=bars.colours([*names, *others]),
            style=_asset("page.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _interest(entry: rows.Row) -> tuple[int, float]:
    """Problems, then the timed from the largest speedup down, then the rest."""
    result = entry.result
    if rows.problem(result):
        return 0, rows.rank(entry.verdict)
    if result.skipped:
        return 3, 0
    return (1, -entry.speedup) if entry.speedup else (2, -result.rewrites)


def _environment(is_gate: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "text": text,
        "rows": rows,
        "declined": declined,
        "factors": factors,
        "is_gate": is_gate,
        "bars": bars,
        "marked_lines": marked_lines,
        "counter": Counter,
        "floor": FLOOR,
    }
    return environment


def _visible(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return text.printable_lines(value)


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))
