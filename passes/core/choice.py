"""Picks among the legal rewrites of one place, and records why."""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from math import prod
from typing import NamedTuple, TypeAlias

from hloeval.common.dtypes import DType
from hloeval.ir import traits
from hloeval.ir.drafts import as_function, inputs_of, is_unplaced, producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value, tick
from hloeval.ir.module import Module
from hloeval.passes.core.target import Cost, CostModel, Surroundings, Target
from hloeval.passes.outcome import KEEP, Decision
from hloeval.passes.settings import Settings

Alternatives: TypeAlias = Mapping[str, Callable[[], Value | Sequence[Value]]]

UNPROFITABLE = "no rewrite is expected to be faster"
_HARMLESS = traits.CONTROL_FLOW | {"stablehlo.optimization_barrier"}
"""They have no effects of their own that would keep a piece from running alone."""


class Place(NamedTuple):
    """What the alternatives are priced against. See `Rewriter.choose`."""

    op: Op
    replaces: Sequence[Op]
    context: Collection[Op]
    is_final: bool


class Chooser:
    """Behind `Rewriter.choose`."""

    def __init__(self, module: Module, settings: Settings, target: Target) -> None:
        self._module, self._settings, self._target = module, settings, target
        self.decisions: list[Decision] = []
        self.module_flops: float | None = None
        """Counted once for each run of a pass."""
        self._has_kept = False
        self._old_cost: Cost | None = None
        """Of all that the present place replaces, if that has been estimated."""
        self._declined: dict[object, tuple[int, str]] = {}

    def choose(
        self,
        place: Place,
        alternatives: Alternatives,
        memory_budget: int | None,
        tune_only: Collection[str],
    ) -> Sequence[Value]:
        op, replaces = place.op, place.replaces
        if not alternatives or KEEP in alternatives or next(iter(alternatives)) in tune_only:
            raise ValueError(
                f"choose needs a first alternative that is not tune_only, and none called {KEEP!r}"
            )
        if _is_in_kernel(op) and not place.is_final:  # a barrier is all that it can still take
            raise Declined("its loop has become one kernel")
        if not (self._settings.is_tuning or self._settings.force):
            alternatives = {k: v for k, v in alternatives.items() if k not in tune_only}
        # Drafting is most of a pass's time, so a refusal stands until one of the ops changes.
        key = (op, *alternatives, *replaces)
        time, reason = self._declined.get(key, (-1, ""))
        if replaces and all(old._changed < time for old in replaces):
            raise Declined(reason)
        try:
            self._old_cost = None
            if self._cannot_gain_enough(place):
                raise Declined(UNPROFITABLE)
            drafts = self._legal(op, alternatives, memory_budget)
            if self._settings.force:
                return next(iter(drafts.values()))
            return self._cheapest(place, drafts, tune_only, next(iter(alternatives)))
        except Declined as declined:
            self._declined[key] = tick(), str(declined)
            raise

    def _cannot_gain_enough(self, place: Place) -> bool:
        """Whether even deleting these ops would gain too little, so that drafting can be spared.

        Such a refusal records no decision. So it is used only after a first recorded one, which
        tells the user that the cost model has declined a rewrite.
        """
        settings, model, replaces = self._settings, self._target.costs, place.replaces
        if not (replaces and self._has_kept) or settings.explain or settings.is_tuning:
            return False
        self._old_cost = model.estimate(
            replaces, outputs_of(replaces), self._around(place, replaces)
        )
        return not model.is_better({}, self._old_cost)

    def _around(self, place: Place, old: Sequence[Op]) -> Surroundings:
        model = self._target.costs
        if self.module_flops is None:
            self.module_flops = model.flops(list(self._module.functions.values()))
        return surroundings(place.op, model, self.module_flops - model.flops(old), place.is_final)

    def _legal(
        self, op: Op, alternatives: Alternatives, memory_budget: int | None
    ) -> dict[str, Sequence[Value]]:
        drafts, reason = {}, None
        for name, draft in alternatives.items():
            try:
                made = draft()
                values = [made] if isinstance(made, Value) else made
                self._check(_needed(op, values), memory_budget)
            except Declined as declined:
                reason = reason or str(declined)
                continue
            drafts[name] = values
            if self._settings.force:
                break
        if not drafts:
            raise Declined(reason)
        return drafts

    def _check(self, values: Sequence[Value], memory_budget: int | None) -> None:
        if memory_budget is None and not self._target.rounds_matmuls:
            return
        drafts = producers(values, is_unplaced)
        if self._target.rounds_matmuls:
            if any(_starts_rounding(inner) for draft in drafts for inner in draft.walk()):
                raise Declined(
                    "a matrix-vector product would become a matrix product, which this backend "
                    "may round to TF32; give it the precision HIGHEST to allow that"
                )
        if memory_budget is not None:
            if (added := self._target.costs.peak_bytes(drafts, values)) > memory_budget:
                raise Declined(f"it needs {added:,} bytes; memory_budget is {memory_budget:,}")

    def _cheapest(
        self,
        place: Place,
        drafts: dict[str, Sequence[Value]],
        tune_only: Collection[str],
        kind: str,
    ) -> Sequence[Value]:
        op, replaces = place.op, place.replaces
        model, first = self._target.costs, next(iter(drafts.values()))
        saved = ops_saved(replaces, producers(first, is_unplaced), first) if replaces else [op]
        outputs = outputs_of(saved)
        around = self._around(place, saved)
        context = [old for old in saved if old in place.context]
        unchanged = model.estimate(context, outputs_of(context), around) if context else {}
        known = self._old_cost if len(saved) == len(replaces) else None
        costs, best = {KEEP: known or model.estimate(saved, outputs, around)}, KEEP
        forms: dict[str, tuple[Sequence[Op], Sequence[Value]]] = {KEEP: (saved, outputs)}
        for name, values in drafts.items():
            needed = list(values) if replaces else _needed(op, values)
            forms[name] = producers(needed, is_unplaced), needed
            costs[name] = model.estimate(*forms[name], around)
            pairs = (_without(unchanged, costs[name], costs[rival]) for rival in (best, KEEP))
            is_best = all(model.is_better(*pair) for pair in pairs)
            if is_best and name not in tune_only:
                best = name
        site = _site(op, kind)
        chosen = self._settings.choices.get(site, best)
        chosen = chosen if chosen in costs else best
        seconds = {name: sum(cost.values()) for name, cost in costs.items()}
        parts = {
            name: str(max(cost, key=cost.__getitem__, default="nothing"))
            for name, cost in costs.items()
        }
        least = self._settings.pieces_from
        is_wanted = least is not None and seconds[KEEP] >= least * around.trips
        pieces = _pieces(forms) if is_wanted and site not in self._settings.choices else {}
        self.decisions.append(Decision(site, seconds, chosen, parts, around.trips, pieces))
        if chosen == KEEP:
            self._has_kept = True
            raise Declined(UNPROFITABLE)
        return drafts[chosen]


