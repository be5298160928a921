"""What the search asks a worker to try, and what comes back. Plain data. Imports no JAX."""

from dataclasses import dataclass, field

from hloeval.evaluator.explain.finding import Finding
from hloeval.evaluator.fuzz.fired_on import Fact
from hloeval.evaluator.fuzz.hints import Hints, ProducerQuery
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.xla.validation import Validation
from hloeval.programs.domains import DomainRule
from hloeval.programs.ref import ProgramRef

# Where a module comes from, if not from a generator.
SEEDS, MUTANTS, AIMED, INSTANCES = "seeds", "mutants", "aimed", "rule_instances"


@dataclass(frozen=True)
class FuzzTarget:
    """A pattern or a module pass under test."""

    name: str
    hints: Hints
    is_rule: bool = False
    assumes: frozenset[str] = frozenset()
    forced_by: str | None = None
    """The lowering pass to run as well, since --force reaches such a pass only if it is named."""


@dataclass(frozen=True)
class FuzzInput:
    """A module to try, which may later be mutated."""

    text: str
    kind: str
    decisions: tuple[float, ...] = ()
    """Those from which the generator `kind` makes it."""
    domains: tuple[DomainRule, ...] = ()


@dataclass(frozen=True)
class FuzzCase:
    name: str
    """It also seeds the random choices."""
    kind: str
    optimizer: Optimizer
    method: Method
    target: FuzzTarget | None = None
    parent: FuzzInput | None = None
    seed: Job | None = None
    """A program to try as it is."""
    covered: frozenset[object] = frozenset()
    """Features that the target has met. A few modules are made, to find one with a new feature."""
    is_test: bool = False
    """It stems from a lit test, which may be in another dialect or change the signature."""
    always_runs: bool = False
    """Compile and run it even if it is proved."""

    def job(self, text: str, domains: tuple[DomainRule, ...] = ()) -> Job:
        ref = ProgramRef(self.name, "module", data=text.encode(), family=self.kind, domains=domains)
        return Job(ref, self.optimizer, self.method)


@dataclass
class Coverage:
    """What one pattern did with one module, and what it asked about it."""

    features: set[object] = field(default_factory=set)
    """Branches that it took, reasons that it gave, and features of the ops that it rewrote."""
    queries: set[ProducerQuery] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    fired_on: set[Fact] = field(default_factory=set)
    declines: set[str] = field(default_factory=set)
    """Its reasons."""


@dataclass(frozen=True)
class FuzzTrial:
    job: Job
    result: Result
    fuzz_input: FuzzInput | None = None
    """None if the module could not be loaded."""
    coverage_by_pattern: dict[str, Coverage] = field(default_factory=dict)
    was_run: bool = False
    finding: Finding | None = None
    """What shows the problem, unless the result is in order."""
    formulas_differ: bool = False
    """As the prover found."""
    validation: Validation | None = None
    """Takes the place of `finding` where XLA is the optimizer."""

    @property
    def is_suspect(self) -> bool:
        """Undecided, but not for lack of time or inputs alone."""
        return self.formulas_differ or self.result.is_miscompiled

    @property
    def kind(self) -> str:
        return self.fuzz_input.kind if self.fuzz_input else SEEDS

    @property
    def is_finding(self) -> bool:
        """The shipped passes must also avoid the bugs of XLA. Other passes are not blamed."""
        is_ours = self.job.optimizer.is_shipped and self.result.is_miscompiled
        return self.result.status == Status.FINDING or is_ours
