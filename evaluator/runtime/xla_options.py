"""XLA's options as plain data. Imports no JAX."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

XlaValue: TypeAlias = str | bool | int | float
XlaOptions: TypeAlias = tuple[tuple[str, XlaValue], ...]
"""The items of `compiler_options` of `jax.jit`, sorted by name."""
DISABLED = "xla_disable_hlo_passes"
PASS_LISTS = (DISABLED, "xla_enable_hlo_passes_only")


@dataclass(frozen=True)
class Compiler:
    """Which XLA compiles a module, and how it is set."""

    options: XlaOptions = ()
    flags: tuple[tuple[str, str], ...] = ()
    """Added to XLA_FLAGS, which a process reads only once."""
    python: str | None = None
    """The interpreter of another environment, whose jaxlib it is."""

    @property
    def needs_process(self) -> bool:
        return bool(self.flags) or self.python is not None


def inherited_flags() -> str:
    """XLA_FLAGS, or the content of the file that it names."""
    flags = os.environ.get("XLA_FLAGS", "").strip()
    with suppress(OSError):
        return flags if flags.startswith("-") else Path(flags).read_text()
    return flags


def passes_in(value: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, value.split(",")))))


def without_passes(compiler: Compiler, passes: Sequence[str]) -> Compiler:
    """With these off too. The option replaces the list in XLA_FLAGS, so it repeats that list."""
    options = dict(compiler.options)
    inherited = re.findall(rf"--{DISABLED}=['\"]?([^\s'\"]*)", inherited_flags())
    lists = [*inherited, str(options.get(DISABLED, "")), *passes]
    options[DISABLED] = ",".join(passes_in(",".join(lists)))
    return replace(compiler, options=tuple(sorted(options.items())))
