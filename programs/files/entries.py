"""Which functions of a text are programs, and which pieces of it each needs. Imports no JAX."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from hloeval.programs.files.decode import is_hlo, refuse_other_format
from hloeval.programs.files.lexical import is_blank
from hloeval.programs.files.outline import Item, hlo_modules, outline
from hloeval.programs.ref import LoadOptions, Span


@dataclass(frozen=True)
class Entry:
    module: int
    """Counts the file's modules from 1."""
    function: str | None
    """None where the text is too broken to tell; the parser will say how."""
    part: tuple[Span, ...] | None
    start: int | None = None
    """Where the function starts."""
    private: bool = False
    written: tuple[Span, ...] | None = None
    """`part`, with the module's symbols that are no functions, such as a transform script."""
    scope: tuple[Span, ...] = ()
    """The pieces of the text whose comments speak of it: all of its section, between two
    `// -----`, but for other modules and the bodies of other functions."""


@dataclass(frozen=True)
class _Module:
    frame: list[Span]
    """What every program of the module needs."""
    symbols: dict[str, Item]
    scope: list[Span]
    """Without the bodies of its functions."""


def entries(text: str, label: str, options: LoadOptions) -> tuple[list[Entry], list[str]]:
    """The programs, and the names of all functions."""
    modules = _modules_of(text, label, options)
    names = [name for module in modules for name in _defined(module, text)]
    if not names:
        refuse_other_format(text, label)
    found = []
    for number, module in enumerate(modules, 1):
        defined = _defined(module, text)
        if options.entry is not None and names:
            chosen = [options.entry] if options.entry in defined else []
        elif defined:
            chosen = _uncalled(module, defined)
        else:
            if not names or not module.symbols:
                found.append(Entry(number, None, _part(module, list(module.symbols))))
            continue
        found += [_entry(number, module, name, text) for name in chosen]
    return found, names


def functions(text: str, label: str, options: LoadOptions) -> list[tuple[Entry, bool]]:
    """Every function with a body, and whether it is private and called.

    A pass may change such a function's meaning, as long as it changes the callers to match.
    """
    if is_hlo(text):
        return [(entry, False) for entry in hlo_entries(text)]
    found = []
    for number, module in enumerate(_modules_of(text, label, options), 1):
        called = _called(module)
        for name in _defined(module, text):
            entry = _entry(number, module, name, text)
            found.append((entry, entry.private and name in called))
    return found


def hlo_entries(text: str) -> list[Entry]:
    """Each module of HLO is one program, which loading calls `main`."""
    return [
        Entry(number, "main", (module,), module.start, written=(module,), scope=(section,))
        for number, (module, section) in enumerate(hlo_modules(text), 1)
    ]


def _entry(number: int, module: _Module, name: str, text: str) -> Entry:
    item = module.symbols[name]
    others = [other for other, each in module.symbols.items() if each.kind != "function"]
    part, written = _part(module, [name]), _part(module, [name, *others])
    scope = (*module.scope, Span(item.start, _end_of_code(item, text)))
    return Entry(number, name, part, item.start, item.private, written, scope)


def _modules_of(text: str, label: str, options: LoadOptions) -> list[_Module]:
    groups = outline(text, label, options.max_nesting)
    return [module for group in groups for module in _modules(group, text)]


def _modules(group: list[Item], text: str) -> Iterator[_Module]:
    """Each module that holds more than modules, and the items outside any, in the text's order."""
    aliases: dict[str, list[Item]] = defaultdict(list)
    for item in group:
        if item.kind == "alias" and item.name:
            aliases[item.name].append(item)
    resources = [item for item in group if item.kind == "resources"]

    def shared(position: int) -> list[Span]:
        """Dumps that were joined define the same names, so take the nearest definitions."""
        items = [each[max(0, _count_before(each, position) - 1)] for each in aliases.values()]
        items += resources[_count_before(resources, position) :][:1]
        return [Span(item.start, item.end) for item in items]

    found: list[tuple[int, _Module]] = []
    pending: list[tuple[list[Span], list[Span], list[Item]]] = [([], [], group)]
    while pending:
        frame, outer, items = pending.pop()
        scope = outer + [Span(_end_of_code(item, text), item.end) for item in items]
        for item in items:
            if item.kind == "module" and item.body:
                ends = [Span(item.start, item.body.start), Span(item.body.end, item.end)]
                pending.append((ends, scope, item.children))
                if item.body.end == item.end and is_blank(text[item.body.start : item.end]):
                    cut_off = _Module(ends, {}, scope)  # at its first brace
                    found.append((item.start, cut_off))
        for run in _runs(items, text, split=not frame):
            unnamed = [Span(item.start, item.end) for item in run if not item.name]
            symbols = {item.name: item for item in run if item.name}
            start = run[0].start
            found.append((start, _Module(frame + unnamed + shared(start), symbols, scope)))
    for _, module in sorted(found, key=lambda each: each[0]):
        yield module


def _end_of_code(item: Item, text: str) -> int:
    """An item reaches to the next one, so it ends with the comments above that."""
    if item.body:
        return item.body.end
    end = item.end
    while item.kind == "function" and (brace := text.rfind("}", item.start, end)) >= 0:
        line = max(text.rfind("\n", item.start, brace), item.start)
        if (end := text.find("//", line, brace)) < 0:
            return brace
    return item.start


def _count_before(items: list[Item], position: int) -> int:
    return bisect(items, position, key=lambda item: item.start)


def _runs(items: list[Item], text: str, split: bool) -> list[list[Item]]:
    """A module's own items. With `split`, a name that is defined again starts a new run."""
    runs: list[list[Item]] = []
    names: set[str] = set()
    for item in items:
        if item.kind in ("alias", "resources") or item.body:
            continue
        if item.kind == "other" and is_blank(text[item.start : item.end]):
            continue
        if not runs or (split and item.name and item.name in names):
            runs.append([])
            names.clear()
        # Within a module that is a fault. Without its name the item is kept, for the parser.
        runs[-1].append(Item(item.kind, item.start, item.end) if item.name in names else item)
        if item.name:
            names.add(item.name)
    return runs


def _defined(module: _Module, text: str) -> list[str]:
    """The functions with a body. One without must be private."""
    return [
        name
        for name, item in module.symbols.items()
        if item.kind == "function"
        and (not item.private or text.find("return", item.start, item.end) >= 0)
    ]


def _called(module: _Module) -> set[str]:
    return {use for name, item in module.symbols.items() for use in item.uses if use != name}


def _uncalled(module: _Module, defined: list[str]) -> list[str]:
    """Beside a public `main`, private functions that nothing calls are dead code."""
    called = _called(module)
    uncalled = [name for name in defined if name not in called]
    if "main" in defined and not module.symbols["main"].private:
        return ["main"] + [n for n in uncalled if n != "main" and not module.symbols[n].private]
    return uncalled or defined[:1]  # all call each other, which loading refuses


def _part(module: _Module, roots: list[str]) -> tuple[Span, ...]:
    needed, pending = set(roots), list(roots)
    while pending:
        new = {use for use in module.symbols[pending.pop()].uses if use in module.symbols} - needed
        needed |= new
        pending += new
    items = [module.symbols[name] for name in needed]
    merged: list[Span] = []
    for span in sorted(module.frame + [Span(item.start, item.end) for item in items]):
        if merged and merged[-1].end >= span.start:
            merged[-1] = Span(merged[-1].start, max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return tuple(merged)
