"""The stored form of results. docs/results.md describes every field.

Users keep these files: within one format version, only add fields, each with a default.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeAlias

from hloeval.common.assumptions import Assumption as Assumption
from hloeval.passes.outcome import PassFailure, Remark

FORMAT = 1
IR_LIMIT = 32_000
"""Characters of each module that a record keeps."""

Equivalence: TypeAlias = Literal["identical", "equivalent", "different", "inconclusive", "error"]
Grade: TypeAlias = Literal["exact", "reordered", "real"]
Judged: TypeAlias = Literal["proof", "reference", "backend"]
Skip: TypeAlias = Literal[
    "no RUN line",
    "RUN line",
    "expected failure",
    "condition",
    "other dialect",
    "other dialect in the output",
    "lowering failed",
    "function removed",
    "signature changed",
    "cannot be loaded",
    "cannot be run",
]
FailureKind: TypeAlias = Literal[PassFailure, "miscompiled"]
RegressionKind: TypeAlias = Literal[
    "stopped_firing", "run_time", "pass_time", "compile_time", "memory"
]
Speed: TypeAlias = Literal["faster", "slower", "same", "inconclusive"]


class Status(IntEnum):
    """The exit status of a command."""

    OK = 0
    FINDING = 1
    USAGE = 2
    UNDECIDED = 3


def worst(statuses: Iterable[Status]) -> Status:
    order = [Status.OK, Status.UNDECIDED, Status.USAGE, Status.FINDING]
    return max(statuses, key=order.index, default=Status.OK)


@dataclass(frozen=True)
class Side:
    """The baseline or the candidate. What was not measured is None or empty."""

    ops: int | None = None
    seconds: float | None = None
    """One typical call, from `samples`. The baseline's over the candidate's is the speedup."""
    samples: tuple[tuple[float, ...], ...] = ()
    """Seconds a call, grouped by executable. The two sides' samples pair up by position."""
    compile_seconds: float | None = None
    """The median of `compile_samples`."""
    compile_samples: tuple[float, ...] = ()
    memory_bytes: int | None = None
    hlo_digest: str | None = None
    """Of the optimized HLO, without its names and locations."""
    ir: str | None = None
    """The module, cut at IR_LIMIT. None where the candidate is the baseline, unchanged."""
    error: float | None = None
    """The largest against the higher precision, on the example or ordinary inputs, in ULP."""


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    ops: int | None = None
    """The size of the module afterwards."""


@dataclass(frozen=True)
class Kernel:
    """One kernel, group of kernels or "(total)" that really ran."""

    side: Literal["baseline", "candidate"]
    name: str
    samples: tuple[float, ...]
    """Seconds, summed within each iteration."""
    count: int = 1
    """How often it ran in all."""


@dataclass(frozen=True)
class Counterexample:
    """Values are text, which holds NaN, complex numbers and every 64-bit integer exactly."""

    output: int
    index: tuple[int, ...]
    baseline: str
    candidate: str
    inputs: tuple[str, ...] = ()
    """Each argument, abbreviated where it is large."""
    pass_name: str | None = None
    pattern: str | None = None
    location: str | None = None
    module: str | None = None
    """A small module that shows the fault."""
    folder: str | None = None
    """Holds both modules and the inputs."""
    command: str | None = None
    """Replays the failure."""
    before: str | None = None
    after: str | None = None
    """The module on both sides of the guilty step; the small one, if there is one."""
    script: str | None = None
    """The path of a script that shows a fault of XLA with jax and NumPy alone."""


@dataclass(frozen=True)
class XlaStep:
    """One change that XLA made to a module."""

    name: str
    """The pass, or "import"."""
    proof: Grade | None = None
    unproved: str | None = None


@dataclass(frozen=True)
class Ablated:
    """How XLA fares without one of its passes."""

    verdict: Literal[Speed, "same HLO", "needed", "undecided"]
    interval: tuple[float, float] | None = None
    """Of the speedup in `ablation`."""
    message: str = ""
    """Why it is `needed` or `undecided`."""


@dataclass(frozen=True)
class Regression:
    """A reason for which `evaluate gate` fails, beside a wrong result or a failing pass."""

    kind: RegressionKind
    message: str


@dataclass(frozen=True)
class Failure:
    """What went wrong, for code to read. A result's `message` says it in words."""

    kind: FailureKind
    stage: str
    """Such as "rewriting" or "compiling the candidate"."""

    @property
    def is_limit(self) -> bool:
        return self.kind in ("timeout", "memory")


