"""A module on the backend: as users get it, and in the forms that stand in for the interpreter."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.backend.meter import FUEL, metered
from hloeval.evaluator.equivalence.backend.widen import widened
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.runtime.errors import BackendError, TooLarge
from hloeval.evaluator.runtime.executable import Buffers, Executable
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.xla_options import XlaValue
from hloeval.ir.raw import inlined

Arrays: TypeAlias = Sequence[Array]

_CHANGE_RESULTS = "algsimp,simplify-while-loops,while-loop-trip-count-annotator,topk-rewriter"
PLAIN: Mapping[str, str | int] = {
    "xla_disable_hlo_passes": f"{_CHANGE_RESULTS},reshape-mover",  # which can crash without algsimp
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_allow_excess_precision": False,
}
"""XLA without the optimizations that are known to change results."""
AMPLE_FUEL = 2**32
"""A few seconds of work."""
_SLOWER = 20
"""How many times as long as its module another form may take to compile."""
_USUAL_LIMIT = 60.0


class ModuleError(BackendError):
    """XLA cannot compile or run one of the two modules."""

    def __init__(self, message: str, fault: Literal["pass", "input", "run"], work: Work) -> None:
        super().__init__(message)
        self.fault, self.work = fault, work


class Device:
    """What all runs of one check share."""

    def __init__(self, backend: str, options: Iterable[tuple[str, XlaValue]] = ()) -> None:
        self.backend, self.options = backend, dict(options)
        self.fuel_used = 0
        """By the last run that had a meter."""
        self._placed: tuple[Arrays, Buffers] = (), []
        self._single_ops: dict[str, Executable] = {}

    def run(self, executable: Executable, inputs: Arrays) -> list[Array]:
        """Placing arguments costs more than running a small module, so the last ones are kept."""
        arrays, buffers = self._placed
        if len(arrays) != len(inputs) or not all(map(operator.is_, arrays, inputs)):
            del arrays, buffers
            self._placed = (), []  # frees them first
            buffers = executable.put(inputs)
            self._placed = inputs, buffers
        return executable.outputs(buffers)

    def run_alone(self, text: str, inputs: Arrays) -> Arrays:
        """One op that the interpreter leaves to the backend."""
        if text not in self._single_ops:
            self._single_ops[text] = Executable(text, self.backend)
        return self._single_ops[text](inputs)


class Form:
    """One compilation. If its loops may not end, they stop when their fuel runs out."""

    def __init__(self, executable: Executable, device: Device, is_metered: bool) -> None:
        executable.check_memory()
        self._executable, self._device, self._is_metered = executable, device, is_metered

    def __call__(self, inputs: Arrays, fuel: int = AMPLE_FUEL) -> list[Array]:
        with stage("running a variant"):
            if not self._is_metered:
                return self._device.run(self._executable, inputs)
            *outputs, left = self._executable([*inputs, np.array(fuel, FUEL)])
        if left < 0:
            raise OutOfFuel
        self._device.fuel_used = fuel - int(left)
        return outputs


class CompiledModule:
    """Each form is compiled when it is first needed."""

    def __init__(self, role: Role, text: str, device: Device) -> None:
        self.role, self._text, self._device = role, text, device
        self._forms: dict[str, Form | None] = {}

    @property
    def fault(self) -> Literal["pass", "input"]:
        return "input" if self.role is Role.BASELINE else "pass"

    @cached_property
    def executable(self) -> Executable:
        try:
            with stage(Work(Activity.COMPILING, self.role)):
                executable = Executable(self._text, self._device.backend, **self._device.options)
        except BackendError as error:
            message = f"XLA cannot compile the {self.role.value}: {error}"
            raise ModuleError(message, self.fault, Work(Activity.COMPILING, self.role)) from None
        try:
            executable.check_memory()
        except TooLarge as error:
            if self.role is Role.BASELINE:
                raise
            raise ModuleError(
                f"the {self.role.value} is too large: {error}",
                "run",
                Work(Activity.RUNNING, self.role),
            ) from None
        return executable

    def __call__(self, inputs: Arrays) -> list[Array]:
        """The run that users get. Nothing stops an endless loop but the worker's time limit."""
        executable = self.executable
        try:
            with stage(Work(Activity.RUNNING, self.role)):
                return self._device.run(executable, inputs)
        except (BackendError, TooLarge) as error:
            raise ModuleError(
                f"XLA cannot run the {self.role.value}: {error}",
                "run",
                Work(Activity.RUNNING, self.role),
            ) from None

    def plain(self, is_open: bool) -> Form | None:
        """None if XLA cannot compile it so. `is_open` says that a loop may not end."""
        return self._form("plain", lambda: inlined(self._text), is_open, PLAIN)

    def wide(self, is_open: bool) -> Form | None:
        return self._form("wide", lambda: widened(self._text), is_open, PLAIN)

    def with_meter(self) -> Form | None:
        return self._form("metered", lambda: self._text, True, self._device.options)

    def _form(
        self,
        name: str,
        make_text: Callable[[], str | None],
        is_open: bool,
        options: Mapping[str, XlaValue],
    ) -> Form | None:
        if name not in self._forms:
            self._forms[name] = None
            own = vars(self).get("executable")
            seconds = _SLOWER * own.compile_seconds if own else 0.0
            with stage("compiling a variant", seconds if seconds > _USUAL_LIMIT else None):
                if (text := make_text()) and (text := metered(text) if is_open else text):
                    try:
                        executable = Executable(text, self._device.backend, **options)
                        self._forms[name] = Form(executable, self._device, is_open)
                    except (BackendError, TooLarge):
                        return None
        return self._forms[name]
