"""Why a module cannot be loaded, and at which line."""

import re

from jaxlib.mlir import ir

_LINE = re.compile(r'"-":(\d+)')


class Refusal(Exception):
    """A cause and its remedy, at an op or a line. The caller knows the file."""

    def __init__(self, where: ir.Operation | int | None, message: str) -> None:
        super().__init__(message)
        is_op = where is not None and not isinstance(where, int)
        self.line = line_at(where.location) if is_op else where  # type: ignore[union-attr]


class ForeignOp(Refusal):
    """The module may be valid, but holds an op of a dialect that XLA does not run."""


class InvalidIR(Refusal):
    """The text does not parse, or the module does not verify."""


def line_at(location: ir.Location) -> int | None:
    found = _LINE.search(str(location))
    return int(found[1]) if found else None
