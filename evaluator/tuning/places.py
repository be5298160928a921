"""Chooses at each place by measuring that place alone, so the effort grows with their number."""

import time
from dataclasses import replace

from hloeval.evaluator.optimizers.optimizer import rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.timing.statistics import FLOOR
from hloeval.evaluator.tuning.pieces import timed_pieces
from hloeval.passes.outcome import KEEP, Decision

_LEAST_SECONDS = 10e-6
"""A call takes this long by itself, which would drown a cheaper piece."""
_LEAST_SHARE = 0.005
_MOST_ALTERNATIVES = 4
_UNLIKELY = 4
"""An alternative that is estimated to take this many times as long as the best is not tried."""


def choices_by_place(text: str, optimizer: Passes, deadline: float) -> dict[str, str]:
    """The costliest places first. A new choice may open new places, so it goes in rounds."""
    choices: dict[str, str] = {}
    fastest: dict[tuple[str, ...], str] = {}
    settings, is_settled = optimizer.priced_settings(), False
    passes = (own for stage in optimizer.passes().stages for own in stage.passes)
    lowering = ",".join(own.name for own in passes if own.is_lowering) or None
    while not is_settled and time.monotonic() < deadline:
        asking = replace(settings, choices=choices, pieces_from=_LEAST_SECONDS, explain=False)
        decisions = sorted(
            rewritten(replace(optimizer, settings=asking), text).decisions, key=_stake
        )[::-1]
        is_settled, least = True, _LEAST_SHARE * max(map(_stake, decisions), default=0)
        for decision in decisions:
            if not decision.pieces or _stake(decision) < least or time.monotonic() > deadline:
                continue
            if (forms := tuple(decision.pieces.values())) not in fastest:
                then = None if decision.is_lowering else lowering
                seconds = timed_pieces(decision, _promising(decision), settings, then)
                if seconds:  # in a tie the model's choice stands
                    seconds[decision.chosen] /= 1 + FLOOR
                fastest[forms] = min(seconds, key=seconds.__getitem__, default=decision.chosen)
            choices[decision.site] = fastest[forms]
            is_settled &= fastest[forms] == decision.chosen
    return choices


def _stake(decision: Decision) -> float:
    return decision.costs[decision.chosen]


def _promising(decision: Decision) -> list[str]:
    costs = decision.costs
    ranked = sorted(costs, key=costs.__getitem__)
    likely = [name for name in ranked if costs[name] < _UNLIKELY * costs[ranked[0]]]
    names = dict.fromkeys([decision.chosen, *(name for name in likely if name == KEEP), *likely])
    return list(names)[:_MOST_ALTERNATIVES]
