"""What `evaluate list` shows, as plain data. `inventory` runs in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from hloeval.programs.ref import ProgramRef


@dataclass(frozen=True)
class PassEntry:
    name: str
    summary: str
    aliases: tuple[str, ...]
    patterns: dict[str, str]
    """Each with its summary."""
    options: dict[str, str]
    """Each with its default, as a pipeline spells it."""


@dataclass(frozen=True)
class Inventory:
    passes: tuple[PassEntry, ...]
    pipelines: dict[str, tuple[str, ...]]
    programs: tuple[ProgramRef, ...]


def inventory(plugins: Sequence[Path]) -> Inventory:
    from hloeval.evaluator.optimizers.plugins import load_plugins
    from hloeval.passes import registry
    from hloeval.programs.find import registered

    load_plugins(plugins)
    passes = tuple(
        PassEntry(
            found.name,
            found.summary,
            found.aliases,
            {pattern.name: pattern.summary for pattern in found.patterns},
            {option.name: _spelt(option.default) for option in fields(found.options)},
        )
        for found in registry.passes()
    )
    return Inventory(passes, registry.pipelines(), tuple(registered()))


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
