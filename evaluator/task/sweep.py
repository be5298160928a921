"""The jobs of a sweep: programs by sizes by pipelines by modes by backends."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.task.job import Job, Method
from hloeval.programs.ref import ProgramRef
from hloeval.programs.subject import Mode


@dataclass(frozen=True)
class Sweep:
    modes: tuple[Mode, ...] = ("primal",)
    backends: tuple[str, ...] = ("cpu",)
    sizes: tuple[int, ...] = ()
    all_sizes: bool = False
    """Take the sizes that each program declares, too."""

    def jobs(
        self, refs: Sequence[ProgramRef], optimizers: Sequence[Optimizer], method: Method
    ) -> list[Job]:
        return [
            Job(ref, optimizer, method.on(backend), mode, size, example=_example_beside(ref))
            for ref in refs
            for size, optimizer, mode, backend in product(
                self._sizes(ref), optimizers, self._modes(ref, len(refs)), self.backends
            )
        ]

    def _sizes(self, ref: ProgramRef) -> Sequence[int | None]:
        if ref.size is None:
            return [None]
        return sorted({*self.sizes, *(ref.sizes if self.all_sizes else ())}) or [ref.size]

    def _modes(self, ref: ProgramRef, programs: int) -> Sequence[Mode]:
        """A mode that a program lacks is left out, unless that would hide a file or all work."""
        modes = [mode for mode in self.modes if mode in ref.modes]
        return modes if modes or (ref.kind == "registered" and programs > 1) else self.modes[:1]


def _example_beside(ref: ProgramRef) -> Path | None:
    if ref.kind != "module" or ref.path is None or not ref.path.name:
        return None
    path = ref.path.with_suffix(".npz")
    return path if path != ref.path and path.is_file() else None
