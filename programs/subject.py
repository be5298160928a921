"""A loaded program. Plain data, so that it crosses process boundaries. Imports no JAX."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from hloeval.common.dtypes import Array, DType

Mode: TypeAlias = Literal["primal", "forward", "reverse"]
MODES: tuple[Mode, ...] = ("primal", "forward", "reverse")


@dataclass(frozen=True)
class Domain:
    """The values that an argument may take: finite, and within both bounds, inclusive."""

    low: float | None = None
    high: float | None = None
    positive: bool = False
    """Zero is left out too; `low` is then 0."""


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    dtype: DType
    token: bool = False
    """A token, which PJRT passes as `bool[0]`."""


@dataclass(frozen=True, eq=False)
class Argument:
    type: TensorType
    domain: Domain | None = None
    """None allows every value of the type."""
    example: Array | None = None
    """The author's own value: the one to time with, and one to check with."""
    is_fixed: bool = False
    """It is one of the module's weights, and never has another value than `example`."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """What one result must be when every argument has its `example` value."""

    result: int
    value: Array
    check: Literal["eq", "close", "almost_eq"]
    """Equal; within `tolerance` units in the last place; or within an absolute `tolerance`."""
    tolerance: float = 0.0


class Step(NamedTuple):
    name: str
    seconds: float
    equations: int | None = None
    """Of the jaxpr afterwards, if the step makes one."""


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    text: str
    """One module with one public function, `@main`, whose shapes are static."""
    arguments: tuple[Argument, ...]
    results: tuple[TensorType, ...]
    mode: Mode = "primal"
    size: int | None = None
    expected: tuple[Expectation, ...] = ()
    notices: tuple[str, ...] = ()
    """What loading changed that the user should know of."""
    phases: tuple[Step, ...] = ()
    """The steps of loading: trace, gradient and lower, or parse."""

    @property
    def domains(self) -> tuple[Domain | None, ...]:
        return tuple(argument.domain for argument in self.arguments)
