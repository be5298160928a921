"""Finds the module in the binary protos that XLA dumps. Imports no JAX.

jaxlib reads only an HloModuleProto. That is field 1 of an HloProto, which is field 1 of an
HloSnapshot.
"""

from collections.abc import Iterator

_FIELD_1 = b"\n"
_ENTRY_NAME, _COMPUTATIONS = 2, 3
_VARINT, _BYTES, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


def hlo_module_in(data: bytes) -> bytes | None:
    """The serialized HloModuleProto, or None if this is no such proto."""
    message = memoryview(data)
    for _ in range(3):
        if message[:1] != _FIELD_1:
            break
        try:
            found = dict(fields(message))
        except ValueError:
            break
        # A module starts with its name, and a message around it with a field 1 again.
        if found[1][:1] != _FIELD_1:
            is_module = _ENTRY_NAME in found and _COMPUTATIONS in found
            return bytes(message) if is_module else None
        message = found[1]
    return None


def fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each field's number and bytes. Raises ValueError if this is no message."""
    position = 0
    while position < len(message):
        tag, start = _varint(message, position)
        number, kind = divmod(tag, 8)
        if kind == _VARINT:
            position = _varint(message, start)[1]
        elif kind == _BYTES:
            size, start = _varint(message, start)
            position = start + size
        elif kind in _FIXED_SIZES:
            position = start + _FIXED_SIZES[kind]
        else:
            raise ValueError("a field is of no known kind")
        if position > len(message):
            raise ValueError("a field is cut short")
        yield number, message[start:position]


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("a number is cut short")
