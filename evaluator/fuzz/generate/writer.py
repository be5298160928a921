"""Writes a module as text: blocks, ops, regions and calls."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from hloeval.evaluator.fuzz.generate.values import Shape, Value, is_inexact

_NAME = re.compile(r"%\w+")
_EXACT = re.compile(
    "constant|iota|reshape|transpose|broadcast_in_dim|(dynamic_(update_)?)?slice|gather|pad|reverse"
    "|concatenate|select|clamp|maximum|minimum|negate|sort|floor|ceil|sign|real|imag|complex"
)


@dataclass
class Block:
    lines: list[str] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)

    def text(self) -> str:
        return "".join(f"  {line}\n" for op in self.lines for line in op.splitlines())


class Writer:
    def __init__(self) -> None:
        self.arguments: list[Value] = []
        self.blocks = [Block()]
        self._functions: list[str] = []
        self._names = 0
        self._forgotten: set[Value] | None = None

    def fresh(self, shape: Shape, element: str, rounded: bool = False) -> Value:
        self._names += 1
        return Value(f"%v{self._names}", shape, element, rounded and is_inexact(element))

    @property
    def is_crowded(self) -> bool:
        """Time to stop adding: a large module is slow to check, and slower to shrink."""
        return self._names > 45

    def like(self, value: Value) -> Value:
        return self.fresh(value.shape, value.element, value.rounded)

    def argument(self, shape: Shape, element: str) -> Value:
        self.arguments.append(Value(f"%arg{len(self.arguments)}", shape, element))
        return self.arguments[-1]

    def visible(self) -> list[Value]:
        """The newest first."""
        return [*self.arguments, *(value for block in self.blocks for value in block.values)][::-1]

    def recent(self) -> list[Value]:
        """The visible values that an op may take as a further operand."""
        hidden = set() if self._forgotten is None else self._forgotten.union(self.arguments)
        return [value for value in self.visible() if value not in hidden]

    @contextmanager
    def forgetting(self) -> Iterator[None]:
        """Within this, what came before is not recent, so that repeated code comes out alike."""
        before, self._forgotten = self._forgotten, set(self.visible())
        yield
        self._forgotten = before

    def emit(self, results: Sequence[Value], text: str) -> None:
        self.blocks[-1].lines.append(f"{names(results)} = {text}")
        self.blocks[-1].values.extend(results)

    def op(
        self,
        name: str,
        *operands: Value,
        syntax: str = "",
        shape: Shape | None = None,
        element: str | None = None,
    ) -> Value:
        """An op with one result, typed like its last operand unless told otherwise."""
        result = self.fresh(
            operands[-1].shape if shape is None else shape,
            element or operands[-1].element,
            any(operand.rounded for operand in operands) or not _EXACT.fullmatch(name),
        )
        plain = not syntax and all(operand.type == result.type for operand in operands)
        type_ = result.type if plain or not operands else signature(operands, [result])
        listed = (syntax or "{}").replace("{}", names(operands))
        self.emit([result], f"stablehlo.{name} {listed} : {type_}")
        return result

    def generic(
        self,
        name: str,
        operands: Sequence[Value],
        results: Sequence[Value],
        attributes: str = "",
        regions: Sequence[str] = (),
    ) -> Value:
        """An op in the generic form. Returns its first result."""
        parts = [f'"{name if "." in name else "stablehlo." + name}"({names(operands)})']
        parts += [f"({', '.join(regions)})"] if regions else []
        parts += [f"{{{attributes}}}"] if attributes else []
        self.emit(results, f"{' '.join(parts)} : {signature(operands, results)}")
        return results[0]

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        self.blocks.append(block)
        yield block
        self.blocks.pop()

    @contextmanager
    def at_depth(self, depth: int) -> Iterator[None]:
        """Write to an enclosing block, ahead of the op whose region is open."""
        open_blocks, self.blocks = self.blocks, self.blocks[: depth + 1]
        yield
        self.blocks = open_blocks

    def region(self, parameters: Sequence[Value], body: Callable[..., Sequence[Value]]) -> str:
        with self.inside(Block()) as block:
            block.lines.append(returning("stablehlo.return", body(*parameters)))
        header = f"^bb0({declared(parameters)}):\n" if parameters else ""
        return "{\n" + header + block.text() + "}"

    def captured(self, block: Block, results: Sequence[Value] = ()) -> list[Value]:
        """The values from outside that a closed block uses."""
        used = set(_NAME.findall(block.text() + names(results)))
        return [value for value in self.visible()[::-1] if value.name in used]

    def call(self, block: Block, returned: Sequence[Value], attributes: str = "") -> list[Value]:
        """Make a closed block a private function, as JAX does, and call it."""
        parameters, name = self.captured(block, returned), f"@part{len(self._functions)}"
        self._functions.append(_function(f"private {name}", parameters, block, returned))
        results = [self.like(value) for value in returned]
        head = f"func.call {name}({names(parameters)})" + (attributes and f" {{{attributes}}}")
        self.emit(results, f"{head} : {signature(parameters, results)}")
        return results

    def module(self, results: Sequence[Value]) -> str:
        main = _function("@main", self.arguments, self.blocks[0], results)
        return "module {\n" + Block([main, *self._functions]).text() + "}\n"


def names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


def declared(values: Sequence[Value]) -> str:
    return ", ".join(f"{value.name}: {value.type}" for value in values)


def signature(operands: Sequence[Value], results: Sequence[Value]) -> str:
    return f"({types(operands)}) -> " + (
        results[0].type if len(results) == 1 else f"({types(results)})"
    )


def returning(op: str, values: Sequence[Value]) -> str:
    return f"{op} {names(values)} : {types(values)}"


def renamed(text: str, new_names: dict[str, str]) -> str:
    return _NAME.sub(lambda match: new_names.get(match[0], match[0]), text)


def array(numbers: Sequence[int]) -> str:
    return f"array<i64: {', '.join(map(str, numbers))}>" if numbers else "array<i64>"


def _function(name: str, parameters: list[Value], body: Block, results: Sequence[Value]) -> str:
    text = Block([*body.lines, returning("return", results)]).text()
    return f"func.func {name}({declared(parameters)}) -> ({types(results)}) {{\n{text}}}"
