"""One of the two modules, and its variants, each compiled when it is first needed."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Literal, TypeAlias

import numpy as np
from jaxlib import version

from hloeval.common.dtypes import Array
from hloeval.common.modules import inlined
from hloeval.evaluator.equivalence.sampling.facts import Facts, facts_of
from hloeval.evaluator.equivalence.sampling.sites import Sites
from hloeval.evaluator.equivalence.sampling.variants.booleans import with_logical_ors
from hloeval.evaluator.equivalence.sampling.variants.convolutions import (
    with_explicit_padding,
    with_paired_features,
)
from hloeval.evaluator.equivalence.sampling.variants.forms import Form
from hloeval.evaluator.equivalence.sampling.variants.indices import with_signed_starts
from hloeval.evaluator.equivalence.sampling.variants.meter import FUEL, metered
from hloeval.evaluator.equivalence.sampling.variants.promises import with_promises_checked
from hloeval.evaluator.equivalence.sampling.variants.random_values import with_random_values_given
from hloeval.evaluator.equivalence.sampling.variants.solves import with_failed_solves_as_nan
from hloeval.evaluator.equivalence.sampling.variants.violations import with_violations_reported
from hloeval.evaluator.runtime.errors import BackendError, TooLarge
from hloeval.evaluator.runtime.executable import Buffers, Executable
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work

Arrays: TypeAlias = Sequence[Array]
Options: TypeAlias = Mapping[str, str | int]

_CHANGE_RESULTS = "algsimp,simplify-while-loops,while-loop-trip-count-annotator,topk-rewriter"
PLAIN: Options = {
    "xla_disable_hlo_passes": f"{_CHANGE_RESULTS},reshape-mover",  # which can crash without algsimp
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_allow_excess_precision": False,
}
"""XLA without the optimizations that are known to change results."""
_QUICK_TO_COMPILE: Options = {
    "xla_cpu_parallel_codegen_split_count": 1,
    **({"xla_cpu_use_fusion_emitters": False} if version.__version_info__ < (0, 11) else {}),
}
_ELEMENTS_AN_OP = 2**16
"""With less work than this, LLVM's optimizations take more time than they save in the runs."""

AMPLE_FUEL = 2**30
"""About a second of work."""
_LEAST_FUEL = 2**23
_HEADROOM = 16
_MANY_OPS = 300
_CHEAP_BYTES = 2**20
_SLOWER = 20
"""How many times as long as its module a variant may take to compile."""
_USUAL_LIMIT = 60.0


class ModuleError(BackendError):
    """XLA cannot compile or run one of the two modules."""

    def __init__(self, message: str, fault: Literal["pass", "input", "run"]) -> None:
        super().__init__(message)
        self.fault = fault


class NoOracle(Exception):
    """A second opinion that a ruling needs cannot be compiled or run."""


class TooCostly(Exception):
    """A ruling needs a variant that would take longer to compile than its input is worth."""


