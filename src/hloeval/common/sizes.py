"""Sizes and counts as users write them."""

import re
from decimal import Decimal

_SIZE = re.compile(
    r"(-?[0-9](?:_?[0-9]){0,30}(?:\.[0-9]*)?(?:e[0-9]{1,2})?) *(?:([kmgt])i?)?b?", re.IGNORECASE
)


def parse_size(text: str) -> Decimal:
    """Such as 4096, 500M or 1.5GiB, in powers of 1024. Raises ValueError."""
    if not (size := _SIZE.fullmatch(text.strip())):
        raise ValueError("Give a size such as 500M or 4GiB.")
    return Decimal(size[1]) * Decimal(1024) ** " kmgt".index((size[2] or " ").lower())
