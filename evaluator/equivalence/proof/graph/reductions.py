"""Lowers the ops that combine many elements: reductions, products, and functions of whole rows."""

import re
from collections.abc import Sequence
from math import prod

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import DType
from hloeval.evaluator.equivalence.elements import epsilon
from hloeval.evaluator.equivalence.proof.graph.builder import (
    Graph,
    identity,
    inverse,
    uniform_dimensions,
)
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, Node, Op, splat_of
from hloeval.evaluator.equivalence.proof.graph.source import Source, lowers

_LARGEST_TILE = 16
_LAPACK = re.compile(r"lapack_\w+_ffi")
_OF_ELEMENTS = ("cpu_digamma_ffi", "cpu_lgamma_ffi")


@lowers("reduce")
def _reduce(g: Graph, op: Source) -> list[Node]:
    reduced, inputs = sorted(op.numbers("dimensions")), op.operands[: len(op.types)]
    kept = [each for each in range(len(inputs[0].shape)) if each not in reduced]
    return _combined(g, op, [g.grouped(x, reduced, *([each] for each in kept)) for x in inputs])


def _combined(g: Graph, op: Source, inputs: Sequence[Node]) -> list[Node]:
    """The op's reducer and init values, along dimension 0 of the inputs."""
    (region,) = op.regions
    count = len(inputs)
    inits = [g.spread(init, op.shape) for init in op.operands[count:]]
    results = []
    for position, (result, (shape, dtype)) in enumerate(zip(region.results, op.types, strict=True)):
        x, init = g.convert(inputs[position], dtype), g.convert(inits[position], dtype)
        if x.shape[0] == 0:
            results.append(init)
        elif function := region.operator_of(position, count):
            results.append(g.node(Op.REDUCE, shape, dtype, [x, init], function))
        else:
            rows = [g.transpose(x, [*range(1, len(x.shape)), 0]) for x in inputs]
            key = "reduce", region, result
            results.append(g.rows(key, [*rows, *inits], shape, dtype, len(shape)))
    return results


@lowers("reduce_window")
def _reduce_window(g: Graph, op: Source) -> list[Node]:
    count, rank = len(op.types), len(op.shape)
    sizes = op.numbers("window_dimensions")
    names = "window_strides", "window_dilations", "base_dilations"
    strides, dilations, spacing = (op.numbers(name, [1] * rank) for name in names)
    padding = _padding(op, rank)
    if {*strides, *dilations, *spacing} == {1} and (scan := _scan(g, op, sizes, padding)):
        return [scan]
    paddings = [(*edges, gap - 1) for edges, gap in zip(padding, spacing, strict=True)]
    geometry = list(zip(sizes, strides, dilations, strict=True))
    inputs = []
    for x, init in zip(op.operands[:count], op.operands[count:], strict=True):
        padded = g.pad(x, init, paddings)
        windows = g.node(Op.WINDOWS, (*op.shape, *sizes), x.dtype, [padded], *geometry)
        inputs.append(g.grouped(windows, range(rank, 2 * rank), *([d] for d in range(rank))))
    return _combined(g, op, inputs)


def _scan(
    g: Graph, op: Source, sizes: Sequence[int], padding: Sequence[tuple[int, int]]
) -> Node | None:
    """A cumulative sum or its like, which as windows would take quadratic work."""
    x, init = op.operands[0], op.operands[-1]
    function, number = op.regions[0].operator, splat_of(init)
    wide = [each for each, size in enumerate(sizes) if size > 1 or any(padding[each])]
    if function is None or number is None or len(wide) != 1 or x.dtype != op.dtype:
        return None
    (axis,), neutral = wide, identity(function, x.dtype)
    length = x.shape[axis]
    is_scan = sizes[axis] == length and padding[axis] in ((length - 1, 0), (0, length - 1))
    if not is_scan or neutral is None or number != neutral:
        return None
    order = [axis, *(each for each in range(len(sizes)) if each != axis)]
    backward = [0] if padding[axis][1] else []
    x = g.reverse(g.transpose(x, order), backward)
    x = g.node(Op.SCAN, x.shape, x.dtype, [x, g.spread(init, x.shape)], function)
    return g.transpose(g.reverse(x, backward), inverse(order))


def _padding(op: Source, rank: int) -> list[tuple[int, int]]:
    pairs = np.array(op["padding"]) if rank and op.has("padding") else np.zeros((rank, 2), int)
    return [(low, high) for low, high in pairs.tolist()]


