"""Mutators that change several things together, which separate mutations would seldom all do."""

import numpy as np

from hloeval.evaluator.fuzz.elements import cast
from hloeval.evaluator.fuzz.mutate.attributes import fill
from hloeval.evaluator.fuzz.mutate.mutation import Mutation, Mutators
from hloeval.evaluator.fuzz.rules.repair import Stuck
from hloeval.ir import editing
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import Op, Value
from hloeval.ir.table import NUMBER
from hloeval.ir.traits import WHILE

MUTATORS = Mutators()

_EDGES = (-1, 1, 0, 2, -1)


@MUTATORS.add(3)
def pad_windows(m: Mutation) -> None:
    """Pad or crop the input of a convolution or a pooling, and let that pad as well."""
    user = m.pick(op for op in m.ops() if op.short_name in ("convolution", "reduce_window"))
    x, attributes = user.operands[0], attributes_of(user)
    if len(user.results) != 1:
        raise Stuck
    if x.op is not None and x.op.short_name == "pad":
        x = x.op.operands[0]
    layout = attributes.get("input_layout", "0" * x.rank)
    low, high = (
        tuple(m.pick(_EDGES) if label.isdigit() else 0 for label in layout) for _ in range(2)
    )
    edges = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": (0,) * x.rank}
    padded = m.new("pad", [x, _neutral(m, user, x, user)], user, None, **edges).result
    for name in ("padding_low", "padding_high"):
        attributes[name] = tuple(m.pick((1, 0, 1, 2)) for label in layout if label.isdigit())
    m.set_operand(user, 0, padded)


@MUTATORS.add(2)
def pad_with_neutral(m: Mutation) -> None:
    """With zeros, or with the init value of the reduction that follows."""
    user, pad = m.pick(
        (op, value.op)
        for op in m.ops()
        for value in op.operands
        if value.op and value.op.short_name == "pad"
    )
    editing.set_operand(pad, 1, _neutral(m, user, pad.result, pad))


def _neutral(m: Mutation, user: Op, like: Value, before: Op) -> Value:
    number = cast(np.array([0]), like.dtype)
    if user.short_name in ("reduce", "reduce_window") and len(user.results) == 1:
        if (init := user.operands[1].op) is None or init.short_name != "constant":
            return user.operands[1] if init is None or before is user else before.operands[1]
        number = attributes_of(init)["value"]
    return m.new("constant", [], before, like.type.scalar, value=number).result


@MUTATORS.add(3)
def carry_value(m: Mutation) -> None:
    """A loop carries one more value, such as `j + c`, `c - j` or `j - i`."""
    loop = m.pick(op for op in m.main.ops if op.name == WHILE)
    condition, body = loop.blocks
    other = m.pick(v for v in body.arguments if v.type.is_tensor and v.kind in NUMBER)
    start, step = (m.new("constant", [], loop, other.type) for _ in range(2))
    fill(m, start)
    fill(m, step)
    loop.operands += (m.spare(other.type, loop) if m.choose.one_in(2) else start.result,)
    editing.add_argument(condition, other.type)
    carried = editing.add_argument(body, other.type)
    sides = m.choose.shuffled([carried, other if m.choose.one_in(4) else step.result])
    name = m.pick(("subtract", "add", "subtract", "multiply"))
    body.terminator.operands += (m.new(name, sides, body.terminator, None).result,)
    m.fit(loop)
    m.main.terminator.operands += loop.results[-1:]
