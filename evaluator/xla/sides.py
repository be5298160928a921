"""What a worker does with one of two compilers: holds its run against the interpreter."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.backend.compiled import Arrays, ModuleError
from hloeval.evaluator.equivalence.mismatches import Mismatch, worst_of
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict, Witness
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.hlo import canonical_hlo
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.served import ServedExecutable
from hloeval.evaluator.runtime.server import OVERWRITES, checksums
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.runtime.xla_options import PASS_LISTS, Compiler
from hloeval.evaluator.xla.comparison import SideCheck, SideResult
from hloeval.evaluator.xla.compilation import AsWritten, Interpreted
from hloeval.evaluator.xla.dump import dump_options
from hloeval.evaluator.xla.reference import Reference
from hloeval.evaluator.xla.runs import Run, RunCheck
from hloeval.evaluator.xla.target import Target

_SLACK = 2
"""How many times as far off as a wrong baseline the candidate may be, and share its fault."""


def judged(target: Target, check: SideCheck, hints: Sequence[Hint] | None) -> SideResult:
    """Dumps into the target's folder. Raises BackendError if XLA cannot compile or run it."""
    digest, seconds = hashlib.sha256(), [0.0]
    executable = _compiled(target, check.compiler, check.role, target.folder)

    def run(inputs: Arrays) -> Arrays:
        start = time.monotonic()
        with stage(Work(Activity.RUNNING, check.role), check.run_seconds):
            outputs = _outputs(executable, inputs)
        seconds.append(time.monotonic() - start)
        for output in outputs:
            digest.update(output.tobytes())
        return outputs

    runs = _Check(target, run, check.baseline)
    try:
        verdict = runs.verdict(hints)
        outputs_digest = digest.hexdigest()
        if verdict.witness is None and check.suspect is not None:
            verdict = _worse(verdict, runs.verdict(only=check.suspect))
    except ModuleError as error:  # the interpreter's, in an op that it leaves to the backend
        verdict, outputs_digest = Verdict("inconclusive", str(error)), ""
    fingerprint = _fingerprint(executable.hlo, check.compiler)
    facts = Compiled(executable.compile_seconds, executable.memory_bytes, fingerprint)
    verdict = replace(verdict, candidate=facts)
    passes = tuple(step.name for step in target.steps)
    return SideResult(verdict, outputs_digest, runs.shared, passes, max(seconds))


def _worse(first: Verdict, second: Verdict) -> Verdict:
    return replace(second, errors=first.errors) if second.witness else first


def _compiled(
    target: Target, compiler: Compiler, role: Role, dump: Path | None = None
) -> Executable | ServedExecutable:
    text, backend = target.subject.text, target.options.backend
    options = {**dict(compiler.options), **(dump_options(dump) if dump else {})}
    with stage(Work(Activity.COMPILING, role)):
        if compiler.needs_process:
            dumping = replace(compiler, options=tuple(options.items()))
            return ServedExecutable(text, backend, dumping, role)
        return AsWritten(text, backend, **options)


def _outputs(executable: Executable | ServedExecutable, inputs: Arrays) -> Arrays:
    if isinstance(executable, ServedExecutable):
        return executable(inputs)
    buffers = executable.put([array.copy() for array in inputs])  # a buffer can share their memory
    before, outputs = checksums(buffers), executable.outputs(buffers)
    if checksums(buffers) != before:
        raise BackendError(OVERWRITES)
    return outputs


def _fingerprint(hlo: str, compiler: Compiler) -> str:
    """All that a list of passes does shows in the HLO. Other settings can change the code too."""
    rest = tuple(each for each in compiler.options if each[0] not in PASS_LISTS)
    settings = replace(compiler, options=rest)
    text = canonical_hlo(hlo) + ("" if settings == Compiler() else repr(settings))
    return hashlib.sha256(text.encode()).hexdigest()


class _Check(RunCheck):
    """What the baseline gets wrong alike is not held against this run, and the search goes on."""

    def __init__(self, target: Target, run: Run, baseline: Compiler | None) -> None:
        steps = target.steps
        overflows = Interpreted(steps[-1], target).overflows if steps else None
        super().__init__(target.subject, target.options, run, overflows, target.work)
        self.shared: Witness | None = None
        self._baseline: Callable[[], Executable | ServedExecutable] | None = None
        if baseline is not None:
            self._baseline = cache(lambda: _compiled(target, baseline, Role.BASELINE))

    def outputs_on(self, reference: Reference) -> Arrays:
        outputs, right = super().outputs_on(reference), reference.outputs
        if self._baseline is None or not (wrong := reference.contradicted_by(outputs)):
            return outputs
        try:
            with stage(Work(Activity.RUNNING, Role.BASELINE)):
                theirs = _outputs(self._baseline(), reference.inputs)
        except BackendError:  # then it has no fault to share
            return outputs

        def is_alike(each: Mismatch) -> Array:
            own, other = each.between(right, outputs), each.between(right, theirs)
            is_near = np.isfinite(own) & (own <= _SLACK * other)
            return np.asarray(is_near | (each.between(theirs, outputs) == 0))

        only_own = wrong.without(reference.contradicted_by(theirs))
        shared = wrong.without(only_own).where(is_alike)
        if shared and self.shared is None:
            self.shared = worst_of(shared, reference.inputs, right, outputs)
        mended = [output.copy() for output in outputs]
        for each in shared:
            mended[each.output].flat[each.at] = each.of(right)
        return mended
