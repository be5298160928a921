"""One of the two modules of a check, and the means to run it."""

from functools import cached_property
from math import prod

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.backend.compiled import (
    AMPLE_FUEL,
    Arrays,
    CompiledModule,
    Device,
    ModuleError,
)
from hloeval.evaluator.equivalence.backend.random_values import with_random_values_given
from hloeval.evaluator.equivalence.facts import Facts, facts_of
from hloeval.evaluator.equivalence.reference.graph import Graph, Unsupported, read_graph
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter, Run, Settings
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.reference.work import likely_work
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work


class NoJudge(Exception):
    """Neither the interpreter nor plain XLA can run a module."""


class Module:
    def __init__(self, role: Role, text: str, device: Device) -> None:
        self.role, self.device = role, device
        self.text, self._random_values = with_random_values_given(text)
        self.compiled = CompiledModule(role, self.text, device)

    @cached_property
    def graph(self) -> Graph:
        with stage(Work(Activity.READING, self.role)):
            return read_graph(self.text)

    @cached_property
    def facts(self) -> Facts:
        facts = facts_of(self.graph)
        facts.random_values = self._random_values
        return facts

    @cached_property
    def likely_work(self) -> tuple[int, int]:
        """Of one run of the interpreter: nanoseconds, and steps."""
        return likely_work(self.graph, self.graph.main)

    @cached_property
    def interpreter(self) -> Interpreter | None:
        graph = self.graph
        try:
            with stage(Work(Activity.READING, self.role)):
                return Interpreter(graph, self.device.run_alone)
        except Unsupported:
            return None

    def interpreted(self, inputs: Arrays, settings: Settings) -> Run:
        """Raises OutOfFuel."""
        assert self.interpreter is not None
        try:
            with stage(f"interpreting the {self.role.value}"):
                run = self.interpreter.run(inputs, settings)
        except BackendError as error:
            raise ModuleError(
                f"XLA cannot run the {self.role.value}: {error}",
                "run",
                Work(Activity.RUNNING, self.role),
            ) from None
        self._check_shapes(run.outputs)
        return run

    def on_backend(self, inputs: Arrays) -> list[Array]:
        """As users get it. Only for inputs on which it is known to end."""
        self._check_shapes(outputs := self.compiled(inputs))
        return outputs

    def if_it_ends(self, inputs: Arrays, fuel: int = AMPLE_FUEL) -> list[Array]:
        """The same for any input. Raises OutOfFuel."""
        if not self.facts.has_open_loop:
            return self.on_backend(inputs)
        if (form := self.compiled.with_meter()) is None:
            raise OutOfFuel
        return form(inputs, fuel)

    def on_plain_backend(self, inputs: Arrays, fuel: int = AMPLE_FUEL) -> list[Array]:
        """Raises OutOfFuel or NoJudge."""
        if (form := self.compiled.plain(self.facts.has_open_loop)) is None:
            raise NoJudge(
                f"the {self.role.value} is beyond the reference interpreter, and XLA cannot "
                "compile it without its optimizations. Use smaller shapes or fewer trips"
            )
        return form(inputs, fuel)

    def _check_shapes(self, outputs: Arrays) -> None:
        """MLIR does not verify every op."""
        types = (self.graph.types[slot] for slot in self.graph.main.results)
        for position, (output, (shape, dtype)) in enumerate(zip(outputs, types, strict=True)):
            # XLA takes a reducer of tensor<1> as one of scalars.
            is_static = dtype is not None and -1 not in shape
            if is_static and output.shape != shape and not output.size == prod(shape) == 1:
                shapes = f"{list(output.shape)}, not the declared {list(shape)}"
                message = f"in the {self.role.value}, output {position} has the shape {shapes}"
                raise ModuleError(message, self.compiled.fault, Work(Activity.RUNNING, self.role))
