"""Where a report may be written."""

import json
from collections.abc import Iterable
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.results.files import check_writable, is_stream


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Measurements cannot be made again, so a report never takes their place."""
    check_writable(path)
    if is_stream(path) or not path.exists():
        return
    if any(file.exists() and path.samefile(file) for file in inputs):
        raise UserError(f"cannot write {path}: it is an input. Choose another path.")
    if _holds_results(path):
        raise UserError(f"cannot write {path}: it holds results. Choose another path.")


def _holds_results(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(content, dict) and {"format", "context", "results"} <= content.keys()
