"""Reading and writing result files."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

import msgspec

from hloeval.evaluator.results.files import decode_versioned, read_file, write_file
from hloeval.evaluator.results.records import FORMAT, Context, Document, Result


def read_results(path: Path, data: bytes | None = None) -> Document:
    """Raises UserError for anything but a result file of a known format. `data` is its content."""
    data = read_file(path) if data is None else data
    return decode_versioned(data, path, Document, "a result file", FORMAT)


def write_results(path: Path, document: Document) -> None:
    write_file(path, assemble(document.context, map(encode, document.results)))


def encode(record: Context | Result | dict[str, object]) -> str:
    return json.dumps(_finite(msgspec.to_builtins(record)))


def assemble(context: Context, encoded_results: Iterable[str]) -> str:
    """One line a result. A sweep saves after each one, and so encodes each only once."""
    rows = ",\n".join(encoded_results)
    return f'{{"format": {FORMAT},\n"context": {encode(context)},\n"results": [\n{rows}\n]}}\n'


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
