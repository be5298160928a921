"""What a rule works with: the values of many applications of an op, side by side."""

from dataclasses import dataclass
from typing import NamedTuple

from hloeval.passes.ir import views
from hloeval.passes.ir.graph import Value


class Lanes(NamedTuple):
    value: Value
    varies: bool = True
    """If so, `value` has a leading dimension of lanes. If not, it is the value in all of them."""


@dataclass(frozen=True)
class Batch:
    size: int
    lanes_last: bool = False
    """Compute with the lanes as the innermost dimension, along which XLA vectorizes.

    Rules still see them first; the transposes between neighbouring ops cancel.
    """
    strict_fp: bool = False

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
