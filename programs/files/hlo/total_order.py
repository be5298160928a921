"""XLA compares floats in the total order by their bits. This reads that as the comparison again."""

from collections.abc import Mapping, Sequence

from hloeval.programs.files.hlo.builder import Builder

_WIDTHS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}


def total_comparison(
    builder: Builder, shape: str, operands: Sequence[str], attributes: Mapping[str, str]
) -> str | None:
    """None unless both operands of this comparison are the keys of floats of one type."""
    floats = [x for operand in operands if (x := _float_of(builder, operand))]
    if len(floats) != 2 or builder.shape(floats[0]) != builder.shape(floats[1]):
        return None
    if set(attributes) != {"direction"}:
        return None
    return builder.add("compare", shape, floats, {**attributes, "type": "TOTALORDER"})


def _float_of(builder: Builder, key: str) -> str | None:
    """The x of `select(bits < 0, bits ^ MAX, bits)`, where `bits` is x as a signed integer."""
    select = builder.instructions[key]
    if select.opcode != "select":
        return None
    test, flipped, bits = (builder.instructions[operand] for operand in select.operands)
    if (test.opcode, flipped.opcode, bits.opcode) != ("compare", "xor", "bitcast-convert"):
        return None
    width = _WIDTHS.get(builder.array(bits.operands[0]).element)
    if width is None or builder.array(bits.name).element != f"s{width}":
        return None
    masks = [_splat(builder, operand) for operand in flipped.operands if operand != bits.name]
    is_key = (
        test.attributes == {"direction": "LT"}
        and (test.operands[0], _splat(builder, test.operands[1])) == (bits.name, "0")
        and masks == [str(2 ** (width - 1) - 1)]
    )
    return bits.operands[0] if is_key else None


def _splat(builder: Builder, value: str) -> str | None:
    source = builder.instructions[value]
    if source.opcode == "broadcast":
        source = builder.instructions[source.operands[0]]
    return source.literal if source.opcode == "constant" else None
