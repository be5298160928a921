"""About how many nanoseconds the interpreter takes. Counting, unlike timing, is repeatable."""

from math import isqrt, prod

from hloeval.evaluator.equivalence.reference.graph import CONTROL_FLOW, Block, Graph, Node

STEP = 600
"""For each op, however small its operands are."""
_VIEWS = {"reshape", "broadcast_in_dim", "slice", "transpose", "reverse", "iota"}
_INTRICATE = {"gather", "scatter", "sort", "convolution", "reduce_window", "custom_call"}
_USUAL_TRIPS = 16


def work_of(node: Node) -> int:
    """Without what its regions do."""
    if node.name == "constant":
        return 0
    if node.name in CONTROL_FLOW or node.name in _VIEWS:
        return STEP
    sizes = [type_.size for type_ in (*node.types, *node.operand_types)]
    match node.name:
        case "dynamic_slice" | "gather":
            elements = sizes[0]
        case "dynamic_update_slice":
            elements = sizes[2]
        case "scatter":
            elements = 4 * sizes[-1]
        case "dot_general" | "dot":
            elements = 8 * STEP + sum(sizes) + isqrt(prod(sizes)) // 16
        case "convolution":
            elements = sizes[0] * sizes[2] // max(1, *node.operand_types[1].shape)
        case _:
            elements = max(sizes)
    return STEP * (24 if node.name in _INTRICATE else 1) + elements


def likely_work(graph: Graph, block: Block) -> tuple[int, int]:
    """The work of a run and the number of its steps, if each loop runs to its constant limit."""
    work = steps = 0
    for node in block.nodes:
        work, steps = work + work_of(node), steps + (node.name != "constant")
        if node.name in CONTROL_FLOW:
            times = _likely_trips(graph, node) if node.name == "while" else 1
            for region in node.regions:
                inner_work, inner_steps = likely_work(graph, region)
                work, steps = work + times * inner_work, steps + times * inner_steps
    return work, steps


def _likely_trips(graph: Graph, loop: Node) -> int:
    """From the start, limit and step of a counter, as in `i < 100`."""
    condition, trip = loop.regions
    test = graph.producers.get(condition.results[0])
    if test is None or test.name != "compare" or test.operand_types[0].is_inexact:
        return _USUAL_TRIPS
    ends, step = [], 1
    for slot in test.operands:
        if slot in condition.arguments:
            position = condition.arguments.index(slot)
            slot = loop.operands[position]
            if (update := graph.producers.get(trip.results[position])) is not None:
                step = max([step, *(abs(_integer(graph, x) or 0) for x in update.operands)])
        ends.append(_integer(graph, slot))
    first, last = ends
    return _USUAL_TRIPS if first is None or last is None else abs(last - first) // step


def _integer(graph: Graph, slot: int) -> int | None:
    node = graph.producers.get(slot)
    is_integer = node is not None and node.value is not None and node.value.dtype.kind in "iu"
    return (
        int(node.value)
        if node and node.value is not None and is_integer and not node.shape
        else None
    )