class Key(NamedTuple):
    """What identifies a result within one file, and across commits."""

    program: str
    size: int | None
    pipeline: str
    backend: str
    mode: str


@dataclass(frozen=True)
class Result:
    program: str
    pipeline: str
    backend: str
    mode: str
    rewrites: int = 0
    equivalence: Equivalence = "error"
    speed: Speed | None = None
    speedup: float | None = None
    interval: tuple[float, float] | None = None
    size: int | None = None
    family: str = ""
    message: str = ""
    """Why the result is `different`, `inconclusive` or `error`."""
    fault: Literal["pass", "input", "run"] | None = None
    """Whose an `error` is: the pass's, the input's, or neither for sure."""
    failure: Failure | None = None
    """Of an `error`, of a candidate that XLA miscompiles, or of a step that was cut short."""
    max_error: float | None = None
    """The largest relative difference between the outputs."""
    judge: Judged | None = None
    """What the verdict rests on: a proof alone, the reference interpreter, or the backend where
    the interpreter would take too long."""
    proof: Grade | None = None
    unproved: str | None = None
    """Why `proof` is None."""
    proof_required: bool = False
    """--require-proof was given, so a result that is only tested is undecided."""
    needs: tuple[Assumption, ...] = ()
    """For `different`: the assumptions under which no difference was found."""
    assumed: tuple[Assumption, ...] = ()
    """What the check took for granted, by flag, comment or configuration."""
    tolerance: dict[str, float] = field(default_factory=dict)
    """The `rtol`, `atol` and `ulp` that took the place of the measured rule."""
    domains: dict[str, str] = field(default_factory=dict)
    """By argument, such as "positive": what a comment or the configuration limits inputs to."""
    threshold: float | None = None
    """The slowdown that the gate lets pass, as a fraction, if that is above the default."""
    same_hlo: bool = False
    """Both sides compile to the same optimized HLO."""
    baseline: Side = Side()
    candidate: Side = Side()
    fired: dict[str, int] = field(default_factory=dict)
    """Firings by pattern, those of supporting passes included."""
    baseline_fired: dict[str, int] | None = None
    """The same of a gate's baseline. None if that is unknown, or its module is the same."""
    applied: tuple[str, ...] = ()
    """The patterns that fired in the chosen passes."""
    passes: tuple[Phase, ...] = ()
    """Each run of a pass, in order."""
    remarks: tuple[Remark, ...] = ()
    notices: tuple[str, ...] = ()
    counterexample: Counterexample | None = None
    blamed: tuple[str, ...] = ()
    """That of the first wrong rewrite, or the fewest with which a command still goes wrong."""
    defined_at: str | None = None
    """FILE:LINE of the pattern or module pass that is blamed."""
    cures: tuple[str, ...] = ()
    """The settings of XLA, as NAME=VALUE, that each give the right result."""
    steps: tuple[XlaStep, ...] = ()
    """Of a compilation that was validated, in order."""
    types: tuple[str, ...] = ()
    """The element types on which a rule is proved."""
    suggestion: str | None = None
    """A guard or an assumption with which a refuted rule is proved."""
    shrunk: str | None = None
    """A small module that shows the same fault, if that is no wrong value."""
    file: str | None = None
    line: int | None = None
    """With `file`: where the program's function is."""
    skipped: Skip | None = None
    """Why an audit could not judge the program; `message` has the details."""
    known: str | None = None
    """The reason under which it is listed as a known finding. If it passed, that one has gone."""
    declined: bool = False
    """The cost model turned a legal rewrite down."""
    declines: dict[str, str] = field(default_factory=dict)
    """If nothing was rewritten: the first reason that each pattern gave to `decline`."""
    forced: "Result | None" = None
    """If nothing was rewritten: what --force makes of the program, checked and timed."""
    fired_on: dict[str, dict[str, str]] = field(default_factory=dict)
    """From `fuzz`, by pattern: the ranks, sizes, types and attribute values that were checked."""
    regressions: tuple[Regression, ...] = ()
    unsettled: bool = False
    """The gate could neither confirm a regression nor rule one out; `message` says which."""
    ablation: dict[str, float | None] = field(default_factory=dict)
    """For each pattern that fired, the speedup without it; None if that could not be timed."""
    ablated: dict[str, Ablated] = field(default_factory=dict)
    """For `evaluate xla`, whose `ablation` names XLA's passes: the verdict on each."""
    phases: tuple[Phase, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    machine: str | None = None
    """The hardware of the cluster's worker that made the result; None for the context's."""
    digest: str = ""
    """Of both modules and the settings; --resume redoes a result whose digest has changed."""

    @property
    def key(self) -> Key:
        return Key(self.program, self.size, self.pipeline, self.backend, self.mode)

    @property
    def passed(self) -> bool:
        return self.equivalence in ("identical", "equivalent")

    @property
    def is_proved(self) -> bool:
        return self.proof in ("exact", "reordered")

    @property
    def is_miscompiled(self) -> bool:
        """The rewrite is right, and XLA gets only the rewritten module wrong."""
        return self.failure is not None and self.failure.kind == "miscompiled"

    @property
    def lacks_proof(self) -> bool:
        return self.passed and self.proof_required and not self.is_proved

    @property
    def forced_fault(self) -> "Result | None":
        """A declined rewrite that is wrong. Other prices or sizes would have let it through.

        One that only meets a limit is no fault: its cost may be why it was declined.
        """
        if (forced := self.forced) is None or forced.status != Status.FINDING:
            return None
        is_costly = forced.equivalence == "error" and forced.failure and forced.failure.is_limit
        return None if is_costly else forced

    @property
    def status(self) -> Status:
        is_excused = self.skipped or (self.known is not None and self.fault != "input")
        return Status.OK if is_excused else self.unexcused_status

    @property
    def unexcused_status(self) -> Status:
        """Were it neither skipped nor known."""
        is_wrong = self.equivalence == "different" or self.fault == "pass"
        if is_wrong or self.forced_fault or self.regressions:
            return Status.FINDING
        if self.fault == "input":
            return Status.USAGE
        is_decided = self.passed and not (self.unsettled or self.lacks_proof)
        return Status.OK if is_decided else Status.UNDECIDED

    @property
    def compile_ratio(self) -> float | None:
        """Baseline over candidate, like the speedup: above 1 is better."""
        before, after = self.baseline.compile_seconds, self.candidate.compile_seconds
        return before / after if before and after else None


@dataclass(frozen=True)
class Hardware:
    cpu: str = ""
    cores: int = 0
    memory_bytes: int = 0
    system: str = ""
    devices: dict[str, str] = field(default_factory=dict)
    """The kind of device behind each backend other than cpu."""

    def __str__(self) -> str:
        return ", ".join([self.cpu, f"{self.cores} cores", self.system, *self.devices.values()])


@dataclass(frozen=True)
class Context:
    commit: str | None = None
    """Of the working directory's repository. Outside one, this and the next two are None."""
    ref: str | None = None
    dirty: bool | None = None
    date: str = ""
    """ISO 8601, in UTC."""
    seed: int = 0
    versions: dict[str, str] = field(default_factory=dict)
    hardware: Hardware = field(default_factory=Hardware)
    command: str = "run"
    """Such as run, diff, audit or gate. In a gate's results, the baseline is the gate's."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The options that differ from their defaults."""
    baseline_commit: str | None = None
    """Of a gate's baseline: that of its git ref, or the one at which its folder was saved."""
    configuration: str | None = None
    """The pyproject.toml whose [tool.hloeval] was read."""
    xla_flags: str | None = None
    """The variable XLA_FLAGS, empty if it was not set. None in a file that does not record it."""
    prices: dict[str, dict[str, float]] | None = None
    """Those of `evaluate calibrate`, by backend. None if no passes ran, or it was not recorded."""


@dataclass(frozen=True)
class Document:
    """One result file."""

    context: Context
    results: tuple[Result, ...]


def noting(result: Result, notice: str) -> Result:
    return replace(result, notices=(*result.notices, notice))


def plain_ir(text: str) -> str:
    """Without source locations, which hold whole stack traces with their paths."""
    if "loc(" not in text:
        return text
    from hloeval.programs.files.lexical import without_locations  # it imports NumPy

    kept = (line for line in text.split("\n") if not line.startswith("#loc"))
    return "\n".join(line.rstrip() for line in without_locations("\n".join(kept)).split("\n"))


def bounded_ir(text: str) -> str:
    """Long lines, which hold constants, are shortened first, so that more ops stay visible."""
    if len(text := plain_ir(text)) <= IR_LIMIT:
        return text
    lines, room = text.splitlines(), IR_LIMIT
    kept: list[str] = []
    for line in lines:
        short = line if len(line) <= 600 else f"{line[:300]} ... {line[-200:]}"
        if (room := room - len(short) - 1) < 0:
            kept.append(f"// ... {len(lines) - len(kept):,} more lines")
            break
        kept.append(short)
    return "\n".join(kept) + "\n"
