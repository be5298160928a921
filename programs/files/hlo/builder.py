"""Builds a computation of HLO, an instruction at a time."""

from collections.abc import Iterator, Mapping, Sequence

from hloeval.programs.files.hlo.syntax import (
    ArrayShape,
    Computation,
    Instruction,
    array_shape,
    arrays_in,
    braced,
    elements_of,
)

_LEFT_OVER = frozenset(
    {"tuple", "get-tuple-element", "broadcast", "constant"}
    | {"select", "compare", "xor", "bitcast-convert"}
)
"""The ops that lowering may leave unused."""


class Builder:
    """A value is the name of its instruction. `numbers` keeps the names of a module apart."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self.instructions: dict[str, Instruction] = {}

    def add(
        self,
        opcode: str,
        shape: str,
        operands: Sequence[str] = (),
        attributes: Mapping[str, str] | None = None,
        literal: str = "",
    ) -> str:
        name = f"%v.{next(self._numbers)}"
        instruction = Instruction(name, shape, opcode, operands, attributes or {}, literal)
        self.instructions[name] = instruction
        return name

    def finish(self, name: str, root: str) -> Computation:
        """Without what lowering has left unused."""
        used, kept = {root}, []
        for each in reversed(self.instructions.values()):
            if each.name in used or each.opcode not in _LEFT_OVER:
                used.update(each.operands)
                kept.append(each)
        return Computation(name, {each.name: each for each in reversed(kept)}, root)

    def shape(self, value: str) -> str:
        return self.instructions[value].shape

    def array(self, value: str) -> ArrayShape:
        return arrays_in(self.shape(value))[0]

    def tuple(self, elements: Sequence[str]) -> str:
        return self.add("tuple", f"({', '.join(map(self.shape, elements))})", elements)

    def element(self, whole: str, index: int, shape: str) -> str:
        source = self.instructions[whole]
        if source.opcode == "tuple" and index < len(source.operands):
            return source.operands[index]
        return self.add("get-tuple-element", shape, [whole], {"index": str(index)})

    def leaves(self, value: str) -> list[str]:
        """The arrays of a tuple, however it is nested."""
        if not (shape := self.shape(value)).startswith("("):
            return [value]
        elements = (self.element(value, *pair) for pair in enumerate(elements_of(shape)))
        return [leaf for element in elements for leaf in self.leaves(element)]

    def nested(self, shape: str, leaves: Iterator[str]) -> str:
        if not shape.startswith("("):
            return next(leaves)
        return self.tuple([self.nested(each, leaves) for each in elements_of(shape)])

    def splat(self, literal: str, element: str, sizes: Sequence[int] = ()) -> str:
        scalar = self.add("constant", f"{element}[]", literal=literal)
        if not sizes:
            return scalar
        return self.add("broadcast", array_shape(element, sizes), [scalar], {"dimensions": "{}"})

    def zeros(self, element: str, sizes: Sequence[int] = ()) -> str:
        literal = {"pred": "false", "c64": "(0, 0)", "c128": "(0, 0)"}.get(element, "0")
        return self.splat(literal, element, sizes)

    def reshape(self, value: str, sizes: Sequence[int]) -> str:
        source = self.array(value)
        if list(source.sizes) == list(sizes):
            return value
        return self.add("reshape", array_shape(source.element, sizes), [value])

    def transpose(self, value: str, order: Sequence[int]) -> str:
        if list(order) == sorted(order):
            return value
        source = self.array(value)
        shape = array_shape(source.element, [source.sizes[k] for k in order])
        return self.add("transpose", shape, [value], {"dimensions": braced(order)})

    def resize(self, value: str, sizes: Sequence[int]) -> str:
        """Each dimension is cut, or padded with zeros, at its end."""
        source = self.array(value)
        if list(source.sizes) == list(sizes):
            return value
        shape = array_shape(source.element, sizes)
        growth = [new - old for old, new in zip(source.sizes, sizes, strict=True)]
        if max(growth) <= 0:
            return self.add("slice", shape, [value], {"slice": braced(f"[0:{n}]" for n in sizes)})
        padding = "x".join(f"0_{n}" for n in growth)
        return self.add("pad", shape, [value, self.zeros(source.element)], {"padding": padding})
