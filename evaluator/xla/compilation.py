"""What a worker does with a compilation: run it, prove its steps, and find the wrong one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.backend.compiled import Arrays, Device, ModuleError
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.npz import encode_inputs
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.reference.graph import Unsupported
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter, Run, Settings
from hloeval.evaluator.equivalence.reference.state import Endless, Misfit, OutOfFuel
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict, Witness
from hloeval.evaluator.results.records import XlaStep
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.xla_options import XlaOptions
from hloeval.evaluator.xla import runs
from hloeval.evaluator.xla.dump import CODEGEN, IMPORT, Step, dump_options
from hloeval.evaluator.xla.proofs import as_module, prove_steps
from hloeval.evaluator.xla.target import Culprit, Target

_MOST_SAVED = 2**20
_FUEL, _HEADROOM = 1e9, 64
"""A pass can make a loop of what was one op."""


class AsWritten(Executable):
    _AVOIDS_BUGS: ClassVar[bool] = False


class Unreadable(Exception):
    """The interpreter cannot run a step's module."""


def self_contained(target: Target) -> Target:
    return replace(target, subject=runs.self_contained(target.subject, target.options))


def verdict_on(
    target: Target, hints: Sequence[Hint] | None = None, only: Arrays | None = None
) -> Verdict:
    """Of XLA's run or, for a given dump, of the interpreter's run of its last step.

    Raises BackendError if XLA cannot compile or run the module.
    """
    try:
        verdict = _check_of(target).verdict(hints, only)
    except (Unreadable, ModuleError) as error:
        return Verdict("inconclusive", str(error))
    if target.is_given:
        return verdict
    executable = _executable_of(target)
    facts = Compiled(executable.compile_seconds, executable.memory_bytes, executable.fingerprint)
    return replace(verdict, candidate=facts)


def proved_steps(target: Target) -> tuple[tuple[XlaStep, ...], tuple[Hint, ...]]:
    """What is proved of each step, and where to aim inputs at the rest, the first step first."""
    steps = target.steps
    # A given dump's source is its first module.
    steps = steps[1:] if target.is_given else steps
    proofs = prove_steps(target.subject, target.subject.text, steps, target.options)
    records = tuple(XlaStep(x.step.name, x.proof.grade, x.proof.unproved) for x in proofs)
    return records, tuple(hint for each in proofs for hint in each.proof.hints)


