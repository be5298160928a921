"""Forms that are right in StableHLO, but that XLA's CPU backend gets wrong."""

from collections.abc import Sequence

from jaxlib.version import __version_info__ as _JAXLIB

from hloeval.common.dtypes import DType
from hloeval.passes.builders import build, reductions, views
from hloeval.passes.core import traits
from hloeval.passes.core.graph import Op, Value

LIBRARY_ELEMENTS = 4096
"""XLA hands a float reduce of this size to a library, which sums zeros to +0.0."""
_LIBRARY_DROPS_NAN = _JAXLIB < (0, 12)


def keeping_nan(combiner: str, value: Value, dims: Sequence[int], reduced: Value) -> Value:
    """`reduced`, the maximum or minimum of `value`, and NaN wherever that holds one."""
    is_float = value.dtype.kind == "f" or value.dtype.name == "bfloat16"
    is_exposed = _LIBRARY_DROPS_NAN and is_float and value.type.size >= LIBRARY_ELEMENTS
    if not is_exposed or combiner not in (traits.MAXIMUM, traits.MINIMUM):
        return reduced
    witness = reductions.reduce(traits.ADD, build.apply("stablehlo.abs", value), dims)
    return build.select(build.compare("NE", witness, witness), witness, reduced)


def safe_as_index(value: Value) -> Value:
    """The abs of the least integer is negative. XLA assumes that it is not, and so lets a gather
    read the wrong element, or out of bounds."""
    absolute = value.made_by("stablehlo.abs")
    if absolute is None or value.dtype.kind != "i":
        return value
    return build.apply(traits.MAXIMUM, absolute.operands[0], build.negate(absolute.operands[0]))


def groups_leak_nan(dtype: DType, features: int) -> bool:
    """Of a grouped convolution with this many input features a group. XLA makes it a full one
    whose other weights are zero."""
    return features == 1 and dtype.name in ("float64", "complex128")


def splits_reduce(value: Value, dims: Sequence[int]) -> bool:
    """XLA reduces the pieces of a concatenation apart, and uses the start twice or never."""
    source, origins, _ = views.view_of(value)
    joined = source.made_by(traits.CONCATENATE)
    return joined is not None and any(origins[dim] == joined["dimension"] for dim in dims)


def may_newly_drop_nan(reduce: Op) -> bool:
    """Whether batching could harm a reduce. A softmax sums its NaN back in by itself."""
    value, users = reduce.operands[0], reduce.results[0].users
    if value.type.size >= LIBRARY_ELEMENTS:
        return False
    while len(users) == 1 and users[0].name in traits.VIEWS:
        users = users[0].result.users
    is_shift = (
        len(users) == 1 and users[0].name == traits.SUBTRACT and users[0].operands[0] is value
    )
    after = users[0].result.users if is_shift else ()
    powers = [op.result for op in after if op.name == "stablehlo.exponential"]
    return not any(op.name == traits.REDUCE for power in powers for op in power.users)
