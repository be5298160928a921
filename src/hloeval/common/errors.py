"""Errors that are the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Bad usage or unreadable input. The message names the cause and the remedy."""


class UnknownName(UserError):
    kind = name = ""


def unknown_name(
    kind: str, name: str, known: Iterable[str], listed_by: str = "evaluate list"
) -> UserError:
    """The error for a misspelt `name`, with the nearest of the `known` ones."""
    names = sorted(known)
    if nearest := get_close_matches(name, names, n=3, cutoff=0.6):
        hint = f"Did you mean {', '.join(nearest)}?"
    elif len(names) <= 12:
        hint = f"Known: {', '.join(names) or 'none'}."
    else:
        hint = f"`{listed_by}` shows the known ones."
    error = UnknownName(f"unknown {kind} {name!r}. {hint}")
    error.kind, error.name = kind, name
    return error
