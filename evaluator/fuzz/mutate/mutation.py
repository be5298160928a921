"""What a mutator works with: the places that it may change, and interesting numbers."""

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

from hloeval.evaluator.fuzz.choices import Choices
from hloeval.evaluator.fuzz.elements import ELEMENTS
from hloeval.evaluator.fuzz.hints import Hints
from hloeval.evaluator.fuzz.rules import RULES
from hloeval.evaluator.fuzz.rules.dataflow import statements
from hloeval.evaluator.fuzz.rules.repair import Repair, Stuck
from hloeval.ir import editing
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.types import Type

T = TypeVar("T")
Mutator: TypeAlias = Callable[["Mutation"], None]


class Inapplicable(Stuck):
    """The module has nothing for this mutator to choose from."""


class Mutation(Repair):
    def __init__(self, main: Block, choose: Choices, hints: Hints) -> None:
        super().__init__(main, RULES, choose)
        self.hints = hints
        self.restricted: set[Value] = set()
        """The arguments that have a domain."""

    def pick(self, options: Iterable[T]) -> T:
        if listed := list(options):
            return self.choose.pick(listed)
        raise Inapplicable

    def ops(self) -> list[Op]:
        """Those that may change. Mostly, only those that the pattern looks at."""
        free = [op for op in statements(self.main) if self.frozen.isdisjoint(op.results)]
        names = self.hints.ops
        aimed = [op for op in free if op.short_name in names]
        return aimed if aimed and not self.choose.one_in(4) else free

    def uses(self) -> list[tuple[Op, int]]:
        return [
            (op, position)
            for op in self.ops()
            for position, value in enumerate(op.operands)
            if value.type.is_tensor
        ]

    def values(self) -> list[Value]:
        """Those whose type may change."""
        around = (value for op in self.ops() for value in (*op.operands, *op.results))
        return [value for value in dict.fromkeys(around) if self.is_flexible(value)]

    def sizes(self) -> list[int]:
        values = (value for op in statements(self.main) for value in (*op.operands, *op.results))
        return sorted({size for value in values for size in value.shape})

    def near(self, number: int) -> int:
        """A neighbour, a small number, a size that is in use, or a number of the pattern's."""
        known = [int(n) + step for n in self.hints.numbers if 2 < n <= 1024 for step in (0, 1)]
        pools = [(number + 1, number - 1), (1, 2, 3, 0, 1, 4), self.sizes(), known]
        return self.pick(self.pick(pool for pool in (pools[0], *pools) if pool))

    def any_type(self, least_rank: int = 0) -> Type:
        """Sizes often coincide, so that a mixed-up dimension still type-checks."""
        rank = max(least_rank, self.pick((2, 1, 2, 3, 1, 3, 2, 0, 4, 4)))
        sizes = self.pick(((2, 3, 4, 5, 6, 1), (2,), (3,), (4,), (2, 3, 4), (1, 2, 3), (6, 8)))
        return Type(tuple(self.pick(sizes) for _ in range(rank)), self.pick(ELEMENTS))

    def set_operand(self, op: Op, position: int, value: Value) -> None:
        """The op, and so the rest of the module, adapts to its new operand."""
        editing.set_operand(op, position, value)
        self.pinned.add(value)
        self.fit(op, position)


class Mutators(list[Mutator]):
    def add(self, weight: int) -> Callable[[Mutator], Mutator]:
        def register(mutator: Mutator) -> Mutator:
            self.extend([mutator] * weight)
            return mutator

        return register
