"""Mutators of sizes, ranks and element types."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.fuzz.elements import ELEMENTS, INTEGERS, cast
from hloeval.evaluator.fuzz.mutate.mutation import Mutation, Mutators
from hloeval.evaluator.fuzz.rules.dataflow import statements, used
from hloeval.evaluator.fuzz.rules.regions import limit_of
from hloeval.evaluator.fuzz.rules.repair import Stuck
from hloeval.ir import editing
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import inserted, resized, without
from hloeval.ir.types import I8, U8, Type

MUTATORS = Mutators()

_POSITIONS = ("start_indices", "limit_indices", "slice_sizes")
_FREE_SHAPE = ("constant", "iota", "broadcast_in_dim")
DISTINCT_ELEMENTS = tuple(dict.fromkeys(ELEMENTS))


def _change(m: Mutation, value: Value, type_: Type) -> None:
    if type_ == value.type or min(type_.shape, default=0) < 0:
        raise Stuck
    m.retype(value, type_)


@MUTATORS.add(6)
def resize(m: Mutation) -> None:
    value = m.pick(value for value in m.values() if value.rank)
    shape, dtype, _ = value.type
    axis = m.choose.below(len(shape))
    _change(m, value, Type(resized(shape, axis, m.near(shape[axis])), dtype))


@MUTATORS.add(5)
def add_dimension(m: Mutation) -> None:
    value = m.pick(value for value in m.values() if value.rank < 5)
    shape, dtype, _ = value.type
    axis = len(shape) - m.choose.below(len(shape) + 1) * m.choose.one_in(2)
    _change(m, value, Type(inserted(shape, axis, m.pick((2, 3, 1, *shape))), dtype))


@MUTATORS.add(1)
def drop_dimension(m: Mutation) -> None:
    value = m.pick(value for value in m.values() if value.rank)
    shape, dtype, _ = value.type
    _change(m, value, Type(without(shape, [m.choose.below(len(shape))]), dtype))


@MUTATORS.add(2)
def change_element(m: Mutation) -> None:
    value = m.pick(m.values())
    _change(m, value, Type(value.shape, m.pick(DISTINCT_ELEMENTS)))


@MUTATORS.add(3)
def change_element_everywhere(m: Mutation) -> None:
    old = m.pick(m.values()).dtype
    new = m.pick(m.pick((DISTINCT_ELEMENTS, INTEGERS)))
    _retype_sources(m, lambda type_: Type(type_.shape, new) if type_.dtype == old else type_)


@MUTATORS.add(5)
def make_sizes_equal(m: Mutation) -> None:
    size, least = m.pick((2, 3, 4)), m.pick((2, 2, 0))
    rescale(m, {old: size for old in m.sizes() if old >= least}, with_positions=False)


@MUTATORS.add(2)
def change_size_everywhere(m: Mutation) -> None:
    old = m.pick(m.sizes())
    rescale(m, {old: max(m.near(old), 0)})


@MUTATORS.add(1)
def enlarge(m: Mutation) -> None:
    """Past the sizes at which code usually takes another path."""
    extra = m.pick((8, 16, 32, 64, 128))
    rescale(m, {old: old + extra for old in m.choose.subset(m.sizes())})


@MUTATORS.add(4)
def outgrow_integers(m: Mutation) -> None:
    """Make an integer type so narrow, and dimensions so long, that it cannot count them."""
    integers = [value for value in m.values() if value.dtype in INTEGERS]
    counters = [value for value in integers if value.op and value.op.short_name == "iota"]
    value = m.pick(counters * 4 + integers)
    dtype, extra = m.pick(((I8, 128), (U8, 256)))
    m.retype(value, Type(value.shape, dtype))
    m.settle()
    shapes = [each.shape for each in used(m.main) if each.rank]
    axis = m.pick((None, 0, None, 0, -1))
    longer = {max(shape) if axis is None else shape[axis] for shape in shapes}
    rescale(m, {old: old + extra for old in longer})


def miniaturize(m: Mutation) -> None:
    """Small sizes, in the order of the old ones. They are quicker to prove and to read."""
    positions = (
        attributes_of(op).get(name, ()) for op in statements(m.main) for name in _POSITIONS
    )
    numbers = sorted({n for each in (m.sizes(), *positions) for n in each if n > 1})
    rescale(m, {old: min(new, 12) for new, old in enumerate(numbers, 2)})


def rescale(m: Mutation, table: dict[int, int], with_positions: bool = True) -> None:
    """Replace sizes throughout, so that those that were equal stay so."""
    if all(old == new for old, new in table.items()):
        raise Stuck
    for op in statements(m.main):
        if op.short_name == "while" and (limit := limit_of(op)):
            lower_limit(limit, lambda old: table.get(old, old))
        elif with_positions and m.frozen.isdisjoint(op.results):
            for name in attributes_of(op).keys() & _POSITIONS:
                attributes_of(op)[name] = tuple(table.get(n, n) for n in attributes_of(op)[name])
                m.fitted[op] = []
    _retype_sources(m, lambda old: Type(tuple(table.get(n, n) for n in old.shape), old.dtype))


def lower_limit(limit: Op, lower: Callable[[int], int]) -> None:
    old = attributes_of(limit)["value"]
    new = np.array([min(int(old.item()), lower(int(old.item())))])
    attributes_of(limit)["value"] = cast(new, limit.results[0].dtype)


def _retype_sources(m: Mutation, changed: Callable[[Type], Type]) -> None:
    """Change the values whose type no operand dictates. Repair does the rest."""
    for value in filter(m.is_flexible, m.main.arguments):
        editing.set_type(value, changed(value.type))
    for op in list(statements(m.main)):
        if op.short_name in (*_FREE_SHAPE, "convert", "reshape") and m.is_flexible(op.results[0]):
            result, type_ = op.results[0], changed(op.results[0].type)
            if op.operands:
                editing.set_type(result, type_)
                m.fitted[op] = []
            elif kind_of(type_.dtype) != "bool" or op.short_name == "constant":
                with suppress(Stuck):
                    m.fit(op, old=type_)
