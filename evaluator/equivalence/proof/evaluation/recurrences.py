"""Sorts the slots of a loop by how they depend on their own earlier values.

This is loop distribution: each strongly connected component of the slots is solved for all trips
before the next one begins.
"""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.equivalence.proof.graph.nodes import (
    ASSOCIATIVE,
    OPAQUE,
    Loop,
    Node,
    Op,
    Region,
    walk,
)


class Form(Enum):
    FRESH = auto()
    """It does not depend on its earlier value."""
    ACCUMULATED = auto()
    """It is combined with terms that do not depend on it."""
    WRITTEN = auto()
    """It is written to, and never read."""
    GENERAL = auto()


@dataclass(frozen=True)
class Recurrence:
    slots: tuple[int, ...]
    form: Form
    is_read: bool
    """Other slots need its value on each trip."""


def recurrences(loop: Loop, slots: Collection[int]) -> list[Recurrence]:
    """Each after those that it depends on."""
    reaches = {slot: loop.closure([slot]) for slot in slots}
    components = {tuple(sorted(k for k in reaches[j] if j in reaches[k])) for j in slots}
    found = []
    for component in sorted(components, key=lambda each: (len(reaches[each[0]]), each)):
        others = (loop.updates[slot] for slot in slots if slot not in component)
        is_read = any(update.uses(slot) for update in others for slot in component)
        form = _form(loop, component[0], is_read) if len(component) == 1 else Form.GENERAL
        found.append(Recurrence(component, form, is_read))
    return found


def _form(loop: Loop, slot: int, is_read: bool) -> Form:
    if not loop.updates[slot].uses(slot):
        return Form.FRESH
    if terms_of(loop.updates[slot], slot) is not None:
        return Form.ACCUMULATED
    return Form.WRITTEN if not is_read and kind_of_writes(loop, slot) else Form.GENERAL


def terms_of(update: Node, slot: int) -> list[Node] | None:
    """If the update is `(slot + x) + y` in one associative function, then [x, y]."""
    function, terms = update.function, []
    while update.op is not Op.PARAMETER:
        if update.function != function or function not in ASSOCIATIVE:
            return None
        update, term = update.operands[:: 1 if update.operands[0].uses(slot) else -1]
        if term.uses(slot):
            return None
        terms.append(term)
    return terms[::-1] or None


def steps_of(loop: Loop, slot: int) -> list[Node] | None:
    """For an induction variable, what is added to it on every trip."""
    update = loop.updates[slot]
    is_integer = update.dtype != OPAQUE and kind_of(update.dtype) in ("signed", "unsigned")
    if not is_integer or update.function != "add" or loop.slots_of(update) != {slot}:
        return None
    return terms_of(update, slot)


def writes_to(loop: Loop, slot: int) -> list[Node] | None:
    """If the update only writes to the slot, the writes and inner loops that do, in order."""
    node, chain = loop.updates[slot], []
    while node.op is not Op.PARAMETER:
        written = [place for place, operand in enumerate(node.operands) if operand.uses(slot)]
        if node.op is Op.LOOP:
            inner, result = node.attributes
            if [inner.needs(result)[place] for place in written] != [result]:
                return None
        elif node.op is not Op.WRITE or written != [0]:
            return None
        chain.append(node)
        node = node.operands[written[0]]
    return chain[::-1]


def kind_of_writes(loop: Loop, slot: int) -> tuple[Region | None, tuple[int, ...]] | None:
    """The combiner and the window's sizes, if the slot is only written, and always alike."""
    kinds: set[tuple[Region | None, tuple[int, ...]] | None] = set()
    for node in writes_to(loop, slot) or ():
        if node.op is Op.WRITE:
            kinds.add((node.attributes[0], node.operands[1].shape[1:]))
            continue
        inner, result = node.attributes
        others = inner.closure([result, *inner.slots_of(inner.condition)]) - {result}
        readers = inner.condition, *(inner.updates[each] for each in others)
        kinds.add(
            None if any(each.uses(result) for each in readers) else kind_of_writes(inner, result)
        )
    return kinds.pop() if len(kinds) == 1 else None


def size_of_a_trip(loop: Loop, found: Collection[Recurrence]) -> int:
    """The elements that one trip adds to a run of many trips at once."""
    unread = sum(1 << slot for each in found if not each.is_read for slot in each.slots)
    read = sum(1 << slot for each in found if each.is_read for slot in each.slots)
    nodes = walk(loop.updates[slot] for each in found for slot in each.slots)
    return 1 + sum(n.size for n in nodes if n.parameters & read and not n.parameters & unread)
