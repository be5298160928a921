"""Reductions, sorts, loops and branches."""

import numpy as np

from hloeval.evaluator.fuzz.generate.values import combiners, identity, kind, limits, without
from hloeval.evaluator.fuzz.mutate.graph import Op, Region, Type, Value
from hloeval.evaluator.fuzz.mutate.repair import ANY, Fit, Rules
from hloeval.evaluator.fuzz.mutate.rules.elementwise import COMPARISONS, ORDERS, cast
from hloeval.evaluator.fuzz.mutate.rules.products import window_counts

RULES = Rules()

_PREDICATE = Type((), "i1")


def combining(f: Fit, elements: list[str], may_overwrite: bool = False) -> str | None:
    """Fit the region that combines two elements. Returns its op, if the region is new."""
    scalars = [Type((), element) for element in elements]
    if len(elements) == 1 and f.op.regions and len(ops := f.op.regions[0].ops) == 1:
        is_retyped = f.op.regions[0].parameters[0].type != scalars[0]
        if is_retyped and ops[0].name in combiners("i1"):  # `and` takes no floats
            return _combiner(f, scalars[0], ops[0].name)
    if f.op.regions:
        f.region(0, scalars * 2, scalars)
        return None
    return _combiner(f, scalars[0], None if may_overwrite and f.choose.one_in(2) else "")


def _combiner(f: Fit, scalar: Type, name: str | None) -> str | None:
    region = Region([Value(scalar), Value(scalar)], f.op)
    f.op.regions, region.returns = [region], region.parameters[1:]
    if name is not None:
        names = combiners(scalar.element)
        name = name if name in names else f.choose.pick(names)
        region.returns = [*f.repair.new(name, [*region.parameters], region, None, None).results]
    return name


def _reduced(f: Fit) -> list[Type]:
    """The inputs of a reduction, once they agree with its init values and its region."""
    count = len(f) // 2
    lead = f.lead % count
    shape = f.take(lead).shape
    elements = [f[f.lead if position == lead else position].element for position in range(count)]
    inputs = [f.want(position, shape, element) for position, element in enumerate(elements)]
    if name := combining(f, elements):
        element = elements[0]
        number = limits(element)[1] if (name, kind(element)) == ("and", "unsigned") else None
        number = 1 if (name, element) == ("and", "i1") else number
        init = f.op.region.add("constant", [], f.op)
        init.attributes["value"] = cast(np.array([number or identity(name, element)]), element)
        f.repair.fit(init, old=inputs[0].scalar)
        f.op.operands[1] = init.results[0]
    for position, type_ in enumerate(inputs):
        f.want(count + position, *type_.scalar)
    return inputs


@RULES.forward("reduce", operands=2)
def reduce(f: Fit) -> list[Type]:
    inputs = _reduced(f)
    axes = list(f.axes("dimensions", range(inputs[0].rank)))
    return [Type(without(x.shape, axes), x.element) for x in inputs]


@RULES.backward("reduce")
def unreduce(f: Fit, wanted: Type) -> None:
    sizes = [f[0].shape[axis] for axis in f.axes("dimensions", range(f[0].rank))]
    rank, kept = wanted.rank + len(sizes), iter(wanted.shape)
    reduced = dict(zip(f.axes("dimensions", range(rank), len(sizes)), sizes, strict=True))
    f.want(0, [reduced[a] if a in reduced else next(kept) for a in range(rank)], wanted.element)


@RULES.forward("reduce_window", operands=2)
def reduce_window(f: Fit) -> list[Type]:
    inputs = _reduced(f)
    shape = inputs[0].shape
    f.follow("window_dimensions")
    options = ((range(1, 1 << 16), (1, 1, min(2, n) or 1, n or 1)) for n in shape)
    window = f.each("window_dimensions", options)
    counts = window_counts(f, shape, window, ("base_dilations", "window_dilations"))
    return [Type(counts, x.element) for x in inputs]


@RULES.forward("sort")
def sort(f: Fit) -> list[Type]:
    shape = f.take(f.lead, ANY[:4], least_rank=1).shape
    types = [f.want(position, shape, f[position].element) for position in range(len(f))]
    f.one("dimension", range(-len(shape), len(shape)), range(len(shape)))
    f.attributes.setdefault("is_stable", "true")
    if not f.op.regions:
        region = Region([], f.op)
        region.parameters = [Value(types[0].scalar), Value(types[0].scalar)]
        test = region.add("compare", [*region.parameters])
        test.attributes["comparison_direction"] = f.choose.pick(COMPARISONS[:3:2])
        f.repair.fit(test)
        f.op.regions, region.returns = [region], [*test.results]
    region = f.op.regions[0]
    region.parameters += [
        Value(types[-1].scalar) for _ in range(2 * len(f) - len(region.parameters))
    ]
    for test in region.ops if len(region.ops) == 1 else ():
        test.attributes["compare_type"] = ORDERS[0]  # under FLOAT, a NaN leaves the order open
        test.fitted = []
    f.region(0, [type_.scalar for type_ in types for _ in range(2)], [_PREDICATE])
    return types


@RULES.backward("sort")
def unsort(f: Fit, wanted: Type) -> None:
    f.want(0, *wanted)


@RULES.forward("chlo.top_k")
def top_k(f: Fit) -> list[Type]:
    x = f.take(0, ("signed", "float"), least_rank=1)
    k = f.one("k", range(x.shape[-1] + 1), range(x.shape[-1] > 0, x.shape[-1] + 1))
    return [Type((*x.shape[:-1], k), element) for element in (x.element, "i32")]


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
    f.want(0, (), "i1" if f.op.name == "if" else "i32")
    for region in f.op.regions:
        f.repair.mend(region)
    old = [value.type for value in f.op.results]
    returned = ([value.type for value in region.returns] for region in f.op.regions)
    types = next((each for each in returned if each != old), old)
    for index in range(len(f.op.regions)):
        f.region(index, [], types)
    return types


def limit_of(loop: Op) -> Op | None:
    """The constant n of a condition `i < n`. A smaller one cannot make the loop endless."""
    test = loop.regions[0].returns[0].op
    if test is None or test.attributes.get("comparison_direction") not in COMPARISONS[:2]:
        return None
    limit = test.operands[1].op
    if limit is None or limit.name != "constant" or kind(limit.results[0].type.element) == "float":
        return None
    return limit if isinstance(limit.attributes["value"], np.ndarray) else None
