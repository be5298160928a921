"""Finds the parts in which two modules differ, so that the rest costs nothing."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    ASSOCIATIVE,
    MOVES,
    OPAQUE,
    Loop,
    Node,
    Op,
    walk,
)

_TRANSPARENT = MOVES | {Op.ARGUMENT, Op.READ, Op.PRECISION, Op.PROMISE}


class Goal(NamedTuple):
    """Two nodes that are to be equal; unless `is_strict`, up to the sign of a zero."""

    a: Node
    b: Node
    is_strict: bool


def sides_of(goals: Sequence[Goal]) -> tuple[list[Node], list[Node]]:
    return [goal.a for goal in goals], [goal.b for goal in goals]


def peeled(goals: Sequence[Goal], is_bold: bool) -> list[Goal]:
    """Goals that imply the given ones: the same op of equal operands gives equal results.

    A sum whose terms both differ may have been reordered. Only if `is_bold` are they paired up.
    """
    found, seen, pending = [], set(), list(goals)
    while pending:
        a, b, _ = goal = pending.pop()
        if a is b or goal in seen:
            continue
        seen.add(goal)
        pairs = list(zip(a.operands, b.operands, strict=False))
        is_alike = all((x.shape, x.dtype) == (y.shape, y.dtype) for x, y in pairs)
        if a.function in ASSOCIATIVE and not is_bold:
            is_alike &= any(x is y for x, y in pairs)
        if a.head == b.head and is_alike:
            pending += [Goal(x, y, True) for x, y in pairs]
        else:
            found.append(goal)
    return found


def cut_points(goals: Sequence[Goal]) -> set[Node]:
    """What both sides compute alike. Indices stay, since their bounds and values are needed. So
    do negations, which rewrites move about."""
    shared = set(walk(goal.a for goal in goals)) & set(walk(goal.b for goal in goals))
    return {
        node
        for node in shared
        if node.level and node.op not in _TRANSPARENT and node.function != "negate"
        if node.op is not Op.MAP
        or node.dtype == OPAQUE
        or kind_of(node.dtype) in ("float", "complex")
    }


def matching_loops(goals: Sequence[Goal]) -> set[Loop]:
    """Loops that seem to have a counterpart on the other side: they carry the same floats."""
    sides = [{loop: _carried(loop) for loop in loops_in(roots)} for roots in sides_of(goals)]
    ours, theirs = (set(side.values()) for side in sides)
    return {loop for side in sides for loop, carried in side.items() if carried in ours & theirs}


def _carried(loop: Loop) -> Hashable:
    return frozenset(
        Counter((x.shape, x.dtype) for x in loop.updates.values() if _is_data(x)).items()
    )


def _is_data(node: Node) -> bool:
    return bool(node.shape) or node.dtype == OPAQUE or kind_of(node.dtype) != "signed"


def loops_in(roots: Iterable[Node]) -> set[Loop]:
    return {node.attributes[0] for node in everything(roots) if node.op is Op.LOOP}


def precisions_in(roots: Iterable[Node]) -> set[str]:
    return {node.attributes[0] for node in everything(roots) if node.op is Op.PRECISION}


def calls_in(roots: Iterable[Node]) -> set[tuple[str, Hashable]]:
    """The target of each custom call, with the types that it has for one row of a batch."""
    rows = {node.attributes[0] for node in everything(roots) if node.op is Op.ROWS}
    return {(target, types) for key, types in rows for target in _targets(key)}


def _targets(key: Hashable) -> Iterator[str]:
    if type(key) is tuple and key[:1] == ("call_target_name",):
        yield str(key[1]).strip('"')
    for each in key if type(key) is tuple else ():
        yield from _targets(each)


def everything(roots: Iterable[Node]) -> Iterator[Node]:
    """The nodes inside loops too."""
    pending, seen = [list(roots)], set()
    while pending:
        for node in walk(pending.pop()):
            yield node
            if node.op is Op.LOOP and (loop := node.attributes[0]) not in seen:
                seen.add(loop)
                pending.append([loop.condition, *loop.updates.values()])
