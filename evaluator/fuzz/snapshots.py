"""Copies the types and attributes of ops, to say later what a pattern fired on."""

from collections import Counter

from jaxlib.mlir import ir

from hloeval.common.dtypes import MLIR_NAMES
from hloeval.evaluator.fuzz.fired_on import Rewritten
from hloeval.evaluator.fuzz.rules.dataflow import statements
from hloeval.ir.attributes import decode, ungrouped
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import CONSTANT, Block, Op


def snapshots(main: Block) -> Counter[Rewritten]:
    return Counter(snapshot(op, op.short_name) for op in statements(main) if op.name != CONSTANT)


def snapshot(op: Op, name: str) -> Rewritten:
    """It also works on an op that is erased by now, if its attributes were read before."""
    values = (value for value in (*op.operands, *op.results) if value.type.is_tensor)
    stored = attributes_of(op).items()
    decoded = {k: decode(k, v) if isinstance(v, ir.Attribute) else v for k, v in stored}
    return Rewritten(
        name,
        tuple((value.shape, MLIR_NAMES[value.dtype]) for value in values),
        tuple(pair for pair in ungrouped(op.name, decoded).items() if _is_plain(*pair)),
    )


def _is_plain(name: str, value: object) -> bool:
    entries = value if isinstance(value, tuple) else (value,)
    return name != "callee" and all(isinstance(each, int | str) for each in entries)
