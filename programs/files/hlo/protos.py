"""A serialized HloModuleProto as text. Protobuf skips in silence what a newer version added."""

from collections.abc import Iterator

from hloeval.ir.context import hlo_proto_as_text, hlo_proto_reserialized
from hloeval.programs.files.hlo.complaints import complaint
from hloeval.programs.files.hlo.syntax import read_module
from hloeval.programs.files.proto import fields
from hloeval.programs.files.refusal import Refusal

_COMPUTATIONS, _INSTRUCTIONS = 3, 2
_NAME, _COMPARISON_ORDER = 1, 102
_RECENT = 90
"""A field of an instruction below this that XLA does not write again is obsolete, not unknown."""
_REMEDY = "upgrade jax, or dump it with --xla_dump_hlo_as_text."


def proto_as_text(module: bytes) -> str:
    try:
        text, given = hlo_proto_as_text(module), list(_instructions(module))
        known = {n for each in _instructions(hlo_proto_reserialized(module)) for n in each}
    except (RuntimeError, ValueError) as error:
        raise Refusal(
            None,
            f"cannot read the HLO proto: {complaint(error)[1]}. If it is whole, a newer version "
            f"wrote it: {_REMEDY}",
        ) from None
    totally_ordered = set()
    for instruction in given:
        name = "%" + bytes(instruction.get(_NAME, b"")).decode(errors="replace")
        for number, value in instruction.items():
            if number < _RECENT or number in known or not value:
                continue
            if number != _COMPARISON_ORDER or bytes(value) not in (b"TOTAL", b"PARTIAL"):
                raise _too_new(name)
            if bytes(value) == b"TOTAL":
                totally_ordered.add(name)
    return _with_total_orders(text, totally_ordered) if totally_ordered else text


def _instructions(module: bytes) -> Iterator[dict[int, memoryview]]:
    for number, computation in fields(memoryview(module)):
        if number == _COMPUTATIONS:
            yield from (dict(fields(each)) for n, each in fields(computation) if n == _INSTRUCTIONS)


def _with_total_orders(text: str, comparisons: set[str]) -> str:
    """An older XLA gives the order as the comparison's type, and only for floats."""
    module, found = read_module(text), set[str]()
    for computation in module.computations.values():
        for name in comparisons & computation.instructions.keys():
            compare = computation.instructions[name]
            found.add(name)
            operand = computation.instructions[compare.operands[0]] if compare.operands else None
            if compare.opcode == "compare" and operand and operand.shape.startswith(("f", "bf")):
                compare.attributes = {**compare.attributes, "type": "TOTALORDER"}
    if unclear := comparisons - found:
        raise _too_new(min(unclear))
    return str(module)


def _too_new(name: str) -> Refusal:
    return Refusal(None, f"a newer XLA wrote {name} with a field that this jaxlib lacks: {_REMEDY}")
