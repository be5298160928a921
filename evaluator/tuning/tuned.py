"""The outcome of a pipeline under --tune, from the cache or by a search. Runs in a worker."""

from dataclasses import dataclass, replace

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.optimizers.optimizer import rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.results.cache import Cache, key_of
from hloeval.evaluator.runtime.executable import client_for
from hloeval.evaluator.tuning.candidates import Choices, declined
from hloeval.evaluator.tuning.search import tune
from hloeval.passes.outcome import Outcome, Remark
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class _Entry:
    choices: dict[str, str] | None
    """None keeps the program as it came."""
    checked: str
    """The key of the module that passed the check. A plugin may since make another of them."""
    account: str


_CACHE = Cache("tuning", _Entry)


def tuned(subject: Subject, optimizer: Passes, options: CheckOptions, budget: float) -> Outcome:
    optimizer = replace(optimizer, settings=replace(optimizer.settings, is_tuning=True))

    def rewrite(choices: Choices) -> Outcome:
        settings = replace(optimizer.settings, choices=choices)
        return rewritten(replace(optimizer, settings=settings), subject.text)

    settings, default = optimizer.settings, rewrite({})
    key = key_of(
        # All that the check is given, so that a remembered winner has passed this very check.
        (subject.text, subject.arguments, subject.expected, options),
        (optimizer.pipeline, settings.strict_fp, settings.disabled, settings.options),
        (settings.assume, default.text, budget),
        client_for(options.backend).devices()[0].device_kind,
    )
    if (entry := _CACHE.load(key)) is not None:
        is_kept = entry.choices is None
        outcome = declined(subject.text, default) if is_kept else rewrite(entry.choices or {})
        if entry.checked == key_of(outcome.text):
            return _explained(outcome, f"{entry.account} (cached)", settings.explain)
    winner = tune(
        subject,
        optimizer,
        lambda choices: rewrite(choices) if choices else default,
        options,
        budget,
    )
    choices, outcome = winner.candidate.choices, winner.candidate.outcome
    kept = None if choices is None else dict(choices)
    _CACHE.save(key, _Entry(kept, key_of(outcome.text), winner.account))
    return _explained(outcome, winner.account, settings.explain)


def _explained(outcome: Outcome, account: str, explain: bool) -> Outcome:
    remark = Remark("cost", "--tune", "--tune", "the whole module", account)
    return replace(outcome, remarks=(*outcome.remarks, remark)) if explain else outcome