def _without(unchanged: Cost, new: Cost, old: Cost) -> tuple[Cost, Cost]:
    """A gain need not outweigh the model's error on work that the rewrite does not touch."""
    both = {kind: min(cost.get(kind, 0.0) for cost in (unchanged, new, old)) for kind in unchanged}
    new, old = ({kind: s - both.get(kind, 0.0) for kind, s in cost.items()} for cost in (new, old))
    return new, old


def outputs_of(ops: Sequence[Op]) -> list[Value]:
    """Their results that other ops use."""
    inside = set(ops)
    return [result for op in ops for result in op.results if not inside.issuperset(result._users)]


def ops_saved(freed: Sequence[Op], drafts: Sequence[Op], values: Sequence[Value]) -> list[Op]:
    """Those of `freed` that neither the drafts nor the new values still need."""
    inside = set(freed)
    used = [*values, *(value for draft in drafts for value in inputs_of(draft))]
    needed = set(producers(used, lambda value: value.op in inside))
    return [op for op in freed if op not in needed]


def _pieces(forms: Mapping[str, tuple[Sequence[Op], Sequence[Value]]]) -> dict[str, str]:
    """Each form as a module of its own. None at all if one takes a token, or calls a function."""
    pieces = {}
    for name, (ops, outputs) in forms.items():
        inputs, body = as_function(ops, outputs)
        leaves = (op for outer in ops for op in outer.walk() if op.name not in _HARMLESS)
        if any(value.type.opaque for value in inputs) or any(map(traits.has_effects, leaves)):
            return {}
        pieces[name] = str(Module.of_function([value.type for value in inputs], body))
    return pieces


def _starts_rounding(draft: Op) -> bool:
    old = draft.origin
    if old is None or draft.name != traits.DOT or old.name != traits.DOT or not draft.plain:
        return False
    is_single = any(value.dtype.name in ("float32", "complex64") for value in draft.operands)
    is_pinned = set(draft.get("precision_config", ())) == {"HIGHEST"} or draft.get("algorithm")
    return is_single and not is_pinned and _is_matmul(draft) and not _is_matmul(old)


def _is_matmul(dot: Op) -> bool:
    """Whether it sums, and both operands have a free dimension."""
    (lhs, rhs), dims = dot.operands, dot["dot_dimension_numbers"]
    depth = prod(lhs.shape[dim] for dim in dims.lhs_contracting_dimensions)
    batch = prod(lhs.shape[dim] for dim in dims.lhs_batching_dimensions)
    return depth > 1 and min(lhs.size, rhs.size) > depth * batch


def surroundings(op: Op, model: CostModel, other_flops: float, is_final: bool) -> Surroundings:
    return Surroundings(other_flops, trips_around(op, model), is_final, _is_in_kernel(op))


def _is_in_kernel(op: Op) -> bool:
    return any(loop.get(traits.ONE_KERNEL) for loop in (op, *_loops_around(op)))


def trips_around(op: Op, model: CostModel) -> float:
    """How often the op is expected to run."""
    return prod(map(model.expected_trips, _loops_around(op)))


def _loops_around(op: Op) -> list[Op]:
    loops = []
    while op.parent is not None and op.parent.owner is not None:
        op = op.parent.owner
        loops += [op] * (op.name == traits.WHILE)
    return loops


def _needed(op: Op, values: Sequence[Value]) -> list[Value]:
    """A loop's unused results, such as its induction variable, cost nothing in any form."""
    if op.name != traits.WHILE or len(values) != len(op.results):
        return list(values)
    return [value for value, result in zip(values, op.results, strict=True) if result._users]


def _site(op: Op, kind: str) -> str:
    """The same in every run on the same module, whatever was chosen elsewhere."""
    content = [(o.name, [(r.shape, _name_of(r.dtype)) for r in o.results]) for o in op.walk()]
    return f"{op.location} {zlib.crc32(repr((kind, content)).encode()):08x}"


@cache
def _name_of(dtype: DType) -> str:
    """NumPy works the name out anew each time."""
    return dtype.name
