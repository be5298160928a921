"""What is known of the modules that a pattern wants. Plain data. Imports no JAX."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Wish(NamedTuple):
    """The pattern asked whether operand `position` of a `user` is made by a `producer`."""

    user: str
    position: int
    producer: str


@dataclass(frozen=True)
class Aim:
    """StableHLO's ops are named without their dialect. Tuples are sorted, so runs repeat."""

    roots: tuple[str, ...] = ()
    """The ops on which the pattern is tried."""
    wishes: tuple[Wish, ...] = ()
    attributes: tuple[str, ...] = ()
    """Those that it read."""
    mentioned: tuple[str, ...] = ()
    """With `numbers`: the ops and the literals in its code, as in a fuzzer's dictionary."""
    numbers: tuple[float, ...] = ()

    @property
    def ops(self) -> tuple[str, ...]:
        asked = (wish.producer for wish in self.wishes)
        return tuple(dict.fromkeys((*self.roots, *asked, *self.mentioned)))

    def knowing(self, wishes: set[Wish], attributes: set[str]) -> "Aim":
        return replace(
            self,
            wishes=tuple(sorted(wishes.union(self.wishes))),
            attributes=tuple(sorted(attributes.union(self.attributes))),
        )
