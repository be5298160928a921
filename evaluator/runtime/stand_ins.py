"""Replaces callbacks into Python by arithmetic, so that their module runs in any process.

A check runs a module hundreds of times, on inputs that nobody meant. The real callbacks would
print, write files or raise on each run, and need not give the same answer twice.
"""

import math
import re
from collections.abc import Iterable
from functools import reduce

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.ir.raw import (
    broadcast,
    converted,
    dtype_of,
    make,
    operations,
    parsed,
    reduced,
    replace_op,
    size_of,
    splat,
    tensor,
)
from hloeval.programs.callbacks import calls_back

FLOAT = np.dtype(np.float32)
_INDEX = re.compile(r"\bindex = (\d+)")


def is_callback(op: ir.Operation) -> bool:
    is_call = op.name == "stablehlo.custom_call"
    return is_call and calls_back(op.attributes["call_target_name"].value)


def number_of(callback: ir.Operation) -> int:
    """Which Python function it calls, from 1."""
    found = _INDEX.search(str(callback.attributes.get("mhlo.backend_config")))
    return int(found[1]) + 1 if found else 1


def with_stand_ins(text: str) -> str:
    if not calls_back(text):
        return text
    with parsed(text) as module:
        for op in filter(is_callback, operations(module.operation)):
            with ir.InsertionPoint(op):
                replace_op(op, _stand_in(op))
        return str(module)


def _stand_in(op: ir.Operation) -> list[ir.Value]:
    """Each result is the sum of the operands of its shape, plus a mean of all operands.

    So it depends on every element, and a rounding error in one stays small.
    """
    tensors = [part for value in op.operands for part in real_parts(value)]
    tokens = (value for value in op.operands if dtype_of(value) is None)
    mean = make("divide", tensor((), FLOAT), checksum(tensors, FLOAT), _count(tensors))
    results = []
    for position, result in enumerate(op.results):
        if (dtype := dtype_of(result)) is None:
            results.append(next(tokens))
            continue
        shape = result.type.shape
        offset = _add(mean, splat(number_of(op) + position / 8, mean.type))
        alike = [converted(value, FLOAT) for value in tensors if value.type.shape == shape]
        results.append(converted(reduce(_add, alike, broadcast(offset, shape)), dtype))
    return results


def real_parts(value: ir.Value) -> list[ir.Value]:
    """Two for complex numbers, and none for a token."""
    if (dtype := dtype_of(value)) is None:
        return []
    if kind_of(dtype) != "complex":
        return [value]
    half = tensor(value.type.shape, np.finfo(dtype).dtype)
    return [make("real", half, value), make("imag", half, value)]


def checksum(values: Iterable[ir.Value], dtype: DType) -> ir.Value:
    """A scalar: the sum of all elements, each with a weight that its position sets."""
    scalar, is_float = tensor((), dtype), kind_of(dtype) == "float"
    total = zero = splat(0.0 if is_float else 0, scalar)
    for position, value in enumerate(values):
        if not (size := size_of(value)):
            continue
        flat = make("reshape", tensor((size,), dtype), converted(value, dtype))
        first = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), 0)
        weights = make("iota", flat.type, iota_dimension=first)
        # Floats weigh from 1 to 3. Integers get odd weights, which lose no bit as they wrap.
        step, base = (1 / size, 2 - 1 / (position + 1)) if is_float else (2, 2 * position + 1)
        weights = make("multiply", flat.type, weights, splat(_literal(step), flat.type))
        weights = _add(weights, splat(_literal(base), flat.type))
        total = _add(total, reduced("add", make("multiply", flat.type, flat, weights), zero))
    return total


def _literal(number: float) -> str:
    """MLIR takes no float without a point, such as 1e-05."""
    return f"{number:.9e}" if isinstance(number, float) else str(number)


def _count(values: list[ir.Value]) -> ir.Value:
    return splat(_literal(math.fsum(map(size_of, values)) + 1), tensor((), FLOAT))


def _add(a: ir.Value, b: ir.Value) -> ir.Value:
    return make("add", a.type, a, b)
