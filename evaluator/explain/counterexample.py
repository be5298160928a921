"""A wrong value as the user reads it. Imports no JAX."""

import textwrap
from collections.abc import Sequence

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.verdict import Witness, index_of, show
from hloeval.evaluator.results.records import Counterexample, plain_ir

_SHOWN_ELEMENTS = 16


def counterexample_of(witness: Witness) -> Counterexample:
    inputs = tuple(map(abbreviated, witness.inputs))
    return Counterexample(
        witness.output, witness.index, witness.baseline, witness.candidate, inputs
    )


def annotated(module: str, witness: Witness, done: str = "rewritten") -> str:
    """The module, under a comment that gives the inputs and what goes wrong."""
    return f"// {_for_inputs(witness.inputs)}, {witness} once {done}\n{unwrapped(module)}"


def unwrapped(module: str) -> str:
    """Without locations, and without a `module` op around it that says nothing."""
    lines = plain_ir(module).strip().splitlines()
    return textwrap.dedent("\n".join(lines[1:-1] if lines[0] == "module {" else lines)) + "\n"


def _for_inputs(inputs: Sequence[Array]) -> str:
    values = [f"%arg{position} = {abbreviated(array)}" for position, array in enumerate(inputs)]
    return f"For {' and '.join(values)}" if values else "With no input"


def abbreviated(array: Array) -> str:
    """On one line. Of a large array, the first values and the first one that is not finite."""
    if array.size <= _SHOWN_ELEMENTS:
        return _nested(array) if array.size else "[]"
    text = f"[{', '.join(map(show, array.flat[:4]))}, ...] of shape {list(array.shape)}"
    if is_inexact(array.dtype) and not (finite := np.isfinite(exact(array))).all():
        at = int(np.argmin(finite))
        text += f" with {show(array.flat[at])} at {list(index_of(at, array))}"
    return text


def _nested(array: Array) -> str:
    if array.ndim == 0:
        return show(array.flat[0])
    return f"[{', '.join(_nested(np.asarray(part)) for part in array)}]"