class Runner:
    """What all runs of one check share."""

    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.allowance = _LEAST_FUEL
        """How much work a run may do: several times as much as an ordinary input took."""
        self.patience: float | None = None
        """Seconds for compiling a variant, where the worker's own limit would be too short."""
        self.may_probe = True
        """Whether a variant with noise or a reduced range may be compiled now."""
        self.notices: list[str] = []
        """Of the variants that the check had to do without."""
        self._placed: tuple[Arrays, Buffers] = (), []

    def __call__(self, executable: Executable, inputs: Arrays) -> list[Array]:
        """Placing arguments costs more than running a small module, so the last ones are kept."""
        arrays, buffers = self._placed
        is_placed = len(arrays) == len(inputs) and all(map(operator.is_, arrays, inputs))
        if not is_placed:
            buffers = executable.put(inputs)
            self._placed = inputs, buffers
        return executable.outputs(buffers)

    def note_ordinary(self, used: int) -> None:
        self.allowance = max(self.allowance, min(_HEADROOM * used, np.iinfo(FUEL).max // 2**8))


class Variant:
    """A derived module, under plain XLA. A run that is cut short or refused gives None."""

    def __init__(
        self, text: str, source: "Runnable", with_meter: str | None, is_fused: bool = True
    ) -> None:
        self._executable = _plainly(with_meter or text, source, is_fused)
        self._executable.check_memory()
        self._is_metered, self._runner = with_meter is not None, source.runner
        self.used = 0
        """The fuel of the last run."""

    def __call__(self, inputs: Arrays, fuel: int | None = None) -> list[Array] | None:
        fuel = fuel or _HEADROOM * self._runner.allowance
        try:
            with stage("running a variant"):
                if not self._is_metered:
                    return self._runner(self._executable, inputs)
                *outputs, left = self._executable([*inputs, np.array(fuel, FUEL)])
        except BackendError:
            return None
        self.used = fuel - int(left)
        return outputs if left >= 0 else None


class Runnable:
    def __init__(self, role: Role, text: str, runner: Runner, is_plain: bool = False) -> None:
        self.role, self.runner, self.is_plain = role, runner, is_plain
        self.text, self._random_values = with_random_values_given(text)
        self._variants: dict[Hashable, Variant | str | None] = {}
        """A string says why there is none."""

    @classmethod
    def compiled(cls, role: Role, text: str, runner: Runner) -> "Runnable":
        """Compiles at once, so that XLA is the one to refuse a bad module."""
        module = cls(role, text, runner)
        try:
            module.executable.check_memory()
        except TooLarge as error:
            if role is Role.BASELINE:
                raise
            raise ModuleError(f"the {role.value} is too large: {error}", "run") from None
        if module.executable.has_widened_starts:
            runner.notices.append(
                f"the {role.value} ran with wider indices: as it is, this jaxlib miscompiles one "
                "of its writes (narrow_start_wraps in docs/passes.md)"
            )
        if (seconds := _SLOWER * module.executable.compile_seconds) > (
            runner.patience or _USUAL_LIMIT
        ):
            runner.patience = seconds
        return module

    @cached_property
    def facts(self) -> Facts:
        with stage(Work(Activity.READING, self.role)):
            return replace(facts_of(self.text), random_values=self._random_values)

    def __call__(self, inputs: Arrays) -> list[Array]:
        executable = self.executable
        try:
            with stage(Work(Activity.RUNNING, self.role)):
                outputs = self.runner(executable, inputs)
        except (BackendError, TooLarge) as error:
            raise self._error("run", error, "run") from None
        for position, (output, shape) in enumerate(zip(outputs, self.facts.shapes, strict=True)):
            if shape is None or min(shape, default=0) < 0 or output.shape == shape:
                continue
            if output.size != 1 or prod(shape) != 1:  # XLA takes a reducer of tensor<1> as scalar
                shapes = f"{list(output.shape)}, not the declared {list(shape)}"
                raise self._error("run", f"output {position} has the shape {shapes}", self._fault)
        return outputs

    @property
    def _fault(self) -> Literal["pass", "input"]:
        return "input" if self.role is Role.BASELINE else "pass"

    @cached_property
    def executable(self) -> Executable:
        work = Work(Activity.COMPILING, self.role)
        try:
            with stage(f"{work} plainly" if self.is_plain else work):
                if self.is_plain:
                    # XLA folds a call to a constant tuple, and aborts unless algsimp splits that.
                    return _plainly(inlined(self.text), self)
                return Executable(self.text, self.runner.backend)
        except BackendError as error:
            raise self._error("compile", error, self._fault) from None

    def _error(self, verb: str, error: object, fault: Literal["pass", "input", "run"]) -> Exception:
        message = f"XLA cannot {verb} the {self.role.value}: {error}"
        return NoOracle(f"plain {message}") if self.is_plain else ModuleError(message, fault)

    @cached_property
    def plain(self) -> "Runnable":
        if self.is_plain:
            return self
        plain = Runnable(self.role, self.text, self.runner, is_plain=True)
        plain.facts, plain._variants = self.facts, self._variants
        return plain

    @property
    def compiles_slowly(self) -> bool:
        """A variant with noise has several times the ops, and would then take long."""
        return self.facts.ops > _MANY_OPS

    @property
    def is_cheap(self) -> bool:
        return self.executable.memory_bytes <= _CHEAP_BYTES

    def ends(self, inputs: Arrays, fuel: int | None = None, generous: bool = False) -> bool:
        """Whether a run is known to end. With its own `fuel`, the input counts as ordinary."""
        probe = self._optional("a meter", lambda: self.text) if self.facts.has_open_loop else None
        if probe is None:
            return True
        if generous:  # a rewrite may do more work than the baseline, though hardly this much more
            return probe(inputs) is not None
        if probe(inputs, fuel or self.runner.allowance) is None:
            return False
        if fuel is not None:
            self.runner.note_ordinary(probe.used)
        return True

    def breaks_promise(self, inputs: Arrays) -> bool:
        """Of unique or sorted indices, so that its results are undefined."""
        if not self.facts.has_promise:
            return False
        variant = self._required("its promises checked", lambda: with_promises_checked(self.text))
        return bool(variant and (outputs := variant(inputs)) and outputs[-1])

    def sanitized(self) -> Variant | None:
        return self._required(
            "its assumptions checked", lambda: with_violations_reported(self.text)
        )

    def in_form(self, form: Form, sites: Sites) -> Variant | None:
        """Raises NoOracle if it does not compile. None if the form does not apply."""
        key = form, form.of(sites)
        if form.probe is not None and not self.runner.may_probe and key not in self._variants:
            raise TooCostly
        return self._required(key, lambda: form.applied(self.text, sites), str(form))

    def with_defined_solves(self) -> Variant | None:
        return self._optional("defined solves", lambda: with_failed_solves_as_nan(self.text))

    def unfused(self) -> Variant | None:
        """A kernel for each op, as near as XLA comes to an interpreter. Slow to compile."""

        if self.compiles_slowly:
            return None
        return self._optional("no fusion", lambda: with_explicit_padding(self.text), is_fused=False)

    def _optional(
        self, name: str, make_text: Callable[[], str | None], is_fused: bool = True
    ) -> Variant | None:
        try:
            return self._required(name, make_text, is_fused=is_fused)
        except NoOracle as error:
            self.runner.notices.append(str(error))
            return None

    def _required(
        self,
        key: Hashable,
        make_text: Callable[[], str | None],
        name: str = "",
        is_fused: bool = True,
    ) -> Variant | None:
        if key not in self._variants:
            try:
                with stage("compiling a variant", self.runner.patience):
                    text = make_text()
                    with_meter = metered(text) if text and self.facts.has_open_loop else None
                    self._variants[key] = (
                        Variant(text, self, with_meter, is_fused) if text else None
                    )
            except (BackendError, TooLarge) as error:
                self._variants[key] = (
                    f"plain XLA cannot compile the {self.role.value} with {name or key}: {error}"
                )
        if isinstance(found := self._variants[key], str):
            raise NoOracle(found)
        return found


def _plainly(text: str, source: Runnable, is_fused: bool = True) -> Executable:
    text = with_signed_starts(text) if source.facts.has_odd_integers else text
    text = with_paired_features(text) if source.facts.has_depthwise else text
    text = with_logical_ors(text) if source.facts.has_boolean_sum else text
    options = dict(PLAIN)
    facts = source.facts
    if source.runner.backend == "cpu":
        options |= _QUICK_TO_COMPILE
        if facts.work < _ELEMENTS_AN_OP * facts.ops:
            options["xla_backend_optimization_level"] = 0
    if not is_fused:
        options["xla_disable_hlo_passes"] = f"{options['xla_disable_hlo_passes']},fusion"
    return Executable(text, source.runner.backend, **options)
