"""Groups of options that several commands share. A command takes a group as one keyword."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import Group, Parameter

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.cli.configuration import pass_options
from hloeval.evaluator.cli.values import BYTES, NOT_NEGATIVE, POSITIVE
from hloeval.evaluator.tuning import TUNE_SECONDS
from hloeval.passes.settings import Settings

if TYPE_CHECKING:
    from hloeval.evaluator.equivalence.options import CheckOptions
    from hloeval.evaluator.optimizers.optimizer import Optimizer
    from hloeval.evaluator.runtime.worker import Limits
    from hloeval.evaluator.task.sweep import Sweep
    from hloeval.evaluator.timing.plan import Plan
    from hloeval.programs.ref import LoadOptions

GATE, PASSES, XLA, PROGRAMS, CHECKING, TIMING, OUTPUT, WORKERS = map(
    Group.create_ordered,
    ("Gate", "Passes", "XLA", "Programs", "Checking", "Timing", "Output", "Workers"),
)

Programs: TypeAlias = Annotated[
    str,
    Parameter(
        name="PROGRAMS",
        help="Built-in names, families or globs; files; folders of .mlir files; file.py:name; "
        "or - for standard input.",
    ),
]
Backend: TypeAlias = Annotated[str, Parameter(group=WORKERS, help="cpu, gpu or tpu.")]
Json: TypeAlias = Annotated[
    Path | None,
    Parameter(group=OUTPUT, help="Write the records here. With -, print them and nothing else."),
]
Plugins: TypeAlias = Annotated[
    tuple[Path, ...],
    Parameter(group=PASSES, metavar="FILE.py", help="Load your own passes and programs."),
]
ProofOnly: TypeAlias = Annotated[
    bool,
    Parameter(group=CHECKING, help="Compile and run nothing. What is not proved is inconclusive."),
]
Scheduler: TypeAlias = Annotated[
    str | None,
    Parameter(group=WORKERS, metavar="ADDRESS", help="Run on the Dask cluster at this address."),
]


@Parameter(name="*", group=PASSES)
@dataclass(frozen=True, kw_only=True)
class PassFlags:
    passes: Annotated[tuple[str, ...], Parameter(name="--pass", metavar="NAME")] = ()
    """A pass to apply. Repeat it for several, in order. Without any, the pipeline `default`."""
    pipeline: Annotated[tuple[str, ...], Parameter(metavar="SPEC")] = ()
    """Passes with options, as in 'a,b{key=value}'. `run` and `gate` take several."""
    mlir_pipeline: Annotated[tuple[str, ...], Parameter(metavar="SPEC")] = ()
    """Native passes of jaxlib, as in 'builtin.module(cse)'. --pipeline mixes them with others."""
    opt_cmd: Annotated[str | None, Parameter(metavar="COMMAND")] = None
    """An outside optimizer instead. It reads the module from standard input, or from {}."""
    patterns: Annotated[tuple[str, ...], Parameter(metavar="NAMES|FILE")] = ()
    """The patterns of --opt-cmd, for blame. {enabled} or {disabled} in COMMAND lists them."""
    plugin: Plugins = ()
    force: bool = False
    """Apply every legal rewrite, profitable or not."""
    strict_fp: bool = False
    """Never reorder floating-point arithmetic."""
    disable: Annotated[tuple[str, ...], Parameter(metavar="PATTERN")] = ()
    """Switch a pattern off."""

    @property
    def choices(self) -> int:
        """How many of the flags that choose the optimizer are given."""
        named = (self.passes, self.pipeline, self.mlir_pipeline, self.opt_cmd is not None)
        return sum(map(bool, named))

    def optimizers(self) -> list["Optimizer"]:
        """One for each pipeline. Names are checked later, where the plugins are loaded."""
        from hloeval.evaluator.optimizers.command import Command
        from hloeval.evaluator.optimizers.passes import Passes
        from hloeval.evaluator.optimizers.steps import pattern_names

        if self.choices > 1:
            is_mixed = self.mlir_pipeline and self.opt_cmd is None
            raise UserError(
                "give only one of --pass, --pipeline, --mlir-pipeline and --opt-cmd."
                + (" To mix, write --pipeline 'simplify,builtin.module(cse)'." if is_mixed else "")
            )
        native = tuple(map(_anchored, self.mlir_pipeline))
        specs = native or self.pipeline or (",".join(self.passes or ("default",)),)
        chosen: list[Optimizer] = [Passes(spec) for spec in specs]
        disabled = [name.replace("-", "_") for name in self.disable]
        if self.opt_cmd is not None:
            chosen = [Command.parse(self.opt_cmd, pattern_names(self.patterns, [self.opt_cmd]))]
            disabled = list(self.disable)
        settings = Settings(
            force=self.force,
            strict_fp=self.strict_fp,
            disabled=frozenset(disabled),
            options=pass_options(),
        )
        return [replace(each, settings=settings, plugins=self.plugin) for each in chosen]

    def optimizer(self) -> "Optimizer":
        """For commands that apply one pipeline."""
        first, *others = self.optimizers()
        if others:
            raise UserError("this command takes one --pipeline. Join the passes with commas.")
        return first


def _anchored(spec: str) -> str:
    """A bare list of passes runs on the module."""
    return spec if re.match(r"\s*(builtin\.module|any)\s*\(", spec) else f"builtin.module({spec})"


@Parameter(name="*", group=PASSES)
@dataclass(frozen=True, kw_only=True)
class TuneFlags:
    tune: bool = False
    """Choose among the legal rewrites by measuring them."""
    tune_budget: Annotated[float, POSITIVE, Parameter(metavar="SECONDS")] = TUNE_SECONDS
    """How long --tune may measure each program."""

    def budget(self, passes: PassFlags) -> float | None:
        if self.tune and (passes.force or passes.opt_cmd is not None):
            raise UserError("--tune chooses for itself; it takes neither --force nor --opt-cmd.")
        return self.tune_budget if self.tune else None


@Parameter(name="*", group=PASSES)
@dataclass(frozen=True, kw_only=True)
class ExplainFlags:
    explain: bool = False
    """Show what fired, why a candidate was declined, and what the cost model reckoned."""
    print_ir_after: Annotated[tuple[str, ...], Parameter(metavar="PASS")] = ()
    """Print the module to standard error after this pass, or after `all`."""

    def applied_to(self, optimizer: "Optimizer") -> "Optimizer":
        dumped = frozenset(name.replace("-", "_") for name in self.print_ir_after)
        settings = replace(optimizer.settings, explain=self.explain, print_ir_after=dumped)
        return replace(optimizer, settings=settings)


@Parameter(name="*", group=PROGRAMS)
@dataclass(frozen=True, kw_only=True)
class SweepFlags:
    mode: Annotated[tuple[str, ...], Parameter(metavar="MODE")] = ()
    """How to lower JAX programs: primal (the default), forward, reverse or all. Repeatable."""
    size: Annotated[tuple[str, ...], Parameter(metavar="N")] = ()
    """The size of scalable programs, or `all` that they declare. Repeatable."""
    backend: Annotated[tuple[str, ...], Parameter(metavar="NAME")] = ()
    """cpu (the default), gpu or tpu. Repeatable."""

    def sweep(self) -> "Sweep":
        from hloeval.evaluator.task.sweep import Sweep
        from hloeval.programs.subject import MODES

        modes, sizes = _listed(self.mode) or ("primal",), _listed(self.size)
        for mode in modes:
            if mode not in (*MODES, "all"):
                raise unknown_name("mode", mode, (*MODES, "all"))
        for size in sizes:
            if size != "all" and not re.fullmatch(r"0*[1-9][0-9]{0,17}", size):
                raise UserError(f"--size takes a whole number above 0, or `all`; not {size!r}.")
        return Sweep(
            modes=tuple(mode for mode in MODES if mode in modes or "all" in modes),
            backends=_listed(self.backend) or ("cpu",),
            sizes=tuple(int(size) for size in sizes if size != "all"),
            all_sizes="all" in sizes,
        )


def _listed(values: tuple[str, ...]) -> tuple[str, ...]:
    """A flag may be repeated, or hold a list with commas."""
    return tuple(dict.fromkeys(part.strip().lower() for v in values for part in v.split(",")))


@Parameter(name="*", group=PROGRAMS)
@dataclass(frozen=True, kw_only=True)
class FileFlags:
    entry: Annotated[str | None, Parameter(metavar="FUNCTION")] = None
    """The function of a module to run. Without it, @main and each uncalled function."""
    shape: Annotated[tuple[str, ...], Parameter(metavar="DIMS")] = ()
    """Sizes for a dynamic argument: in order (4x8), or by position (1=4x8)."""
    max_file_bytes: Annotated[int | None, BYTES] = None
    """Refuse larger files."""
    max_nesting: Annotated[int | None, POSITIVE] = None
    """Refuse modules whose brackets or calls nest deeper."""
    max_tensor_bytes: Annotated[int | None, BYTES] = None
    """Refuse modules with a larger tensor."""

    def load_options(self) -> "LoadOptions":
        from hloeval.programs.ref import LoadOptions

        return LoadOptions(
            entry=self.entry,
            shapes=self.shape,
            max_file_bytes=self.max_file_bytes or LoadOptions.max_file_bytes,
            max_nesting=self.max_nesting or LoadOptions.max_nesting,
            max_tensor_bytes=self.max_tensor_bytes or LoadOptions.max_tensor_bytes,
        )


@Parameter(name="*", group=CHECKING)
@dataclass(frozen=True, kw_only=True)
class CheckFlags:
    seed: Annotated[int, NOT_NEGATIVE] = 0
    """Seeds the inputs."""
    inputs: Annotated[Path | None, Parameter(metavar="FILE.npz")] = None
    """Your own arguments, to check and time with."""
    rtol: Annotated[float | None, NOT_NEGATIVE] = None
    """Judge floats by this relative tolerance, instead of by the measured rule."""
    atol: Annotated[float | None, NOT_NEGATIVE] = None
    """Judge floats by this absolute tolerance."""
    ulp: Annotated[int | None, NOT_NEGATIVE] = None
    """Judge floats by this many units in the last place."""
    assume: Annotated[tuple[str, ...], Parameter(metavar="NAME")] = ()
    """finite, in-bounds, no-wrap or no-signed-zeros: what the pass may take for granted."""
    require_proof: bool = False
    """Exit with status 3 if a result passes its tests, but is not proved."""
    failures: Annotated[Path, Parameter(metavar="DIR")] = Path("hloeval-failures")
    """Each wrong result gets a folder here, with both modules, the inputs and a command."""

    def options(self, backend: str = "cpu", strict_fp: bool = False) -> "CheckOptions":
        from hloeval.evaluator.equivalence.options import CheckOptions, assumptions

        return CheckOptions(
            seed=self.seed,
            backend=backend,
            rtol=self.rtol,
            atol=self.atol,
            ulp=self.ulp,
            strict_fp=strict_fp,
            inputs=self.inputs,
            require_proof=self.require_proof,
            assume=assumptions(self.assume),
        )


@Parameter(name="*", group=TIMING)
@dataclass(frozen=True, kw_only=True)
class TimingFlags:
    no_timing: bool = False
    """Check only."""
    always_time: bool = False
    """Time even when both sides compile to the same HLO."""
    time_budget: Annotated[float | None, POSITIVE, Parameter(metavar="SECONDS")] = None
    """How long to go on sampling one comparison that is still undecided."""

    def plan(self) -> "Plan | None":
        """None if nothing is to be timed."""
        from hloeval.evaluator.timing.plan import Plan

        if self.no_timing and self.always_time:
            raise UserError("--no-timing and --always-time contradict each other. Give one.")
        return None if self.no_timing else Plan(seconds=self.time_budget or Plan.seconds)


@Parameter(name="*", group=WORKERS)
@dataclass(frozen=True, kw_only=True)
class WorkerFlags:
    jobs: Annotated[int | None, POSITIVE, Parameter(alias="-j", metavar="N")] = None
    """Workers that check in parallel. By default one a core, up to 8."""
    timeout: Annotated[float, POSITIVE, Parameter(metavar="SECONDS")] = 60.0
    """The limit for each step: loading, rewriting, a compilation or a run."""
    max_memory: Annotated[int | None, BYTES] = None
    """The limit for each worker. By default half of the machine's."""

    def limits(self) -> "Limits":
        from hloeval.evaluator.runtime.worker import Limits

        return Limits(self.timeout, self.max_memory or Limits().memory)
