"""Picks among the legal rewrites of one place, and records why."""

import zlib
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from hloeval.passes.core import traits
from hloeval.passes.core.drafts import inputs_of, is_unplaced, producers
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.rewriter import Declined, Rewriter
from hloeval.passes.cost import model
from hloeval.passes.cost.work import expected_trips
from hloeval.passes.outcome import KEEP, Decision

Alternatives: TypeAlias = dict[str, Callable[[], Sequence[Value]]]
"""Each drafts the replacement or declines. Simpler ones come first, and --force takes the first."""


def choose(
    op: Op,
    rewriter: Rewriter,
    alternatives: Alternatives,
    memory_budget: int | None = None,
    freed: Sequence[Op] = (),
    long_shots: Collection[str] = (),
) -> Sequence[Value]:
    """The drafts to take. `freed` are the ops that may go, in order; by default just `op`.

    `long_shots` seldom pay, and the model cannot tell when, so they are left to --tune.
    """
    drafts = _affordable(op, alternatives, memory_budget, rewriter.force)
    first = next(iter(drafts.values()))
    if rewriter.force:
        return first
    saved = ops_saved(freed, producers(first, is_unplaced), first) if freed else [op]
    inside = set(saved)
    outputs = [r for old in saved for r in old.results if not inside.issuperset(r.users)]
    other_flops = rewriter._share(_Flops).of(rewriter) - model.static_flops(saved)
    setting = model.Setting(other_flops, _trips_around(op))
    costs = {KEEP: model.estimate(saved, outputs, setting)}
    best = KEEP
    for name, values in drafts.items():
        wanted = _used(op, values)
        costs[name] = model.estimate(producers(wanted, is_unplaced), wanted, setting)
        is_best = all(model.is_better(costs[name], costs[rival]) for rival in (best, KEEP))
        if is_best and name not in long_shots:
            best = name
    site = _site(op, next(iter(alternatives)))
    chosen = rewriter._settings.choices.get(site, best)
    chosen = chosen if chosen in costs else best
    seconds = {name: sum(cost.values()) for name, cost in costs.items()}
    parts = {
        name: max(cost, key=cost.__getitem__, default="nothing") for name, cost in costs.items()
    }
    rewriter._decisions.append(Decision(site, seconds, chosen, parts))
    if chosen == KEEP:
        raise Declined("no rewrite is expected to be faster; --force overrules that")
    return drafts[chosen]


def ops_saved(freed: Sequence[Op], drafts: Sequence[Op], values: Sequence[Value]) -> list[Op]:
    """Those of `freed` that neither the drafts nor the new values still need."""
    inside = set(freed)
    used = [*values, *(value for draft in drafts for value in inputs_of(draft))]
    needed = set(producers(used, lambda value: value.op in inside))
    return [op for op in freed if op not in needed]


def _affordable(
    op: Op, alternatives: Alternatives, memory_budget: int | None, first_only: bool
) -> dict[str, Sequence[Value]]:
    drafts, reason = {}, None
    for name, draft in alternatives.items():
        try:
            values = draft()
            wanted = _used(op, values)
            if memory_budget is not None:
                added = model.peak_bytes(producers(wanted, is_unplaced), wanted)
                if added > memory_budget:
                    raise Declined(f"it needs {added:,} bytes; memory_budget is {memory_budget:,}")
        except Declined as declined:
            reason = reason or str(declined)
            continue
        drafts[name] = values
        if first_only:
            break
    if not drafts:
        raise Declined(reason)
    return drafts


def _trips_around(op: Op) -> float:
    trips = 1.0
    while op.parent is not None and op.parent.owner is not None:
        op = op.parent.owner
        trips *= expected_trips(op) if op.name == traits.WHILE else 1
    return trips


class _Flops:
    """Of the whole module, counted once for each run of a pass."""

    def __init__(self) -> None:
        self._count: float | None = None

    def of(self, rewriter: Rewriter) -> float:
        if self._count is None:
            self._count = model.static_flops(list(rewriter._module.functions.values()))
        return self._count


def _used(op: Op, values: Sequence[Value]) -> list[Value]:
    if op.name != traits.WHILE:
        return list(values)
    return [value for value, result in zip(values, op.results, strict=True) if result.user_count]


def _site(op: Op, kind: str) -> str:
    """The same in every run on the same module, whatever was chosen elsewhere."""
    content = [(o.name, [(r.shape, r.dtype.name) for r in o.results]) for o in op.walk()]
    return f"{op.location} {zlib.crc32(repr((kind, content)).encode()):08x}"
