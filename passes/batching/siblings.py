"""Siblings: values that the same ops compute from different slices of the same tensors."""

from collections.abc import Sequence

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import traits
from hloeval.ir.builders import slices, views
from hloeval.ir.drafts import inputs_of, is_unplaced, producers, signature
from hloeval.ir.errors import Declined
from hloeval.ir.graph import CONSTANT, Op, Value
from hloeval.passes.batching import boxes, rules
from hloeval.passes.batching.batch import Batch, Batched

_DEPTH_LIMIT = 150


class Families:
    """Numbers values so that siblings, and only they, get the same number."""

    def __init__(self) -> None:
        self._numbers: dict[Value, int | None] = {}
        self._depths: list[int] = []
        self._forms: dict[object, int] = {}

    def of(self, value: Value) -> int | None:
        """None for a value that comes from no slice."""
        if value not in self._numbers:
            for op in producers([value], self._is_pending):
                self._numbers |= {result: self._number(op, result) for result in op.results}
        return self._numbers.get(value)

    def _is_pending(self, value: Value) -> bool:
        op = value.op
        if value in self._numbers or op is None or not op.plain or op.name not in rules.RULES:
            return False
        if op.name == traits.SLICE:
            self._numbers[value] = self._intern((op.operands[0], value.shape, op["strides"]), 0)
        return op.name != traits.SLICE

    def _number(self, op: Op, result: Value) -> int | None:
        numbers = [self._numbers.get(operand) for operand in op.operands]
        depth = max((self._depths[n] for n in numbers if n is not None), default=_DEPTH_LIMIT) + 1
        if depth > _DEPTH_LIMIT or len(inputs_of(op)) != len(op.operands):
            return None
        parts = (
            number if number is not None else operand.type if operand.made_by(CONSTANT) else operand
            for number, operand in zip(numbers, op.operands, strict=True)
        )
        return self._intern((signature(op), result.index, *parts), depth)

    def _intern(self, form: object, depth: int) -> int:
        if form not in self._forms:
            self._forms[form] = len(self._depths)
            self._depths.append(depth)
        return self._forms[form]


class Stacker:
    """Drafts values of one type side by side, batching the ops that they have in common."""

    def __init__(self, batch: Batch, may_concatenate: bool) -> None:
        self.batch = batch
        self.met_stencil = False
        """Slices overlapped, so stacking them copies. That is never a reason under --force."""
        self._watches_stencils = not (may_concatenate or batch.rewriter.force)
        self._may_concatenate = may_concatenate
        self._done: dict[tuple[Value, ...], Batched] = {}

    def stack(self, values: Sequence[Value]) -> Value:
        return self.batch.spread(self._lanes(tuple(values), _DEPTH_LIMIT))

    def _lanes(self, values: tuple[Value, ...], depth: int) -> Batched:
        first = values[0]
        if all(value is first for value in values):
            return Batched(first, False)
        if values not in self._done:
            try:
                self._batch(values, depth)
            except Declined:
                stacked = slices.concatenate([views.insert_dim(v, 0) for v in values], 0)
                is_constant = is_unplaced(stacked) and stacked.made_by(CONSTANT)
                if not (self._may_concatenate or is_constant):
                    raise
                self._done[values] = Batched(stacked)
        return self._done[values]

    def _batch(self, values: tuple[Value, ...], depth: int) -> None:
        ops = [v.op for v in values if v.op and v.op.plain and v.index == values[0].index]
        if len(ops) != len(values) or not depth or ops[0].name not in rules.RULES:
            raise Declined("the values are not computed alike")
        first = ops[0]
        if first.name == traits.SLICE and all(_is_sibling_slice(first, op) for op in ops):
            corners, shape = np.array([op["start_indices"] for op in ops]), first.result.shape
            if self._watches_stencils and not self.met_stencil:
                self.met_stencil = boxes.is_stencil(corners, shape, first["strides"])
            found = boxes.read_boxes(first.operands[0], corners, shape, first["strides"])
            self._done[values] = Batched(views.reshape(found, (len(ops), *shape)))
            return
        form = _form(first)
        if len(inputs_of(first)) != len(first.operands) or any(_form(op) != form for op in ops):
            raise Declined("the values are not computed alike")
        columns = zip(*(op.operands for op in ops), strict=True)
        operands = [self._lanes(column, depth - 1) for column in columns]
        if any(lanes.varies for lanes in operands):
            results = [Batched(value) for value in rules.batched(self.batch, first, operands)]
        else:
            results = [Batched(value, False) for value in first.results]
        for index, lanes in enumerate(results):
            self._done[tuple(op.results[index] for op in ops)] = lanes


def _form(op: Op) -> object:
    return signature(op), [operand.type for operand in op.operands]


def _is_sibling_slice(first: Op, op: Op) -> bool:
    if op.name != traits.SLICE or not op.plain or not op.result.size or not op.result.rank:
        return False
    return op.operands == first.operands and op["strides"] == first["strides"]


def in_slice_order(values: Sequence[Value], families: Families) -> list[Value]:
    """Siblings by where their slices start, which tends to make the stacked read regular."""
    corners: list[Array] = []
    pending = [tuple(values)]
    while pending and len(corners) < 2 and len(pending) < _DEPTH_LIMIT:
        ops = [value.op for value in pending.pop() if value.op is not None]
        if len(ops) != len(values) or any(op.name != ops[0].name for op in ops):
            continue
        if ops[0].name == traits.SLICE:
            corners.append(np.array([op["start_indices"] for op in ops]))
        else:
            columns = list(zip(*(op.operands for op in ops), strict=False))[::-1]
            pending += [c for c in columns if c[0] is not c[-1] and families.of(c[0]) is not None]
    if not corners or not corners[0].size:
        return list(values)
    return [values[index] for index in np.lexsort(np.hstack(corners).T[::-1])]


def freed_by(roots: Sequence[Op]) -> list[Op]:
    """The roots and the ops that only they need, each after its inputs."""
    freed, waiting = dict.fromkeys(roots), dict[Op, int]()
    pending = list(freed)
    while pending:
        for value in set(inputs_of(pending.pop())):
            op = value.op
            if op is None or op in freed or op.parent is not roots[0].parent:
                continue
            if op not in waiting:
                waiting[op] = sum(result.user_count for result in op.results)
            waiting[op] -= 1
            if not waiting[op] and traits.is_simple(op):
                freed[op] = None
                pending.append(op)
    return producers([r for root in roots for r in root.results], lambda value: value.op in freed)
