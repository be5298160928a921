"""What the verification of a rule says, in words."""

from hloeval.evaluator.results.records import Result

_KINDS = {"i1": "bool", "ui": "unsigned", "i": "signed", "c": "complex"}


def types_of(result: Result) -> str:
    """Such as "12: signed, unsigned"."""
    kinds = dict.fromkeys(map(_kind, result.types))
    return f"{len(result.types)}: {', '.join(kinds)}" if kinds else ""


def _kind(name: str) -> str:
    start = name if name == "i1" else "ui" if name.startswith("ui") else name[0]
    return _KINDS.get(start, "float")
