"""Makes the types of a mutated graph agree again.

Each op has a forward rule: given one operand, it mends the attributes, demands types of the other
operands, and works out the results. Most also have a backward rule, which makes the op yield a
demanded type. A value is pinned once its type has changed, so that demands cannot undo each other:
a second demand gets a copy of the op, or a new argument.

A rule keeps each attribute that is still valid and draws the others, so it also builds new ops.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from hloeval.evaluator.fuzz.generate.choices import Choices, Sparse
from hloeval.evaluator.fuzz.generate.values import ELEMENTS, Shape, kind
from hloeval.evaluator.fuzz.mutate.graph import (
    CONTROL_FLOW,
    Op,
    Region,
    Type,
    Value,
    loop_controls,
)

T = TypeVar("T")
Forward: TypeAlias = Callable[["Fit"], Type | list[Type]]
Backward: TypeAlias = Callable[["Fit", Type], object]

ANY = ("bool", "signed", "unsigned", "float", "complex")
INTEGER = ("signed", "unsigned")
_ROUNDS = 6
_HUGE = 1 << 20
"""Elements. A rule may make a list as long as a dimension, or fill a constant."""


class Stuck(Exception):
    """This mutation does not apply, or cannot be repaired."""


@dataclass
class Rule:
    forward: Forward
    operands: int
    """How many a new op starts with."""
    backward: Backward | None = None


class Rules(dict[str, Rule]):
    def forward(self, *names: str, operands: int = 1) -> Callable[[Forward], Forward]:
        def register(forward: Forward) -> Forward:
            self.update({name: Rule(forward, operands) for name in names})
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
    """One mutation's worth of changes to a module."""

    def __init__(self, main: Region, rules: Rules, choose: Choices) -> None:
        self.main, self.rules, self.choose = main, rules, choose
        self.for_attributes = Sparse(choose) if choose.one_in(3) else choose
        self.frozen = loop_controls(main)
        self.pinned = set(self.frozen)

    def settle(self) -> None:
        for _ in range(_ROUNDS):
            self.mend(self.main)
            if not any(map(_is_stale, self.main.walk())):
                return
        raise Stuck

    def mend(self, region: Region) -> None:
        for op in list(region.ops):
            if _is_stale(op) or op.name in CONTROL_FLOW:
                pairs = enumerate(zip(op.operands, op.fitted or (), strict=False))
                self.fit(op, next((i for i, (value, old) in pairs if value.type != old), 0))

    def fit(self, op: Op, lead: int = 0, old: Type | None = None, afresh: bool = False) -> None:
        """Make `op` valid around its operand `lead`. Its result stays like `old` where it can."""
        if op.name not in CONTROL_FLOW and self.frozen.intersection(op.results):
            raise Stuck
        if op.name not in self.rules:  # so it must have the operands that it had
            for position, type_ in enumerate(op.fitted or ()):
                op.operands[position] = self.coerce(op.operands[position], type_, op.region, op)
            return
        if old is None and op.results and not afresh:
            old = op.results[0].type
        given: list[Type | None] = [value.type for value in op.operands] or [old]
        if op.name not in CONTROL_FLOW and any(each and each.size > _HUGE for each in given):
            raise Stuck
        found = self.rules[op.name].forward(Fit(self, op, lead, old))
        types = found if isinstance(found, list) else [found]
        op.results += [Value(type_, op) for type_ in types[len(op.results) :]]
        for result, type_ in zip(op.results, types, strict=True):
            if result.type != type_:
                result.type = type_
                self.pinned.add(result)
        op.fitted = [value.type for value in op.operands]

    def retype(self, value: Value, type_: Type) -> bool:
        """Change a value in place, and its producers as needed. False if that cannot be done."""
        if value in self.pinned or not self.is_flexible(value):
            return False
        self.pinned.add(value)
        if (op := value.op) is None:
            value.type = type_
        elif backward := self.rules[op.name].backward:
            backward(Fit(self, op, 0, value.type), type_)
            self.fit(op, old=type_)
        return value.type == type_

    def is_flexible(self, value: Value) -> bool:
        if value in self.frozen or not value.type.is_tensor:
            return False
        if (op := value.op) is None:
            return value in self.main.parameters
        rule = self.rules.get(op.name)
        return rule is not None and rule.backward is not None and len(op.results) == 1

    def coerce(self, value: Value, type_: Type, region: Region, user: Op | None) -> Value:
        """`value` or something like it, with this type, for a user in this region."""
        if value.type == type_ or self.retype(value, type_):
            return value
        if value.op and (self.is_flexible(value) or value.op.name == "constant"):
            twin = value.op.copy().results[0]
            if self.retype(twin, type_):
                return twin
        if value.type.is_tensor and value.type.shape == type_.shape:
            return self.new("convert", [value], region, user, type_).results[0]
        return self.spare(type_, region, user)

    def spare(self, type_: Type, region: Region, user: Op | None) -> Value:
        """A new argument, or a constant where no argument can be used."""
        if region.is_closed:
            return self.new("constant", [], region, user, type_).results[0]
        self.main.parameters.append(Value(type_))
        return self.main.parameters[-1]

    def new(
        self, name: str, operands: list[Value], region: Region, user: Op | None, like: Type | None
    ) -> Op:
        op = region.add(name, operands, user)
        self.fit(op, old=like)
        return op


