"""The pass `slice_to_batch`: the same op on sibling slices is one batched op."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from hloeval.ir import traits
from hloeval.ir.builders import slices, views
from hloeval.ir.drafts import is_unplaced, producers, remake, signature
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.types import Type
from hloeval.passes import inline, simplify
from hloeval.passes.batching import rules
from hloeval.passes.batching.batch import LAYOUTS, Batch, Layout
from hloeval.passes.batching.siblings import Families, Stacker, freed_by, in_slice_order
from hloeval.passes.core.choice import Alternatives, ops_saved
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter


@matches(traits.CONCATENATE)
def batch_concatenate(op: Op, rewriter: Rewriter) -> None:
    """concatenate(f(x[0]), f(x[1]), ...) -> f(x)"""
    runs = [list(run) for _, run in groupby(op.operands, _kind)]
    if len(runs) == len(op.operands) or not op.result.size:
        return
    freed = freed_by([op])

    def draft(layout: Layout) -> list[Value]:
        batch = Batch(rewriter, layout=layout)
        pieces = [_joined(run, op["dimension"], batch) for run in runs]
        return _if_progress([slices.concatenate(pieces, op["dimension"])], freed, rewriter)

    alternatives: Alternatives = {layout: partial(draft, layout) for layout in LAYOUTS[:2]}
    rewriter.replace(op, *rewriter.choose(op, alternatives, replaces=freed))


def _kind(value: Value) -> object:
    """Equal for neighbouring pieces that may be worth batching."""
    source = views.view_of(value).source
    if source.op is None or source.op.name not in rules.RULES or not value.size:
        return value
    if not source.op.plain:
        return value
    if source is value and source.op.name in traits.ELEMENTWISE:
        return signature(source.op)[:-1], [(v.rank, v.dtype) for v in source.op.operands]
    return source.op.name, source.type, value.type


def _joined(run: list[Value], dim: int, batch: Batch) -> Value:
    first = run[0]
    if len(run) == 1:
        return first
    if all(value.shape == first.shape for value in run):
        stacked = Stacker(replace(batch, size=len(run)), may_concatenate=True).stack(run)
        shape = (*first.shape[:dim], len(run) * first.shape[dim], *first.shape[dim + 1 :])
        return views.reshape(views.move_dim(stacked, 0, dim), shape)
    # Pieces of different lengths come from one elementwise op, which needs no lanes.
    ops = [value.op for value in run if value.op is not None]
    columns = zip(*(op.operands for op in ops), strict=True)
    operands = [
        slices.concatenate(
            [
                v if v.rank else views.broadcast(v, piece.shape)
                for v, piece in zip(column, run, strict=True)
            ],
            dim,
        )
        for column in columns
    ]
    return remake(ops[0], operands, [Type(operands[0].shape, first.dtype)]).result


class _Groups:
    """The siblings within each block, as they were when the block was first looked at."""

    def __init__(self) -> None:
        self.families = Families()
        self._members: dict[Block, dict[int | None, list[Op]]] = {}

    def of(self, op: Op) -> Sequence[Op]:
        if op.parent is None or not op.results or op.name not in rules.RULES:
            return ()
        if op.parent not in self._members:
            members = self._members[op.parent] = defaultdict(list)
            for other in op.parent.ops:
                if other.name in rules.RULES and other.plain:
                    members[self.families.of(other.results[0])].append(other)
            members.pop(None, None)
        return self._members[op.parent].get(self.families.of(op.results[0]), ())


@matches(*rules.RULES.keys() - traits.MOVES | {traits.GATHER})
def batch_siblings(op: Op, rewriter: Rewriter) -> None:
    """f(x[0]), f(x[1]), ... -> y = f(x); y[0], y[1], ..."""
    groups = rewriter.analysis(_Groups)
    group = groups.of(op)
    if len(group) < 2 or group[0] is not op or any(member.erased for member in group):
        return
    if _continues(op, len(group), groups):
        return
    ordered = in_slice_order([member.results[0] for member in group], groups.families)
    members = [value.op for value in ordered if value.op is not None]
    olds = [member.results[index] for index in range(len(op.results)) for member in members]
    freed = freed_by(members)

    def draft() -> list[Value]:
        stacker = Stacker(Batch(rewriter, len(members)), may_concatenate=False)
        stacks = [stacker.stack([m.results[r.index] for m in members]) for r in op.results]
        if stacker.met_stencil:
            raise Declined("the slices overlap, so that stacking them would copy")
        values = [
            slices.element_at(stack, 0, lane) for stack in stacks for lane in range(len(members))
        ]
        return _if_progress(values, freed, rewriter)

    values = rewriter.choose(op, {"siblings": draft}, replaces=freed)
    rewriter.replace_uses(dict(zip(olds, values, strict=True)), before=op)
    rewriter.erase_unused(*olds)


def _continues(op: Op, count: int, groups: _Groups) -> bool:
    """Whether later arithmetic on it has as many siblings, and will take it along."""
    users = [user for result in op.results for user in result.users]
    while users:
        user = users.pop()
        if len(groups.of(user)) != count:
            return False
        if user.name in traits.MOVES:
            users += user.results[0].users
    return True


def _if_progress(values: list[Value], freed: Sequence[Op], rewriter: Rewriter) -> list[Value]:
    """By default a rewrite must leave less arithmetic, or as much in fewer ops.

    Under --force it is enough that some op was batched. That still ends: each such rewrite takes
    several ops out of the path to the results and puts one in, even if other users keep them.
    """

    def measure(ops: Sequence[Op]) -> tuple[int, int]:
        return sum(op.name not in traits.MOVES or op.name == traits.GATHER for op in ops), len(ops)

    drafts = producers(values, is_unplaced)
    if rewriter.force and measure(drafts)[0]:
        return values
    if measure(drafts) >= measure(ops_saved(freed, drafts, values)):
        raise Declined("there is no op to batch" if rewriter.force else "batching would save no op")
    return values


PASS = Pass(
    "slice_to_batch",
    "Turn the same op on sibling slices, or under one concatenate, into one batched op.",
    (batch_concatenate, batch_siblings),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
)
