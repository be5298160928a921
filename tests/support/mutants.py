"""The faults to plant, by pass. Each gets the right function first; see planting.py."""

from copy import copy
from dataclasses import replace
from unittest.mock import ANY

from planting import Mutant as M
from planting import named

from hloeval import PerAxis, ops
from hloeval.passes.rules.rule import RuleSet


def wrong_rules(function):
    """Tried before the pattern's own."""
    rules = RuleSet(function)

    def fault(right, op, rewriter):
        rules(op, rewriter)
        if not op.erased:
            right(op, rewriter)

    return fault


def always(result):
    return lambda right, *arguments: result


def first_argument(right, value, *others):
    return value


def offset_sign(i, a, b):
    are_offsets = i.is_integer & ~i.is_constant & a.is_constant & b.is_constant
    yield (i - a) + b, i + (a - b), are_offsets
    yield (i - a) - b, i + (a + b), are_offsets
    yield (i + a) - b, i + (b - a), are_offsets
    yield (i + a) + b, i - (a + b), are_offsets


def narrowing_skipped(x, middle, last):
    def are_integers(x, middle, last):
        return all(dtype.kind in "iu" for dtype in (x.dtype, middle, last))

    return ops.convert(ops.convert(x, middle), last), ops.convert(x, last), are_integers


def start_wraps(x, at: PerAxis, sizes):
    corner = at % (x.shape - sizes + 1)
    return ops.dynamic_slice(x, at, sizes), ops.slice(x, corner, corner + sizes)


def floored_division(right, a, b):
    return None if right(a, b) is None else a // b


def attributes_ignored(right, op):
    return op.name, *(result.type for result in op.results)


def wrong_identity(right, batch, combiner, value, dims, init, *others, **options):
    init = init or ops.constant(combiner == "stablehlo.multiply", value.dtype)
    return right(batch, combiner, value, dims, init, *others, **options)


def downcast_to_bf16(right, batch, combiner, value, *others, **options):
    if value.dtype == "f4":
        value = ops.convert(ops.convert(value, "bfloat16"), value.dtype)
    return right(batch, combiner, value, *others, **options)


def slice_stride_dropped(right, source, corners, shape, strides):
    return right(source, corners, shape, (1,) * len(strides))


def any_combiner(right, value):
    found = right(value)
    return found and (found[0], ANY)


def leftover_dropped(right, batch, op, groups, rest, form):
    return right(batch, op, groups, [term for term in rest if term.value.splat is not None], form)


def signs_dropped(right, *arguments):
    return [group._replace(negated=False) for group in right(*arguments)]


def lanes_swapped(right, stack, dim, lane):
    return right(stack, dim, stack.shape[dim] - 1 - lane)


def only_upper_bound(right, *arguments):
    return (right(*arguments)[1],) * 2


def upper_clamp_ignored(right, ranges, direction, a, b):
    return direction == "LE" or right(ranges, direction, a, b)


def min_for_max(right, ranges, direction, a, b):
    return right(ranges, "LE", a, b)


def wrong_branch(right, ranges, selector):
    taken = right(ranges, selector)
    return 1 - taken if selector.dtype == bool and taken is not None else taken


def zero_trips_run_once(right, op):
    loop = copy(right(op))
    loop.trip_count = 1 if loop.trip_count == 0 else loop.trip_count
    return loop


def unlike_starts_merged(right, loop, position):
    initial = loop.op.operands[position]
    is_plain = position not in loop.induction_variables and initial.splat is None
    return initial.type if is_plain else right(loop, position)


def one_trip_too_few(right, body, op):
    right(body, op)
    body.lanes = max(body.lanes - 1, 2)


def write_clamp_ignored(right, windows, ranges):
    return right(replace(windows, clamps=False), ranges)


def read_stride_dropped(right, value, box):
    return right(value, [range(part.start, part.start + len(part)) for part in box])


def no_cells(right, windows, starts):
    found = right(windows, starts)
    return found and tuple(each[:0] for each in found)


def last_of_ties_wins(right, mask):
    return named("last_true")(mask)


