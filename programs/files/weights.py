"""Keeps a model's weights out of its text, where each step would copy and parse them again.

In a huge file, each long hexadecimal string is replaced by a mark that says where it stands.
Loading then either puts the strings back or turns their constants into arguments. Imports no JAX.
"""

import binascii
import re
from math import prod

import numpy as np

from hloeval.common.dtypes import DTYPES, Array

_LEAST_FILE, _LEAST_DIGITS = 2**27, 2**20
_KEPT_DIGITS = 8
"""A resource's string starts with its alignment, which is cut off later."""
_MARK = r'"0x(?P<head>\w*)@(?P<start>\d+):(?P<end>\d+)"'
_CONSTANT = re.compile(
    rf"(?:(?<=stablehlo.constant )|(?<=value = ))dense<{_MARK}>"
    r"(?= : tensor<(?P<shape>(?:\d+x)*)(?P<type>\w+|complex<\w+>)>)"
)
RESOURCE = re.compile(r"dense_resource<lifted_weights_(\d+)>")


def with_marks(data: bytes) -> bytes:
    if len(data) < _LEAST_FILE:
        return data
    pieces, done, position = [], 0, 0
    while (quote := data.find(b'"0x', position)) >= 0:
        start = quote + len('"0x') + _KEPT_DIGITS
        if (end := data.find(b'"', quote + 1)) < 0:
            break
        position = end + 1
        if end - start >= _LEAST_DIGITS and data.find(b"\n", start, end) < 0:
            pieces += [data[done:start], b"@%d:%d" % (start, end)]
            done = end
    return b"".join([*pieces, data[done:]]) if pieces else data


def restored(text: str, data: bytes) -> str:
    """`data` is the file in which the marks were made."""
    if len(data) < _LEAST_FILE:
        return text

    def string(mark: re.Match[str]) -> str:
        return f'"0x{mark["head"]}{data[int(mark["start"]) : int(mark["end"])].decode("latin-1")}"'

    return re.sub(_MARK, string, text)


def taken_out(text: str, data: bytes) -> tuple[str, list[Array]]:
    """The text with a numbered RESOURCE for each marked constant, and their values."""
    weights: list[Array] = []

    def resource(found: re.Match[str]) -> str:
        shape, dtype = tuple(map(int, found["shape"].split("x")[:-1])), DTYPES.get(found["type"])
        try:
            digits = memoryview(data)[int(found["start"]) : int(found["end"])]
            raw = bytes.fromhex(found["head"]) + binascii.unhexlify(digits)
        except ValueError:  # the parser will say what is wrong
            return found[0]
        if dtype is None or len(raw) != prod(shape) * dtype.itemsize:
            return found[0]
        weights.append(np.frombuffer(raw, dtype).reshape(shape))
        return f"dense_resource<lifted_weights_{len(weights) - 1}>"

    return (_CONSTANT.sub(resource, text) if len(data) >= _LEAST_FILE else text), weights
