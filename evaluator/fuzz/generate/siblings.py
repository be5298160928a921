"""The same ops on each of a family of slices."""

from collections.abc import Callable

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.choices import Replay
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.graphs import steps
from hloeval.evaluator.fuzz.generate.slices import slice_family
from hloeval.ir.graph import Value
from hloeval.ir.shapes import inserted
from hloeval.ir.types import Shape


def alike(
    b: Builder,
    count: int,
    shape: Shape,
    dtype: DType,
    function: Callable[[Value], Value],
    near_miss: bool = False,
    sliced: bool = True,
) -> list[Value]:
    """`function` of `count` slices, with the same decisions each time.

    Its other operands are slices too, or shared. In a near miss one slice is out of line, or one
    decision differs, or both.
    """
    choose, supply = b.choose, b.operand
    families: dict[tuple[int, Shape, DType], Callable[[int], Value]] = {}
    replay, number, asked = Replay(choose), 0, 0

    def operand(shape: Shape, dtype: DType) -> Value:
        nonlocal asked
        key, asked = (asked, shape, dtype), asked + 1
        b.choose = choose
        with b.at_depth(depth):
            if key not in families:
                families[key] = family(shape, dtype, is_first=asked == 1)
            value = families[key](number)
        b.choose = replay
        return value

    def family(shape: Shape, dtype: DType, is_first: bool) -> Callable[[int], Value]:
        if not is_first and choose.one_in(2):
            shared = b.invariant(shape, dtype)
            return lambda _: shared
        if not sliced or (not is_first and choose.one_in(6)):
            return lambda _: b.invariant(shape, dtype)
        return slice_family(b, count, shape, dtype, near_miss and not choose.one_in(3))

    depth, results = len(b.scopes) - 1, []
    odd = choose.between(1, count - 1) if near_miss and choose.one_in(2) else None
    for number in range(count):
        replay.rewind(flawed=number == odd)
        b.choose, b.operand, asked = replay, operand, 0
        with b.forgetting():
            results.append(function(operand(shape, dtype)))
    b.choose, b.operand = choose, supply
    return results


def sibling_ops(b: Builder, near_miss: bool = False) -> list[Value]:
    """Like ops, which are returned one by one, stacked or concatenated."""
    choose, count = b.choose, b.choose.pick((2, 3, 3, 4, 4, 6))
    results = alike(
        b, count, b.any_shape(), b.any_dtype(), lambda x: steps(b, x, 1, 3), near_miss,
        sliced=not choose.one_in(5),
    )  # fmt: skip
    results = choose.shuffled(results) if choose.one_in(4) else results
    first = results[0]
    if any(result.type != first.type for result in results):
        return results
    if near_miss and choose.one_in(3):  # one sibling feeds another, so they cannot be one op
        results = [first, *(b.op("multiply", *results[n - 1 : n + 1]) for n in range(1, count))]
        results[-1] = b.op("multiply", results[-2], results[-1])
    extra = [choose.pick(results)] if choose.one_in(5) else []
    if choose.one_in(6):
        results.insert(choose.below(count + 1), b.argument(first.shape, first.dtype))
    match choose.pick(("stacked", "concatenated", "apart")):
        case "stacked":
            axis = choose.between(0, first.rank)
            parts = [b.expand(x, inserted(x.shape, axis, 1), [axis]) for x in results]
            return [b.concatenate(parts, axis), *extra]
        case "concatenated" if first.rank:
            return [b.concatenate(results, choose.below(first.rank)), *extra]
    return results
