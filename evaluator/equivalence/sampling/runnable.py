"""One of the two modules, and its variants, each compiled when it is first needed."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.common.modules import count_ops, inlined
from hloeval.evaluator.equivalence.sampling.facts import Facts, facts_of
from hloeval.evaluator.equivalence.sampling.variants.convolutions import (
    with_explicit_padding,
    with_paired_features,
)
from hloeval.evaluator.equivalence.sampling.variants.indices import with_signed_starts
from hloeval.evaluator.equivalence.sampling.variants.meter import FUEL, metered
from hloeval.evaluator.equivalence.sampling.variants.reduced_range import cramped
from hloeval.evaluator.equivalence.sampling.variants.rounding_noise import shaken
from hloeval.evaluator.equivalence.sampling.variants.solves import with_failed_solves_as_nan
from hloeval.evaluator.equivalence.sampling.variants.widen import widened
from hloeval.evaluator.runtime.errors import BackendError, TooLarge
from hloeval.evaluator.runtime.executable import Buffers, Executable
from hloeval.evaluator.runtime.inside import stage

Arrays: TypeAlias = Sequence[Array]
Options: TypeAlias = Mapping[str, str | bool]

_CHANGE_RESULTS = "algsimp,simplify-while-loops,while-loop-trip-count-annotator"
PLAIN: Options = {
    "xla_disable_hlo_passes": f"{_CHANGE_RESULTS},reshape-mover",  # which can crash without algsimp
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_allow_excess_precision": False,
}
"""XLA without the optimizations that are known to change results."""
_UNFUSED = {**PLAIN, "xla_disable_hlo_passes": f"{PLAIN['xla_disable_hlo_passes']},fusion"}
"""A kernel for each op, so that the code generator cannot combine two of them wrongly."""
_MOST_UNFUSED_OPS = 1000

AMPLE_FUEL = 2**30
"""About a second of work."""
_LEAST_FUEL = 2**23
_HEADROOM = 16


class SideError(BackendError):
    """XLA cannot compile or run one side."""

    def __init__(self, message: str, fault: Literal["pass", "input", "run"]) -> None:
        super().__init__(message)
        self.fault = fault


class Runner:
    """What all runs of one check share."""

    def __init__(self) -> None:
        self.allowance = _LEAST_FUEL
        """How much work a run may do: several times as much as an ordinary input took."""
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
        self, text: str, side: "Side", with_meter: str | None, options: Options = PLAIN
    ) -> None:
        self._executable = _plainly(with_meter or text, side, options)
        self._executable.check_memory()
        self._is_metered, self._runner = with_meter is not None, side.runner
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


class Side:
    def __init__(
        self,
        name: str,
        text: str,
        facts: Facts,
        backend: str,
        runner: Runner,
        is_plain: bool = False,
    ) -> None:
        self.name, self.text, self.facts = name, text, facts
        self.backend, self.runner, self.is_plain = backend, runner, is_plain
        self._variants: dict[object, Variant | None] = {}

    @classmethod
    def compiled(cls, name: str, text: str, backend: str, runner: Runner) -> "Side":
        """Compiles first, so that XLA is the one to refuse a bad module."""
        side = cls(name, text, Facts(), backend, runner)
        try:
            side.executable.check_memory()
        except TooLarge as error:
            if name == "baseline":
                raise
            raise SideError(f"the {name} is too large: {error}", "run") from None
        with stage(f"reading the {name}"):
            side.facts = facts_of(text)
        return side

    def __call__(self, inputs: Arrays) -> list[Array]:
        executable = self.executable
        try:
            with stage(f"running the {self.name}"):
                return self.runner(executable, inputs)
        except BackendError as error:
            raise SideError(f"XLA cannot run the {self.name}: {error}", "run") from None

    @cached_property
    def executable(self) -> Executable:
        try:
            with stage(f"compiling the {self.name}" + " plainly" * self.is_plain):
                if self.is_plain:
                    # XLA folds a call to a constant tuple, and aborts unless algsimp splits that.
                    return _plainly(inlined(self.text), self)
                return Executable(self.text, self.backend)
        except BackendError as error:
            message = f"XLA cannot compile the {self.name}: {error}"
            raise SideError(message, "input" if self.name == "baseline" else "pass") from None

    @cached_property
    def plain(self) -> "Side":
        if self.is_plain:
            return self
        plain = Side(self.name, self.text, self.facts, self.backend, self.runner, is_plain=True)
        plain._variants = self._variants
        return plain

    def ends(self, inputs: Arrays, fuel: int | None = None, generous: bool = False) -> bool:
        """Whether a run is known to end. With its own `fuel`, the input counts as ordinary."""
        probe = self._variant("probe", lambda: self.text) if self.facts.has_open_loop else None
        if probe is None:
            return True
        if generous:  # a rewrite may do more work than the baseline, though hardly this much more
            return probe(inputs) is not None
        if probe(inputs, fuel or self.runner.allowance) is None:
            return False
        if fuel is not None:
            self.runner.note_ordinary(probe.used)
        return True

    def wide(self, coarsest: float, simulate: bool = False) -> Variant | None:
        return self._variant(("wide", simulate), lambda: widened(self.text, coarsest, simulate))

    def shaken(self, coarsest: float | None, folded: bool) -> Variant | None:
        """Widened first, unless `coarsest` is None."""

        def text() -> str | None:
            base = self.text if coarsest is None else widened(self.text, coarsest)
            return base and shaken(base, folded)

        return self._variant(("shaken", coarsest, folded), text)

    def cramped(self) -> Variant | None:
        return self._variant("cramped", lambda: cramped(self.text))

    def with_defined_solves(self) -> Variant | None:
        return self._variant("solves", lambda: with_failed_solves_as_nan(self.text))

    def unfused(self) -> Variant | None:
        """The nearest that XLA comes to an interpreter. It compiles slowly."""

        def text() -> str | None:
            is_small = count_ops(self.text) <= _MOST_UNFUSED_OPS
            return with_explicit_padding(self.text) if is_small else None

        return self._variant("unfused", text, _UNFUSED)

    def _variant(
        self, key: object, make_text: Callable[[], str | None], options: Options = PLAIN
    ) -> Variant | None:
        if key not in self._variants:
            try:
                with stage("compiling a variant"):
                    text = make_text()
                    with_meter = metered(text) if text and self.facts.has_open_loop else None
                    self._variants[key] = Variant(text, self, with_meter, options) if text else None
            except (BackendError, TooLarge):
                self._variants[key] = None
        return self._variants[key]


def _plainly(text: str, side: Side, options: Options = PLAIN) -> Executable:
    text = with_signed_starts(text) if side.facts.has_odd_integers else text
    text = with_paired_features(text) if side.facts.has_depthwise else text
    return Executable(text, side.backend, **options)
