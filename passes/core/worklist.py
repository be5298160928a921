"""Which ops a pass must try again. The module stamps each op with the time of its last change.

An op changes when its operands, its place, its users or the ops within it do.
"""

from collections.abc import Mapping

from hloeval.ir.graph import CONSTANT, Op
from hloeval.ir.module import Module
from hloeval.ir.traits import CONTROL_FLOW, MOVES


def stale_ops(module: Module, tried: Mapping[Op, int], looks_at: str) -> list[Op]:
    """In pre-order, those around which something has changed since the time in `tried`."""
    ops = module.ops()
    if looks_at == "module" or not tried:
        return ops
    if looks_at == "operands":
        return _with_changed_operands(ops, tried)
    stale: list[Op] = []
    for function in module.functions.values():
        for outer in function.blocks[0].ops:
            if outer.name in CONTROL_FLOW:
                stale += [op for op in outer.walk() if tried.get(op, -1) < outer._changed]
            else:
                stale += outer.walk()
    return stale


def _with_changed_operands(ops: list[Op], tried: Mapping[Op, int]) -> list[Op]:
    """Patterns look one op up, and through any number of ops that only move data."""
    visible: dict[Op | None, int] = {}
    stale = []
    for op in ops:
        latest = op._changed
        for value in op.operands:
            if (time := visible.get(value.op, -1)) > latest:
                latest = time
        if tried.get(op, -1) < latest:
            stale.append(op)
        if op.name != CONSTANT:  # a constant changes only by gaining and losing users
            visible[op] = latest if op.name in MOVES else op._changed
    return stale
