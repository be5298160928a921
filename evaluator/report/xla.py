"""What a validation of XLA's steps says, in words."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hloeval.evaluator.results.records import Context, Result, XlaStep

_PLACES = {
    "import": "import: it goes wrong before any pass has run",
    "codegen": "codegen: every pass is right, and the code that is made from the HLO is not",
}


def is_of_xla(result: Result) -> bool:
    return result.pipeline == "xla"


def compares_compilers(result: Result) -> bool:
    """Whether the candidate is XLA with an option, or the baseline another jaxlib."""
    return result.pipeline.startswith("xla ")


def baseline_compiler(context: Context) -> str | None:
    if version := context.versions.get("baseline jaxlib"):
        return f"jaxlib {version}"
    return "XLA without the options" if context.settings.get("option") else None


def steps_proved(steps: Sequence[XlaStep]) -> str:
    """Such as "11 of 12"."""
    return f"{sum(step.proof is not None for step in steps):,} of {len(steps):,}"


def basis(result: Result) -> str:
    """What a clean result rests on. No proof reaches the code that XLA generates."""
    words = f"{steps_proved(result.steps)} steps proved{_only_real(result.steps)}"
    if result.judge != "proof":
        words += ", and the whole tested"
    return f"{words}; {result.unproved}" if result.unproved else words


def steps_tally(results: Iterable[Result]) -> str:
    steps = [step for result in results if result.passed for step in result.steps]
    return f"{steps_proved(steps)} steps proved{_only_real(steps)}" if steps else ""


def _only_real(steps: Sequence[XlaStep]) -> str:
    count = Counter(step.proof for step in steps)["real"]
    return f" ({count:,} only over the real numbers)" if count else ""


def blame_and_cures(result: Result) -> list[tuple[str, str]]:
    """Each cure is spelt for both places that take it."""
    facts = [("step", _PLACES.get(name, name)) for name in result.blamed]
    for cure in result.cures:
        name, _, value = cure.partition("=")
        spelt = f'XLA_FLAGS=--{cure}  or  compiler_options={{"{name}": {_in_python(value)}}}'
        facts.append(("cure", spelt))
    return facts


def _in_python(value: str) -> str:
    if value in ("true", "false") or value.isdigit():
        return value.capitalize()
    return f'"{value}"'
