"""Gathers at known positions, or out of a short dimension, as slices and selects."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.ir import ops, traits
from hloeval.ir.builders import build, views
from hloeval.ir.drafts import is_unplaced, producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.accesses import Windows, gathered_dims, read_windows
from hloeval.passes.analysis.arithmetic import is_integer
from hloeval.passes.analysis.indices import known
from hloeval.passes.analysis.placement import known_starts
from hloeval.passes.batching import reads
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand.shifts import Shifter, shifts_of
from hloeval.passes.expand.terms import MOST_TERMS, is_worth_drafting


@matches(traits.GATHER)
def expand_gather(op: Op, rewriter: Rewriter) -> None:
    """x[[1, 2, 3, 3]] -> where(mask, x[3], pad(x)[1:]); x[i] -> where(i >= 1, x[1], x[0])"""
    if not all(value.size for value in (*op.operands, op.result)):
        return
    alternatives: dict[str, Callable[[], Value]]
    if known(op.operands[1]) is not None:
        alternatives = {
            "slices": lambda: _as_result(op, _sliced(op.operands[0], read_windows(op))),
            "shifts": lambda: shifted_parts(op, None)[0],
        }
    elif is_worth_drafting(op, rewriter):
        alternatives = {"selects": lambda: _selected(op)}
    else:
        return
    rewriter.replace(op, *rewriter.choose(op, alternatives, replaces=[op]))


def _as_result(op: Op, contents: Value) -> Value:
    return views.arrange(contents, gathered_dims(op), op.result.shape)


def _sliced(buffer: Value, windows: Windows) -> Value:
    contents = reads.read(buffer, windows)
    if any(op.name == traits.GATHER for op in producers([contents], is_unplaced)):
        raise Declined("the windows lie too irregularly for slices")
    return contents


def _selected(op: Op) -> Value:
    """A start that is out of range picks the first or the last window, as clamping does."""
    windows = read_windows(op)
    free = [dim for dim in range(len(windows.starts)) if known_starts(windows, dim) is None]
    if len(free) != 1 or windows.room(dim := free[0]) >= MOST_TERMS:
        raise Declined("it chooses among too many windows")
    start = windows.starts[dim]
    if not is_integer(start.dtype):
        raise Declined("its indices are narrower than a byte")

    def window(at: int) -> Value:
        starts = (*windows.starts[:dim], build.like(start, at), *windows.starts[dim + 1 :])
        return _as_result(op, _sliced(op.operands[0], replace(windows, starts=starts)))

    index, chosen = _as_result(op, views.broadcast(start, windows.shape)), window(0)
    for at in range(1, windows.room(dim) + 1):
        chosen = ops.select(ops.compare("GE", index, at), window(at), chosen)
    return chosen


def shifted_parts(op: Op, dim: int | None) -> list[Value]:
    """The result at each position of a dimension, without that dimension; or else all of it."""
    positions, shape = _positions(op), op.result.shape
    parts = [positions]
    if dim is not None:
        parts = [[a.take(at, dim, mode="clip") for a in positions] for at in range(shape[dim])]
        shape = (*shape[:dim], *shape[dim + 1 :])
    runs = [[_run_of(array) for array in part] for part in parts]
    plans = [{d: shifts_of(along) for d, (_, along) in enumerate(run)} for run in runs]
    shifter, found = Shifter(op.operands[0], plans), []
    for run, plan in zip(runs, plans, strict=True):
        axes = [axis for axis, _ in run]
        if any(axes.count(axis) > 1 for axis in range(len(shape))):
            raise Declined("it reads along a diagonal")
        origins = [axes.index(axis) if axis in axes else None for axis in range(len(shape))]
        found.append(views.arrange(shifter.take(plan), origins, shape))
    return found


def _positions(op: Op) -> list[Array]:
    """Where each element of the result lies along each dimension of the buffer.

    The arrays have the result's rank, and a size of 1 where a window only repeats a position.
    """
    windows, order, found = read_windows(op), gathered_dims(op), []
    grid_rank, hidden = len(windows.grid), set(range(len(windows.shape))).difference(order)
    for dim, size in enumerate(windows.sizes):
        if (starts := known_starts(windows, dim)) is None:
            raise Declined("its positions are not known")
        starts = _without_repeats(starts)
        offsets = np.arange(size).reshape(-1, *[1] * (len(windows.sizes) - dim - 1))
        array = np.expand_dims(starts, tuple(range(grid_rank, len(windows.shape)))) + offsets
        array = array.transpose([*order, *hidden])
        found.append(array.reshape(array.shape[: len(order)]))
    return found


def _without_repeats(array: Array) -> Array:
    for axis in range(array.ndim):
        first = array.take([0], axis)
        array = first if (array == first).all() else array
    return array


def _run_of(array: Array) -> tuple[int | None, Array]:
    """The one axis along which the positions vary, if any, and the positions along it."""
    array = _without_repeats(np.asarray(array))
    axes = views.long_dims(array.shape)
    if len(axes) > 1:
        raise Declined("its positions vary along several dimensions")
    return axes[0] if axes else None, array.reshape(-1)
