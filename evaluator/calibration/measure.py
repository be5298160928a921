"""Times the alternatives at the places of one program. Runs in a worker."""

import random
from dataclasses import replace

from hloeval.evaluator.calibration.places import Place
from hloeval.evaluator.tuning.pieces import timed_pieces
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import KEEP
from hloeval.passes.settings import Settings

_LEAST_SECONDS = 4e-6
_MOST_PLACES, _MOST_ALTERNATIVES = 6, 4


def places_of(name: str, text: str, backend: str) -> list[Place]:
    """The costliest. At each: the code as it is, the model's choice, and some others."""
    settings = Settings(backend=backend, is_tuning=True)
    decisions = run_pipeline(
        text, "default", replace(settings, pieces_from=_LEAST_SECONDS)
    ).decisions
    distinct = {tuple(each.pieces.values()): each for each in decisions if each.pieces}.values()
    places = []
    for decision in sorted(distinct, key=lambda each: -each.costs[KEEP])[:_MOST_PLACES]:
        first, *others = list(decision.pieces)[1:]
        random.Random(name).shuffle(others)
        names = list(dict.fromkeys([KEEP, decision.chosen, first, *others]))[:_MOST_ALTERNATIVES]
        if seconds := timed_pieces(decision, names, settings):
            places.append(Place(name, {each: decision.pieces[each] for each in names}, seconds))
    return places
