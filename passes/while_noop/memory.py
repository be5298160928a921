"""Reads and writes in a loop that change nothing."""

from hloeval.ir import traits
from hloeval.ir.builders import build, slices, views
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.accesses import READS, WRITES, Windows, Write, as_write, read_windows
from hloeval.passes.analysis.loops import split_offset
from hloeval.passes.analysis.placement import fits
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.while_noop.rebuild import in_loop, open_loop


def _single(op: Op | None) -> Write | None:
    """A write of one window."""
    write = as_write(op) if op is not None and op.name in WRITES else None
    return write if write is not None and not write.windows.grid else None


def _always_lands(windows: Windows, ranges: Ranges) -> bool:
    return windows.clamps or all(fits(windows, dim, ranges) for dim in range(len(windows.sizes)))


def _distance(a: Windows, b: Windows, dim: int, ranges: Ranges) -> int | None:
    """How far `a` starts after `b`, whenever both are written or read."""
    x, y = a.starts[dim], b.starts[dim]
    numbers = [0 if not w.room(dim) else build.integer_of(w.starts[dim]) for w in (a, b)]
    if numbers[0] is not None and numbers[1] is not None:
        return min(max(numbers[0], 0), a.room(dim)) - min(max(numbers[1], 0), b.room(dim))
    if x is y and a.sizes[dim] == b.sizes[dim]:
        return 0
    if not (fits(a, dim, ranges) and fits(b, dim, ranges)):
        return None
    (x_base, x_offset), (y_base, y_offset) = split_offset(x), split_offset(y)
    if (
        x_base is y_base
        and x.dtype.itemsize >= 4
        and max(abs(x_offset), abs(y_offset), a.extents[dim]) < 2**29
    ):
        return x_offset - y_offset
    on_x = ranges.exactly(x)
    if on_x is None or (on_y := ranges.exactly(y, within=x)) is None:
        return None
    gaps = on_x.astype(int) - on_y.astype(int)
    return int(gaps[0]) if (gaps == gaps[0]).all() else None


def _box_within(inner: Windows, outer: Windows, ranges: Ranges) -> list[range] | None:
    box = []
    for dim, size in enumerate(inner.sizes):
        gap = _distance(inner, outer, dim, ranges)
        if gap is None or not 0 <= gap <= outer.sizes[dim] - size:
            return None
        box.append(range(gap, gap + size))
    return box


def _are_apart(a: Windows, b: Windows, ranges: Ranges) -> bool:
    for dim in range(len(a.sizes)):
        gap = _distance(a, b, dim, ranges)
        if gap is not None and (gap >= b.sizes[dim] or -gap >= a.sizes[dim]):
            return True
        (a_low, a_high), (b_low, b_high) = (
            [min(max(end, 0), w.room(dim)) for end in ranges.of(w.starts[dim])] for w in (a, b)
        )
        if a_low >= b_high + b.sizes[dim] or b_low >= a_high + a.sizes[dim]:
            return True
    return False


def _unreshaped(value: Value) -> Value:
    source, dims, _ = views.view_of(value)
    used = [dim for dim in dims if dim is not None]
    return source if source.size == value.size and used == sorted(used) else value


@matches(*WRITES)
def write_back(op: Op, rewriter: Rewriter) -> None:
    """x[i] = x[i] -> nothing"""
    write = _single(op) if in_loop(op) else None
    if write is None or write.combiner is not None:
        return
    read = _unreshaped(write.update).made_by(traits.DYNAMIC_SLICE, traits.SLICE)
    if read is None or read.operands[0] is not op.operands[0]:
        return
    windows = read_windows(read)
    if windows.sizes == write.windows.sizes == read.result.shape:
        if _box_within(windows, write.windows, rewriter.analysis(Ranges)) is not None:
            rewriter.replace(op, op.operands[0])


@matches(*WRITES)
def overwritten_write(op: Op, rewriter: Rewriter) -> None:
    """x[i] = a; x[i] = b -> x[i] = b"""
    buffer = op.operands[0]
    later = _single(op) if buffer.made_by(*WRITES) and in_loop(op) else None
    if later is None or later.combiner or buffer.op is None or not (earlier := _single(buffer.op)):
        return
    ranges = rewriter.analysis(Ranges)
    drop_together = not earlier.windows.clamps and _same_starts(earlier.windows, later.windows)
    if drop_together or _always_lands(later.windows, ranges):
        if _box_within(earlier.windows, later.windows, ranges) is not None:
            rewriter.set_operand(op, 0, buffer.op.operands[0])


def _same_starts(a: Windows, b: Windows) -> bool:
    return a.sizes == b.sizes and all(
        x is y or build.integer_of(x) == build.integer_of(y) is not None
        for x, y in zip(a.starts, b.starts, strict=True)
    )


@matches(*READS - {traits.GATHER})
def read_after_write(op: Op, rewriter: Rewriter) -> None:
    """x[i] = a; x[i] -> a; and a read elsewhere does not wait for the write"""
    buffer = op.operands[0]
    write = _single(buffer.op) if buffer.op and op.result.size and in_loop(op) else None
    if write is None or buffer.op is None:
        return
    ranges, windows = rewriter.analysis(Ranges), read_windows(op)
    if _are_apart(windows, write.windows, ranges):
        rewriter.set_operand(op, 0, buffer.op.operands[0])
    elif write.combiner is None and windows.sizes == op.result.shape:
        box = _box_within(windows, write.windows, ranges)
        if box is not None and _always_lands(write.windows, ranges):
            rewriter.replace(op, slices.cut(write.update, box))


@matches(traits.WHILE, any_types=True)
def unchanging_write(op: Op, rewriter: Rewriter) -> None:
    """for i: y[i] = x[i], where y starts as x -> nothing"""
    loop = open_loop(op)
    for position, new in enumerate(loop.body.returns):
        write, initial = _single(new.op), op.operands[position]
        if write is None or new.op is None or write.combiner is not None:
            continue
        if new.op.operands[0] is not loop.body.arguments[position]:
            continue
        read = _unreshaped(write.update).made_by(traits.DYNAMIC_SLICE)
        if (
            read is not None
            and read.operands[0] is initial
            and read.result.shape == write.windows.sizes
        ):
            if (
                _box_within(read_windows(read), write.windows, rewriter.analysis(Ranges))
                is not None
            ):
                rewriter.replace(new.op, new.op.operands[0])
                return


PATTERNS = (write_back, overwritten_write, read_after_write, unchanging_write)
