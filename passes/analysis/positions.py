"""Integer tensors whose elements depend only on their position, such as `3 * row + column`."""

from math import prod

from hloeval.common.dtypes import integer_limits
from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.graph import Value


def iota_strides(value: Value, depth: int = 6) -> list[int] | None:
    """Of a sum of multiples of iotas: by how much it grows along each dimension."""
    if value.dtype.kind not in "iu":
        return None
    if iota := value.made_by("stablehlo.iota"):
        return [int(dim == iota["iota_dimension"]) for dim in range(value.rank)]
    if not depth or (op := value.made_by(traits.ADD, traits.MULTIPLY)) is None:
        return None
    a, b = sorted(op.operands, key=lambda operand: operand.splat is not None)
    if (own := iota_strides(a, depth - 1)) is None:
        return None
    if op.name == traits.MULTIPLY:
        return None if b.splat is None else [step * int(b.splat) for step in own]
    other = iota_strides(b, depth - 1)
    return other and [x + y for x, y in zip(own, other, strict=True)]


def is_position(value: Value) -> bool:
    """Whether each element is its own row-major index, so that flattened it is an iota."""
    strides, shape = iota_strides(value), value.shape
    if strides is None or value.size > integer_limits(value.dtype)[1]:
        return False
    return all(strides[dim] == prod(shape[dim + 1 :]) for dim in views.long_dims(shape))
