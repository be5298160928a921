"""Which values depend on which, and which ops round."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from jaxlib.mlir import ir

from hloeval.common.modules import (
    CONSTANTS,
    CONTROL_FLOW,
    blocks,
    body,
    dtype_of,
    named,
    operations,
    returned,
    size_of,
    statements,
)
from hloeval.evaluator.equivalence.elements import is_inexact

SUMS = named("add subtract")
PRODUCTS = named("multiply divide")
CONTRACTIONS = named(
    "batch_norm_grad batch_norm_training cholesky convolution dot dot_general einsum fft "
    "triangular_solve"
)
MOVED = {
    **dict.fromkeys(
        named("broadcast broadcast_in_dim dynamic_slice gather reshape reverse slice transpose"),
        slice(1),
    ),
    **dict.fromkeys(named("dynamic_update_slice pad"), slice(2)),
    "stablehlo.concatenate": slice(None),
}
"""For each op that only moves data, the operands that it moves."""
_PASSES_ON = frozenset(MOVED) | CONTROL_FLOW | named("convert negate select")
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


def terms_of(op: ir.Operation) -> int:
    """About how many terms one element of the result combines."""
    if not accumulates(op):
        return 1
    if "window_dimensions" in op.attributes:
        return math.prod(op.attributes["window_dimensions"])
    if op.name == "stablehlo.reduce":
        return max(1, size_of(op.operands[0]) // max(1, size_of(op.results[0])))
    sizes = [size_of(value) for value in op.operands]
    if op.name in named("dot dot_general"):
        return math.isqrt(math.prod(sizes) // max(1, size_of(op.result)))
    return max(length for value in op.operands for length in (1, *value.type.shape))


def is_quantizing(op: ir.Operation) -> bool:
    """A conversion to a float of under 16 bits is part of the formula, not an error in it."""
    dtype = dtype_of(op.result) if op.name == "stablehlo.convert" else None
    return dtype is not None and is_inexact(dtype) and dtype.itemsize < 2


def chains(main: ir.Operation) -> set[ir.Operation]:
    """The ops that are part of a sum, or of a product, of more than two terms."""
    ops = statements(main)
    accumulating = set(filter(accumulates, ops))
    found = set(accumulating)
    passed_on = feeds(op for op in ops if op.name in _PASSES_ON)
    for family in (SUMS, PRODUCTS):
        members = [op for op in ops if op in accumulating or (op.name in family and rounds(op))]
        users = defaultdict(list)
        for op in members:
            for value in op.operands:
                users[value].append(op)
        results = [result for op in members for result in op.results]
        found.update(op for value in reached(passed_on, results) for op in users.get(value, ()))
        sources = defaultdict(list)
        for value, targets in passed_on.items():
            for target in targets:
                sources[target].append(value)
        feeding = reached(sources, users)
        found.update(op for op in members if any(result in feeding for result in op.results))
    return found


def dependents(main: ir.Operation, sources: Iterable[ir.Value]) -> set[ir.Value]:
    """`sources`, and every value of a flattened function that one of them can influence."""
    return reached(feeds(statements(main)), sources)


def feeds(ops: Iterable[ir.Operation]) -> dict[ir.Value, list[ir.Value]]:
    """For each value, those that these ops compute from it."""
    found: dict[ir.Value, list[ir.Value]] = defaultdict(list)
    for op in ops:
        if op.name == "stablehlo.while":
            carried = zip(*(block.arguments for block in blocks(op)), op.results, strict=True)
            for first, later, slots in zip(
                op.operands, returned(body(op, 1)), carried, strict=True
            ):
                found[first] += slots
                found[later] += slots
            found[returned(body(op))[0]] += op.results
            continue
        for value in (*op.operands, *(value for block in blocks(op) for value in returned(block))):
            found[value] += op.results
    return found


def reached(edges: Mapping[ir.Value, list[ir.Value]], sources: Iterable[ir.Value]) -> set[ir.Value]:
    found = set(sources)
    pending = list(found)
    while pending:
        new = set(edges.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def open_loops(main: ir.Operation) -> list[ir.Operation]:
    """The loops whose end depends on an argument, or on the precision of floats."""
    ops = statements(main)
    if not (loops := [op for op in ops if op.name == "stablehlo.while"]):
        return []
    floats = [value for op in ops for value in op.results if is_inexact(dtype_of(value))]
    varying = dependents(main, [*body(main).arguments, *floats])
    return [loop for loop in loops if returned(body(loop))[0] in varying]
