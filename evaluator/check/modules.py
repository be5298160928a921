"""Small helpers for reading and editing modules."""

from collections.abc import Iterator
from contextlib import contextmanager

from jaxlib.mlir import ir

from hloeval.common.mlir import new_context

_SCAFFOLD = {"builtin.module", "func.func", "func.return", "stablehlo.return"}


@contextmanager
def parsed(text: str) -> Iterator[ir.Module]:
    with new_context(), ir.Location.unknown():
        yield ir.Module.parse(text)


def operations(root: ir.Operation) -> list[ir.Operation]:
    """`root` and all that is inside it, each op before those in its regions."""
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return ir.WalkResult.ADVANCE

    root.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def count_ops(text: str) -> int:
    with parsed(text) as module:
        return sum(op.name not in _SCAFFOLD for op in operations(module.operation))


def normalized(text: str) -> str:
    """Without comments, locations, and the author's names for values."""
    with parsed(text) as module:
        return str(module)
