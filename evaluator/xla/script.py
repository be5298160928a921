"""A script on jax and NumPy alone that shows a fault of XLA, for a bug report. Imports no JAX."""

import textwrap
from collections.abc import Sequence

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Witness
from hloeval.evaluator.results.records import plain_ir
from hloeval.evaluator.xla.cures import Setting
from hloeval.evaluator.xla.validation import NO_VALUE

_MOST_INLINE = 2**12
"""Elements. More are read from a file beside the script."""

_SCRIPT = """\
{summary}

import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend import backend
from jaxlib import lapack
from numpy import inf, nan

MODULE = {module}

jax.config.update("jax_enable_x64", True)
lapack.prepare_lapack_call("potrf_ffi", np.dtype("float32"))  # loads LAPACK
client = backend.get_backend({backend!r})
device = client.devices()[0]
print("jax", jax.__version__, "on", device.device_kind)


def compiled(**options):
    options = backend.get_compile_options(1, 1, env_options_overrides={options!r} | options)
    return client.compile_and_load(MODULE, [device], options)

"""
_COMPILE = "\ncompiled()\n"
_RUN = """
ARGUMENTS = [
{arguments}]
OUTPUT, INDEX, RIGHT = {output}, {index}, {right}


def is_right(**options):
    outputs = compiled(**options).execute([jax.device_put(x, device) for x in ARGUMENTS])
    value = np.asarray(outputs[OUTPUT])[INDEX].tolist()
    print(f"options {{options}}: got {{value}}, expected {{RIGHT}}")
    return {comparison}


passes = is_right()
{cures}sys.exit(0 if passes else 1)
"""


def script_for(
    text: str,
    witness: Witness | None,
    cures: Sequence[Setting],
    options: CheckOptions,
    summary: str,
    inputs_file: str,
) -> str:
    """It exits with 1 while the fault is there. Without a witness it only compiles the module."""
    module = plain_ir(text).strip()
    head = _SCRIPT.format(
        summary=textwrap.fill(summary, 100, initial_indent="# ", subsequent_indent="# "),
        module=repr(module) if '"""' in module else f'r"""\n{module}\n"""',
        backend=options.backend,
        options=dict(options.xla_options),
    )
    if witness is None:
        return _without_unused_imports(head + _COMPILE)
    arguments = (_literal(array, n, inputs_file) for n, array in enumerate(witness.inputs))
    right, comparison = _expectation(witness)
    body = _RUN.format(
        arguments="".join(f"    {each},\n" for each in arguments),
        output=witness.output,
        index=witness.index,
        right=right,
        comparison=comparison,
        cures="".join(f"is_right({name}={value!r})\n" for name, value in cures),
    )
    return _without_unused_imports(head + body)


def _literal(array: Array, position: int, inputs_file: str) -> str:
    dtype = str(array.dtype)
    if array.size > _MOST_INLINE:
        arrays = f"np.load(Path(__file__).with_name({inputs_file!r}))"
        return f"{arrays}['arr_{position}'].astype({dtype!r})"
    values = ", ".join(map(_number, array.reshape(-1)))
    return f"np.array([{values}], {dtype!r}).reshape({array.shape})"


def _number(value: np.generic) -> str:
    if value.dtype.kind == "c":
        return f"complex({value.real}, {value.imag})"  # type: ignore[attr-defined]
    is_short = value.dtype == np.float32  # its own digits give the same float back
    return str(value) if is_short else repr(exact(np.asarray(value)).item())


def _expectation(witness: Witness) -> tuple[str, str]:
    """A run is right if it is nearer to the right value than to the wrong one."""
    right, wrong = witness.baseline, witness.candidate
    if right == NO_VALUE:
        return repr(right), "True"
    if right in ("true", "false") or (right.lstrip("-").isdigit() and wrong.lstrip("-").isdigit()):
        return right.capitalize(), "value == RIGHT"
    gap = abs(complex(right) - complex(wrong))
    margin = f"rtol=0, atol={gap / 2:.3g}" if np.isfinite(gap) else "rtol=0.1, atol=1e-3"
    literal = f"complex({right!r})" if "j" in right else right
    return literal, f"np.isclose(value, RIGHT, {margin}, equal_nan=True)"


def _without_unused_imports(script: str) -> str:
    optional = {
        "Path(": ["from pathlib import Path\n"],
        "sys.exit": ["import sys\n"],
        "@lapack_": ["from jaxlib import lapack\n", _LAPACK],
    }
    for mark, lines in optional.items():
        for line in lines if mark not in script else ():
            script = script.replace(line, "", 1)
    return script


_LAPACK = 'lapack.prepare_lapack_call("potrf_ffi", np.dtype("float32"))  # loads LAPACK\n'
