"""Picks among the legal rewrites of one place, and records why."""

import zlib
from collections.abc import Callable, Sequence
from typing import TypeAlias

from hloeval.passes.cost.model import estimate
from hloeval.passes.ir.drafts import inputs_of, is_unplaced, producers
from hloeval.passes.ir.graph import Op, Value
from hloeval.passes.ir.rewriter import Declined, Rewriter
from hloeval.passes.outcome import Decision

Alternatives: TypeAlias = dict[str, Callable[[], Sequence[Value]]]
"""Each drafts the replacement or declines. Under --force, the first that can be had is taken."""

KEEP = "keep"
_MARGIN = 0.85
"""The model is rough, so a rewrite must promise this fraction of the time or less."""


def choose(
    op: Op,
    rewriter: Rewriter,
    alternatives: Alternatives,
    memory_budget: int | None = None,
    freed: Sequence[Op] = (),
) -> Sequence[Value]:
    """The drafts to take. `freed` are the ops that may go, in order; by default just `op`."""
    drafts, costs, reason = {}, {}, None
    for name, draft in alternatives.items():
        try:
            values = draft()
        except Declined as declined:
            reason = reason or str(declined)
            continue
        if rewriter.force and memory_budget is None:
            return values
        wanted = _used(op, values)
        cost = estimate(producers(wanted, is_unplaced), wanted)
        if memory_budget is not None and cost.peak_bytes > memory_budget:
            reason = reason or (
                f"it would add {cost.peak_bytes:,} bytes, and memory_budget is {memory_budget:,}"
            )
        elif rewriter.force:
            return values
        else:
            drafts[name], costs[name] = values, cost.seconds
    if not drafts:
        raise Declined(reason)
    best = min(costs, key=costs.__getitem__)
    saved = ops_saved(freed, producers(drafts[best], is_unplaced), drafts[best]) if freed else [op]
    inside = set(saved)
    outputs = [r for old in saved for r in old.results if not inside.issuperset(r.users)]
    kept = estimate(saved, outputs).seconds
    site = _site(op, next(iter(alternatives)))
    chosen = rewriter._settings.choices.get(site)
    if chosen != KEEP and chosen not in drafts:
        chosen = best if costs[best] < _MARGIN * kept else KEEP
    rewriter._decisions.append(Decision(site, costs | {KEEP: kept}, chosen))
    if chosen == KEEP:
        raise Declined("no rewrite is expected to be faster; --force overrules that")
    return drafts[chosen]


def ops_saved(freed: Sequence[Op], drafts: Sequence[Op], values: Sequence[Value]) -> list[Op]:
    """Those of `freed` that neither the drafts nor the new values still need."""
    inside = set(freed)
    used = [*values, *(value for draft in drafts for value in inputs_of(draft))]
    needed = set(producers(used, lambda value: value.op in inside))
    return [op for op in freed if op not in needed]


def _used(op: Op, values: Sequence[Value]) -> list[Value]:
    if len(values) != len(op.results) or not op.blocks:
        return list(values)
    return [value for value, result in zip(values, op.results, strict=True) if result.user_count]


def _site(op: Op, kind: str) -> str:
    """The same in every run on the same module, whatever was chosen elsewhere."""
    content = [
        (inner.name, [(r.shape, r.dtype.name) for r in inner.results]) for inner in op.walk()
    ]
    return f"{op.location} {zlib.crc32(repr((kind, content)).encode()):08x}"
