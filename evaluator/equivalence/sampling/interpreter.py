"""StableHLO's reference interpreter: slow, independent of XLA, and apt to abort its process."""

import atexit
from collections.abc import Sequence
from functools import cache

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.common.modules import (
    body,
    converted,
    dtype_of,
    flattened,
    make,
    returned,
    set_returned,
    tensor,
    terminator,
    text_of,
)
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, Runnable
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Limits, Worker

_SECONDS = 5.0
_MOST_BYTES, _MOST_WORK = 2**15, 2**17
"""It takes a microsecond an element, and more for a dot. Beyond these, compiling is quicker."""


class Interpreter:
    def __init__(self) -> None:
        self._gave_up = False

    def __call__(self, side: Runnable, inputs: Arrays) -> list[Array] | None:
        """None where the interpreter cannot be asked, or cannot be believed."""
        # It reads large unsigned indices as negative, returns no complex numbers, and compares
        # in the usual order where the total one is asked for.
        kinds = {kind_of(dtype) for dtype in side.facts.dtypes}
        if self._gave_up or kinds & {"unsigned", "complex"} or side.facts.has_total_order:
            return None
        if side.executable.memory_bytes > _MOST_BYTES or side.facts.work > _MOST_WORK:
            return None
        try:
            outputs = _worker().call(_interpret, side.text, list(inputs))
        except WorkerFailure:
            outputs = None
        self._gave_up = outputs is None
        return outputs


@cache
def _worker() -> Worker:
    worker = Worker(Limits(timeout=_SECONDS))
    atexit.register(worker.close)
    return worker


def _interpret(text: str, inputs: Sequence[Array]) -> list[Array] | None:
    """Values cross as integers, the one kind that the bindings pass in every width."""
    stablehlo.register_stablehlo_passes()
    with flattened(text) as main:
        block = body(main)
        dtypes = [dtype for value in returned(block) if (dtype := dtype_of(value)) is not None]
        if len(dtypes) < len(returned(block)) or any(dtype_of(a) is None for a in block.arguments):
            return None
        for argument, array in zip(block.arguments, inputs, strict=True):
            with ir.InsertionPoint.at_block_begin(block):
                value = _recast(argument, array.dtype)
            argument.replace_all_uses_except(value, value.owner.operation)
            argument.set_type(tensor(array.shape, _carrier(array.dtype)))
        with ir.InsertionPoint(terminator(block)):
            results = [
                _recast(v, _carrier(d), d) for v, d in zip(returned(block), dtypes, strict=True)
            ]
        set_returned(block, results)
        if (edited := text_of(main)) is None:
            return None
        module = ir.Module.parse(edited)
        try:
            PassManager.parse("builtin.module(func.func(chlo-legalize-to-stablehlo))").run(
                module.operation
            )
            given = [np.array(array, order="C").view(_carrier(array.dtype)) for array in inputs]
            outputs = stablehlo.eval_module(module, list(map(ir.DenseElementsAttr.get, given)))
            return [np.array(out).view(dtype) for out, dtype in zip(outputs, dtypes, strict=True)]
        except (ir.MLIRError, ValueError, TypeError, RuntimeError):
            return None


def _carrier(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}")


def _recast(value: ir.Value, to: DType, original: DType | None = None) -> ir.Value:
    if kind_of(to if original is None else original) == "float":
        return make("bitcast_convert", tensor(value.type.shape, to), value)
    return converted(value, to)
