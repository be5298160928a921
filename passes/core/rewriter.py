"""What a pattern uses to change the module."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from numpy.typing import ArrayLike, DTypeLike

from hloeval.common.dtypes import DType
from hloeval.ir import ops
from hloeval.ir.drafts import as_function, copy_ops, is_unplaced, producers, unplaced
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.module import Module
from hloeval.ir.ops.regions import bind
from hloeval.ir.traits import TUPLE, TUPLE_ELEMENT, is_simple
from hloeval.ir.types import Type, is_inexact, tuple_type
from hloeval.passes.core.choice import Alternatives, Chooser, Place
from hloeval.passes.core.target import Bug, Target
from hloeval.passes.settings import Settings

Analysis = TypeVar("Analysis")


class Rewriter:
    """Puts drafts into the module. Ops that a change leaves without users are erased."""

    def __init__(
        self,
        module: Module,
        settings: Settings,
        target: Target,
        options: Any,
        run_forced: Callable[[Module], None],
    ) -> None:
        """`run_forced` runs this pass, with those that it needs, on another module."""
        self.options = options
        """The pass's options."""
        self.target = target
        self._module = module
        self._settings = settings
        self._run_forced = run_forced
        self._chooser = Chooser(module, settings, target)
        self._analyses: dict[Callable[..., Any], Any] = {}
        self._changes = 0
        self._touched: list[Op] = []
        self._check: Callable[[Sequence[Op]], None] | None = None
        """Sees the drafts before each change, and declines what the settings forbid."""

    @property
    def force(self) -> bool:
        """Rewrite whether it pays or not."""
        return self._settings.force

    @property
    def strict_fp(self) -> bool:
        """Floating-point arithmetic must keep its order."""
        return self._settings.strict_fp

    def may_reassociate(self, dtype: DType) -> bool:
        """Whether sums and products of this type may be reordered."""
        return not (self._settings.strict_fp and is_inexact(dtype))

    def may_assume(self, name: str) -> bool:
        """Whether --assume names this assumption."""
        return name in self._settings.assume

    def must_avoid(self, bug: Bug, form: Iterable[Op]) -> bool:
        """Whether a cure that may cost time is due for these ops, which meet the bug.

        It is if the target has the bug and a rewrite has touched one of them, and under --force.
        """
        since = self._module.first_rewrite or 0
        return self.force or (bug in self.target.bugs and any(op._changed > since for op in form))

    @property
    def functions(self) -> Mapping[str, Op]:
        """Those of the module that have a body of one block, by name."""
        return self._module.functions

    @property
    def is_partitioned(self) -> bool:
        """The module is to be spread over several devices."""
        return self._module.is_partitioned

    @property
    def uses_highest_precision(self) -> bool:
        """A dot or convolution of the module asks for it, or did before it was written out."""
        return self._module.uses_highest_precision

    def analysis(self, kind: Callable[[], Analysis]) -> Analysis:
        """`kind()`, made once for each run of the pass and shared by its patterns."""
        if kind not in self._analyses:
            self._analyses[kind] = kind()
        found: Analysis = self._analyses[kind]
        return found

    def decline(self, reason: str) -> NoReturn:
        """Leave the op alone; --explain shows the reason."""
        raise Declined(reason)

    def choose(
        self,
        op: Op,
        alternatives: Alternatives,
        *,
        replaces: Sequence[Op] = (),
        memory_budget: int | None = None,
        tune_only: Collection[str] = (),
        context: Collection[Op] = (),
        is_final: bool = False,
    ) -> Sequence[Value]:
        """The drafts of the alternative to take at `op`. Declines if the old code is best.

        Each alternative is a function that drafts values or declines. --force takes the first
        that does not decline, --tune the fastest, and otherwise the target's cost model picks
        among all but `tune_only`. They are priced against `replaces`, the ops that the rewrite
        would leave dead, each after its inputs; by default just `op`. One whose temporaries
        take more than `memory_budget` bytes is never taken.

        `context` are those of `replaces` that every alternative only copies, so that the model
        sees what they fuse with. `is_final` says that the alternatives only place barriers, and
        that no later pass will add any.
        """
        self._before_change(())
        place = Place(op, replaces, context, is_final)
        return self._chooser.choose(place, alternatives, memory_budget, tune_only)

    def create(
        self,
        name: str,
        *operands: Value,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        **attributes: Any,
    ) -> Value:
        """Draft an op with one result, whose shape and dtype default to the last operand's."""
        if not operands and (shape is None or dtype is None):
            raise ValueError(f"{name} has no operands, so it needs a shape and a dtype")
        type_ = ops.tensor(
            operands[-1].shape if shape is None else shape,
            operands[-1].dtype if dtype is None else dtype,
        )
        return ops.create(name, operands, [type_], **attributes).result

    def constant(self, value: ArrayLike, like: Value) -> Value:
        """Draft a constant with the shape and dtype of `like`."""
        return ops.constant(value, like.dtype, like.shape)

    def zeros_like(self, value: Value) -> Value:
        return self.constant(0, value)

    def replace(self, op: Op, *values: Value) -> None:
        """Give the users of each result of `op` a new value, and erase it."""
        if len(values) != len(op.results):
            raise ValueError(f"{op.name} has {len(op.results)} results, not {len(values)}")
        if values and values == op.results:
            return
        op._live()
        self.replace_uses(dict(zip(op.results, values, strict=True)), before=op)
        self.erase(op)

    def replace_uses(self, mapping: Mapping[Value, Value], *, before: Op) -> None:
        """Point the users of each key at its value. Drafts go in front of `before`."""
        used = {}
        for old, new in mapping.items():
            if old.type != new.type:
                raise ValueError(f"{old} cannot be replaced by {new}: the types differ")
            if old._users and old is not new:
                used[old] = new
        drafts = self._drafts(tuple(used.values()))
        for draft in drafts:
            for value in draft.operands:
                if value in used:
                    raise ValueError(f"the replacement of {value} uses the op's own result")
        self._insert(drafts, before)
        for old in used:
            self._touched += old._users
        self._module.redirect(used)

    def insert(
        self, *drafts: Value | Op, before: Op | None = None, after: Op | None = None
    ) -> None:
        """Put drafts into the module now, in order, whether their results get used or not."""
        if (before is None) == (after is None):
            raise ValueError("insert takes one of before= and after=")
        point = before or (after and after._next)
        if point is None:
            raise ValueError(f"nothing can go after {after}: it ends its block, or is not in one")
        self._insert(self._drafts(drafts), point)

    def inline(self, block: Block, arguments: Sequence[Value], *, before: Op) -> list[Value]:
        """Copy the block's ops, with their effects, in front of an op. Gives what it returns."""
        mapping = bind(block, arguments)
        self.insert(*copy_ops(block.ops, mapping), before=before)
        return [mapping.get(value, value) for value in block.returns]

    def outline(self, op: Op, name: str, attributes: Mapping[str, Any]) -> tuple[Value, ...]:
        """Put a copy of the op into a new function. Gives a draft of the call.

        The function has one argument, a tuple, and hands a flag of that tuple back. So no later
        simplification leaves an argument unused, which XLA cannot bear in a kernel.
        """
        self._before_change(())
        used, body = as_function([op], op.results)
        inputs = [*used, ops.constant(True)]
        packed = tuple_type(value.type for value in inputs)

        def unpacking(argument: Value) -> list[Value]:
            *values, flag = (
                ops.create(TUPLE_ELEMENT, [argument], [value.type], index=index).results[0]
                for index, value in enumerate(inputs)
            )
            return [*body(*values), flag]

        callee = self._module.add_function(name, [packed], unpacking)["sym_name"]
        self._changes += 1
        operands = ops.create(TUPLE, inputs, [packed]).results
        types = [value.type for value in (*op.results, inputs[-1])]
        return ops.create("func.call", operands, types, callee=callee, **attributes).results[:-1]

    def set_operand(self, op: Op, index: int, value: Value) -> None:
        old = op.operands[index]
        self.insert(value, before=op)
        self._module.set_operand(op, index % len(op.operands), value)
        self._touched.append(op)
        self.erase_unused(old)

    def move(self, op: Op, *, before: Op) -> None:
        if op is not before:
            self._before_change(())
            self._module.move(op, before)
            self._touched.append(op)
            self._changes += 1

    def hoist(self, *values: Value, before: Op) -> None:
        """Make values available at an earlier op of their block, by moving up what computes them.

        Declines, and moves nothing, if they depend on that op or on one with effects.
        """

        def is_late(value: Value) -> bool:
            op = value.op
            return op is not None and (is_unplaced(value) or not op.is_before(before))

        late = [op for op in producers(values, is_late) if not op.is_draft]
        for op in late:
            if op is before or op.parent is not before.parent or not is_simple(op):
                raise Declined(f"a {op.name} cannot move in front of the {before.name}")
        for op in late:
            self.move(op, before=before)

    def erase(self, op: Op) -> None:
        """Erase an op whose results have no users."""
        self._before_change(())
        self._changes += 1
        self._sweep(self._module.erase(op))

    def erase_unused(self, *values: Value) -> None:
        """Erase the ops that give these values, if they have neither users nor effects."""
        self._before_change(())
        count = self._module.op_count
        self._sweep(list(values))
        self._changes += self._module.op_count != count

    def erase_unused_functions(self) -> None:
        self._module.drop_unused_functions()

    def forced(self, inputs: Sequence[Type], body: Callable[..., Sequence[Value]]) -> Block:
        """What this pass makes of the drafts `body(*inputs)` under --force, tried out aside.

        `ops.inline` makes drafts of the block that it returns.
        """
        trial = self._module.scratch(inputs, body)
        self._run_forced(trial)
        return trial.functions["main"].blocks[0]

    def _drafts(self, wanted: Sequence[Value | Op]) -> list[Op]:
        given = (item.op if isinstance(item, Value) else item for item in wanted)
        roots = [op for op in given if op is not None and op.parent is None and op.is_draft]
        return unplaced(roots) if roots else roots

    def _before_change(self, drafts: Sequence[Op]) -> None:
        if self._check is not None:
            self._check(drafts)

    def _insert(self, drafts: Sequence[Op], before: Op) -> None:
        self._before_change(drafts)
        if drafts:
            self._touched += self._module.insert(drafts, before)
        self._changes += 1

    def _sweep(self, values: list[Value]) -> None:
        while values:
            op = values.pop().op
            if op is None or op._raw is None:
                continue
            for result in op.results:
                if result._users:
                    break
            else:
                if is_simple(op):
                    values += self._module.erase(op)
