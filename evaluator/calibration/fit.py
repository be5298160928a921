"""Fits prices to measured places, and says how good the choices then are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from scipy.optimize import least_squares

from hloeval.common.dtypes import Array
from hloeval.evaluator.calibration.places import Place
from hloeval.ir.context import context_for
from hloeval.ir.module import Module
from hloeval.passes.core.target import CostModel, Surroundings
from hloeval.passes.outcome import KEEP
from hloeval.passes.targets import target_for

_CALL, _BUFFER = "call", "buffer"
_OVERHEAD = {_CALL: 8000.0, _BUFFER: 500.0}
"""Nanoseconds that a piece takes as a module, and would not within its program."""
_PRIOR = 0.5
"""How hard a price is pulled towards its guess (ridge regression, on the logarithms)."""


@dataclass(frozen=True)
class Quality:
    """Of some prices, on measured places."""

    speedup: float
    """The geometric mean over the places, of what the model chooses."""
    possible: float
    """The same of the fastest alternative."""
    losses: int
    """Places at which its choice is below 0.9."""


class Measurements:
    def __init__(self, places: Sequence[Place], backend: str) -> None:
        self._places, self._model = places, target_for(backend).costs
        self._work = [
            {name: _work(self._model, text) for name, text in place.modules.items()}
            for place in places
        ]

    def fitted(self) -> dict[str, float]:
        """Least squares on the logarithms: of the times, and of their ratios within a place."""
        guesses: dict[Any, float] = {**self._model.guesses, **_OVERHEAD}
        rows = [
            (number, [work.get(kind, 0) / place.seconds[name] / 1e9 for kind in guesses])
            for number, (place, works) in enumerate(zip(self._places, self._work, strict=True))
            for name, work in works.items()
        ]
        group, shares = (np.array(column) for column in zip(*rows, strict=True))
        start = np.log(list(guesses.values()))

        def residuals(logs: Array) -> Array:
            errors = np.log(shares @ np.exp(logs))
            shared = (np.bincount(group, errors) / np.bincount(group))[group]
            return np.concatenate([errors - shared / 2, _PRIOR * (logs - start)])

        found = least_squares(residuals, start, loss="soft_l1", f_scale=0.3).x
        prices = zip(self._model.guesses, np.exp(found), strict=False)
        return {kind.name: float(f"{price:.3g}") for kind, price in prices}

    def quality(self, prices: Mapping[str, float]) -> Quality:
        model, gains, possible = self._model.with_prices(prices), [], []
        for place, works in zip(self._places, self._work, strict=True):
            costs = {
                name: {
                    kind: work.get(kind, 0) * price / 1e9 for kind, price in model.prices.items()
                }
                for name, work in works.items()
            }
            best = KEEP
            for name, cost in costs.items():
                if all(model.is_better(cost, costs[rival]) for rival in (best, KEEP)):
                    best = name
            gains.append(place.seconds[KEEP] / place.seconds[best])
            possible.append(place.seconds[KEEP] / min(place.seconds.values()))
        losses = sum(gain < 0.9 for gain in gains)
        return Quality(geometric_mean(gains), geometric_mean(possible), losses)


def halves(places: Sequence[Place]) -> tuple[list[Place], list[Place]]:
    """The places of one program resemble each other, so they all go to the same half."""
    first = set(list(dict.fromkeys(place.program for place in places))[::2])
    return (
        [place for place in places if place.program in first],
        [place for place in places if place.program not in first],
    )


def _work(model: CostModel, text: str) -> dict[Any, float]:
    with context_for(text), ir.Location.unknown():
        module = Module(text)  # its handles are valid only while it is alive
        (body,) = module.functions["main"].blocks
        overhead = {_CALL: 1, _BUFFER: len(body.arguments) + len(body.returns)}
        return {**model.work(body.ops, body.returns, Surroundings()), **overhead}
