"""What is known of the modules that a pattern wants. Plain data. Imports no JAX."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class ProducerQuery(NamedTuple):
    """The pattern asked whether operand `position` of a `user` is made by a `producer`."""

    user: str
    position: int
    producer: str


@dataclass(frozen=True)
class Hints:
    """StableHLO's ops are named without their dialect. Tuples are sorted, so runs repeat."""

    roots: tuple[str, ...] = ()
    """The ops on which the pattern is tried."""
    queries: tuple[ProducerQuery, ...] = ()
    attributes: tuple[str, ...] = ()
    """Those that it read."""
    mentioned: tuple[str, ...] = ()
    """With `numbers`: the ops and the literals in its code, as in a fuzzer's dictionary."""
    numbers: tuple[float, ...] = ()

    @property
    def ops(self) -> tuple[str, ...]:
        asked = (query.producer for query in self.queries)
        return tuple(dict.fromkeys((*self.roots, *asked, *self.mentioned)))

    def updated(self, queries: set[ProducerQuery], attributes: set[str]) -> "Hints":
        return replace(
            self,
            queries=tuple(sorted(queries.union(self.queries))),
            attributes=tuple(sorted(attributes.union(self.attributes))),
        )
