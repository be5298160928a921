"""Blocks, and the ops that have regions. A region is given as a block or as a Python function."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, overload

from hloeval.ir.attributes import ScatterDims
from hloeval.ir.drafts import close_block, copy_block, copy_ops, remake
from hloeval.ir.errors import Declined, OperandError
from hloeval.ir.expressions import symbolic
from hloeval.ir.graph import Block, Op, Value, tick
from hloeval.ir.ops.arithmetic import Operand
from hloeval.ir.ops.basic import check_dims, constant, create, given_attributes
from hloeval.ir.shapes import window_counts, without
from hloeval.ir.traits import has_effects
from hloeval.ir.types import Type

Region: TypeAlias = Block | Callable[..., Value | Sequence[Value]]
Padding: TypeAlias = Sequence[tuple[int, int]]


def block(types: Iterable[Type], body: Callable[..., Value | Sequence[Value]]) -> Block:
    """A block that returns `body(*arguments)`. It holds the ops that `body` drafts for that."""
    new, since = Block(types), tick()
    returned = body(*new.arguments)
    return close_block(new, [returned] if isinstance(returned, Value) else returned, since=since)


def bind(source: Block, arguments: Sequence[Value]) -> dict[Value, Value]:
    if [value.type for value in arguments] != [value.type for value in source.arguments]:
        raise OperandError(f"the block takes {list(source.arguments)}, not {list(arguments)}")
    return dict(zip(source.arguments, arguments, strict=True))


def inline(source: Block, *arguments: Value) -> list[Value]:
    """Drafts of what the block returns for these arguments.

    Declines a block with effects, which drafts would lose. `Rewriter.inline` keeps them.
    """
    if any(has_effects(op) for op in source.ops):
        raise Declined("a region has effects")
    mapping = bind(source, arguments)
    copy_ops(source.ops, mapping)
    return [mapping.get(value, value) for value in source.returns]


def clone(
    op: Op,
    operands: Sequence[Value] | None = None,
    types: Iterable[Type] | None = None,
    blocks: Sequence[Block] | None = None,
    **changes: Any,
) -> Op:
    """A draft like `op`, but for what is given. An attribute that is set to None is dropped."""
    if blocks is not None:
        blocks = [_unowned(each) for each in blocks]
    changes = given_attributes(op.name, changes, keep_none=True)
    return remake(op, op.operands if operands is None else operands, types, blocks, **changes)


def _unowned(source: Block) -> Block:
    return source if source.owner is None else copy_block(source, {})


def _region(region: Region, types: Iterable[Type]) -> Block:
    return _unowned(region) if isinstance(region, Block) else block(types, region)


def _scalars(values: Sequence[Value]) -> list[Type]:
    return [Type((), value.dtype) for value in values]


def _listed(values: Value | Sequence[Value]) -> list[Value]:
    return [values] if isinstance(values, Value) else list(values)


def _inits(inputs: Sequence[Value], given: Operand | Sequence[Operand]) -> list[Value]:
    pairs = zip(inputs, given if isinstance(given, Sequence) else [given], strict=True)
    return [init if isinstance(init, Value) else constant(init, v.dtype) for v, init in pairs]


def _results(op: Op, inputs: Value | Sequence[Value]) -> Any:
    """One value for one input, and a tuple for a list of them."""
    return op.result if isinstance(inputs, Value) else op.results


@overload
def reduce(
    inputs: Value, init_values: Operand, dimensions: Sequence[int], body: Region
) -> Value: ...
@overload
def reduce(
    inputs: Sequence[Value], init_values: Sequence[Operand], dimensions: Sequence[int], body: Region
) -> tuple[Value, ...]: ...
@symbolic("reduce")
def reduce(
    inputs: Value | Sequence[Value],
    init_values: Operand | Sequence[Operand],
    dimensions: Sequence[int],
    body: Region,
) -> Any:
    """`reduce(x, 0, [1], ops.add)` sums the rows of a matrix."""
    values = _listed(inputs)
    inits, rank = _inits(values, init_values), values[0].rank
    dims = sorted(check_dims("reduce", dimensions, rank))
    shape = without(values[0].shape, dims)
    region = _region(body, _scalars(inits) * 2)
    types = [Type(shape, value.dtype) for value in region.returns]
    op = create("stablehlo.reduce", values + inits, types, [region], dimensions=dims)
    return _results(op, inputs)


def reduce_window(
    inputs: Value | Sequence[Value],
    init_values: Operand | Sequence[Operand],
    body: Region,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int] | None = None,
    padding: Padding | None = None,
    base_dilations: Sequence[int] | None = None,
    window_dilations: Sequence[int] | None = None,
) -> Any:
    values = _listed(inputs)
    inits = _inits(values, init_values)
    window = (window_dimensions, window_strides, padding, base_dilations, window_dilations)
    shape = window_counts(values[0].shape, *window)
    region = _region(body, _scalars(inits) * 2)
    op = create(
        "stablehlo.reduce_window",
        values + inits,
        [Type(shape, value.dtype) for value in region.returns],
        [region],
        window_dimensions=window_dimensions,
        window_strides=window_strides,
        padding=padding,
        base_dilations=base_dilations,
        window_dilations=window_dilations,
    )
    return _results(op, inputs)


def select_and_scatter(
    operand: Value,
    source: Value,
    init_value: Operand,
    select: Region,
    scatter: Region,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int] | None = None,
    padding: Padding | None = None,
) -> Value:
    regions = [_region(region, _scalars([operand]) * 2) for region in (select, scatter)]
    return create(
        "stablehlo.select_and_scatter",
        [operand, source, *_inits([operand], init_value)],
        [Type(operand.shape, regions[1].returns[0].dtype)],
        regions,
        window_dimensions=window_dimensions,
        window_strides=window_strides,
        padding=padding,
    ).result


def scatter(
    inputs: Value | Sequence[Value],
    scatter_indices: Value,
    updates: Value | Sequence[Value],
    dimension_numbers: ScatterDims,
    body: Region,
    indices_are_sorted: bool | None = None,
    unique_indices: bool | None = None,
) -> Any:
    """`body(old, update)` gives the new element."""
    values = _listed(inputs)
    region = _region(body, _scalars(values) * 2)
    op = create(
        "stablehlo.scatter",
        [*values, scatter_indices, *_listed(updates)],
        [Type(values[0].shape, value.dtype) for value in region.returns],
        [region],
        scatter_dimension_numbers=dimension_numbers,
        indices_are_sorted=indices_are_sorted,
        unique_indices=unique_indices,
    )
    return _results(op, inputs)


def sort(
    inputs: Value | Sequence[Value],
    comparator: Region,
    dimension: int = -1,
    is_stable: bool = False,
) -> Any:
    """The comparator takes two elements of the first input, then two of the second, and so on."""
    values = _listed(inputs)
    region = _region(comparator, [type_ for type_ in _scalars(values) for _ in range(2)])
    types = [value.type for value in values]
    op = create("stablehlo.sort", values, types, [region], dimension=dimension, is_stable=is_stable)
    return _results(op, inputs)


def map(inputs: Value | Sequence[Value], body: Region) -> Value:
    values = _listed(inputs)
    region, shape = _region(body, _scalars(values)), values[0].shape
    types = [Type(shape, region.returns[0].dtype)]
    return create("stablehlo.map", values, types, [region], dimensions=range(len(shape))).result


def while_(operands: Sequence[Value], condition: Region, body: Region) -> tuple[Value, ...]:
    types = [value.type for value in operands]
    regions = [_region(region, types) for region in (condition, body)]
    if [value.type for value in regions[1].returns] != types:
        raise OperandError(f"while: the body returns {list(regions[1].returns)} for {operands}")
    return create("stablehlo.while", operands, types, regions).results


def if_(predicate: Value, on_true: Region, on_false: Region) -> tuple[Value, ...]:
    return _branch("if", predicate, [on_true, on_false])


def case(index: Value, branches: Sequence[Region]) -> tuple[Value, ...]:
    """An index out of range takes the last branch."""
    return _branch("case", index, branches)


def _branch(name: str, selector: Value, branches: Sequence[Region]) -> tuple[Value, ...]:
    regions = [_region(branch, []) for branch in branches]
    types = {tuple(value.type for value in region.returns) for region in regions}
    if len(types) != 1:
        raise OperandError(f"{name}: the branches return different types")
    return create(f"stablehlo.{name}", [selector], types.pop(), regions).results
