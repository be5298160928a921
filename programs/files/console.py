"""Removes what a terminal or a tool puts around a module. Lines never move. Imports no JAX."""

import re

_COLOUR = re.compile(r"\x1b(?:\[[0-9;:?]*+[A-Za-z]|\(B)")
_START = (
    r'[ \t]*+(?:"?(?:builtin\.module|func\.func)\b|module(?=\s*+[@{]|\s++attributes)'
    r"|[#!][\w.]++ = |HloModule\b|ENTRY\s)"
)
_PROMPT = (
    r"(?:\([\w.-]++\) )?(?:\w++>|>>>|In \[\d++\]:|PS [^>\n]*+>|[$%❯]"  # noqa: RUF001
    r"|\[?[\w.-]++@[^$#%\n]*+[$#%])(?=\s|\Z)"
)
# A command reaches to the module that it prints, or to the end of its block of Markdown.
_COMMAND = re.compile(rf"^{_PROMPT}.*+(?:\n(?!{_START}|//|```|~~~).*+)*+", re.MULTILINE)
_LOG_START = (
    r"WARNING:|warning:|INFO:|DEBUG:|ERROR:|[IWEF]\d{4} \d\d:|\[?\d{4}-\d\d-\d\d[ T]\d\d:"
    r"|\[rank\d++\]:"
)
_LOGGED_HEADER = r"\bHloModule [\w.\-]++(?:,|\r?$)|\bmodule (?:@|attributes|(?=\{)).*\{\r?$"
# A message of several lines has the prefix only on its first, where the module may start.
_LOG = re.compile(rf"^(?:Out\[\d++\]:|(?:{_LOG_START}).*?(?={_LOGGED_HEADER}|$))", re.MULTILINE)
MODULE_START = re.compile(rf"^{_START}", re.MULTILINE)


def with_plain_spaces(text: str) -> str:
    """MLIR refuses the no-break and zero-width spaces that come with text from a web page."""
    return text if text.isascii() else re.sub(r"[\xa0\u200b\ufeff]", " ", text)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def without_prompts(text: str) -> str:
    """Also without the commands typed at them, and without log lines."""
    return _COMMAND.sub(lambda found: "\n" * found[0].count("\n"), _LOG.sub("", text))


def module_within(text: str) -> str:
    """Of all that a tool printed, the lines from a module's first to its last brace."""
    if not (first := MODULE_START.search(text)):
        return text
    start, end = first.start(), text.find("\n", max(text.rfind("}"), first.start()))
    is_whole = end >= 0 and text.count("{", start, end) <= text.count("}", start, end)
    return "\n" * text.count("\n", 0, start) + text[start : end if is_whole else None]
