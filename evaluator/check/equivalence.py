"""Compile two modules, run them on many inputs and give a verdict."""

from dataclasses import replace

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.check.inputs import timing_inputs
from hloeval.evaluator.check.options import CheckOptions
from hloeval.evaluator.check.verdict import Compiled, Verdict, Witness
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.inside import stage
from hloeval.programs.subject import Subject


def check(subject: Subject, candidate: str, options: CheckOptions | None = None) -> Verdict:
    """Runs in this process, which XLA can crash or hang; `isolated.check_in` contains that."""
    options = options or CheckOptions()
    sides = []
    for name, text in (("baseline", subject.text), ("candidate", candidate)):
        try:
            with stage(f"compiling the {name}"):
                sides.append(Executable(text, options.backend))
        except BackendError as error:
            return Verdict("error", f"the {name}: {error}", "pass" if sides else "input")
    first, second = (Compiled(e.compile_seconds, e.memory_bytes, e.fingerprint) for e in sides)
    verdict = Verdict("identical", baseline=first, candidate=second, compared=3, max_error=0.0)
    for trial in range(3):
        inputs = timing_inputs(subject, replace(options, seed=3 * options.seed + trial))
        for output, (a, b) in enumerate(zip(sides[0](inputs), sides[1](inputs), strict=True)):
            if a.tobytes() == b.tobytes():
                continue
            verdict, bad = replace(verdict, equivalence="equivalent", max_error=None), a != b
            if kind_of(a.dtype) in ("float", "complex"):
                bad = ~np.isclose(a.astype(complex), b.astype(complex), 1e-3, 1e-3, True)
            if bad.any():
                at = tuple(map(int, np.argwhere(bad)[0]))
                witness = Witness(tuple(inputs), output, at, str(a[at]), str(b[at]))
                message = f"output {output} at {list(at)}: {a[at]} became {b[at]}"
                return replace(verdict, equivalence="different", message=message, witness=witness)
    return verdict
