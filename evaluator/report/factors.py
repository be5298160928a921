"""A change of time as a factor with its direction, such as "43.1x slower".

A bare ratio can be read either way, and a speedup of 0.0232 hides how bad it is.
"""

from hloeval.evaluator.report import text


def factor(speedup: float | None) -> str:
    """`speedup` is the time before over the time after."""
    if speedup is None or not text.is_positive(speedup):
        return text.NOTHING
    size = text.figure(max(speedup, 1 / speedup))
    if size == text.figure(1):
        return f"{size}x"
    return f"{size}x {'faster' if speedup > 1 else 'slower'}"


def factor_interval(
    speedup: float | None, interval: tuple[float, float] | None
) -> tuple[float, float] | None:
    """The interval of a speedup, turned the way that `factor` reads."""
    if speedup is None or interval is None or not all(map(text.is_positive, interval)):
        return None
    return interval if speedup >= 1 else (1 / interval[1], 1 / interval[0])


def factor_with_interval(speedup: float | None, interval: tuple[float, float] | None) -> str:
    """Such as "43.1x slower (38.0 to 48.9)"."""
    ends = factor_interval(speedup, interval)
    return factor(speedup) + (f" ({text.span(ends)})" if ends else "")
