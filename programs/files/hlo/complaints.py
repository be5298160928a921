"""XLA's error messages, cut down to their cause."""

import re

_AT_LINE = re.compile(r"was parsing (\d+):\d+: error: (.*)")


def complaint(error: Exception) -> tuple[int | None, str]:
    """Its line, and its words."""
    found = _AT_LINE.search(str(error))
    line, cause = (int(found[1]), found[2]) if found else (None, str(error))
    return line, " ".join(cause.split())[:400].rstrip(".")