@lowers("dot_general")
def _dot_general(g: Graph, op: Source) -> Node:
    numbers = stablehlo.DotDimensionNumbers(op["dot_dimension_numbers"])
    batch = numbers.lhs_batching_dimensions, numbers.rhs_batching_dimensions
    summed = numbers.lhs_contracting_dimensions, numbers.rhs_contracting_dimensions
    return g.reshape(_contract(g, op, batch, summed), op.shape)


@lowers("dot")
def _dot(g: Graph, op: Source) -> Node:
    summed = [len(op.operands[0].shape) - 1], [0]
    return g.reshape(_contract(g, op, ([], []), summed), op.shape)


@lowers("einsum")
def _einsum(g: Graph, op: Source) -> Node | None:
    given, _, wanted = op["einsum_config"].value.partition("->")
    left, _, right = given.partition(",")
    shared = [letter for letter in left if letter in right]
    batch = [letter for letter in shared if letter in wanted]
    made = batch + [letter for letter in left + right if letter not in shared]
    is_plain = all(
        len(set(each)) == len(each) and "." not in each for each in (left, right, wanted)
    )
    sizes = [*op.operands[0].shape, *op.operands[1].shape, *op.shape]
    letters = left + right + wanted  # MLIR does not verify that each has one size
    is_plain &= len(letters) == len(sizes) and len(set(zip(letters, sizes, strict=True))) == len(
        set(letters)
    )
    if not is_plain or sorted(made) != sorted(wanted):
        return None
    places = (
        [[side.index(letter) for letter in group] for side in (left, right)]
        for group in (batch, [letter for letter in shared if letter not in wanted])
    )
    shape = [op.shape[wanted.index(letter)] for letter in made]
    product = g.reshape(_contract(g, op, *places), shape)
    return g.transpose(product, [made.index(letter) for letter in wanted])


def _contract(
    g: Graph, op: Source, batch: Sequence[Sequence[int]], summed: Sequence[Sequence[int]]
) -> Node:
    """With the batch dimensions, then the other ones of each operand.

    An operand that is only broadcast along a batch dimension does without it, which saves copies.
    """
    (a, b), pairs = op.operands, list(zip(*batch, strict=True))
    free = [
        [each for each in range(len(x.shape)) if each not in (*batch[side], *summed[side])]
        for side, x in enumerate(op.operands)
    ]
    only_b = [pair for pair in pairs if pair[0] in uniform_dimensions(a)]
    only_a = [pair for pair in pairs if pair[1] in uniform_dimensions(b) and pair not in only_b]
    both = [pair for pair in pairs if pair not in only_a + only_b]
    sizes = [op.operands[0].shape[each] for each, _ in pairs]
    sizes += [
        x.shape[each]
        for x, dimensions in zip(op.operands, free, strict=True)
        for each in dimensions
    ]
    a = g.slice(a, {each: range(1) for each, _ in only_b})
    b = g.slice(b, {each: range(1) for _, each in only_a})
    a = g.grouped(a, [p[0] for p in both], [p[0] for p in only_a + only_b] + free[0], summed[0])
    b = g.grouped(b, [p[1] for p in both], summed[1], [p[1] for p in only_a + only_b] + free[1])
    middle = len(pairs) + len(free[0])
    order = [*map(pairs.index, both + only_a), *range(len(pairs), middle)]
    order += [*map(pairs.index, only_b), *range(middle, len(sizes))]
    product = g.reshape(_product(g, op, a, b), [sizes[each] for each in order])
    return g.transpose(product, inverse(order))


def _product(g: Graph, op: Source, a: Node, b: Node) -> Node:
    shape = *a.shape[:2], b.shape[2]
    if a.shape[2] == 0:
        return g.full(shape, 0, op.dtype)
    configured = (
        [str(each) for each in op["precision_config"]] if op.has("precision_config") else []
    )
    precisions = [each.rstrip(">").split()[-1] for each in configured] or ["DEFAULT"] * 2
    if op.has("algorithm"):
        precisions = [f"{side} of {op['algorithm']}" for side in ("lhs", "rhs")]
    dtype = _accumulator(op.dtype, a.dtype, b.dtype)
    operands = [
        g.node(Op.PRECISION, x.shape, dtype, [g.convert(x, dtype)], precision)
        for x, precision in zip((a, b), precisions, strict=True)
    ]
    if dtype == BOOL:
        cube = (*shape, a.shape[2])
        pairs = g.map("and", g.broadcast(a, cube, [0, 1, 3]), g.broadcast(b, cube, [0, 3, 2]))
        pairs = g.transpose(pairs, [3, 0, 1, 2])
        return g.node(Op.REDUCE, shape, BOOL, [pairs, g.full(shape, 0, BOOL)], "or")
    return g.convert(g.node(Op.DOT, shape, dtype, operands), op.dtype)


