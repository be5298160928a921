"""Element types, values and literals."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import DTYPES, Kind, integer_limits, kind_of

Shape: TypeAlias = tuple[int, ...]

INTEGERS = ("i32", "i64", "i8", "ui8", "ui32", "i16", "ui16", "ui64")
FLOATS = ("f32", "f64", "bf16", "f16")
COMPLEX = {"complex<f32>": "f32", "complex<f64>": "f64"}
TINY = ("i4", "ui4", "f8E4M3FN", "f8E5M2")
"""XLA implements only some ops for these."""
# Integers come often: on them no rounding can hide a fault.
ELEMENTS = (*("f32", "i32") * 8, *FLOATS, *INTEGERS, "i1", "i1", *COMPLEX)


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    element: str
    rounded: bool = False
    """A right rewrite may change its last bits, so nothing discontinuous may depend on it."""

    @property
    def type(self) -> str:
        return tensor(self.shape, self.element)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def kind(self) -> Kind:
        return kind(self.element)


def tensor(shape: Shape, element: str) -> str:
    return "tensor<" + "".join(f"{size}x" for size in shape) + element + ">"


def kind(element: str) -> Kind:
    return kind_of(DTYPES[element])


def is_inexact(element: str) -> bool:
    return kind(element) in ("float", "complex")


def limits(element: str) -> tuple[int, int]:
    return integer_limits(DTYPES[element])


def wrapped(number: int, element: str) -> int:
    low, high = limits(element)
    return (number - low) % (high - low + 1) + low


def literal(number: float, element: str) -> str:
    match kind(element):
        case "bool":
            return "true" if number else "false"
        case "complex":
            return f"({literal(number, COMPLEX[element])}, 0.0)"
        case "float" if math.isfinite(number):
            return f"{number:.6e}"
        case "float":
            return "0x" + np.array(number, DTYPES[element]).tobytes()[::-1].hex().upper()
    return str(wrapped(int(number), element))


def combiners(element: str) -> tuple[str, ...]:
    """The associative and commutative ops on this type."""
    if kind(element) == "bool":
        return ("or", "and", "xor", "add", "multiply", "maximum", "minimum")
    ordered = () if kind(element) == "complex" else ("maximum", "minimum")
    bitwise = () if is_inexact(element) else ("and", "or", "xor")
    return ("add", "add", "add", "multiply", *ordered, *bitwise)


def identity(combiner: str, element: str) -> float:
    low, high = (-math.inf, math.inf) if is_inexact(element) else limits(element)
    return {"multiply": 1, "maximum": low, "minimum": high, "and": -1}.get(combiner, 0)


def inserted(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis:])


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def without(shape: Shape, axes: list[int]) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)