def first_writer_wins(right, buffer, windows, update, combiner):
    columns = [named("known_starts")(windows, dim) for dim in range(buffer.rank)]
    if not columns or any(column is None for column in columns):
        return None
    starts = tuple(ops.constant(each[::-1].astype(windows.starts[0].dtype)) for each in columns)
    return right(buffer, replace(windows, starts=starts), ops.reverse(update, [0]), combiner)


# fmt: off
BY_PASS = {
    "simplify": [
        M("square_is_itself", "neutral_operand", None, wrong_rules(lambda x: (x * x, x))),
        M("float_minus_itself", "absorbing_operand", None, wrong_rules(lambda x: (x - x, 0))),
        M("offset_sign", "merge_offsets", None, wrong_rules(offset_sign)),
        M("narrowing_skipped", "needless_convert", None, wrong_rules(narrowing_skipped),
          kinds=("op_graphs", "counted_loops")),
        M("start_wraps", "constant_start", None, wrong_rules(start_wraps), kinds=("op_graphs",)),
        M("floored_division", "fold_constants", "arithmetic._divide", floored_division),
        M("attributes_ignored", "common_subexpression", "signature", attributes_ignored),
    ],
    "reduce_slice_fusion": [
        M("wrong_identity", "fuse_slices", "totals.total", wrong_identity),
        M("downcast_to_bf16", "fuse_slices", "totals.total", downcast_to_bf16),
        M("slice_stride_dropped", "fuse_slices", "read_boxes", slice_stride_dropped),
        M("repeats_dropped", "fuse_slices", "is_idempotent", always(True), "slice_groups"),
        M("other_reduce_absorbed", "fuse_slices", "as_reduce", any_combiner, "slice_groups"),
        M("leftover_dropped", "fuse_slices", "reduce_slice_fusion._draft", leftover_dropped),
        M("signs_dropped", "fuse_mapped_slices", "mapped_groups", signs_dropped),
    ],
    "slice_to_batch": [
        M("wrong_axis_joined", "batch_concatenate", "move_dim", first_argument),
        M("lanes_swapped", "batch_siblings", "element_at", lanes_swapped),
        M("unlike_ops_batched", "batch_concatenate", "signature",
          lambda right, op: [result.type for result in op.results], "siblings._form"),
    ],
    "while_noop": [
        M("abs_of_negative", "noop_abs", "Ranges.of", only_upper_bound),
        M("upper_clamp_ignored", "noop_clamp", "Ranges.holds", upper_clamp_ignored),
        M("min_for_max", "noop_min_max", "Ranges.holds", min_for_max),
        M("wrong_branch", "decided_branch", "ranged._decided", wrong_branch),
        M("zero_trips_run_once", "short_loop", "open_loop", zero_trips_run_once),
        M("one_trip_too_many", "closed_form", "_minus_one", first_argument),
        M("unlike_starts_merged", "duplicate_carry", "carried._start", unlike_starts_merged),
        M("moved_write_dropped", "write_back", "_box_within", always(())),
        M("live_write_dropped", "overwritten_write", "_box_within", always(())),
    ],
    "loop_to_batch": [
        M("one_trip_too_few", "batch_loop", "body.Body.__init__", one_trip_too_few),
        M("write_clamp_ignored", "batch_loop", "_dropping", write_clamp_ignored),
        M("read_stride_dropped", "batch_loop", "slices.cut", read_stride_dropped, "_read_regular"),
        M("reversal_dropped", "batch_loop", "slices.reverse", first_argument, "_read_regular"),
        M("dependence_ignored", "batch_loop", "_cells", no_cells, "may_precede"),
        M("subtraction_added", "batch_loop", "negate", first_argument, "carries._reduction"),
        M("last_of_ties_wins", "batch_loop", "_first_true", last_of_ties_wins),
        M("prefix_one_trip_early", "batch_loop", "delayed", lambda right, first, values: values,
          "_give_prefix"),
        M("first_writer_wins", "batch_loop", "_write_known", first_writer_wins),
    ],
}
# fmt: on
MUTANTS = {mutant.name: (name, mutant) for name, found in BY_PASS.items() for mutant in found}
