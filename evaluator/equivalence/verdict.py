"""What a check found. Plain data, so that it crosses process boundaries. Imports no JAX."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.results.records import Assumption, Equivalence, Failure, Grade, Judged


@dataclass(frozen=True, eq=False)
class Witness:
    """An input, and one element of one output on which the modules differ."""

    inputs: tuple[Array, ...]
    output: int
    index: tuple[int, ...]
    baseline: str
    candidate: str

    def __str__(self) -> str:
        return f"{where(self.output, self.index)} is {self.candidate}, not {self.baseline}"


def where(output: int, index: tuple[int, ...]) -> str:
    return f"output {output}" + (f" at {list(index)}" if index else "")


def index_of(position: int, array: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(position, array.shape)))


def show(value: np.generic) -> str:
    """With all the digits that tell it from its neighbours."""
    return str(value).lower()


@dataclass(frozen=True)
class Compiled:
    """What compiling one side showed."""

    seconds: float
    memory_bytes: int
    fingerprint: str
    """Of the optimized HLO."""


@dataclass(frozen=True)
class Verdict:
    equivalence: Equivalence
    message: str = ""
    """Why it is `different`, `inconclusive` or `error`."""
    fault: Literal["pass", "input", "run"] | None = None
    """Whose an `error` is: the candidate's, the baseline's, or neither for sure."""
    failure: Failure | None = None
    witness: Witness | None = None
    max_error: float | None = None
    """The largest relative difference between finite outputs."""
    errors: tuple[float | None, float | None] = (None, None)
    """Of the baseline and the candidate against the higher precision, in ULP."""
    is_loss: bool = False
    """For `different`: the formula is the same, and only accuracy or range is lost."""
    judge: Judged | None = None
    notices: tuple[str, ...] = ()
    compared: int = 0
    """Inputs on which the outputs were compared."""
    dropped: int = 0
    """Inputs on which the baseline does not end, or breaks an assumption or a promise."""
    baseline: Compiled | None = None
    candidate: Compiled | None = None
    proof: Grade | None = None
    unproved: str | None = None
    needs: tuple[Assumption, ...] = ()
    """For `different`: the assumptions under which no difference was found."""
    miscompile: str | None = None
    """The notice that XLA gets the baseline wrong on the user's own input, if it does."""

    def with_proof(self, proof: Proof) -> "Verdict":
        notices = self.notices
        if proof.obstacle is Obstacle.PRECISION:
            notices = (*notices, f"{proof.obstacle.value}, which no run on a CPU shows")
        if proof.is_conditional:
            notices = (*notices, "the proof holds only under the assumptions")
        verdict = replace(self, failure=self.failure or proof.failure, notices=notices)
        return replace(verdict, proof=proof.grade, unproved=proof.unproved)

    @property
    def passed(self) -> bool:
        return self.equivalence in ("identical", "equivalent")

    @property
    def same_hlo(self) -> bool:
        if self.baseline is None or self.candidate is None:
            return False
        return self.baseline.fingerprint == self.candidate.fingerprint
