"""An optimized function as JAX has lowered it, and what its caller asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hloeval.common.dtypes import Array


@dataclass(frozen=True)
class Options:
    """Those of `hloeval.optimize`."""

    pipeline: str
    tune: bool
    force: bool
    strict_fp: bool
    check: bool
    compiler_options: tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Call:
    name: str
    options: Options
    platform: str
    text: str
    """A module whose `@main` is the function, with no rewrite anywhere in it."""
    located: str
    """The same with locations, from which profiles take op names and scopes."""
    nested: Mapping[str, "Call"]
    """The optimized functions that it calls, by their symbols."""
    is_per_device: bool
    """It is inside `shard_map`."""
    arguments: Callable[[], Sequence[Array | None]]
    """The values that `@main` is called with; None for those that are not concrete."""

    def with_nested(self) -> Iterator["Call"]:
        yield self
        for call in self.nested.values():
            yield from call.with_nested()