def _is_stale(op: Op) -> bool:
    return op.fitted != [value.type for value in op.operands]


class Fit:
    """What a rule works with: one op, and the operand that leads."""

    def __init__(self, repair: Repair, op: Op, lead: int, old: Type | None) -> None:
        self.repair, self.op, self.choose = repair, op, repair.choose
        self.attributes = op.attributes
        self.lead = lead
        self.old = old
        """The type that the result had, or is to have; None if it is free."""

    def __getitem__(self, position: int) -> Type:
        return self.op.operands[position].type

    def __len__(self) -> int:
        return len(self.op.operands)

    def was(self, position: int) -> Type:
        fitted = self.op.fitted or ()
        return fitted[position] if position < len(fitted) else self[position]

    def want(self, position: int, shape: Iterable[int], element: str) -> Type:
        """Demand a type of an operand, which is added if it is the first one missing."""
        op, type_ = self.op, Type(tuple(shape), element)
        if position == len(op.operands):
            op.operands.append(self.repair.spare(type_, op.region, op))
        op.operands[position] = self.repair.coerce(op.operands[position], type_, op.region, op)
        self.repair.pinned.add(op.operands[position])
        return type_

    def take(self, position: int, kinds: Sequence[str] = ANY, least_rank: int = 0) -> Type:
        """The type of an operand, after the least change that makes it acceptable."""
        type_ = self[position]
        if not type_.is_tensor:
            raise Stuck
        shape = self.ranked(type_.shape, max(type_.rank, least_rank))
        return self.want(position, shape, self.element(type_.element, kinds))

    def element(self, element: str, kinds: Sequence[str]) -> str:
        if kind(element) in kinds:
            return element
        return self.choose.pick([each for each in ELEMENTS if kind(each) in kinds])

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

    def region(self, index: int, parameters: Sequence[Type], returns: Sequence[Type]) -> None:
        """Give a region these types."""
        region, repair = self.op.regions[index], self.repair
        for value, type_ in zip(region.parameters, parameters, strict=True):
            if value.type != type_ and value in repair.frozen:
                raise Stuck
            value.type = type_
        repair.mend(region)
        for position, type_ in enumerate(returns):
            region.returns[position] = repair.coerce(region.returns[position], type_, region, None)
        repair.mend(region)
        if any(value.type != type_ for value, type_ in zip(region.returns, returns, strict=False)):
            raise Stuck  # mending one result has changed another
