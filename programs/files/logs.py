"""Takes modules out of the logs that hold them. Lines never move. Imports no JAX."""

import re
from bisect import bisect

from hloeval.programs.files.console import MODULE_START

_HEADER = re.compile(r"HloModule \S|module (?:@|attributes|\{)|func\.func ")
_CLOSING_LINE = re.compile(r"^([^{}\n]{0,400}+)\}(?: loc\(.*\))?[ \t\r]*+$", re.MULTILINE)
_NO_PREFIX = re.compile(r'//|/\*|CHECK|[{"]|\A\s*+\Z')
# A number that names the writer, as in `rank0`, `pid=7` or `file.cc:90`, is part of a word.
_PREFIX_TOKEN = re.compile(r"[a-z][a-z\d]*+(?:[=:]\d++)?|\d++|\S")
_MOST_OTHER_BRACES = 8
"""Lines of other writers may come in between, and end in a brace too."""
_ALL_BUT_COMMENTS = re.compile(r"^(?![ \t]*+//).++", re.MULTILINE)
_BEGIN_GRAPH = re.compile(r"^## BEGIN_GRAPH.*+", re.MULTILINE)
_END_GRAPH = re.compile(r"^(?:Graph Hash:|## END_GRAPH|#OUTPUT_SHARDING_BEGIN)", re.MULTILINE)


def without_line_prefixes(text: str) -> str:
    """Of each module whose every line has a prefix, such as the time and place that absl logs.

    The prefix is what stands before a closing brace that has a line to itself.
    """
    pieces, done, position, closings = list[str](), 0, 0, None
    while header := _HEADER.search(text, position):
        start = text.rfind("\n", 0, header.start()) + 1
        position = _end_of_line(text, header.end())
        if _NO_PREFIX.search(text[start : header.start()]):
            continue
        if closings is None:
            closings = list(_CLOSING_LINE.finditer(text, position))
        first = bisect(closings, position, key=lambda closing: closing.start())
        written = (closing[1] for closing in closings[first : first + _MOST_OTHER_BRACES])
        prefixes = (_like(each) for each in written if not _NO_PREFIX.search(each))
        if prefix := next((p for p in prefixes if p.match(text, start, header.start())), None):
            module, position = _unprefixed(text, header.start(), prefix)
            pieces += [text[done:start], module]
            done = position
    if not pieces:
        return text
    pieces.append(text[done:])
    if not any(MODULE_START.search(piece) for piece in pieces[::2]):
        pieces[::2] = map(_blanked, pieces[::2])
    return "".join(pieces)


def _like(prefix: str) -> re.Pattern[str]:
    """Matches the same prefix at another time."""
    tokens = _PREFIX_TOKEN.findall(prefix)
    parts = (r"\d++" if token.isdigit() else re.escape(token) for token in tokens)
    return re.compile("".join(rf"[ \t]*+{part}" for part in parts) + " ?")


def _unprefixed(text: str, start: int, prefix: re.Pattern[str]) -> tuple[str, int]:
    """The module that starts there, and where it ends. Other writers' lines stay as they are."""
    lines, depth, end = list[str](), 0, start - 1
    awaits_entry = text.startswith("HloModule", start)
    while end < len(text):
        start, end = end + 1, _end_of_line(text, end + 1)
        found = prefix.match(text, start, end) if lines else None
        lines.append(line := text[found.end() if found else start : end])
        if found or len(lines) == 1:
            depth += line.count("{") - line.count("}")
            awaits_entry &= not line.lstrip().startswith("ENTRY")
            if depth <= 0 and not awaits_entry:
                break
    return "\n".join(lines), end


def _end_of_line(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def saved_graphs(text: str) -> str:
    """Of the file that PyTorch/XLA writes under XLA_SAVE_TENSORS_FILE, only the graphs."""
    if "## BEGIN_GRAPH" not in text:
        return text
    pieces, done = [], 0
    while begin := _BEGIN_GRAPH.search(text, done):
        end = _END_GRAPH.search(text, begin.end())
        stop = end.start() if end else len(text)
        pieces += [_blanked(text[done : begin.end()]), text[begin.end() : stop]]
        done = stop
    return "".join([*pieces, _blanked(text[done:])]) if pieces else text


def _blanked(text: str) -> str:
    return _ALL_BUT_COMMENTS.sub("", text)
