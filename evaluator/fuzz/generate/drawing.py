"""Draws an op by its rule, the same one by which the mutators mend it."""

from collections.abc import Callable

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.rules import RULES
from hloeval.evaluator.fuzz.rules.repair import Repair
from hloeval.ir import editing
from hloeval.ir.graph import Op, Value
from hloeval.ir.table import full_name
from hloeval.ir.types import Type

_ATTEMPTS = 4
_ROOM = 192
"""The elements that a result may have, or four times those of the leading operand."""


def draw(
    b: Builder, name: str, *operands: Value | Type, accept: Callable[[Op], bool] | None = None
) -> Value:
    """The last result of a new op, or the leading operand if no draw was acceptable.

    An operand that is a value stays as it is, and the first of those leads. For one that is a type,
    the rule finds a valid type like it, and the builder supplies a value of that.
    """
    lead, x = next((n, each) for n, each in enumerate(operands) if isinstance(each, Value))
    for _ in range(_ATTEMPTS):
        # The op is drawn in a function of its own, whose arguments stand for the operands.
        arguments = [Value(each.type if isinstance(each, Value) else each) for each in operands]
        given = {a: v for a, v in zip(arguments, operands, strict=True) if isinstance(v, Value)}
        repair = Repair(scratch := editing.block_of(arguments), RULES, b.choose)
        repair.pinned.update(given)
        editing.insert(op := Op(full_name(name), arguments, ()), scratch.terminator)
        repair.fit(op, lead)
        is_usable = 0 < op.results[0].size <= max(_ROOM, 4 * x.size)
        if is_usable and given.keys() <= set(op.operands) and (accept is None or accept(op)):
            for value in op.operands:
                if value.op is None and value not in given:
                    given[value] = b.operand(value.shape, value.dtype)
            op.operands = tuple([given.get(value, value) for value in op.operands])
            for each in scratch.ops:
                editing.remove(each)
                b.place(each)
            return op.results[-1]
    return x