def _accumulator(result: DType, *operands: DType) -> DType:
    """XLA multiplies in the most precise of the types, and then converts to the result's."""
    return min((result, *operands), key=lambda t: (not epsilon(t), epsilon(t), -t.itemsize))


@lowers("convolution")
def _convolution(g: Graph, op: Source) -> Node:
    """As a matrix product with the windows for rows (im2col)."""
    numbers = stablehlo.ConvDimensionNumbers(op["dimension_numbers"])
    rank = len(spatial := numbers.input_spatial_dimensions)
    order = [numbers.input_batch_dimension, *spatial, numbers.input_feature_dimension]
    image = g.transpose(op.operands[0], order)
    features = numbers.kernel_input_feature_dimension, numbers.kernel_output_feature_dimension
    kernel = g.transpose(op.operands[1], [*numbers.kernel_spatial_dimensions, *features])
    flipped = op.numbers("window_reversal")
    kernel = g.reverse(kernel, [each for each, is_flipped in enumerate(flipped) if is_flipped])
    names = "window_strides", "rhs_dilation", "lhs_dilation"
    strides, dilations, spacing = (op.numbers(name, [1] * rank) for name in names)
    paddings = [(*edges, gap - 1) for edges, gap in zip(_padding(op, rank), spacing, strict=True)]
    image = g.pad(image, g.full((), 0, image.dtype), [(0, 0, 0), *paddings, (0, 0, 0)])

    order = [numbers.output_batch_dimension, *numbers.output_spatial_dimensions]
    order.append(numbers.output_feature_dimension)
    batch, *places, outputs = shape = [op.shape[each] for each in order]
    *sizes, inputs, _ = kernel.shape
    geometry = [(1, 1, 1), *zip(sizes, strides, dilations, strict=True), (1, 1, 1)]
    extent = image.shape[0], *places, image.shape[-1], 1, *sizes, 1
    windows = g.node(Op.WINDOWS, extent, image.dtype, [image], *geometry)
    by_batch, by_feature = (op[f"{name}_group_count"].value for name in ("batch", "feature"))
    groups = by_batch * by_feature
    windows = g.reshape(windows, (by_batch, batch * prod(places), by_feature, inputs, prod(sizes)))
    kernel = g.reshape(kernel, (prod(sizes) * inputs, groups, outputs // groups))
    product = _product(
        g, op, g.grouped(windows, [0, 2], [1], [4, 3]), g.transpose(kernel, [1, 0, 2])
    )
    return g.transpose(g.reshape(g.transpose(product, [1, 0, 2]), shape), inverse(order))


@lowers("sort")
def _sort(g: Graph, op: Source) -> list[Node]:
    rank = len(op.shape)
    axis = (op["dimension"].value if op.has("dimension") else -1) % rank
    order = [*(each for each in range(rank) if each != axis), axis]
    rows = [g.transpose(x, order) for x in op.operands]
    key = "sort", *op.regions, op.flag("is_stable")
    return [
        g.transpose(g.rows((key, position), rows, x.shape, x.dtype, rank - 1), inverse(order))
        for position, x in enumerate(rows)
    ]


@lowers("cholesky triangular_solve fft")
@lowers("top_k", "chlo")
def _trailing(g: Graph, op: Source) -> list[Node]:
    """Functions of the last dimensions alone."""
    used = len(op.numbers("fft_length")) if op.name == "fft" else 1 if op.name == "top_k" else 2
    return [
        g.rows((op.key(), position), op.operands, shape, dtype, len(shape) - used)
        for position, (shape, dtype) in enumerate(op.types)
    ]


@lowers("select_and_scatter")
def _select_and_scatter(g: Graph, op: Source) -> Node:
    rank = len(op.shape)
    sizes, strides = (
        op.numbers(f"window_{name}", [1] * rank) for name in ("dimensions", "strides")
    )
    geometry = list(zip(sizes, strides, _padding(op, rank), strict=True))
    if sizes == strides and not any(map(any, _padding(op, rank))):
        if (tiled := _select_in_tiles(g, op, sizes)) is not None:
            return tiled
    batch = [each for each in range(rank) if geometry[each] == (1, 1, (0, 0))]
    order = batch + [each for each in range(rank) if each not in batch]
    x, source = (g.transpose(each, order) for each in op.operands[:2])
    init = g.spread(op.operands[2], x.shape[: len(batch)])
    key = op.name, *op.regions, *(geometry[each] for each in order[len(batch) :])
    return g.transpose(
        g.rows(key, [x, source, init], x.shape, op.dtype, len(batch)), inverse(order)
    )


def _select_in_tiles(g: Graph, op: Source, sizes: Sequence[int]) -> Node | None:
    """Windows that do not overlap. In each, an element is selected until `select` fails for it."""
    (x, source, init), (select, scatter) = op.operands, op.regions
    if prod(sizes) > _LARGEST_TILE or scatter.operator is None or x.dtype != op.dtype:
        return None
    counts, rank = source.shape, len(sizes)
    used = g.slice(x, {each: range(counts[each] * sizes[each]) for each in range(rank)})
    split = g.reshape(used, [size for pair in zip(counts, sizes, strict=True) for size in pair])
    order = [*range(1, 2 * rank, 2), *range(0, 2 * rank, 2)]
    tiles = g.reshape(g.transpose(split, order), (prod(sizes), *counts))
    first, *others = (
        g.reshape(g.slice(tiles, {0: range(at, at + 1)}), counts) for at in range(prod(sizes))
    )
    selected, is_selected = first, [g.full(counts, True, BOOL)]
    for other in others:
        if (holds := _on_tensors(g, select.results[0], (selected, other))) is None:
            return None
        selected = g.select(holds, selected, other)
        is_selected = [*(g.map("and", each, holds) for each in is_selected), g.map("not", holds)]
    untouched = g.spread(init, counts)
    touched = g.map(scatter.operator, source, untouched)
    results = [g.reshape(g.select(each, touched, untouched), (1, *counts)) for each in is_selected]
    joined = g.node(Op.CONCATENATE, tiles.shape, x.dtype, results, 0)
    whole = g.reshape(g.transpose(g.reshape(joined, (*sizes, *counts)), inverse(order)), used.shape)
    return g.pad(whole, init, [(0, a - b, 0) for a, b in zip(x.shape, used.shape, strict=True)])


def _on_tensors(g: Graph, node: Node, arguments: Sequence[Node]) -> Node | None:
    """A region's scalar result, for whole tensors. None unless it is made of elementwise ops."""
    shape = arguments[0].shape
    if node.op is Op.PARAMETER:
        return arguments[int(node.attributes[0])]
    operands = [found for each in node.operands if (found := _on_tensors(g, each, arguments))]
    if node.op is not Op.MAP or len(operands) < len(node.operands):
        return None
    return g.node(Op.MAP, shape, node.dtype, operands, *node.attributes)


@lowers("custom_call")
def _batched_call(g: Graph, op: Source) -> list[Node] | None:
    """A function of each matrix or element in a batch, if every layout has the batch outermost."""
    target = op["call_target_name"].value
    own_rank = 0 if target in _OF_ELEMENTS else 2 if _LAPACK.fullmatch(target) else None
    batch = len(op.operands[0].shape) - own_rank if op.operands and own_rank is not None else -1
    names = "operand_layouts", "result_layouts"
    if batch < 0 or op.flag("has_side_effect"):
        return None
    if not all(map(op.has, (*names, "mhlo.backend_config"))):
        return None
    lead, outermost = op.operands[0].shape[:batch], list(range(batch))[::-1]
    orders = [list(map(int, ir.DenseIntElementsAttr(each))) for name in names for each in op[name]]
    if any(order[len(order) - batch :] != outermost for order in orders):
        return None
    shapes = [each.shape for each in op.operands] + [each.shape for each in op.types]
    if any(shape[:batch] != lead for shape in shapes):
        return None
    layouts = tuple(tuple(dim - batch for dim in order if dim >= batch) for order in orders)
    key = op.key(*names), str(op["mhlo.backend_config"]), layouts
    return [g.rows((key, n), op.operands, *type_, batch) for n, type_ in enumerate(op.types)]
