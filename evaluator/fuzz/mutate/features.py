"""What is unusual about some ops of a module. A module with a new feature is worth mutating."""

from collections.abc import Container, Iterator

import numpy as np

from hloeval.common.dtypes import MLIR_NAMES
from hloeval.evaluator.fuzz.rules.dataflow import statements, used
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import Block, Op


def features(main: Block, names: Container[str]) -> set[str]:
    uses, found = used(main), set()
    for op in statements(main):
        if op.short_name in names and op.results:
            # The inner op of pad(pad(x)) plays another part than the outer.
            is_outer = any(value.op and value.op.short_name in names for value in op.operands)
            users = f"{min(uses.count(op.results[0]), 2)} users"
            own = (*_of_types(op), *_of_attributes(op), users)
            found |= {f"{op.short_name} {is_outer} {feature}" for feature in own}
    return found


def _of_types(op: Op) -> Iterator[str]:
    yield f"{min(len(op.operands), 4)} operands, {len(set(op.operands)) < len(op.operands)}"
    if op.short_name == "convert":
        yield f"{op.operands[0].dtype} to {op.results[0].dtype}"
    for position, value in enumerate([*op.results[:1], *op.operands[:2]]):
        shape, dtype, _ = value.type
        yield f"{position} {MLIR_NAMES[dtype]}"
        yield f"{position} rank {len(shape)}, {len(set(shape)) == 1}, {1 in shape}"
        yield from (f"{position} size {size if size < 2 else size > 32}" for size in shape)


def _of_attributes(op: Op) -> Iterator[str]:
    for name, value in attributes_of(op).items():
        if isinstance(value, tuple) and all(type(n) is int for n in value):
            yield f"{name} {min(len(value), 2)}, {list(value) == sorted(value)}"
            yield f"{name} {value[:4] if name == 'permutation' else ''}"
            yield from (f"{name} has {min(max(n, -1), 2)}" for n in value)
        elif isinstance(value, np.ndarray):
            is_special = value.size == 1 and value.item() in (0, 1, -1)
            yield f"{name} {value.item() if is_special else value.size > 1}"
        else:
            yield f"{name} {value}"
