"""What a rule works with: the values of many applications of an op, side by side."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from hloeval.passes.builders import views
from hloeval.passes.core.graph import Value
from hloeval.passes.core.types import Shape


class Lanes(NamedTuple):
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
    size: int
    layout: Layout = "lanes first"
    strict_fp: bool = False
    as_stored: bool = False
    """Compute in the order in which the operands lie. For lanes that are only reduced."""

    @property
    def lanes_last(self) -> bool:
        return self.layout == "lanes last"

    def order(self, shape: Shape) -> list[int]:
        """For elementwise work: the dimensions longer than 1 of a shape with the lanes first."""
        order = views.long_dims(shape)
        if self.layout == "longest last":
            return sorted(order, key=shape.__getitem__)
        return sorted(order, key=lambda dim: dim == 0) if self.lanes_last else order

    def spread(self, lanes: Lanes) -> Value:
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
