"""Steps that gather and scatter, with every kind of dimension numbers."""

from collections.abc import Sequence

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.shapes import index_element, window
from hloeval.evaluator.fuzz.generate.steps import Steps, integer, ranked, small
from hloeval.evaluator.fuzz.generate.values import Shape, Value, combiners, inserted, without
from hloeval.evaluator.fuzz.generate.writer import array

indexed = Steps()


def gather(
    b: Builder, x: Value, indices: Value, sizes: Shape, shape: Shape, **numbers: Sequence[int] | int
) -> Value:
    attributes = f"dimension_numbers = #stablehlo.gather<{_listed(numbers)}>"
    result = b.fresh(shape, x.element, x.rounded)
    return b.generic(
        "gather", [x, indices], [result], f"{attributes}, slice_sizes = {array(sizes)}"
    )


def scatter(
    b: Builder,
    operands: tuple[Value, Value, Value],
    combiner: str | None,
    unique: bool,
    **numbers: Sequence[int] | int,
) -> Value:
    x = operands[0]
    attributes = f"scatter_dimension_numbers = #stablehlo.scatter<{_listed(numbers)}>"
    attributes += ", indices_are_sorted = true, unique_indices = true" if unique else ""
    result = b.fresh(x.shape, x.element, rounded=True)
    return b.generic("scatter", operands, [result], attributes, [b.combining(combiner, x.element)])


@indexed.add(ranked, small, weight=2)
def gather_slices(b: Builder, x: Value) -> Value:
    mapped, batched, indices, vector_axis = _indices(b, x)
    collapsed = sorted(b.choose.subset(mapped))
    sizes = tuple(1 if a in collapsed + batched else n for a, n in enumerate(window(b, x.shape)))
    batch = without(indices.shape, [vector_axis])
    shape, offsets = _interleaved(b, batch, without(sizes, collapsed + batched))
    return gather(
        b, x, indices, sizes, shape,
        offset_dims=offsets,
        collapsed_slice_dims=collapsed,
        operand_batching_dims=batched,
        start_indices_batching_dims=[int(vector_axis == 0)] * len(batched),
        start_index_map=mapped,
        index_vector_dim=vector_axis,
    )  # fmt: skip


@indexed.add(integer, small)
def look_up(b: Builder, x: Value) -> Value:
    return gather(
        b, b.operand((5,), b.any_element()), x, (1,), x.shape,
        collapsed_slice_dims=[0], start_index_map=[0], index_vector_dim=x.rank,
    )  # fmt: skip


@indexed.add(ranked, small, weight=2)
def scatter_slices(b: Builder, x: Value) -> Value:
    """Indices may repeat, so updates are combined: which one would win is not defined."""
    mapped, batched, indices, vector_axis = _indices(b, x)
    batch = without(indices.shape, [vector_axis])
    shape, offsets = _interleaved(b, batch, without(window(b, x.shape), mapped + batched))
    combiner = b.choose.pick(combiners(x.element))
    if set(batch) <= {1} and b.choose.one_in(2):
        combiner = ""
    return scatter(
        b, (x, indices, b.operand(shape, x.element)), combiner or None, False,
        update_window_dims=offsets,
        inserted_window_dims=sorted(mapped),
        input_batching_dims=batched,
        scatter_indices_batching_dims=[int(vector_axis == 0)] * len(batched),
        scatter_dims_to_operand_dims=mapped,
        index_vector_dim=vector_axis,
    )  # fmt: skip


def _indices(b: Builder, x: Value) -> tuple[list[int], list[int], Value, int]:
    """The indexed axes of `x`, its batching axes, the indices, and their index vector's axis."""
    axes = b.choose.shuffled(range(x.rank))
    batched = [axes.pop()] if x.rank > 1 and b.choose.one_in(3) else []
    mapped = axes[: b.choose.between(1, len(axes))]
    batch = (*(x.shape[axis] for axis in batched), *b.choose.pick(((2,), (), (3,), (1,), (2, 2))))
    vector_axis = len(batch) - b.choose.below(len(batch) + 1)
    implicit = len(mapped) == 1 and vector_axis == len(batch) and b.choose.one_in(3)
    shape = batch if implicit else inserted(batch, vector_axis, len(mapped))
    return mapped, batched, b.operand(shape, index_element(b)), vector_axis


def _interleaved(b: Builder, batch: Shape, offsets: Shape) -> tuple[Shape, list[int]]:
    """A shape that holds both in their order, and where the offsets went."""
    rank = len(batch) + len(offsets)
    axes = sorted(b.choose.shuffled(range(rank)[::-1])[: len(offsets)])
    shape = batch
    for axis, size in zip(axes, offsets, strict=True):
        shape = inserted(shape, axis, size)
    return shape, axes


def _listed(numbers: dict[str, Sequence[int] | int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in numbers.items() if value != [])
