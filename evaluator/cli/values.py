"""Checks and conversions for the values of flags."""

import math
from collections.abc import Sequence

from cyclopts import Parameter, Token

from hloeval.common.sizes import parse_size


def _above_zero(_: object, value: float | Sequence[float] | None) -> None:
    values = () if value is None else value if isinstance(value, Sequence) else (value,)
    if not all(0 < each < math.inf for each in values):
        raise ValueError("It must be a finite number above 0.")


def _not_negative(_: object, value: float | None) -> None:
    if value is not None and not 0 <= value < math.inf:
        raise ValueError("It must be a finite number, 0 or more.")


def _bytes(_: object, tokens: Sequence[Token]) -> int:
    return int(parse_size(tokens[0].value))


def _fraction(_: object, tokens: Sequence[Token]) -> float:
    try:
        return float(tokens[0].value.strip().removesuffix("%")) / 100
    except ValueError:
        raise ValueError("Give a percentage such as 5 or 5%.") from None


POSITIVE = Parameter(validator=_above_zero)
NOT_NEGATIVE = Parameter(validator=_not_negative)
BYTES = Parameter(converter=_bytes, validator=_above_zero, metavar="SIZE")
PERCENT = Parameter(
    converter=_fraction,
    validator=_above_zero,
    metavar="PERCENT",
    show_default=lambda fraction: fraction and f"{100 * fraction:g}%",
)
