"""The modules and functions of a text, found without parsing it.

MLIR's parser can crash, and it rejects a whole file for one bad function. So the command only
follows braces, and a worker later parses what one program needs.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from hloeval.programs.files.lexical import COMMENT, NAME, STRING, line_of, too_deep
from hloeval.programs.ref import Span

Kind = Literal["module", "function", "alias", "resources", "separator", "other"]

_SYMBOL = rf"@(?:{NAME}|{STRING})"
_SEPARATOR = r"//[ \t]?-----(?!-)[^\n]*+|(?://[ \t]*+)?\*\*\* IR Dump [^\n]*+"
_SEPARATOR_LINE = re.compile(rf"^[ \t]*+(?:{_SEPARATOR})", re.MULTILINE)
_FENCE = re.compile(r"^[ \t]*+(?:```|~~~)[^\n]*+", re.MULTILINE)
_HLO_HEADER = re.compile(r"^[ \t]*+HloModule\s", re.MULTILINE)
_HLO_ENTRY = re.compile(r"^[ \t]*+ENTRY\s", re.MULTILINE)
_INSIDE = re.compile(rf"{STRING}|{COMMENT}|{_SYMBOL}|\{{|\}}")
_BETWEEN = re.compile(
    rf"(?P<separator>{_SEPARATOR})"
    r'|(?P<module>(?<![\w$.#%!"])(?:(?:builtin\.)?module(?=\s*+[@{]|\s++attributes)'
    r'|"builtin\.module"(?=\()))'
    r'|(?P<function>(?<![\w$.#%!"])(?:func\.func\b|"func\.func"(?=\()))'
    rf"|(?P<alias>[#!]{NAME}[ \t]*+=(?:[ \t]*+loc\()?)"
    r"|(?P<resources>\{-\#)"
    r'|^[ \t]*+(?!"?(?:func\.func|builtin\.module)\b)(?P<other>\w++\.\w|"\w++\.[\w.]++"(?=\())'
    rf"|{_INSIDE.pattern}",
    re.MULTILINE,
)
_HEADER = re.compile(rf'\s*+[\w.]++\s*+(?:"?(\w++)"?\s++){{0,3}}({_SYMBOL})')
_GENERIC_NAME = re.compile(rf"sym_name\s*+=\s*+({STRING})")
_GENERIC_PRIVATE = re.compile(r'sym_visibility\s*+=\s*+"(?:private|nested)"')


@dataclass(eq=False)
class Item:
    """Something that stands directly in a module, or outside any."""

    kind: Kind
    start: int
    end: int = 0
    name: str = ""
    private: bool = False
    uses: set[str] = field(default_factory=set)
    children: list["Item"] = field(default_factory=list)
    body: Span | None = None
    """Of a module: what stands between its braces."""


def outline(text: str, label: str, max_nesting: int) -> list[list[Item]]:
    """The outermost items, in groups that have nothing to do with each other."""
    groups: list[list[Item]] = []
    for block in _code_blocks(text):
        items, balanced = _scan(text, block, label, max_nesting)
        if not balanced:  # a part that is cut short must not swallow those after it
            parts = _between(_SEPARATOR_LINE, text, block)
            groups += [_scan(text, part, label, max_nesting)[0] for part in parts]
            continue
        groups.append([])
        for item in items:
            if item.kind == "separator":
                groups.append([])
            else:
                groups[-1].append(item)
    return groups


def hlo_modules(text: str) -> list[tuple[Span, Span]]:
    """Each module of a text in XLA's HLO syntax, and its section between two `// -----`."""
    found, blocks = [], _code_blocks(text, "ENTRY")
    for section in _between(_SEPARATOR_LINE, text, Span(0, len(text))):
        for block in blocks:
            start, end = max(block.start, section.start), min(block.end, section.end)
            starts = [header.start() for header in _HLO_HEADER.finditer(text, start, end)]
            if not starts and _HLO_ENTRY.search(text, start, end):
                starts = [start]
            spans = map(Span, starts, [*starts[1:], end])
            found += [(_to_last_brace(text, span), section) for span in spans]
    return found


def _to_last_brace(text: str, module: Span) -> Span:
    """Without what was printed after it, unless that may be a computation that is cut short."""
    end = text.rfind("}", *module) + 1
    is_whole = (
        end and text.find("{", end, module.end) < 0 and text.find("ENTRY", end, module.end) < 0
    )
    return Span(module.start, end) if is_whole else module


def _code_blocks(text: str, holding: str = "func.func") -> list[Span]:
    """Of Markdown, the fenced blocks that hold functions; else the whole text."""
    whole = Span(0, len(text))
    if "```" not in text and "~~~" not in text:
        return [whole]
    pieces = _between(_FENCE, text, whole)
    fenced = [span for span in pieces[1::2] if text.find(holding, *span) >= 0]
    return fenced or pieces[:1]


def _between(marker: re.Pattern[str], text: str, span: Span) -> list[Span]:
    edges = [span.start, *(e for m in marker.finditer(text, *span) for e in m.span()), span.end]
    return list(map(Span, edges[::2], edges[1::2]))


def _scan(text: str, span: Span, label: str, max_nesting: int) -> tuple[list[Item], bool]:
    """Items lie end to end, so no text is lost. Also says whether all braces were closed."""
    root = Item("module", span.start, children=[Item("other", span.start)])
    modules, depth, position = [root], 0, span.start
    while token := (_INSIDE if depth else _BETWEEN).search(text, position, span.end):
        start, position = token.span()
        item = modules[-1].children[-1]
        if kind := token.lastgroup:
            if kind != "separator" or len(modules) == 1:
                _finish(item, text, start)
                modules[-1].children.append(_begin(kind, token))
                if kind == "separator":
                    modules[-1].children.append(Item("other", position))
                depth += kind == "resources"
        elif (first := text[start]) == "@":
            item.uses.add(token[0][1:].strip('"'))
        elif first == "{":
            if depth + len(modules) > max_nesting:
                raise too_deep(label, line_of(text, start), "brackets", max_nesting)
            if not depth and _opens_body(item, text, start):
                item.body = Span(position, span.end)
                item.children.append(Item("other", position))
                modules.append(item)
            else:
                depth += 1
        elif first == "}" and depth:
            depth -= 1
        elif first == "}" and len(modules) > 1:
            _finish(item, text, start)
            module = modules.pop()
            module.body = Span(module.children[0].start, start)
    for module in reversed(modules):
        _finish(module.children[-1], text, span.end)
    return root.children, not depth and len(modules) == 1


def _begin(kind: str, token: re.Match[str]) -> Item:
    item = Item(kind, token.start())  # type: ignore[arg-type]
    if kind == "alias" and not token[0].endswith("loc("):  # locations are dropped, so get no name
        item.name = token[0].rstrip("= \t")
    return item


def _opens_body(item: Item, text: str, brace: int) -> bool:
    before = text[max(item.start, brace - 80) : brace].rstrip()
    return item.kind == "module" and not item.body and not before.endswith(("attributes", "<"))


def _finish(item: Item, text: str, end: int) -> None:
    item.end = end
    if item.kind not in ("module", "function", "other"):
        return
    if header := _HEADER.match(text, item.start, end):
        item.name, item.private = header[2][1:].strip('"'), header[1] in ("private", "nested")
    elif item.kind == "function" and (name := _GENERIC_NAME.search(text, item.start, end)):
        item.name = name[1].strip('"')
        item.private = bool(_GENERIC_PRIVATE.search(text, item.start, end))
