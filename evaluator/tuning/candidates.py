"""The modules that a pipeline can make of one program, the most promising first."""

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeAlias

from hloeval.passes.outcome import KEEP, Outcome

Choices: TypeAlias = Mapping[str, str]

_TINY_SECONDS = 1e-7


@dataclass(frozen=True, eq=False)
class Candidate:
    choices: Choices | None
    """Where the cost model is overruled; None for the program as it came."""
    outcome: Outcome

    @property
    def text(self) -> str:
        return self.outcome.text


def declined(text: str, default: Outcome) -> Outcome:
    """The program as it came, with the places that the cost model's own outcome looked at."""
    kept = tuple(replace(decision, chosen=KEEP) for decision in default.decisions)
    ops = default.ops_before
    return Outcome(text, ops, ops, remarks=default.remarks, decisions=kept)


class Frontier:
    """Starts from the cost model's own choices, and changes one decision at a time."""

    def __init__(self, rewrite: Callable[[Choices], Outcome]) -> None:
        self._rewrite = rewrite
        self._order = count()
        self._queue: list[tuple[float, int, Choices]] = [(0.0, -1, {})]
        self._seen: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._queue)

    def pop(self) -> Candidate | None:
        return self.made(heapq.heappop(self._queue)[2])

    def made(self, choices: Choices) -> Candidate | None:
        """None if they lead to a module that has come up before."""
        outcome = self._rewrite(choices)
        if outcome.text in self._seen:
            return None
        self._seen.add(outcome.text)
        return Candidate(choices, outcome)

    def extend(self, candidate: Candidate, seconds: float) -> None:
        """Queue its neighbours, by its measured time and the model's guess at the change."""
        earlier: dict[str, str] = dict(candidate.choices or {})
        decisions = candidate.outcome.decisions
        total = sum(decision.costs[decision.chosen] for decision in decisions) + _TINY_SECONDS
        for decision in decisions:
            if decision.site in earlier:
                continue
            present = decision.costs[decision.chosen] + _TINY_SECONDS
            for name, cost in decision.costs.items():
                if name != decision.chosen:
                    # The model is rough, so even an alternative that it rates lower has a chance.
                    chance = present / (present + cost)
                    guess = seconds * (1 - chance * present / total)
                    choices = earlier | {decision.site: name}
                    heapq.heappush(self._queue, (guess, next(self._order), choices))
