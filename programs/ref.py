"""Where a program is, and how to read it. Plain data. Imports no JAX."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from hloeval.common.assumptions import Assumption
from hloeval.programs.domains import DomainRule
from hloeval.programs.subject import Mode

GIB = 2**30


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class LoadOptions:
    entry: str | None = None
    """--entry: the function to run."""
    shapes: tuple[str, ...] = ()
    """--shape: sizes for dynamic arguments, in order (`4x8`) or by position (`1=4x8`)."""
    dynamic_sizes: tuple[int, ...] = ()
    """For a dynamic argument that --shape leaves open: a size for each axis, repeated as needed."""
    max_file_bytes: int = 2 * GIB
    """--max-file-bytes"""
    max_nesting: int = 500
    """--max-nesting: how deep brackets, and calls, may nest."""
    max_tensor_bytes: int = 8 * GIB
    """--max-tensor-bytes: the largest single tensor."""
    backend: str = "cpu"
    """What JAX lowers for, whose custom calls are known, and what a `jax.export` file gives."""
    runnable: bool = True
    """Turn `check.*` calls into `Subject.expected`. `opt` keeps them."""
    lifts_inputs: bool = True
    """Also turn such a test's constants into arguments. Two files may not have the same ones."""
    lifts_weights: bool = False
    """In a huge file, turn the large constants into arguments with fixed values."""
    locations: bool = False
    """Keep in `Subject.text` where each op came from, for remarks."""


@dataclass(frozen=True)
class ProgramRef:
    name: str
    """Unique among the programs that one call of `find` returns."""
    kind: Literal["registered", "python", "module"]
    """Built in or from a plugin; in a Python file; or StableHLO."""
    path: Path | None = None
    """None for registered programs and standard input."""
    entry: str | None = None
    """The registered name, the Python name, or the function of the module."""
    part: tuple[Span, ...] | None = None
    """The pieces of the file's decoded text that the program needs; None for all of it."""
    data: bytes | None = None
    """The file's content, where `path` cannot be read again."""
    error: str | None = None
    """Why the program cannot be loaded, if that is known already; `load` raises it."""
    file_name: str = ""
    """What `opt --out-dir` calls the result."""
    family: str = "files"
    summary: str = ""
    passes: tuple[str, ...] = ()
    """The passes that the program concerns."""
    modes: tuple[Mode, ...] = ("primal",)
    size: int | None = None
    """The size that `load` takes by default; None if the program has only one."""
    sizes: tuple[int, ...] = ()
    """The sizes worth sweeping."""
    short_name: str | None = None
    """The name that it shares with other programs, if `name` had to tell it from them."""
    line: int | None = None
    """Where its function starts."""
    private: bool = False
    written: tuple[Span, ...] | None = None
    """The pieces of the file that an outside optimizer gets. None if it gets the loaded module."""
    assume: frozenset[Assumption] = frozenset()
    domains: tuple[DomainRule, ...] = ()
    """Like `assume`, from comments in the file and from the configuration."""

    @property
    def label(self) -> str:
        """What messages call the program's file."""
        return str(self.path) if self.path else "stdin" if self.data is not None else self.name

    def portable(self) -> "ProgramRef":
        """The same program, loadable on a machine that lacks its file."""
        if self.path is None or self.data is not None or self.error is not None:
            return self
        return replace(self, data=self.path.read_bytes())
