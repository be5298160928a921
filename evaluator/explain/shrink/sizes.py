"""Smaller shapes and fewer trips. A size recurs in types, attributes and constants alike, so
these edits replace numbers throughout the generic form, and the parser sorts out the rest."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_SHAPE = re.compile(r"(?<=tensor<)(?:\d+x)+")
_EXTENTS = re.compile(r"(?:limit_indices|slice_sizes) = array<i64:[^>]*>")
_INTEGER = re.compile(r"(?<=dense<)-?\d+(?=> : tensor<(?:\d+x)*u?i\d+>)")
_NUMBER = re.compile(r"(?<![\w-])\d+|(?<=x)\d+")


@dataclass(frozen=True)
class Resize:
    dimensions: Mapping[int, int] | None
    """None makes every tensor a scalar."""
    integers: Mapping[int, int]

    def __call__(self, generic: str) -> str:
        def extents(found: re.Match[str]) -> str:
            return _NUMBER.sub(lambda n: _mapped(n, self.dimensions or {}), found[0])

        generic = _SHAPE.sub("" if self.dimensions is None else extents, generic)
        return _INTEGER.sub(lambda n: _mapped(n, self.integers), _EXTENTS.sub(extents, generic))


def _mapped(number: re.Match[str], table: Mapping[int, int]) -> str:
    return str(table.get(int(number[0]), number[0]))


def dimensions_of(generic: str) -> list[int]:
    return [int(n) for shape in _SHAPE.findall(generic) for n in shape.split("x")[:-1]]


def integers_of(generic: str) -> list[int]:
    return [int(n) for n in _INTEGER.findall(generic)]


def coarse_resizes(generic: str) -> Iterator[Resize]:
    if dimensions := set(dimensions_of(generic)):
        yield Resize(None, {})
    for most in (1, 2, 4):
        if table := {old: most for old in dimensions if old > most}:
            yield Resize(table, table)


def fine_resizes(generic: str) -> Iterator[Resize]:
    dimensions = sorted(set(dimensions_of(generic)), reverse=True)
    integers = sorted(set(integers_of(generic)), key=abs, reverse=True)
    for old in dimensions:
        for new in _below(old, 1):
            # Sizes such as n - 1 and n + 1 come with n.
            near = {old + step: new + step for step in (-2, -1, 0, 1, 2) if old + step > 2}
            for table in ({old: new}, near) if new > 2 else ({old: new},):
                yield Resize(table, table)
            if old in integers:
                yield Resize({old: new}, {})
    for old in integers:
        yield from (Resize({}, {old: new if old > 0 else -new}) for new in _below(abs(old), 0))


def _below(number: int, least: int) -> list[int]:
    return sorted({n for n in (0, 1, 2, 3, 4, 8, number // 2) if least <= n < number})
