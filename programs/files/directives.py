"""Comments that say how a module is to be checked. Imports no JAX.

// hloeval: assume finite, no-wrap
// hloeval: domain %x between 0 and 1
"""

import re
from dataclasses import replace

from hloeval.common.assumptions import assumptions
from hloeval.common.errors import UserError, unknown_name
from hloeval.programs.domains import parse_rule
from hloeval.programs.files.entries import Entry
from hloeval.programs.files.lexical import COMMENT, STRING, line_of
from hloeval.programs.ref import ProgramRef

_MENTION = re.compile("hloeval", re.IGNORECASE)
_COMMENT = re.compile(rf"{STRING}|({COMMENT})")
_DIRECTIVE = re.compile(r"/++\s*+hloeval\s*+:\s*+([\w-]*+)\s*+:?(.*)", re.IGNORECASE)
_ARGUMENT = re.compile(r"%([\w$.\-]++)\s*+:")


def directives_in(text: str) -> dict[int, tuple[str, str]]:
    """By position in the text: the keyword, and the words after it."""
    if not _MENTION.search(text):
        return {}
    comments = (token for token in _COMMENT.finditer(text) if token[1])
    found = ((token.start(), _DIRECTIVE.match(token[1])) for token in comments)
    return {start: (each[1].lower(), each[2].partition("//")[0]) for start, each in found if each}


def with_directives(
    ref: ProgramRef, entry: Entry, text: str, directives: dict[int, tuple[str, str]]
) -> ProgramRef:
    """A comment that cannot be read makes the program an error, not one that is checked laxly."""
    for position, (keyword, words) in directives.items():
        if any(start <= position < end for start, end in entry.scope):
            origin = f"{ref.label}:{line_of(text, position)}"
            try:
                ref = _applied(ref, keyword, words.strip(), origin)
            except UserError as error:
                return replace(ref, error=f"{origin}: {error}")
    return ref


def _applied(ref: ProgramRef, keyword: str, words: str, origin: str) -> ProgramRef:
    if keyword not in ("assume", "domain"):
        raise unknown_name("directive", keyword, ("assume", "domain"))
    if not words:
        raise UserError(f"`{keyword}` needs more, as in `assume finite` or `domain %x positive`.")
    if keyword == "assume":
        return replace(ref, assume=ref.assume | assumptions(words))
    argument, *rule = words.split()
    return replace(ref, domains=(*ref.domains, parse_rule(argument, " ".join(rule), origin)))


def argument_names(function: str) -> list[str]:
    """Of the text that starts with a function. Other values' names follow the arguments'."""
    code = _COMMENT.sub("", function)
    return list(dict.fromkeys(_ARGUMENT.findall(code)))
