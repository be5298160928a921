"""Reductions, sorts, loops and branches."""

from typing import Any

import numpy as np

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.fuzz.elements import cast, combiners, identity
from hloeval.evaluator.fuzz.rules.products import spacing
from hloeval.evaluator.fuzz.rules.repair import ORDERED, Fit, Rules
from hloeval.ir import editing
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import window_counts, without
from hloeval.ir.traits import ASSOCIATIVE
from hloeval.ir.types import BOOL, I32, Type

RULES = Rules()

_PREDICATE = Type((), BOOL)


def combining(f: Fit, dtypes: list[DType], may_overwrite: bool = False) -> str | None:
    """Fit the region that combines two elements. Returns its op, if the region is new."""
    scalars = [Type((), dtype) for dtype in dtypes]
    if len(dtypes) == 1 and f.op.blocks and len(inner := f.op.blocks[0].ops) == 1:
        is_retyped = f.op.blocks[0].arguments[0].type != scalars[0]
        if is_retyped and inner[0].name in ASSOCIATIVE:  # `and` takes no floats
            return _combiner(f, scalars[0], inner[0].short_name)
    if f.op.blocks:
        f.region(0, scalars * 2, scalars)
        return None
    return _combiner(f, scalars[0], None if may_overwrite and f.choose.one_in(2) else "")


def _new_region(f: Fit, scalar: Type, name: str | None, **attributes: Any) -> None:
    """It applies this op to two scalars, or with None gives the second."""
    pair = Value(scalar), Value(scalar)
    editing.set_blocks(f.op, [block := editing.block_of(pair, (), pair[1:])])
    if name is not None:
        op = f.repair.new(
            name, pair[:: f.choose.pick((1, 1, 1, -1))], block.terminator, None, **attributes
        )
        editing.set_returns(block, op.results)


def _combiner(f: Fit, scalar: Type, name: str | None) -> str | None:
    """A name that is no combiner for this type is drawn anew."""
    if name is not None and name not in (names := combiners(scalar.dtype)):
        name = f.choose.pick(names)
    _new_region(f, scalar, name)
    return name


def _reduced(f: Fit) -> list[Type]:
    """The inputs of a reduction, once they agree with its init values and its region."""
    count = len(f) // 2
    lead = f.lead % count
    shape = f.take(lead).shape
    dtypes = [f[f.lead if position == lead else position].dtype for position in range(count)]
    types = [f.want(position, shape, dtype) for position, dtype in enumerate(dtypes)]
    if name := combining(f, dtypes):
        value = cast(np.array([identity(name, dtypes[0])]), dtypes[0])
        init = f.repair.new("constant", [], f.op, types[0].scalar, value=value)
        editing.set_operand(f.op, 1, init.result)
    for position, type_ in enumerate(types):
        f.want_type(count + position, type_.scalar)
    return types


@RULES.forward("reduce", operands=2)
def reduce(f: Fit) -> list[Type]:
    types = _reduced(f)
    axes = f.axes("dimensions", range(types[0].rank))
    return [Type(without(x.shape, axes), x.dtype) for x in types]


@RULES.backward("reduce")
def unreduce(f: Fit, wanted: Type) -> None:
    sizes = [f[0].shape[axis] for axis in f.axes("dimensions", range(f[0].rank))]
    rank, kept = wanted.rank + len(sizes), iter(wanted.shape)
    reduced = dict(zip(f.axes("dimensions", range(rank), len(sizes)), sizes, strict=True))
    f.want(0, [reduced[a] if a in reduced else next(kept) for a in range(rank)], wanted.dtype)


@RULES.forward("reduce_window", operands=2)
def reduce_window(f: Fit) -> list[Type]:
    types = _reduced(f)
    shape = types[0].shape
    f.follow("window_dimensions")
    options = ((range(1, 1 << 16), (1, 1, min(2, n) or 1, n or 1)) for n in shape)
    window = f.each("window_dimensions", options)
    counts = window_counts(
        shape, window, *spacing(f, shape, ("base_dilations", "window_dilations"))
    )
    return [Type(counts, x.dtype) for x in types]


@RULES.forward("sort")
def sort(f: Fit) -> list[Type]:
    shape = f.take(f.lead, ORDERED, least_rank=1).shape
    types = [f.want(position, shape, f[position].dtype) for position in range(len(f))]
    f.one("dimension", range(-len(shape), len(shape)), (*range(len(shape)), -1))
    f.attributes.setdefault("is_stable", True)
    if not f.op.blocks:
        _new_region(f, types[0].scalar, "compare", comparison_direction=f.choose.pick(("LT", "GT")))
    block = f.op.blocks[0]
    while len(block.arguments) < 2 * len(f):
        editing.add_argument(block, types[-1].scalar)
    for test in block.ops if len(block.ops) == 1 else ():
        if test.short_name == "compare":  # under FLOAT, a NaN leaves the order open
            attributes_of(test)["compare_type"] = "TOTALORDER"
            f.repair.fitted[test] = []
    f.region(0, [type_.scalar for type_ in types for _ in range(2)], [_PREDICATE])
    return types


@RULES.backward("sort")
def unsort(f: Fit, wanted: Type) -> None:
    f.want_type(0, wanted)


@RULES.forward("chlo.top_k")
def top_k(f: Fit) -> list[Type]:
    x = f.take(0, ("signed", "float"), least_rank=1)
    k = f.one("k", range(x.shape[-1] + 1), range(x.shape[-1] > 0, x.shape[-1] + 1))
    return [Type((*x.shape[:-1], k), dtype) for dtype in (x.dtype, I32)]


@RULES.forward("optimization_barrier")
def barrier(f: Fit) -> list[Type]:
    return [value.type for value in f.op.operands]


@RULES.forward("while")
def while_(f: Fit) -> list[Type]:
    types = [value.type for value in f.op.operands]
    f.region(0, types, [_PREDICATE])
    f.region(1, types, types)
    return types


@RULES.forward("if", "case")
def branch(f: Fit) -> list[Type]:
    """A branch whose results have changed leads the others."""
    f.want(0, (), BOOL if f.op.short_name == "if" else I32)
    for region in f.op.blocks:
        f.repair.mend(region)
    old = [value.type for value in f.op.results]
    returned = ([value.type for value in region.returns] for region in f.op.blocks)
    types = next((each for each in returned if each != old), old)
    for index in range(len(f.op.blocks)):
        f.region(index, [], types)
    return types


def limit_of(loop: Op) -> Op | None:
    """The constant n of a condition `i < n`. A smaller one cannot make the loop endless."""
    test = loop.blocks[0].returns[0].op
    if test is None or attributes_of(test).get("comparison_direction") not in ("LT", "LE"):
        return None
    limit = test.operands[1].op
    if (
        limit is None
        or limit.short_name != "constant"
        or kind_of(limit.results[0].dtype) == "float"
    ):
        return None
    return limit if isinstance(attributes_of(limit)["value"], np.ndarray) else None
