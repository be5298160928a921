"""HLO as XLA prints it, an instruction a line, split into its parts and joined again."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from hloeval.programs.files.lexical import STRING

_COMPUTATION = re.compile(r"^(ENTRY )?(%[\w.\-]++) .*\{\n((?:[^}].*+\n)*+)\}", re.MULTILINE)
_NEXT_INSTRUCTION = re.compile(r"\n(?=  (?:ROOT )?%[\w.\-]++ = )")
_INSTRUCTION = re.compile(
    r"  (ROOT )?(%[\w.\-]++) = (.+?) ([a-z][\w\-]*+)\(((?:[^)]++|\)(?!, [\w\-]++=|\Z))*+)\)(.*)",
    re.DOTALL,
)
NAME = re.compile(r"%[\w.\-]++")
_ATTRIBUTE_TOKEN = re.compile(rf"{STRING}|[(\[{{]|[)\]}}]|, ?([\w\-]++)=")
_ARRAY = re.compile(r"(\w++)\[([^\]]*+)\](?:\{([\d,]*+)(?::([^}]*+))?\})?")
_DEVICE_COUNTS = ("replica_count", "num_partitions")
_LAYOUT = re.compile(r"(?<=\])\{([\d,]*+)[^}]*+\}")


@dataclass(slots=True)
class Instruction:
    name: str
    shape: str
    opcode: str
    operands: Sequence[str] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    literal: str = ""
    """A constant's value, or a parameter's number."""

    def __str__(self) -> str:
        inside = self.literal or ", ".join(self.operands)
        attributes = "".join([f", {key}={value}" for key, value in self.attributes.items()])
        return f"{self.name} = {self.shape} {self.opcode}({inside}){attributes}"


@dataclass
class Computation:
    name: str
    instructions: dict[str, Instruction]
    """Each after its operands."""
    root: str

    def __str__(self) -> str:
        lines = [
            f"ROOT {each}" if name == self.root else str(each)
            for name, each in self.instructions.items()
        ]
        return "\n".join([f"{self.name} {{", *lines, "}"])


@dataclass
class Module:
    name: str
    device_counts: Mapping[str, str]
    computations: dict[str, Computation]
    """Each after those that it calls."""
    entry: str

    def __str__(self) -> str:
        header = "".join(f", {key}={value}" for key, value in self.device_counts.items())
        computations = (
            f"ENTRY {each}" if name == self.entry else str(each)
            for name, each in self.computations.items()
        )
        return "\n".join([f"HloModule {self.name}{header}", *computations])


@dataclass(frozen=True)
class ArrayShape:
    element: str
    sizes: tuple[int, ...]
    """A dynamic size counts as its bound."""
    major_to_minor: tuple[int, ...]
    details: str
    """The rest of the layout, such as tiles and the memory space."""

    @property
    def count(self) -> int:
        return math.prod(self.sizes)


def read_header(line: str) -> Module:
    """A module without computations. Of its attributes only the numbers of devices are kept: the
    others say how to compile it, and differ from version to version."""
    name, comma, rest = line.strip().removeprefix("HloModule ").partition(",")
    attributes = _attributes(comma + rest)
    return Module(name, {k: attributes[k] for k in _DEVICE_COUNTS if k in attributes}, {}, "")


def read_module(text: str) -> Module:
    module = read_header(text.partition("\n")[0])
    for found in _COMPUTATION.finditer(text):
        module.computations[found[2]] = _computation(found[2], found[3].rstrip("\n"))
        if found[1]:
            module.entry = found[2]
    return module


def _computation(name: str, text: str) -> Computation:
    computation = Computation(name, {}, "")
    for line in _NEXT_INSTRUCTION.split(text):
        found = _INSTRUCTION.fullmatch(line)
        assert found, f"XLA printed {line[:200]!r} as an instruction"
        root, result, shape, opcode, inside, rest = found.groups()
        operands, literal = (
            ([], inside) if opcode in ("constant", "parameter") else (NAME.findall(inside), "")
        )
        instruction = Instruction(result, shape, opcode, operands, _attributes(rest), literal)
        computation.instructions[result] = instruction
        if root:
            computation.root = result
    return computation


@lru_cache(maxsize=4096)
def _attributes(text: str) -> Mapping[str, str]:
    """Of `, key=value, key=value`."""
    depth, keys = 0, []
    for token in _ATTRIBUTE_TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[1] and not depth:
            keys.append(token)
    ends = [*(key.start() for key in keys[1:]), len(text)]
    return {key[1]: text[key.end() : end] for key, end in zip(keys, ends, strict=False)}


def elements_of(whole: str) -> list[str]:
    """Of a tuple's shape or value."""
    inside = re.sub(r"/\*.*?\*/", "", whole).strip()[1:-1]
    depth, commas = 0, [-1]
    for token in re.finditer(r"[()\[\]{},]", inside):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "," and not depth:
            commas.append(token.start())
    elements = (inside[start + 1 : end].strip() for start, end in pairwise([*commas, len(inside)]))
    return [element for element in elements if element]


def arrays_in(shape: str) -> list[ArrayShape]:
    """The array itself, or the leaves of a tuple."""
    arrays = []
    for element, dimensions, layout, details in _ARRAY.findall(shape):
        sizes = integers(dimensions)
        order = integers(layout)[::-1] or tuple(range(len(sizes)))
        arrays.append(ArrayShape(element, sizes, order, details))
    return arrays


@lru_cache(maxsize=4096)
def without_layouts(shape: str) -> str:
    return _LAYOUT.sub("", shape)


def without_tiles(shape: str) -> str:
    """Of each layout, only the order of the dimensions stays."""
    return _LAYOUT.sub(r"{\1}", shape)


def array_shape(element: str, sizes: Iterable[int]) -> str:
    return f"{element}[{','.join(map(str, sizes))}]"


def integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def braced(items: Iterable[object]) -> str:
    return f"{{{','.join(map(str, items))}}}"
