"""What is compared, whichever kind of file it came from."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

Labels: TypeAlias = tuple[str, ...]
"""A key: one value for each of the columns."""


class Series(NamedTuple):
    seconds: list[float]
    """Independent observations. Empty if the key was not timed."""
    control: tuple[float, ...] = ()
    """For each, the logarithm of its ratio to a baseline that was timed in turns with it."""
    state: str = ""
    """Why it was not timed."""
    code: tuple[str, ...] = ()
    """Identifies the compiled code that was timed, if that is known."""


@dataclass(frozen=True)
class Timings:
    columns: tuple[str, ...]
    series: dict[Labels, Series]
    environment: dict[str, str] = field(default_factory=dict)
    """Hardware and versions."""
    notices: tuple[str, ...] = ()
    by_row: bool = False
    """Nothing tells which samples share a compilation, so each is taken as independent."""


def is_time(seconds: float) -> bool:
    """The bounds are far from any real time, and keep every ratio and square finite."""
    return 1e-18 < seconds < 1e12
