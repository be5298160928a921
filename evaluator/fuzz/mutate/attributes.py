"""Mutators of attributes and constants."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.fuzz.elements import cast, extremes
from hloeval.evaluator.fuzz.mutate.mutation import Mutation, Mutators
from hloeval.evaluator.fuzz.mutate.types import lower_limit
from hloeval.evaluator.fuzz.rules.dataflow import statements
from hloeval.evaluator.fuzz.rules.elementwise import ORDERS
from hloeval.evaluator.fuzz.rules.regions import limit_of
from hloeval.evaluator.fuzz.rules.repair import Stuck
from hloeval.ir.attributes import DIRECTIONS
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import Op
from hloeval.ir.traits import ASSOCIATIVE
from hloeval.ir.types import Type, is_inexact

MUTATORS = Mutators()

_CHOICES: dict[str, Sequence[object]] = {
    "comparison_direction": DIRECTIONS,
    "compare_type": ORDERS,
    "precision_config": list(product(("DEFAULT", "HIGHEST"), repeat=2)),
    "exponent_bits": (2, 5, 8, 11),
    "mantissa_bits": (0, 2, 7, 10, 23, 52),
    # Promises are only withdrawn: on most inputs a new one would be broken.
    "unique_indices": (False,),
    "indices_are_sorted": (False,),
    "is_stable": (True,),
    "lower": (True, False),
    "unit_diagonal": (True, False),
}
_AXES = re.compile(r"((?<!window_)dimensions|_dims|_map|_layout)$")
_OPTIONAL = {"compare": "compare_type", "dot_general": "precision_config"}


@MUTATORS.add(22)
def change_attribute(m: Mutation) -> None:
    vary(m, m.pick(op for op in m.ops() if op.short_name == "reshape" or _mutable(m, op)))


def _mutable(m: Mutation, op: Op) -> list[str]:
    has_rule = op.short_name in m.rules
    if not (has_rule or op.name.startswith("stablehlo.")):
        return []  # other dialects have attributes of their own under StableHLO's names
    names = [
        name
        for name, value in attributes_of(op).items()
        if name in _CHOICES or (has_rule and type(value) in (int, tuple))
    ]
    return [*names, _OPTIONAL[op.short_name]] if op.short_name in _OPTIONAL else names


def vary(m: Mutation, op: Op) -> None:
    """Change one attribute, or draw them all anew. The op's rule mends what is then invalid."""
    names, lead = _mutable(m, op), m.choose.below(min(len(op.operands), 2) or 1)
    if op.short_name in m.rules and (not names or m.choose.one_in(6)):
        for name in names:
            attributes_of(op).pop(name, None)
        m.fit(op, afresh=bool(op.operands))
        return
    asked = [name for name in names if name in m.hints.attributes]
    name = m.pick(asked if asked and m.choose.one_in(2) else names)
    old = attributes_of(op).get(name)
    if name in _CHOICES:
        attributes_of(op)[name] = m.pick(each for each in _CHOICES[name] if each != old)
    elif isinstance(old, tuple):
        attributes_of(op)[name] = _varied(m, name, list(old))
    else:
        attributes_of(op)[name] = _number(m, old, is_signed=op.short_name == "sort")
    m.fit(op, lead if op.short_name in ("dot_general", "concatenate") else 0)


def _number(m: Mutation, old: Any, is_signed: bool = False) -> int | None:
    """None leaves the choice to the op's rule."""
    if not isinstance(old, int):
        return None
    negative = (-1, -1, -2) if is_signed else ()
    return m.pick((old + 1, old - 1, old + 1, m.near(old), None, *negative))


def _varied(m: Mutation, name: str, entries: list[Any]) -> tuple[Any, ...]:
    ways = ("change", "swap", "add", "drop") if _AXES.search(name) else ("change",) * 5 + ("swap",)
    how = "swap" if name == "permutation" else m.pick(ways) if entries else "add"
    here, there, *_ = [*m.choose.shuffled(range(len(entries))), 0, 0]
    if how == "add":
        entries.insert(here, None)
    elif how == "drop":
        del entries[here]
    elif how == "swap" and here != there:
        entries[here], entries[there] = entries[there], entries[here]
    elif entries:
        entries[here] = _number(m, entries[here], name.endswith(("_low", "_high")))
    return tuple(entries)


@MUTATORS.add(3)
def shift_slice(m: Mutation) -> None:
    op = m.pick(op for op in m.ops() if op.short_name == "slice")
    shift(m, op, m.pick((1, -1, 2)))


def shift(m: Mutation, op: Op, distance: int | None = None) -> None:
    """Move a slice along one axis; by default, to just behind where it is."""
    starts, limits = (list(attributes_of(op)[name]) for name in ("start_indices", "limit_indices"))
    axis = m.pick(range(len(starts)))
    distance = limits[axis] - starts[axis] if distance is None else max(distance, -starts[axis])
    starts[axis] += distance
    limits[axis] += distance
    shape, dtype, _ = op.operands[0].type
    attributes_of(op).update(start_indices=tuple(starts), limit_indices=tuple(limits))
    if limits[axis] > shape[axis]:
        larger = Type(tuple(map(max, shape, limits)), dtype)
        if not m.retype(op.operands[0], larger):
            raise Stuck
        for other in statements(m.main):  # their limits are not to follow the new size
            if other.short_name == "slice" and other.operands == op.operands:
                m.fitted[other] = [larger]
    m.fit(op)


@MUTATORS.add(4)
def change_constant(m: Mutation) -> None:
    around = (value.op for op in m.ops() for value in op.operands if value not in m.frozen)
    fill(m, m.pick(op for op in around if op and op.short_name == "constant"))


def fill(m: Mutation, op: Op) -> None:
    """Give a constant interesting values: one for all elements, one odd one out, or a mixture."""
    type_ = op.results[0].type
    if not type_.is_tensor:
        raise Stuck
    small = (0, 1, -1, 2, 3, -2, *((0.5, -2.5) if is_inexact(type_.dtype) else (7, 8)))
    edges = [size + step for size in m.sizes() for step in (-1, 0, 1)]
    pools = [small, small, extremes(type_.dtype), edges, m.hints.numbers]
    pool = m.pick(each for each in pools if each)
    numbers = [m.pick(pool)]
    if 1 < type_.size <= 64 and m.choose.one_in(3):
        mixture = [m.pick(pool) for _ in range(type_.size)]
        odd_one_out = [*numbers * (type_.size - 1), m.pick(small)]
        numbers = m.pick((mixture, odd_one_out, list(range(type_.size))))
    is_exact = kind_of(type_.dtype) != "float" and all(isinstance(n, int) for n in numbers)
    attributes_of(op)["value"] = cast(np.array(numbers, object if is_exact else float), type_.dtype)


@MUTATORS.add(1)
def change_combiner(m: Mutation) -> None:
    """Of a reduction or a scatter. Repair gives a new one its identity as the init value."""
    op = m.pick(op for op in m.ops() if op.short_name in ("reduce", "reduce_window", "scatter"))
    if len(op.results) != 1:
        raise Stuck
    inner = op.blocks[0].ops
    if len(inner) == 1 and inner[0].name in ASSOCIATIVE and m.choose.one_in(3):
        inner[0].operands = inner[0].operands[::-1]
        return
    op.blocks = ()
    m.fit(op)


@MUTATORS.add(1)
def shorten_loop(m: Mutation) -> None:
    limits = (limit_of(op) for op in statements(m.main) if op.short_name == "while")
    lower_limit(m.pick(filter(None, limits)), lambda old: m.pick((old - 1, 1, 0, 2)))
