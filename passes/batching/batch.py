"""What a rule works with: the values of many applications of an op, side by side."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from hloeval.ir.builders import views
from hloeval.ir.graph import Value
from hloeval.ir.types import Shape
from hloeval.passes.analysis.zero_signs import ZeroSigns
from hloeval.passes.core.rewriter import Rewriter


class Batched(NamedTuple):
    """The values of all lanes, a lane being one trip of a loop or one of several siblings."""

    value: Value
    varies: bool = True
    """If so, `value` has a leading dimension of lanes. If not, it is the value in all of them."""


Layout: TypeAlias = Literal["lanes first", "lanes last", "longest last"]
"""The order of dimensions in which to compute. XLA vectorizes along the last.

Rules see the lanes first in any case; the transposes between neighbouring ops cancel.
"""
LAYOUTS: tuple[Layout, ...] = get_args(Layout)


@dataclass(frozen=True)
class Batch:
    """How to batch."""

    rewriter: Rewriter
    """For its settings, target and analyses. Batching only drafts."""
    size: int = 0
    layout: Layout = "lanes first"
    as_stored: bool = False
    """Compute in the order in which the operands lie. For lanes that are only reduced."""

    @property
    def dot_precision(self) -> str:
        """For a dot made of other ops. HIGHEST can cost XLA's quicker library, so it needs a cause:
        the backend's default is less than full precision, or the module asks for it elsewhere."""
        rewriter = self.rewriter
        is_needed = rewriter.target.rounds_matmuls or rewriter.uses_highest_precision
        return "HIGHEST" if is_needed else "DEFAULT"

    def sign_matters(self, value: Value) -> bool:
        """Whether a zero in the value must keep its sign."""
        if self.rewriter.may_assume("no-signed-zeros"):
            return False
        return self.rewriter.analysis(ZeroSigns).matter(value)

    @property
    def lanes_last(self) -> bool:
        return self.layout == "lanes last"

    def order(self, shape: Shape) -> list[int]:
        """For elementwise work: the dimensions longer than 1 of a shape with the lanes first."""
        order = views.long_dims(shape)
        if self.layout == "longest last":
            return sorted(order, key=shape.__getitem__)
        return sorted(order, key=lambda dim: dim == 0) if self.lanes_last else order

    def spread(self, lanes: Batched) -> Value:
        """With a dimension of lanes, whether they differ or not."""
        return lanes.value if lanes.varies else views.insert_dim(lanes.value, 0, self.size)

    def stored(self, value: Value) -> Value:
        """From lanes first to the order in which to compute."""
        return views.move_dim(value, 0, value.rank - 1) if self.lanes_last else value

    def restored(self, value: Value) -> Value:
        return views.move_dim(value, value.rank - 1, 0) if self.lanes_last else value

    def stored_dim(self, dim: int) -> int:
        """Where a dimension of one lane's value is, in the order in which to compute."""
        return dim if self.lanes_last else dim + 1
