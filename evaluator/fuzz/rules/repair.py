"""Makes the types of a changed function agree again.

Each op has a forward rule: given one operand, it mends the attributes, demands types of the other
operands, and works out the results. Most also have a backward rule, which makes the op yield a
demanded type. A value is pinned once its type has changed, so that demands cannot undo each other:
a second demand gets a copy of the op, or a new argument.

A rule keeps each attribute that is still valid and draws the others, so it also builds new ops.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.fuzz.choices import Choices, Sparse
from hloeval.evaluator.fuzz.elements import ELEMENTS
from hloeval.evaluator.fuzz.rules.dataflow import is_isolated, loop_controls, statements
from hloeval.ir import editing
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import CONSTANT, Block, Op, Value
from hloeval.ir.table import ANY, FLOAT, INTEGER, full_name
from hloeval.ir.traits import CONTROL_FLOW
from hloeval.ir.types import Shape, Type

T = TypeVar("T")
Forward: TypeAlias = Callable[["Fit"], Type | list[Type]]
Backward: TypeAlias = Callable[["Fit", Type], object]

REAL = (*INTEGER, *FLOAT)
ORDERED = ("bool", *REAL)
_ROUNDS = 6
_HUGE = 1 << 20
"""Elements. A rule may make a list as long as a dimension, or fill a constant."""


class Stuck(Exception):
    """This mutation does not apply, or cannot be repaired."""


@dataclass
class OpRule:
    forward: Forward
    operands: int
    """How many a new op starts with."""
    backward: Backward | None = None


class Rules(dict[str, OpRule]):
    def forward(self, *names: str, operands: int = 1) -> Callable[[Forward], Forward]:
        def register(forward: Forward) -> Forward:
            self.update({name: OpRule(forward, operands) for name in names})
            return forward

        return register

    def backward(self, *names: str) -> Callable[[Backward], Backward]:
        """A backward rule sets what it must, and the forward rule then runs from operand 0."""

        def register(backward: Backward) -> Backward:
            for name in names:
                self[name].backward = backward
            return backward

        return register


class Repair:
    """Changes a function of drafts, and keeps its types in agreement."""

    def __init__(self, main: Block, rules: Rules, choose: Choices) -> None:
        self.main, self.rules, self.choose = main, rules, choose
        self.fitted = {op: _types(op) for outer in main.ops for op in outer.walk()}
        """The operands' types when each op was last valid. A new op has no entry, and [] marks one
        whose attributes have changed."""
        self.stands_for: dict[Value, Value] = {}
        """The value whose place a new argument has taken."""
        self.for_attributes = choose
        self.frozen: set[Value] = set()
        self.pinned: set[Value] = set()

    def begin(self) -> None:
        """Start a change, in which all values are free again but those that end a loop."""
        self.for_attributes = Sparse(self.choose) if self.choose.one_in(3) else self.choose
        self.frozen = loop_controls(self.main)
        self.pinned = set(self.frozen)

    def settle(self) -> None:
        for _ in range(_ROUNDS):
            self.mend(self.main)
            if all(self.fitted.get(op) == _types(op) for op in statements(self.main)):
                return
        raise Stuck

    def mend(self, block: Block) -> None:
        for op in block.ops:
            if (fitted := self.fitted.get(op)) != _types(op) or op.name in CONTROL_FLOW:
                pairs = enumerate(zip(op.operands, fitted or (), strict=False))
                self.fit(op, next((i for i, (value, old) in pairs if value.type != old), 0))

    def fit(self, op: Op, lead: int = 0, old: Type | None = None, afresh: bool = False) -> None:
        """Make `op` valid around its operand `lead`. Its result stays like `old` where it can."""
        if op.name not in CONTROL_FLOW and not self.frozen.isdisjoint(op.results):
            raise Stuck
        if (rule := self.rules.get(op.short_name)) is None:  # so it needs the types that it had
            for position, type_ in enumerate(self.fitted.get(op, ())):
                self.demand(op, position, type_)
            return
        if old is None and op.results and not afresh:
            old = op.results[0].type
        sizes = [value.size for value in op.operands] or [old.size if old else 0]
        if op.name not in CONTROL_FLOW and max(sizes) > _HUGE:
            raise Stuck
        found = rule.forward(Fit(self, op, lead, old))
        types = found if isinstance(found, list) else [found]
        for type_ in types[len(op.results) :]:
            editing.add_result(op, type_)
        for result, type_ in zip(op.results, types, strict=True):
            if result.type != type_:
                editing.set_type(result, type_)
                self.pinned.add(result)
        self.fitted[op] = _types(op)

    def retype(self, value: Value, type_: Type) -> bool:
        """Change a value in place, and its producers as needed. False if that cannot be done."""
        if value in self.pinned or not self.is_flexible(value) or not type_.is_tensor:
            return False
        self.pinned.add(value)
        if (op := value.op) is None:
            editing.set_type(value, type_)
        elif backward := self.rules[op.short_name].backward:
            backward(Fit(self, op, 0, value.type), type_)
            self.fit(op, old=type_)
        return value.type == type_

    def is_flexible(self, value: Value) -> bool:
        if value in self.frozen or not value.type.is_tensor:
            return False
        if (op := value.op) is None:
            return value.block is self.main
        rule = self.rules.get(op.short_name)
        return rule is not None and rule.backward is not None and len(op.results) == 1

    def demand(self, user: Op, position: int, type_: Type) -> None:
        """Give an operand this type, or put something like it in its place."""
        if (value := user.operands[position]).type != type_ and not self.retype(value, type_):
            editing.set_operand(user, position, self._substitute(value, type_, user))

    def _substitute(self, value: Value, type_: Type, user: Op) -> Value:
        if not (value.type.is_tensor and type_.is_tensor):
            raise Stuck
        if value.op and (self.is_flexible(value) or value.op.name == CONSTANT):
            twin = self.duplicate(value.op).results[0]
            if self.retype(twin, type_):
                return twin
        if value.shape == type_.shape:
            return self.new("convert", [value], user, type_).results[0]
        return self.spare(type_, user, value)

    def spare(self, type_: Type, user: Op, instead_of: Value | None = None) -> Value:
        """A new argument, or a constant where no argument can be used."""
        if is_isolated(user):
            return self.new("constant", [], user, type_).results[0]
        argument = editing.add_argument(self.main, type_)
        if instead_of is not None:
            self.stands_for[argument] = self.stands_for.get(instead_of, instead_of)
        return argument

    def duplicate(self, op: Op) -> Op:
        twin = editing.duplicate(op)
        pairs = zip(op.walk(), twin.walk(), strict=True)
        self.fitted.update({new: self.fitted[old] for old, new in pairs if old in self.fitted})
        return twin

    def new(
        self, name: str, operands: Sequence[Value], before: Op, like: Type | None, **given: Any
    ) -> Op:
        """An op with the `given` attributes. Its rule draws the others."""
        editing.insert(op := Op(full_name(name), operands, ()), before)
        attributes_of(op).update(given)
        self.fit(op, old=like)
        return op


def _types(op: Op) -> list[Type]:
    return [value.type for value in op.operands]


class Fit:
    """What a rule works with: one op, and the operand that the others must adapt to."""

    def __init__(self, repair: Repair, op: Op, lead: int, old: Type | None) -> None:
        self.repair, self.op, self.choose = repair, op, repair.choose
        self.attributes = attributes_of(op)
        self.lead = lead
        self.old = old
        """The type that the result had, or is to have; None if it is free."""

    def __getitem__(self, position: int) -> Type:
        return self.op.operands[position].type

    def __len__(self) -> int:
        return len(self.op.operands)

    @property
    def is_new(self) -> bool:
        return self.op not in self.repair.fitted

    def was(self, position: int) -> Type:
        fitted = self.repair.fitted.get(self.op, ())
        return fitted[position] if position < len(fitted) else self[position]

    def mark_fitted(self, first: Type) -> None:
        """The attributes suit this type of the first operand already, and must not `follow` it."""
        self.repair.fitted[self.op] = [first]

    def want(self, position: int, shape: Iterable[int], dtype: DType) -> Type:
        return self.want_type(position, Type(tuple(shape), dtype))

    def want_type(self, position: int, type_: Type) -> Type:
        """Demand a type of an operand, which is added if it is the first one missing."""
        op = self.op
        if position == len(op.operands):
            op.operands += (self.repair.spare(type_, op),)
        self.repair.demand(op, position, type_)
        self.repair.pinned.add(op.operands[position])
        return type_

    def take(self, position: int, kinds: Container[str] = ANY, least_rank: int = 0) -> Type:
        """The type of an operand, after the least change that makes it acceptable."""
        type_ = self[position]
        if not type_.is_tensor:
            raise Stuck
        shape = type_.shape if type_.rank >= least_rank else self.ranked(type_.shape, least_rank)
        return self.want(position, shape, self.dtype(type_.dtype, kinds))

    def dtype(self, dtype: DType, kinds: Container[str]) -> DType:
        if kind_of(dtype) in kinds:
            return dtype
        return self.choose.pick([each for each in ELEMENTS if kind_of(each) in kinds])

    def size(self) -> int:
        return self.choose.pick((2, 3, 2, 3, 4, 1))

    def ranked(self, shape: Shape, rank: int) -> Shape:
        return (*shape[:rank], *(self.size() for _ in range(rank - len(shape))))

    def one(self, name: str, valid: Container[T], drawn: Sequence[T]) -> T:
        old: Any = self.attributes.get(name)
        value: T = old if old is not None and old in valid else self.choose.pick(drawn)
        self.attributes[name] = value
        return value

    def each(self, name: str, options: Iterable[tuple[range, Sequence[int]]]) -> Shape:
        """An attribute with a number for each dimension: what is valid, and what is drawn."""
        old = dict(enumerate(self.attributes.get(name, ())))
        choose = self.repair.for_attributes
        self.attributes[name] = values = tuple(
            old[axis] if old.get(axis) is not None and old[axis] in valid else choose.pick(drawn)
            for axis, (valid, drawn) in enumerate(options)
        )
        return values

    def axes(
        self,
        name: str,
        pool: Iterable[int],
        count: int | None = None,
        usual: Sequence[int] | None = None,
        ordered: bool = False,
    ) -> Shape:
        """An attribute that lists distinct axes. A missing one is mostly drawn as `usual`."""
        free = list(pool)
        if name in self.attributes:
            old = self.attributes[name]
        elif usual is not None and not self.choose.one_in(4):
            old = usual
        else:
            length = self.choose.pick((1, 1, 2, 1, 3, 0)) if count is None else count
            old = self.choose.shuffled(free)[:length]
        kept: list[int | None] = []
        for axis in old:
            if axis in free or axis is None:  # a mutator asks for another axis with None
                kept.append(axis)
                free = [other for other in free if other != axis]
        if count is not None:
            free += [axis for axis in kept[count:] if axis is not None]
            kept = [*kept[:count], *[None] * (count - len(kept))]
        axes = []
        for axis in kept:
            if axis is not None or free:
                axes.append(free.pop(self.choose.below(len(free))) if axis is None else axis)
        self.attributes[name] = values = tuple(sorted(axes) if ordered else axes)
        return values

    def follow(self, name: str, position: int = 0) -> None:
        """A limit or size that covered a whole dimension of the operand still does."""
        before, now = self.was(position).shape, self[position].shape
        if name in self.attributes:
            self.attributes[name] = tuple(
                now[axis] if axis < len(now) and before[axis : axis + 1] == (number,) else number
                for axis, number in enumerate(self.attributes[name])
            )

    def region(self, index: int, arguments: Sequence[Type], returns: Sequence[Type]) -> None:
        """Give a region these types."""
        block, repair = self.op.blocks[index], self.repair
        for value, type_ in zip(block.arguments, arguments, strict=True):
            if value.type != type_ and value in repair.frozen:
                raise Stuck
            editing.set_type(value, type_)
        repair.mend(block)
        for position, type_ in enumerate(returns):
            repair.demand(block.terminator, position, type_)
        repair.mend(block)
        if any(value.type != type_ for value, type_ in zip(block.returns, returns, strict=False)):
            raise Stuck  # mending one result has changed another
