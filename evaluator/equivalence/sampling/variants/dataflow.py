"""Which values depend on which, and which ops round."""

from collections import defaultdict
from collections.abc import Iterable

from jaxlib.mlir import ir

from hloeval.common.modules import (
    CONSTANTS,
    blocks,
    body,
    dtype_of,
    named,
    operations,
    returned,
    statements,
)
from hloeval.evaluator.equivalence.elements import is_inexact

SUMS = named("add subtract")
PRODUCTS = named("multiply divide")
CONTRACTIONS = named("dot dot_general convolution einsum fft triangular_solve cholesky")
_LONG_PRODUCT = 16
_PASSES_ON = named("broadcast_in_dim convert negate reshape select")
_EXACT = CONSTANTS | named(
    "abs bitcast_convert broadcast broadcast_in_dim case ceil clamp complex concatenate "
    "dynamic_slice dynamic_update_slice floor gather get_tuple_element if imag iota maximum "
    "minimum negate optimization_barrier pad real reduce_precision reshape reverse "
    "round_nearest_afz round_nearest_even select sign slice sort transpose while"
)


def rounds(op: ir.Operation) -> bool:
    """Whether a floating-point result of `op` can differ from the exact one."""
    if op.name in _EXACT or not any(is_inexact(dtype_of(result)) for result in op.results):
        return False
    if op.name == "stablehlo.convert":
        return dtype_of(op.operands[0]) != dtype_of(op.result)
    return not op.regions or any(map(rounds, operations(op)[1:]))


def accumulates(op: ir.Operation) -> bool:
    """Whether `op` combines many terms in an order of the compiler's choice."""
    return (op.name in CONTRACTIONS or len(op.regions) > 0) and rounds(op)


def has_long_product(ops: Iterable[ir.Operation]) -> bool:
    """Whether many floats are multiplied together: in a row, by a loop or by a reducer."""
    factors: dict[ir.Value, list[ir.Value]] = {}
    for op in ops:
        if op.name in PRODUCTS and is_inexact(dtype_of(op.result)):
            factors[op.result] = [each for v in op.operands for each in factors.get(v, [v])]
            if len(factors[op.result]) >= _LONG_PRODUCT:
                return True
        elif op.name in _PASSES_ON and (known := [v for v in op.operands if v in factors]):
            factors[op.result] = factors[known[0]]
        elif op.name == "stablehlo.return":
            carried = zip(op.block.arguments, op.operands, strict=False)
            if any(before in factors.get(after, ()) for before, after in carried):
                return True
    return False


def dependents(main: ir.Operation, sources: Iterable[ir.Value]) -> set[ir.Value]:
    """`sources`, and every value of a flattened function that one of them can influence."""
    feeds: dict[ir.Value, list[ir.Value]] = defaultdict(list)
    for op in statements(main):
        if op.name == "stablehlo.while":
            carried = zip(*(block.arguments for block in blocks(op)), op.results, strict=True)
            for first, later, slots in zip(
                op.operands, returned(body(op, 1)), carried, strict=True
            ):
                feeds[first] += slots
                feeds[later] += slots
            feeds[returned(body(op))[0]] += op.results
            continue
        for value in (*op.operands, *(value for block in blocks(op) for value in returned(block))):
            feeds[value] += op.results
    reached = set(sources)
    pending = list(reached)
    while pending:
        new = set(feeds.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return reached


def open_loops(main: ir.Operation) -> list[ir.Operation]:
    """The loops whose end depends on an argument, or on the precision of floats."""
    ops = statements(main)
    if not (loops := [op for op in ops if op.name == "stablehlo.while"]):
        return []
    floats = [value for op in ops for value in op.results if is_inexact(dtype_of(value))]
    varying = dependents(main, [*body(main).arguments, *floats])
    return [loop for loop in loops if returned(body(loop))[0] in varying]
