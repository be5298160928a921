"""The values of integers that depend on no input: computed, not guessed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hloeval.common.dtypes import Array, integer_limits
from hloeval.ir import traits
from hloeval.ir.builders import build, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.types import Shape
from hloeval.passes.analysis.arithmetic import compute, is_discrete, is_integer

KNOWN_LIMIT = 2**22
"""Larger tensors are not computed; they are understood only where they are affine."""
_DEPTH_LIMIT = 64


def known(value: Value) -> Array | None:
    """All the elements, if they follow from constants and iotas."""
    compact = _known(value, _DEPTH_LIMIT)
    return None if compact is None else np.broadcast_to(compact, value.shape)


def _known(value: Value, depth: int) -> Array | None:
    """Dimensions that only repeat have size 1."""
    op = value.op
    if value.elements is not None:
        return value.elements
    if op is None or not (depth and op.plain and is_discrete(value.dtype)) or op.blocks:
        return None
    if op.name not in traits.ELEMENTWISE and op.name not in traits.MOVES:
        return None
    if (array := value.constant) is not None:
        return array if any(array.strides) else array[(slice(1),) * array.ndim + (...,)]
    if value.size > KNOWN_LIMIT:
        return None
    arrays = []
    for operand in op.operands:
        if (array := _known(operand, depth - 1)) is None:
            return None
        arrays.append(array)
    value.elements = compute(op, arrays) if op.name in traits.ELEMENTWISE else _move(op, arrays)
    return value.elements


def _move(op: Op, compact: list[Array]) -> Array | None:
    shape = op.result.shape
    if op.name == "stablehlo.iota":
        dim = op["iota_dimension"]
        along = [-1 if d == dim else 1 for d in range(len(shape))]
        return np.arange(shape[dim]).astype(op.result.dtype).reshape(along)
    if op.name == traits.BROADCAST:
        targets = op["broadcast_dimensions"]
        ordered = compact[0].transpose(np.argsort(np.array(targets, int)))
        return np.expand_dims(ordered, free_dims(len(shape), targets))
    arrays = [np.broadcast_to(a, v.shape) for a, v in zip(compact, op.operands, strict=True)]
    match op.name:
        case traits.RESHAPE:
            return arrays[0].reshape(shape)
        case traits.TRANSPOSE:
            return compact[0].transpose(op["permutation"])
        case traits.SLICE:
            parts = tuple(slice(part.start, part.stop, part.step) for part in slices.box_of(op))
            return np.asarray(arrays[0][parts])
        case traits.CONCATENATE:
            return np.concatenate(arrays, op["dimension"])
        case "stablehlo.reverse":
            return np.flip(compact[0], op["dimensions"])
    return None


def per_trip(value: Value, counters: Mapping[Value, Array]) -> Array | None:
    """A one-element value on each trip, from the counters' values on each trip."""
    found: dict[Value, Array | None] = dict(counters)

    def visit(value: Value, depth: int) -> Array | None:
        if value not in found:
            found[value] = compute_one(value, depth) if depth and value.size == 1 else None
        return found[value]

    def compute_one(value: Value, depth: int) -> Array | None:
        op = value.op
        if op is None or not op.plain or not is_discrete(value.dtype):
            return None
        if value.constant is not None:
            return value.constant.reshape(1)
        if op.name not in traits.ELEMENTWISE and op.name not in traits.VIEWS:
            return None
        arrays = []
        for operand in op.operands:
            if (array := visit(operand, depth - 1)) is None:
                return None
            arrays.append(array)
        return arrays[0] if op.name in traits.VIEWS else compute(op, arrays)

    return visit(value, _DEPTH_LIMIT)


class Affine(NamedTuple):
    """The element at position `p` is `offset + sum(steps * p)`, with no wrap-around."""

    offset: int
    steps: tuple[int, ...]

    def bounds(self, shape: Shape) -> tuple[int, int]:
        spans = [step * (size - 1) for step, size in zip(self.steps, shape, strict=True)]
        return (
            self.offset + sum(min(span, 0) for span in spans),
            self.offset + sum(max(span, 0) for span in spans),
        )

    def scaled(self, factor: int) -> "Affine":
        return Affine(self.offset * factor, tuple(step * factor for step in self.steps))

    def plus(self, other: "Affine") -> "Affine":
        steps = (a + b for a, b in zip(self.steps, other.steps, strict=True))
        return Affine(self.offset + other.offset, tuple(steps))


def fit(array: Array) -> Affine | None:
    """The affine form of an int64 array of moderate values, if it has one."""
    steps = []
    for dim, size in enumerate(array.shape):
        differences = np.diff(array, axis=dim)
        steps.append(int(differences.flat[0]) if size > 1 else 0)
        if (differences != steps[-1]).any():
            return None
    return Affine(int(array.flat[0]), tuple(steps))


def affine(value: Value, depth: int = 12) -> Affine | None:
    """The affine form that the ops spell out, found without computing the elements."""
    if not depth or not is_integer(value.dtype) or value.op is None or not value.op.plain:
        return None
    if (number := build.integer_of(value)) is not None:
        return Affine(number, (0,) * value.rank)
    form = _affine_result(value, value.op, depth)
    if form is None:
        return None
    form = Affine(
        form.offset, tuple(s * (n > 1) for s, n in zip(form.steps, value.shape, strict=True))
    )
    (low, high), (least, most) = form.bounds(value.shape), integer_limits(value.dtype)
    return form if least <= low and high <= most else None


_AFFINE_OPS = traits.VIEWS | {
    *(traits.ADD, traits.SUBTRACT, traits.MULTIPLY, traits.CONVERT, traits.SLICE),
    *("stablehlo.negate", "stablehlo.iota"),
}


def _affine_result(value: Value, op: Op, depth: int) -> Affine | None:
    if op.name not in _AFFINE_OPS:
        return None
    forms = []
    for operand in op.operands:
        if (form := affine(operand, depth - 1)) is None:
            return None
        forms.append(form)
    match op.name:
        case "stablehlo.iota":
            return Affine(0, tuple(int(d == op["iota_dimension"]) for d in range(value.rank)))
        case "stablehlo.negate":
            return forms[0].scaled(-1)
        case traits.CONVERT:
            return forms[0]
        case traits.ADD | traits.SUBTRACT:
            return forms[0].plus(forms[1].scaled(1 if op.name == traits.ADD else -1))
        case traits.MULTIPLY:
            factor, other = sorted(forms, key=lambda form: any(form.steps))
            return None if any(factor.steps) else other.scaled(factor.offset)
        case traits.SLICE:
            pairs = list(zip(forms[0].steps, slices.box_of(op), strict=True))
            offset = forms[0].offset + sum(step * part.start for step, part in pairs)
            return Affine(offset, tuple(step * part.step for step, part in pairs))
    origins = views.operand_dims(op)
    if origins is None:
        return None
    steps = (forms[0].steps[origins[d]] if d in origins else 0 for d in range(value.rank))
    return Affine(forms[0].offset, tuple(steps))
