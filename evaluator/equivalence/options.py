"""How a check behaves. Plain data, so that it crosses process boundaries. Imports no JAX."""

import math
from dataclasses import dataclass
from pathlib import Path

from hloeval.common.assumptions import ASSUMPTIONS as ASSUMPTIONS
from hloeval.common.assumptions import Assumption
from hloeval.common.assumptions import assumptions as assumptions
from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.xla_options import Compiler, XlaOptions


@dataclass(frozen=True)
class CheckOptions:
    seed: int = 0
    backend: str = "cpu"
    rtol: float | None = None
    """With `atol` and `ulp`: a fixed tolerance for floats, in place of the measured one."""
    atol: float | None = None
    ulp: float | None = None
    strict_fp: bool = False
    """Reordered floating-point arithmetic counts as a difference."""
    inputs: Path | None = None
    """A .npz file with one array for each argument. It is tried first."""
    proof_only: bool = False
    """Compile and run nothing."""
    require_proof: bool = False
    """A result that only passes its tests is undecided."""
    assume: frozenset[Assumption] = frozenset()
    xla_options: XlaOptions = ()
    """With which the user will compile, so that the backend's run is the one that they get."""
    candidate_xla_options: XlaOptions | None = None
    """The candidate's, where it has its own."""
    candidate_xla_flags: tuple[tuple[str, str], ...] = ()
    """Its options that only XLA_FLAGS can set."""
    baseline_python: str | None = None
    """The interpreter of the environment whose jaxlib compiles the baseline."""

    def __post_init__(self) -> None:
        for name in ("seed", "rtol", "atol", "ulp"):
            if (value := getattr(self, name)) is not None and not 0 <= value < math.inf:
                raise UserError(f"--{name} must be a finite number, 0 or more, not {value}.")

    @property
    def compilers(self) -> tuple[Compiler, Compiler]:
        """The baseline's and the candidate's."""
        own = self.candidate_xla_options
        return (
            Compiler(self.xla_options, python=self.baseline_python),
            Compiler(self.xla_options if own is None else own, self.candidate_xla_flags),
        )

    @property
    def compiles_alike(self) -> bool:
        return self.compilers[0] == self.compilers[1]

    @property
    def allows_reordering(self) -> bool:
        """Whether any order of a sum passes, so that a proof settles the verdict."""
        return not (self.strict_fp or self.has_tolerance)

    @property
    def has_tolerance(self) -> bool:
        return bool(self.tolerance)

    @property
    def tolerance(self) -> dict[str, float]:
        given = {"rtol": self.rtol, "atol": self.atol, "ulp": self.ulp}
        return {name: value for name, value in given.items() if value is not None}
