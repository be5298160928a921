"""What a rewrite may be allowed to take for granted."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, cast, get_args

from hloeval.common.errors import unknown_name

Assumption: TypeAlias = Literal["finite", "in-bounds", "no-wrap", "no-signed-zeros"]
ASSUMPTIONS: tuple[Assumption, ...] = get_args(Assumption)


def assumptions(names: str | Iterable[str]) -> frozenset[Assumption]:
    """Each name may itself be a list with commas."""
    listed = names if isinstance(names, str) else ",".join(names)
    words = listed.replace(",", " ").replace("_", "-").lower().split()
    for word in words:
        if word not in ASSUMPTIONS:
            raise unknown_name("assumption", word, ASSUMPTIONS)
    return cast(frozenset[Assumption], frozenset(words))
