"""Where the generators put their drafts: nested open blocks, and the values visible in each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hloeval.common.dtypes import DType
from hloeval.ir import editing, ops, traits
from hloeval.ir.graph import Block, Op, Value
from hloeval.ir.printing import module_text
from hloeval.ir.table import op_names
from hloeval.ir.types import Shape, Type, is_inexact

_EXACT = (
    traits.MOVES
    | op_names("stablehlo", "select clamp maximum minimum negate sort floor ceil sign real imag")
    | op_names("stablehlo", "complex reduce_precision optimization_barrier")
    | op_names("chlo", "conj constant_like")
)
"""These never round, so every right rewrite gives the same bits."""
_MOST_VALUES = 45


@dataclass
class Scope:
    """A block that is still being written."""

    ops: list[Op] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)


class Scopes:
    def __init__(self) -> None:
        self.arguments: list[Value] = []
        self.scopes = [Scope()]
        self.rounded: set[Value] = set()
        """A right rewrite may change their last bits, so nothing discontinuous may use them."""
        self.value_count = 0
        self._functions: dict[str, Block] = {}
        self._forgotten: set[Value] | None = None

    @property
    def is_crowded(self) -> bool:
        """Time to stop adding: a large module is slow to check, and slower to shrink."""
        return self.value_count > _MOST_VALUES

    def argument(self, shape: Shape, dtype: DType) -> Value:
        self.arguments.append(Value(Type(shape, dtype)))
        return self.arguments[-1]

    def visible(self) -> list[Value]:
        """The newest first."""
        return [*self.arguments, *(value for scope in self.scopes for value in scope.values)][::-1]

    def recent(self) -> list[Value]:
        """The visible values that an op may take as a further operand."""
        hidden = set() if self._forgotten is None else self._forgotten.union(self.arguments)
        return [value for value in self.visible() if value not in hidden]

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """Within this, what came before is not recent, so that repeated code comes out alike."""
        before, self._forgotten = self._forgotten, set(self.visible())
        yield
        self._forgotten = before

    def place(self, op: Op, rounds: bool | None = None) -> tuple[Value, ...]:
        """Append a draft to the innermost block. By default its name says whether it rounds."""
        self.scopes[-1].ops.append(op)
        self.scopes[-1].values += op.results
        self.value_count += len(op.results)
        if rounds is None:
            rounds = op.name not in _EXACT or not self.rounded.isdisjoint(op.operands)
        if rounds:
            self.rounded.update([value for value in op.results if is_inexact(value.dtype)])
        return op.results

    def put(self, value: Value) -> Value:
        """Place the draft that gives this value."""
        assert value.op is not None
        self.place(value.op)
        return value

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[Scope]:
        self.scopes.append(scope)
        yield scope
        self.scopes.pop()

    @contextmanager
    def at_depth(self, depth: int) -> Iterator[None]:
        """Write to an enclosing block, ahead of the op whose region is open."""
        before, self.scopes = self.scopes, self.scopes[: depth + 1]
        yield
        self.scopes = before

    def region(self, dtypes: Sequence[DType], body: Callable[..., Sequence[Value]]) -> Block:
        """A block that takes scalars of these types, and returns `body(*scalars)`."""
        arguments = [Value(Type((), dtype)) for dtype in dtypes]
        self.value_count += len(arguments)
        with self.inside(Scope()) as scope:
            returns = body(*arguments)
        return editing.block_of(arguments, scope.ops, returns)

    def captured(self, drafts: Sequence[Op], results: Sequence[Value] = ()) -> list[Value]:
        """The visible values that the drafts of a closed scope use, the oldest first."""
        used = {*editing.operands_in(drafts), *results}
        return [value for value in self.visible()[::-1] if value in used]

    def call(self, scope: Scope, returns: Sequence[Value], **attributes: Any) -> list[Value]:
        """Make a closed scope a private function, as JAX does, and call it."""
        inner = {value: Value(value.type) for value in self.captured(scope.ops, returns)}
        name = f"part{len(self._functions)}"
        self._functions[name] = block = editing.block_of(inner.values(), scope.ops, returns)
        editing.replace_uses(block.all_ops, inner)
        types = [value.type for value in returns]
        call = ops.create("func.call", list(inner), types, callee=name, **attributes)
        results = self.place(call, rounds=False)
        self.rounded.update(r for r, x in zip(results, returns, strict=True) if x in self.rounded)
        return list(results)

    def module(self, results: Sequence[Value]) -> str:
        main = editing.block_of(self.arguments, self.scopes[0].ops, results)
        return module_text(main, self._functions)
