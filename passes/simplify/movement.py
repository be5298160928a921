"""Ops that move data, drafted again in their shortest form."""

from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.builders import reductions, slices, views
from hloeval.ir.drafts import is_unplaced, signature
from hloeval.ir.expressions import PerAxis
from hloeval.ir.graph import Op, Value
from hloeval.ir.shapes import dot_shape
from hloeval.ir.types import Type, is_inexact
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.rules import Rules, Variable, as_rule

_SEEN_THROUGH = traits.VIEWS | {"stablehlo.constant", "stablehlo.iota"}


class _ShortestViews(set[object]):
    """The forms that have proved to be the shortest, where no view comes before them."""


def _replace_if_new(op: Op, rewriter: Rewriter, value: Value) -> None:
    if not _is_same(op.result, value):
        rewriter.replace(op, value)


def _is_same(old: Value, new: Value) -> bool:
    if old is new:
        return True
    if old.op is None or new.op is None or not is_unplaced(new):
        return False
    if len(old.op.operands) != len(new.op.operands) or signature(old.op) != signature(new.op):
        return False
    return all(map(_is_same, old.op.operands, new.op.operands))


@matches(*traits.VIEWS, "stablehlo.broadcast")
def merge_views(op: Op, rewriter: Rewriter) -> None:
    """a run of reshapes, transposes and broadcasts -> the shortest that does the same"""
    (value,), shape = op.operands, op.results[0].shape
    is_alone = value.op is None or value.op.name not in _SEEN_THROUGH
    form, known_shortest = (signature(op), value.shape), rewriter.analysis(_ShortestViews)
    if is_alone and form in known_shortest:
        return
    if op.name == traits.RESHAPE:
        shortest = views.reshape(value, shape)
    elif op.name == "stablehlo.broadcast":
        shortest = views.broadcast(value, shape, range(len(shape) - value.rank, len(shape)))
    else:
        shortest = views.arrange(op.result, range(len(shape)), shape)
    if _is_same(op.result, shortest):
        if is_alone:
            known_shortest.add(form)
    # A run that is only put in another order gains nothing, and can upset XLA's choice of layouts.
    elif (length := _run_length(shortest)) < 2 or length < _run_length(op.result):
        rewriter.replace(op, shortest)


def _run_length(value: Value) -> int:
    length = 0
    while op := value.made_by(*traits.VIEWS, "stablehlo.broadcast"):
        length, value = length + 1, op.operands[0]
    return length


@matches(traits.SLICE)
def narrow_slice(op: Op, rewriter: Rewriter) -> None:
    """a slice of a slice, view, concatenation, pad or update -> a slice of what is behind it"""
    (value,) = op.operands
    is_short = value.op is None or value.op.name not in traits.MOVES
    if not (is_short and value.shape != op.result.shape and op.result.size):
        _replace_if_new(op, rewriter, slices.cut(value, slices.box_of(op)))


@as_rule
def constant_start(
    x: Variable, update: Variable, start: Variable, at: PerAxis, sizes: Variable
) -> Rules:
    """dynamic_slice at a fixed place -> slice; an update of everything -> the update"""
    fixed: Variable = at
    corner: Variable = ops.clamp(0, fixed, x.shape - sizes)
    yield ops.dynamic_slice(x, start, x.shape), x
    yield ops.dynamic_slice(x, fixed, sizes), ops.slice(x, corner, corner + sizes)
    yield ops.dynamic_slice(x, start, sizes), ops.slice(x, sizes * 0, sizes), x.is_constant
    yield ops.dynamic_update_slice(x, update, start), update, update.shape == x.shape
    yield ops.dynamic_update_slice(x, update, start), x, (update.shape == 0).any()


@matches(traits.CONCATENATE)
def merge_pieces(op: Op, rewriter: Rewriter) -> None:
    """concatenate(x[0:2], x[2:4]) -> x[0:4]; nested concatenations -> one"""
    _replace_if_new(op, rewriter, slices.concatenate(op.operands, op["dimension"]))


@as_rule
def idle_move(
    x: Variable, v: Variable, a: Variable, b: Variable, shape: Variable, dims: Variable
) -> Rules:
    """a pad by nothing, a reverse of a reverse -> the operand"""
    wide = ops.broadcast_in_dim(x, shape, dims)
    yield ops.pad(x, v, x.shape * 0, x.shape * 0), x
    yield ops.reverse(x, a), x, x.is_constant | (x.shape.set(a, 1) == x.shape).all()
    yield ops.reverse(ops.reverse(x, a), b), ops.reverse(x, a ^ b)
    yield ops.reverse(wide, a), wide, ~a.has(dims) | (x.shape == 1)


def _reorders_sum(reduce: Op) -> bool:
    value, combiner = reduce.operands[0], reductions.combiner_of(reduce.blocks[0])
    is_idle = all(value.shape[dim] == 1 for dim in reduce["dimensions"])
    return is_inexact(value.dtype) and combiner in (traits.ADD, traits.MULTIPLY) and not is_idle


@matches(traits.REDUCE, reassociates=_reorders_sum)
def reduce_in_place(op: Op, rewriter: Rewriter) -> None:
    """reduce(transpose(x)) -> reduce(x); a reduce over one element -> that element"""
    found = reductions.as_reduce(op.results[0])
    if found is None or not op.operands[0].size:
        return
    (value, init), dims = op.operands, op["dimensions"]
    source = views.view_of(value).source
    is_view = source is not value and source.size == value.size
    is_idle = all(value.shape[dim] == 1 for dim in dims)
    if is_idle or (is_view and not reductions.as_reduce(source)):
        shortest = reductions.reduce(found[1], value, dims, init)
        if is_idle or shortest.made_by(traits.REDUCE) or value.user_count == 1:
            rewriter.replace(op, shortest)


@matches("stablehlo.dot")
def general_dot(op: Op, rewriter: Rewriter) -> None:
    """dot -> dot_general"""
    dims = DotDims((), (), (op.operands[0].rank - 1,), (0,))
    attributes = op.attributes | {"dot_dimension_numbers": dims}
    rewriter.replace(op, ops.create(traits.DOT, op.operands, [op.result.type], **attributes).result)


@matches(traits.TRANSPOSE, reassociates=True)
def swap_dot(op: Op, rewriter: Rewriter) -> None:
    """transpose(dot(a, b)) -> dot(b, a)"""
    (product,) = op.operands
    dot = product.made_by(traits.DOT)
    if dot is None or product.user_count > 1 or dot.get("algorithm") is not None:
        return
    (lhs, rhs), dims = dot.operands, dot["dot_dimension_numbers"]
    shared = len(dims.lhs_batching_dimensions)
    split = lhs.rank - len(dims.lhs_contracting_dimensions)
    if op["permutation"] != (*range(shared), *range(split, product.rank), *range(shared, split)):
        return
    swapped = DotDims(
        dims.rhs_batching_dimensions,
        dims.lhs_batching_dimensions,
        dims.rhs_contracting_dimensions,
        dims.lhs_contracting_dimensions,
    )
    type_ = Type(dot_shape(rhs.shape, lhs.shape, swapped), product.dtype)
    precision = dot.get("precision_config", ())[::-1] or None
    new = ops.clone(
        dot, [rhs, lhs], [type_], dot_dimension_numbers=swapped, precision_config=precision
    )
    rewriter.replace(op, new.result)


PATTERNS = (
    merge_views,
    narrow_slice,
    constant_start,
    merge_pieces,
    idle_move,
    reduce_in_place,
    general_dot,
    swap_dot,
)
