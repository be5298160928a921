"""A folder that holds all that a failure needs to be replayed. Imports no JAX."""

import re
import shlex
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from hloeval.evaluator.equivalence.npz import encode_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Witness
from hloeval.evaluator.optimizers.command import Command
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.sources import with_local_imports
from hloeval.evaluator.results.files import decode_versioned, read_file, write_file
from hloeval.evaluator.results.records import Assumption, plain_ir
from hloeval.passes.settings import Settings

FORMAT = 1
MANIFEST, BASELINE, CANDIDATE, INPUTS = (
    "failure.json",
    "baseline.mlir",
    "candidate.mlir",
    "inputs.npz",
)


@dataclass(frozen=True)
class StoredOptimizer:
    pipeline: str = "default"
    plugins: tuple[str, ...] = ()
    """Copies within the folder; else paths from the working directory."""
    opt_cmd: str | None = None
    force: bool = False
    disable: tuple[str, ...] = ()
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """Users keep these files: within one format version, only add fields, each with a default."""

    format: int
    program: str
    failure: str
    command: str
    backend: str = "cpu"
    seed: int = 0
    rtol: float | None = None
    atol: float | None = None
    ulp: float | None = None
    strict_fp: bool = False
    made_by: StoredOptimizer | None = None
    """None if the candidate was given."""
    assume: tuple[Assumption, ...] = ()

    def check_options(self, folder: Path) -> CheckOptions:
        tolerances = self.rtol, self.atol, self.ulp
        options = CheckOptions(
            self.seed, self.backend, *tolerances, self.strict_fp, folder / INPUTS
        )
        return replace(options, assume=frozenset(self.assume))

    def optimizer(self, folder: Path = Path()) -> Optimizer | None:
        if (stored := self.made_by) is None:
            return None
        settings = Settings(stored.force, self.strict_fp, frozenset(stored.disable), stored.options)
        plugins = tuple(folder / p if (folder / p).exists() else Path(p) for p in stored.plugins)
        settings = replace(settings, choices=stored.choices)
        made = Command.parse(stored.opt_cmd) if stored.opt_cmd else Passes(stored.pipeline)
        optimizer = replace(made, settings=settings, plugins=plugins)
        return optimizer.on(self.backend, frozenset(self.assume))


def folder_for(parent: Path, program: str, baseline: str, candidate: str) -> Path:
    """The same failure gets the same folder each time, and no other failure gets it."""
    digest = sha256(f"{baseline}\0{candidate}".encode(errors="replace")).hexdigest()[:8]
    return parent / f"{re.sub(r'[^A-Za-z0-9_]+', '_', program)[:80]}-{digest}"


def write_reproducer(
    folder: Path,
    program: str,
    texts: tuple[str, str],
    witness: Witness,
    options: CheckOptions,
    optimizer: Optimizer | None,
) -> str:
    """Returns the command that replays the failure."""
    command = replay_command(folder, options)
    names = ("backend", "seed", "rtol", "atol", "ulp", "strict_fp")
    manifest = Manifest(
        FORMAT,
        program,
        str(witness),
        command,
        **{name: getattr(options, name) for name in names},
        made_by=_stored(optimizer, folder) if optimizer else None,
        assume=tuple(sorted(options.assume)),
    )
    write_file(folder / BASELINE, plain_ir(texts[0]))
    write_file(folder / CANDIDATE, plain_ir(texts[1]))
    write_file(folder / INPUTS, encode_inputs(witness.inputs))
    write_file(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return command


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    return decode_versioned(read_file(path), path, Manifest, "the record of a failure", FORMAT)


def _copied(plugins: tuple[Path, ...], folder: Path) -> tuple[str, ...]:
    """Copy each with the neighbours that it imports, so that the folder works anywhere."""
    homes: dict[Path, Path] = {}
    names = []
    for plugin in map(Path.resolve, plugins):
        home = homes.setdefault(plugin.parent, Path(f"plugins{len(homes) + 1 if homes else ''}"))
        for file in with_local_imports(plugin):
            write_file(folder / home / file.relative_to(plugin.parent), read_file(file))
        names.append(str(home / plugin.name))
    return tuple(names)


def _stored(optimizer: Optimizer, folder: Path) -> StoredOptimizer | None:
    """None for several steps, which no command line can say."""
    settings, line = optimizer.settings, optimizer.command_line()
    if line is None and not isinstance(optimizer, Passes):
        return None
    return StoredOptimizer(
        StoredOptimizer.pipeline if line else optimizer.label,
        _copied(optimizer.plugins, folder),
        line,
        settings.force,
        tuple(sorted(settings.disabled)),
        {name: dict(values) for name, values in settings.options.items()},
        dict(settings.choices),
    )


def replay_command(folder: Path, options: CheckOptions, name: str = "diff") -> str:
    folder = folder.absolute() if str(folder).startswith("-") else folder
    modules = [folder / BASELINE, folder / CANDIDATE] if name == "diff" else [folder / BASELINE]
    words = ["evaluate", name, *modules, "--inputs", folder / INPUTS]
    words += ["--no-timing"] * (name == "diff")
    for flag in ("backend", "seed", "rtol", "atol", "ulp"):
        if (value := getattr(options, flag)) != getattr(CheckOptions, flag):
            words += [f"--{flag}", str(value)]
    words += [word for each in sorted(options.assume) for word in ("--assume", each)]
    return shlex.join([*map(str, words), *["--strict-fp"] * options.strict_fp])
