"""On accelerators one op may mix float types, which StableHLO does not allow."""

from collections.abc import Mapping, Sequence

from hloeval.programs.files.hlo.builder import Builder

MAY_MIX = frozenset(
    """abs add atan2 broadcast ceil clamp compare concatenate copy cosine divide dynamic-slice
    dynamic-update-slice erf exponential exponential-minus-one floor gather log log-plus-one
    logistic maximum minimum multiply negate pad power remainder reshape reverse rsqrt select sign
    sine slice sqrt subtract tan tanh transpose""".split()  # noqa: SIM905
)
_FLOATS = {"bf16", "f16", "f32", "f64"}


def in_one_precision(
    builder: Builder,
    opcode: str,
    shape: str,
    operands: Sequence[str],
    attributes: Mapping[str, str],
) -> str | None:
    """The op in a type that holds all of its floats, and rounded after. None if it has one type."""
    shapes = [shape, *map(builder.shape, operands)]
    floats = {each.partition("[")[0] for each in shapes} & _FLOATS
    if len(floats) < 2:
        return None

    def widened(narrow: str) -> str:
        element, bracket, sizes = narrow.partition("[")
        return narrow if element not in floats else wide + bracket + sizes

    def converted(value: str, to: str) -> str:
        return value if builder.shape(value) == to else builder.add("convert", to, [value])

    wide = "f64" if "f64" in floats else "f32"
    operands = [converted(each, widened(builder.shape(each))) for each in operands]
    if opcode == "copy":
        return converted(operands[0], shape)
    return converted(builder.add(opcode, widened(shape), operands, attributes), shape)
