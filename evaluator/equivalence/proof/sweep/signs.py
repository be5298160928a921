"""Finds the values whose sign, if they are zero, a later op can see.

Any other may be replaced by one that differs only in that sign, as `x + 0.0` does from `x`.
"""

from collections.abc import Collection, Iterable

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.equivalence.proof.algebra.floats import FORGET_ZERO_SIGN, is_blind
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    MOVES,
    OPAQUE,
    Loop,
    Node,
    Op,
    in_order,
    splat_of,
    walk,
)

_CARRY_SIGNS = MOVES | {Op.READ, Op.PRECISION, Op.SCAN, Op.REDUCE, Op.DOT, Op.PROMISE}


class Signs:
    def __init__(self) -> None:
        self._in_loops: dict[tuple[Loop, int | None], set[Node]] = {}

    def seen(self, roots: Iterable[Node], given: Collection[Node] = ()) -> set[Node]:
        """Among all that the roots depend on, if the signs of the `given` nodes are seen."""
        seen = set(given)
        for node in in_order(walk(roots))[::-1]:
            flags = self.of_operands(node, node in seen)
            seen.update(x for x, flag in zip(node.operands, flags, strict=True) if flag)
        return seen

    def seen_in(self, loop: Loop, slot: int | None) -> set[Node]:
        """Among the nodes of a loop, if of its results only the sign of `slot` is seen."""
        if (loop, slot) not in self._in_loops:
            slots, last = {slot} - {None}, None
            while slots != last:
                given = [update for each, update in loop.updates.items() if each in slots]
                seen = self.seen([loop.condition, *loop.updates.values()], given)
                last, slots = slots, slots | (_positions(seen) & loop.updates.keys())
            self._in_loops[loop, slot] = seen
        return self._in_loops[loop, slot]

    def of_pair(self, a: Node, b: Node, is_seen: bool) -> list[bool]:
        """For two nodes of one op. That only one forgets signs, as `x * x` does, excuses none."""
        return list(map(max, self.of_operands(a, is_seen), self.of_operands(b, is_seen)))

    def of_operands(self, node: Node, is_seen: bool) -> list[bool]:
        """For each operand, whether its sign is seen through this node."""
        if node.op is Op.LOOP:
            loop, slot = node.attributes
            own = slot if is_seen and has_signed_zero(node) else None
            positions = {own, *_positions(self.seen_in(loop, own))}
            return [position in positions for position in loop.needs(slot)]
        is_seen = is_seen and has_signed_zero(node) and not _forgets_signs(node)
        return [
            has_signed_zero(x) and (is_seen or not _is_blind(node, position))
            for position, x in enumerate(node.operands)
        ]


def has_signed_zero(node: Node) -> bool:
    return node.dtype == OPAQUE or kind_of(node.dtype) in ("float", "complex")


def _positions(nodes: Iterable[Node]) -> set[int]:
    return {node.attributes[0] for node in nodes if node.op is Op.PARAMETER}


def _is_blind(node: Node, position: int) -> bool:
    """Whether the sign of this operand's zero changes at most the sign of a zero result."""
    dtype = node.operands[position].dtype
    if node.op is Op.WRITE:
        return node.attributes[0] is None or node.attributes[0].operator == "add"
    if node.op in (Op.REDUCE, Op.SCAN):
        return is_blind(node.attributes[0], dtype)
    if node.op is not Op.MAP or dtype == OPAQUE:
        return node.op in _CARRY_SIGNS
    is_dividend = node.function == "divide" and position == 0 and kind_of(dtype) == "float"
    return is_dividend or is_blind(str(node.function), dtype)


def _forgets_signs(node: Node) -> bool:
    if node.dtype == OPAQUE or kind_of(node.dtype) != "float":
        return False
    if node.function == "add" or (node.op is Op.REDUCE and node.attributes[0] == "add"):
        numbers = (splat_of(each) for each in node.operands)
        return any(n is not None and (n != 0 or not any(n.tobytes())) for n in numbers)
    is_square = node.function == "multiply" and node.operands[0] is node.operands[1]
    return is_square or node.op is Op.DOT or node.function in FORGET_ZERO_SIGN
