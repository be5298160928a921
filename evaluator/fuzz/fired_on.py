"""The ranks, sizes, types and attribute values of the ops that a pattern rewrote.

A clean search says nothing about a case that it never made, so the report names those that it did.
Plain data. Imports no JAX.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple, TypeAlias

Fact: TypeAlias = tuple[str, int | str]
"""Such as ("ranks", 2), or ("pad.interior_padding", 1) for one entry of that attribute."""

_OF_TYPES = ("ranks", "sizes", "types")
_AXES = re.compile(r"(permutation|(?<!window_)dimensions|_dims|_map)$")
_MOST_LISTED = 8


class Rewritten(NamedTuple):
    """An op as it was before the rewrite."""

    name: str
    types: tuple[tuple[tuple[int, ...], str], ...]
    """Shapes and element types, of its operands and results."""
    attributes: tuple[tuple[str, object], ...]

    def facts(self) -> Iterator[Fact]:
        # Scalars beside an array, such as a pad's value or a start index, have no rank to vary.
        for shape, element in [each for each in self.types if each[0]] or self.types:
            yield from (("ranks", len(shape)), ("types", element))
            yield from (("sizes", size) for size in shape)
        for name, value in self.attributes:
            key = f"{self.name}.{name}"
            if isinstance(value, tuple) and (_AXES.search(name) or name.endswith("_layout")):
                yield key, f"[{', '.join(map(str, value))}]"
            else:
                entries = value if isinstance(value, tuple) else (value,)
                yield from ((key, n if type(n) is int else str(n)) for n in entries)


def described(facts: Iterable[Fact]) -> Mapping[str, str]:
    """Such as {"ranks": "1 to 3, 5"}."""
    values: dict[str, list[int | str]] = {}
    for key, value in set(facts):
        values.setdefault(key, []).append(value)
    keys = [*(key for key in _OF_TYPES if key in values), *sorted(values.keys() - {*_OF_TYPES})]
    return {key: _listed(values[key], is_whole=key in _OF_TYPES) for key in keys}


def _listed(values: list[int | str], is_whole: bool) -> str:
    numbers = _runs(sorted(value for value in values if isinstance(value, int)))
    words = sorted((x for x in values if isinstance(x, str)), key=lambda x: (len(x), x))
    left = 0 if is_whole else max(len(words) - _MOST_LISTED, 0)
    return ", ".join([*numbers, *words[: len(words) - left]]) + (
        f" and {left} more" if left else ""
    )


def _runs(numbers: list[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield from [f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run)
