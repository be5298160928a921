"""A logarithmic axis for speedups."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from hloeval.evaluator.report.text import is_positive

_LABEL_WIDTH = 0.16
"""As a share of the axis."""
_FINE_TICKS = (1.5, 0.7, 1.25, 0.8, 1.1, 0.9)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    """Both are logarithms to base 2."""

    @classmethod
    def around(cls, speedups: Iterable[tuple[float | None, tuple[float, float] | None]]) -> "Axis":
        """Holds 1, each speedup and its interval. A vast interval is left to run off the end."""
        logs = [-0.15, 0.15]
        for speedup, interval in speedups:
            if speedup and is_positive(speedup):
                near = [end for end in interval or () if 1 / 3 < end / speedup < 3]
                logs += map(math.log2, [speedup, *near])
        margin = 0.03 * (max(logs) - min(logs))
        return cls(min(logs) - margin, max(logs) + margin)

    def percent(self, value: float) -> float:
        """How far along the axis `value` lies. Those beyond it lie at its ends."""
        position = math.log2(value) if value > 0 else self.low
        return round(100 * min(max((position - self.low) / (self.high - self.low), 0), 1), 2)

    @property
    def ticks(self) -> list[float]:
        """Powers of two, and finer ones where their labels have room."""
        room = _LABEL_WIDTH * (self.high - self.low)
        powers = range(math.ceil(self.low), min(math.floor(self.high), 1023) + 1)
        ticks = [2.0**power for power in powers if power % math.ceil(room) == 0]
        for tick in _FINE_TICKS:
            is_inside = self.low < math.log2(tick) < self.high
            if is_inside and all(abs(math.log2(tick / other)) >= room for other in ticks):
                ticks.append(tick)
        return sorted(ticks)
