"""What passes may know of the backend that they optimize for. See `hloeval.passes.targets`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

from hloeval.ir.graph import Op, Value

Cost: TypeAlias = dict[StrEnum, float]
"""Seconds, by the kind of work. Each cost model has its own enum of kinds."""


class Surroundings(NamedTuple):
    """Of the ops that are priced."""

    other_flops: float = 0
    """Of the rest of the program, as `CostModel.flops` counts them."""
    trips: float = 1
    """Of the loops around them."""
    is_final: bool = False
    """No barrier will be put among them. Else what one would mend at little cost is not counted."""
    is_in_kernel: bool = False
    """A loop around them is compiled as one kernel."""


class SlowedKernel(NamedTuple):
    """Ops that the backend fuses, and that lose time by it."""

    ops: Sequence[Op]
    values: Sequence[Value]
    """Those behind which more time is lost than a store takes, the most first."""


class CostModel(Protocol):
    """It is given ops, live or drafts, each after its inputs, and the values needed of them."""

    @property
    def prices(self) -> Mapping[Any, float]:
        """Nanoseconds for one unit of each kind of work."""

    @property
    def guesses(self) -> Mapping[Any, float]:
        """Rough values of those prices that `evaluate calibrate` fits."""

    def with_prices(self, prices: Mapping[str, float]) -> "CostModel":
        """With other prices for the kinds of these names."""

    def work(
        self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings
    ) -> Mapping[Any, float]:
        """The amount of each kind."""

    def estimate(self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings) -> Cost:
        """The time that they take."""

    def is_better(self, new: Cost, old: Cost) -> bool:
        """Whether the gain is larger than the model's error."""

    def slowed_kernels(
        self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings
    ) -> Sequence[SlowedKernel]:
        """Where a barrier may pay."""

    def peak_bytes(self, ops: Sequence[Op], outputs: Sequence[Value]) -> int:
        """The most memory that their temporaries take at once."""

    def flops(self, ops: Sequence[Op]) -> float:
        """Their arithmetic, with each loop's body counted once."""

    def expected_trips(self, loop: Op) -> float:
        """How often the body of a `while` is assumed to run."""


@dataclass(frozen=True)
class Bug:
    """A valid form of StableHLO that XLA miscompiles."""

    name: str
    summary: str
    after: tuple[int, ...] | None = None
    """The last jaxlib that is known not to have it yet."""
    fixed_in: tuple[int, ...] | None = None
    """The first jaxlib that is known to have mended it."""
    cpu_only: bool = False

    def is_in(self, jaxlib: tuple[int, ...]) -> bool:
        is_mended = self.fixed_in is not None and jaxlib >= self.fixed_in
        return not is_mended and (self.after is None or jaxlib > self.after)


class KernelCalls(NamedTuple):
    """How a backend is asked to compile a whole function into one kernel."""

    attributes: Mapping[str, Any]
    """Of the call."""
    can_hold: Callable[[Op], bool]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    costs: CostModel
    bugs: frozenset[Bug]
    tile_bytes: tuple[int, ...]
    """A tile of a batched loop is sized so that its widest value takes one of these."""
    cache_bytes: int
    """A batch that is no larger gains little from tiles."""
    rounds_matmuls: bool = False
    """By default it rounds the f32 operands of a matrix product, as to TF32, but not those of a
    matrix-vector product."""
    kernel_calls: KernelCalls | None = None
    barrier_call: Mapping[str, Any] | None = None
    """None if it needs no fusion barriers. Else the attributes of a call that must hold each, or
    none if a plain `optimization_barrier` does."""
    notice: str | None = None
    """For the user, whenever its cost model has made a choice."""
