"""What the prover found. Plain data, so that it crosses process boundaries. Imports no JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from hloeval.common.dtypes import Array
from hloeval.evaluator.results.records import Failure, Grade

Intermediates: TypeAlias = Callable[[str], Sequence[str]]
"""Of a baseline: the modules on the optimizer's way to the candidate."""


class Obstacle(Enum):
    """Why a pair is not proved. Each value is the reason that the user reads."""

    MISMATCH = "the formulas differ"
    SIGNATURE = "the signature changed"
    TIME = "the prover ran out of time"
    MEMORY = "the tensors are too large for the prover"
    UNSUPPORTED = "the prover cannot read the module"
    PRECISION = "the precision_config or algorithm of a dot or convolution changed"
    CALL = "the candidate replaces a custom call, of which the prover knows nothing"
    PROMISE = "the candidate promises unique or sorted indices, and the baseline does not"
    WRITE_ORDER = "the candidate's scatter may write one element twice, in no defined order"
    TERMINATION = "the candidate runs a loop that may not end where the baseline does not run it"
    CONTRADICTED = "a run contradicts the proof"
    FAILED = "the prover failed"


class GaveUp(Exception):
    def __init__(self, obstacle: Obstacle, detail: str = "") -> None:
        super().__init__(obstacle, detail)
        self.obstacle, self.detail = obstacle, detail


@dataclass(frozen=True, eq=False)
class Hint:
    """Some elements of the arguments on which a mismatching output element depends."""

    elements: tuple[tuple[int, int], ...]
    """Each is the argument's position and a flat index."""
    values: tuple[Array, ...] | None = None
    """For those elements, if the solver found some on which the two formulas differ."""


@dataclass(frozen=True, eq=False)
class Proof:
    grade: Grade | None = None
    obstacle: Obstacle | None = None
    """Why the grade is neither `exact` nor `reordered`."""
    detail: str = ""
    hints: tuple[Hint, ...] = ()
    is_conditional: bool = False
    """It holds only for the inputs that the assumptions leave."""
    failure: Failure | None = None
    """The worker died while it was proving."""

    @property
    def holds(self) -> bool:
        """`real` proves nothing about floats by itself."""
        return self.grade in ("exact", "reordered")

    @property
    def unproved(self) -> str | None:
        if self.grade is not None or self.obstacle is None:
            return None
        return f"{self.obstacle.value}: {self.detail}" if self.detail else self.obstacle.value
