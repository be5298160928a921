"""One program with all that its evaluation needs. Plain data. Imports no JAX."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.optimizers.optimizer import Optimizer, Source
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.results.records import Key, Result
from hloeval.evaluator.timing.kernel_groups import Grouping
from hloeval.evaluator.timing.plan import Plan
from hloeval.programs.ref import LoadOptions, ProgramRef
from hloeval.programs.subject import Mode

_DECLINED_SHARE = 1 / 3
"""Of the time budget. Many declined rewrites change little, and would use all of it."""


@dataclass(frozen=True)
class Method:
    """How programs are loaded, checked and timed."""

    load: LoadOptions = field(default_factory=LoadOptions)
    check: CheckOptions = field(default_factory=CheckOptions)
    plan: Plan | None = None
    """None times nothing."""
    always_time: bool = False
    failures: Path | None = None
    """Where a wrong result's reproducer goes."""
    ablate: bool = False
    phases: bool = False
    kernels: Grouping | None = None
    """None profiles no kernels."""
    tune: float | None = None
    """Seconds for measuring the alternatives; None leaves the choice to the cost model."""
    tries_declined: bool = False
    """Where a named pass has declined a rewrite, evaluate that one too."""

    def on(self, backend: str) -> "Method":
        load, check = replace(self.load, backend=backend), replace(self.check, backend=backend)
        return replace(self, load=load, check=check)


@dataclass(frozen=True)
class Job:
    ref: ProgramRef
    optimizer: Optimizer = field(default_factory=Passes)
    method: Method = field(default_factory=Method)
    mode: Mode = "primal"
    size: int | None = None
    candidate: ProgramRef | None = None
    """A given module, which takes the place of the optimizer's output."""
    example: Path | None = None
    """The file NAME.npz that stands beside the module NAME.mlir."""
    is_dump: bool = False
    """The program is the first module of a dump, whose steps take the place of a compilation."""
    resumes: str | None = None
    """The digest of an earlier result, which stands if the modules are still the same. It is empty
    if there is none, and None if results are not saved and so need no digest."""

    def __post_init__(self) -> None:
        """What is assumed for this program alone joins what is assumed for all. The optimizer
        learns the backend and the assumptions from the check."""
        if not self.ref.assume <= self.method.check.assume:
            check = replace(self.method.check, assume=self.method.check.assume | self.ref.assume)
            object.__setattr__(self, "method", replace(self.method, check=check))
        check = self.method.check
        object.__setattr__(self, "optimizer", self.optimizer.on(check.backend, check.assume))

    @property
    def key(self) -> Key:
        pipeline = self.candidate.name if self.candidate else self.optimizer.label
        return Key(self.ref.name, self.size, pipeline, self.method.check.backend, self.mode)

    @property
    def source(self) -> Source:
        return Source(self.ref, self.method.load, self.mode, self.size)

    @property
    def file_name(self) -> str:
        """Tells apart the jobs of one pipeline."""
        program, size, _, backend, mode = self.key
        parts = [str(part) for part in (size, mode, backend) if part not in (None, "primal", "cpu")]
        return ".".join([program.replace("/", "_"), *parts, "mlir"])

    @property
    def forced(self) -> "Job | None":
        """The job that evaluates a declined rewrite, if that is wanted. The cost model is part of
        what the default pipeline is, so only passes that were named are overruled."""
        method, optimizer = self.method, self.optimizer
        is_named = isinstance(optimizer, Passes) and optimizer.pipeline != Passes.pipeline
        is_overruled = optimizer.settings.force or method.tune is not None
        if not (method.tries_declined and is_named) or is_overruled:
            return None
        settings = replace(
            optimizer.settings, force=True, explain=False, print_ir_after=frozenset()
        )
        plan = method.plan and replace(method.plan, seconds=method.plan.seconds * _DECLINED_SHARE)
        method = Method(method.load, method.check, plan, method.always_time, method.failures)
        return replace(self, optimizer=replace(optimizer, settings=settings), method=method)

    def blank_result(self) -> Result:
        program, size, pipeline, backend, mode = self.key
        result = Result(program, pipeline, backend, mode, size=size, family=self.ref.family)
        return replace(
            result,
            proof_required=self.method.check.require_proof,
            assumed=tuple(sorted(self.method.check.assume)),
            tolerance=self.method.check.tolerance,
            domains={rule.argument: rule.words for rule in self.ref.domains},
            file=str(self.ref.path) if self.ref.path and self.ref.line else None,
            line=self.ref.line,
        )