def culprit_of(target: Target, witness: Witness) -> Culprit:
    """Bisects the steps for one whose module, as it is written, is wrong on this input, after one
    that is right. So a pass is blamed for what it did, and never for what it lets another do."""
    reference = _check_of(target).reference_on(witness.inputs)
    fuel = _FUEL + _HEADROOM * reference.execution.run.work

    def is_wrong(step: Step) -> bool | None:
        module = Interpreted(step, target)
        try:
            outputs = module.run(witness.inputs, Settings(fuel=fuel)).outputs
        except Endless:
            return True
        except Unreadable:
            return module.misfits(witness.inputs, Settings(fuel=fuel)) or None
        except OutOfFuel:
            return None
        with np.errstate(all="ignore"):
            wrong = reference.contradicted_by(outputs)
        return any(each.output == witness.output for each in wrong)

    steps = target.steps
    # Position -1 is the source, and the one past the last step is the compiled code.
    right, wrong, unread = -1, len(steps), set[int]()
    while between := [n for n in range(right + 1, wrong) if n not in unread]:
        position = between[-1] if wrong == len(steps) and right < 0 else between[len(between) // 2]
        if (answer := is_wrong(steps[position])) is None:
            unread.add(position)
        else:
            right, wrong = (right, position) if answer else (position, wrong)
    names = [*(step.name for step in steps), CODEGEN]
    suspects = tuple(dict.fromkeys(names[right + 1 : wrong + 1]))
    if suspects == (CODEGEN,):
        return Culprit(suspects, steps[-1].hlo)
    before = target.subject.text if suspects == (IMPORT,) or right < 0 else steps[right].hlo
    return Culprit(suspects, before, steps[min(wrong, len(steps) - 1)].hlo)


def is_cured_by(target: Target, setting: XlaOptions, witness: Witness | None) -> bool:
    """Without a witness, XLA failed to compile the module. Raises BackendError."""
    options = dict(target.options.xla_options)
    for name, value in setting:
        is_list = name == "xla_disable_hlo_passes" and options.get(name)
        options[name] = f"{options[name]},{value}" if is_list else value
    with stage("compiling a variant"):
        executable = AsWritten(target.subject.text, target.options.backend, **options)
    if witness is None:
        return True
    with stage("running a variant"):
        outputs = executable(witness.inputs)
    with np.errstate(all="ignore"):
        return not _reference_run(target).reference_on(witness.inputs).contradicted_by(outputs)


def compile_dumping_all(target: Target) -> None:
    """Dumps after every pass, so that the last file names the pass in which XLA fails."""
    options = {**dict(target.options.xla_options), **dump_options(target.folder)}
    with stage(Work(Activity.COMPILING, Role.CANDIDATE)):
        AsWritten(
            target.subject.text, target.options.backend, **options | {"xla_dump_hlo_pass_re": ".+"}
        )


def _reference_run(target: Target) -> runs.RunCheck:
    return runs.RunCheck(target.subject, target.options, lambda _: ())


def _check_of(target: Target) -> runs.RunCheck:
    if not target.is_given:
        executable = _executable_of(target)
    if not (steps := target.steps):
        raise UserError(f"XLA dumped nothing into {target.folder}. Is the disk full?")
    last = Interpreted(steps[-1], target)

    def run(inputs: Arrays) -> Arrays:
        if target.is_given:
            try:
                return last.run(inputs, Settings(fuel=_HEADROOM * _FUEL)).outputs
            except OutOfFuel:
                raise Unreadable("the last step's module does not end soon") from None
        is_small = sum(array.nbytes for array in inputs) <= _MOST_SAVED
        target.last_inputs.write_bytes(encode_inputs(inputs) if is_small else b"")
        with stage(Work(Activity.RUNNING, Role.CANDIDATE)):
            return executable(inputs)

    return runs.RunCheck(target.subject, target.options, run, last.overflows, target.work)


def _executable_of(target: Target) -> Executable:
    options = target.options
    return _compiled(target.subject.text, options.backend, options.xla_options, target.folder)


@lru_cache(maxsize=1)
def _compiled(text: str, backend: str, options: XlaOptions, folder: Path) -> Executable:
    """It is kept for the worker's next call."""
    with stage(Work(Activity.COMPILING, Role.CANDIDATE)):
        executable = AsWritten(text, backend, **dict(options) | dump_options(folder))
    executable.check_memory()
    return executable


class Interpreted:
    """One step's module in the reference interpreter."""

    def __init__(self, step: Step, target: Target) -> None:
        self._step, self._backend = step, target.options.backend

    @cached_property
    def _module(self) -> Module | None:
        if (text := as_module(self._step, trusts_trip_counts=True)) is None:
            return None
        return Module(Role.CANDIDATE, text, Device(self._backend))

    def run(self, inputs: Arrays, settings: Settings) -> Run:
        """Raises Unreadable or OutOfFuel."""
        why = f"{self._step.path.name} is cut short, or has an op that cannot be interpreted"
        if self._module is None or self._module.interpreter is None:
            raise Unreadable(why)
        try:
            return self._module.interpreted(inputs, settings)
        except ModuleError:
            raise Unreadable(why) from None

    def misfits(self, inputs: Arrays, settings: Settings) -> bool:
        """Whether it reshapes a dynamic size into a shape that cannot hold it."""
        try:
            if self._module is not None:
                Interpreter(self._module.graph, is_partial=True).run(inputs, settings)
        except Misfit:
            return True
        except (Unsupported, OutOfFuel):
            pass
        return False

    def overflows(self, inputs: Arrays) -> bool:
        try:
            events = self.run(inputs, Settings(watches=True, fuel=_HEADROOM * _FUEL)).events
        except (Unreadable, OutOfFuel):
            return False
        return not events.isdisjoint({"finite", "underflow"})
