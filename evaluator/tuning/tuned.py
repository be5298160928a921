"""The outcome of a pipeline under --tune, from the cache or by a search. Runs in a worker."""

from dataclasses import replace

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.runtime.executable import client_for
from hloeval.evaluator.tuning import cache
from hloeval.evaluator.tuning.candidates import Choices, declined
from hloeval.evaluator.tuning.search import tune
from hloeval.passes.outcome import Outcome, Remark
from hloeval.programs.subject import Subject


def tuned(subject: Subject, optimizer: Optimizer, options: CheckOptions, budget: float) -> Outcome:
    optimizer = replace(optimizer, settings=replace(optimizer.settings, is_tuning=True))

    def rewrite(choices: Choices) -> Outcome:
        return replace(optimizer, settings=replace(optimizer.settings, choices=choices))(
            subject.text
        )

    settings, default = optimizer.settings, rewrite({})
    path = cache.path_for(
        cache.digest(subject.text),
        (optimizer.pipeline, settings.strict_fp, sorted(settings.disabled), settings.options),
        sorted(settings.assume),
        (options.backend, client_for(options.backend).devices()[0].device_kind, budget),
        (options.rtol, options.atol, options.ulp),
    )
    entry = cache.load(path)
    if entry is not None and entry.default_digest == cache.digest(default.text):
        is_kept = entry.choices is None
        outcome = declined(subject.text, default) if is_kept else rewrite(entry.choices or {})
        if entry.digest == cache.digest(outcome.text):
            return _explained(outcome, f"{entry.account} (cached)", settings.explain)
    winner = tune(
        subject,
        optimizer,
        lambda choices: rewrite(choices) if choices else default,
        options,
        budget,
    )
    choices, outcome = winner.candidate.choices, winner.candidate.outcome
    digests = cache.digest(default.text), cache.digest(outcome.text)
    cache.store(
        path, cache.Entry(None if choices is None else dict(choices), *digests, winner.account)
    )
    return _explained(outcome, winner.account, settings.explain)


def _explained(outcome: Outcome, account: str, explain: bool) -> Outcome:
    remark = Remark("cost", "--tune", "--tune", "the whole module", account)
    return replace(outcome, remarks=(*outcome.remarks, remark)) if explain else outcome
