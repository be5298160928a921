"""Makes callbacks testable: what those with side effects receive, and when, becomes an output."""

from dataclasses import replace

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.equivalence.backend.threading import Thread
from hloeval.evaluator.runtime.stand_ins import (
    FLOAT,
    checksum,
    is_callback,
    number_of,
    real_parts,
    with_stand_ins,
)
from hloeval.ir.raw import body, dtype_of, flattened, make, splat, tensor, text_of
from hloeval.programs.callbacks import calls_back
from hloeval.programs.subject import Subject, TensorType

_HASH = np.dtype(np.uint32)
_FNV_PRIME = 16777619


def without_callbacks(subject: Subject, candidate: str) -> tuple[Subject, str]:
    """Both modules with stand-ins for their callbacks, and two more results: the effects."""
    if not calls_back(subject.text) and not calls_back(candidate):
        return subject, candidate
    try:
        before, after = map(_logged, (subject.text, candidate))
    except (ir.MLIRError, KeyError):  # XLA will say what is wrong with it
        return subject, candidate
    results = (*subject.results, TensorType((), _HASH), TensorType((), FLOAT))
    return replace(subject, text=before, results=results), after


def _logged(text: str) -> str:
    with flattened(text) as main:
        for log, start in ((_Log(_HASH), 0), (_Log(FLOAT), 0.0)):
            with ir.InsertionPoint.at_block_begin(body(main)):
                empty = splat(start, tensor((), log.dtype))
            log.through(body(main), empty)
        return with_stand_ins(text_of(main) or text)


class _Log(Thread):
    """A polynomial hash of the calls and their integers, or the same for their floats.

    Floats may differ by rounding, so theirs is a float too, with a factor close to 1.
    """

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype

    def at_op(self, op: ir.Operation, value: ir.Value) -> ir.Value:
        if not is_callback(op) or not getattr(op.attributes.get("has_side_effect"), "value", False):
            return value
        is_float = self.dtype == FLOAT
        with ir.InsertionPoint(op):
            parts = [part for operand in op.operands for part in real_parts(operand)]
            entry = checksum((part for part in parts if _is_float(part) == is_float), self.dtype)
            if not is_float:
                entry = make("add", value.type, entry, splat(number_of(op), value.type))
            factor = splat(1 - 2**-8 if is_float else _FNV_PRIME, value.type)
            return make("add", value.type, make("multiply", value.type, value, factor), entry)


def _is_float(value: ir.Value) -> bool:
    dtype = dtype_of(value)
    return dtype is not None and kind_of(dtype) == "float"
