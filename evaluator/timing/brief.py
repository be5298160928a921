"""A brief timing of two compiled modules, for a choice between them that cannot wait."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.timing.statistics import call_seconds, log_times

_SAMPLE_SECONDS = 0.001
_FEW_PAIRS, _MOST_PAIRS = 6, 48
_LOSS, _PLAIN_CHANGE = 1.05, 1.3
"""Two compilations of one module differ by less than the first, and most calls by less than the
second."""
_LEAST_LOSS_SECONDS = 2e-6
"""A call's fixed cost varies by this much."""


class BriefTiming(NamedTuple):
    baseline: float
    candidate: float
    """The seconds of a typical call."""
    is_slower: bool
    """The candidate has lost, by more than chance explains."""


def time_briefly(sides: Sequence[Callable[[], float]], seconds: float) -> BriefTiming:
    """Each of the two sides makes one call and gives its time. They take turns for about `seconds`,
    or for one call each if that is longer."""
    deadline, calls = time.monotonic() + seconds, [1, 1]
    before, after = samples = list[float](), list[float]()
    while len(before) < _MOST_PAIRS:
        for side in (1, 0) if len(before) % 2 else (0, 1):
            with stage("timing"):
                samples[side].append(call_seconds([sides[side]() for _ in range(calls[side])]))
            calls[side] = max(1, round(_SAMPLE_SECONDS / min(samples[side])))
        has_won = all(a > _PLAIN_CHANGE * b for a, b in zip(before, after, strict=True))
        if time.monotonic() > deadline or (has_won and len(before) >= _FEW_PAIRS):
            break
    baseline, candidate = map(math.exp, log_times(before, after))
    loss = _LOSS if len(before) >= _FEW_PAIRS else _PLAIN_CHANGE
    lost = sum(b > a for a, b in zip(before, after, strict=True))
    is_large = candidate > max(loss * baseline, baseline + _LEAST_LOSS_SECONDS)
    return BriefTiming(baseline, candidate, is_large and 3 * lost >= 2 * len(before))
