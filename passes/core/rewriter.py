"""What a pattern uses to change the module."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hloeval.passes.builders import build
from hloeval.passes.core.drafts import is_unplaced, unplaced
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.core.module import Module
from hloeval.passes.core.traits import is_simple
from hloeval.passes.core.types import Type
from hloeval.passes.outcome import Decision
from hloeval.passes.settings import Settings

Shared = TypeVar("Shared")


class Declined(Exception):
    """A candidate cannot be rewritten, for the reason given."""


class Rewriter:
    """Builds drafts, and puts them in place of ops. Ops left without users are erased."""

    def __init__(
        self, module: Module, settings: Settings, options: Any, force: Callable[[Module], None]
    ) -> None:
        """`force` runs this pass, with those that it needs, on another module under --force."""
        self.options = options
        """The pass's options."""
        self._module = module
        self._settings = settings
        self._force = force
        self._changes = 0
        self._touched: list[Op] = []
        self._decisions: list[Decision] = []
        self._shared: dict[Callable[..., Any], Any] = {}

    @property
    def force(self) -> bool:
        """Rewrite whether it pays or not."""
        return self._settings.force

    @property
    def strict_fp(self) -> bool:
        """Floating-point arithmetic must keep its order."""
        return self._settings.strict_fp

    def decline(self, reason: str) -> NoReturn:
        """Leave the op alone; --explain shows the reason."""
        raise Declined(reason)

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
        type_ = Type(
            operands[-1].shape if shape is None else tuple(shape),
            operands[-1].dtype if dtype is None else np.dtype(dtype),
        )
        return Op(name, operands, [type_], attributes).result

    def constant(self, value: ArrayLike, like: Value) -> Value:
        """Draft a constant with the shape and dtype of `like`."""
        return build.constant(np.broadcast_to(np.array(value, like.dtype), like.shape))

    def zeros_like(self, value: Value) -> Value:
        return self.constant(0, value)

    def replace(self, op: Op, *values: Value) -> None:
        """Give the users of each result of `op` a new value, and erase it."""
        self._replace(op, values)

    # The rest is for the project's own passes.

    def _replace(self, op: Op, values: Sequence[Value], first: Sequence[Op] = ()) -> None:
        """`first` are drafts to insert in order, whether their results are used or not."""
        if len(values) != len(op.results):
            raise ValueError(f"{op.name} has {len(op.results)} results, not {len(values)}")
        if values and tuple(values) == op.results:
            return
        op._live()
        roots = [value.op for value in values if value.op is not None and is_unplaced(value)]
        if any(value.op is op for draft in unplaced(roots) for value in draft.operands):
            raise ValueError(f"the replacement of {op.name} uses the op's own result")
        self._redirect(dict(zip(op.results, values, strict=True)), op, first)
        self._erase(op)

    def _redirect(self, mapping: dict[Value, Value], before: Op, first: Sequence[Op] = ()) -> None:
        """Point users at new values, whose drafts go in front of `before`."""
        for old, new in mapping.items():
            if old.type != new.type:
                raise ValueError(f"{old} cannot be replaced by {new}: the types differ")
        used = {old: new for old, new in mapping.items() if old.user_count and old is not new}
        self._insert(list(used.values()), before, first)
        self._touched += [user for old in used for user in old.users]
        self._module.redirect(used)

    def _insert(self, values: Sequence[Value], before: Op, first: Sequence[Op] = ()) -> None:
        drafts = [value.op for value in values if value.op is not None and is_unplaced(value)]
        self._touched += self._module.insert([*first, *drafts], before)
        self._changes += 1

    def _set_operand(self, op: Op, index: int, value: Value) -> None:
        old = op.operands[index]
        self._insert([value], op)
        self._module.set_operand(op, index, value)
        self._touched.append(op)
        self._sweep([old])

    def _move(self, op: Op, before: Op) -> None:
        self._module.move(op, before)
        self._changes += 1

    def _erase(self, op: Op) -> None:
        self._changes += 1
        self._sweep(self._module.erase(op))

    def _sweep(self, values: list[Value]) -> None:
        """Erase what gives these values, and so on back, where nothing uses it."""
        while values:
            op = values.pop().op
            if op is None or op.erased or any(result.user_count for result in op.results):
                continue
            if is_simple(op):
                values += self._module.erase(op)

    def _share(self, make: Callable[[], Shared]) -> Shared:
        """One object for all the patterns of this run of the pass, such as a cache."""
        if make not in self._shared:
            self._shared[make] = make()
        shared: Shared = self._shared[make]
        return shared
