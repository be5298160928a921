"""The passes of a git ref, run from a temporary checkout. The user's tree and index stay as is.

They run through `evaluate opt`, the one interface that every version of hloeval shares: the
repository may be hloeval's own.
"""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.gate.saved import Earlier
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.context import git
from hloeval.evaluator.results.store import read_results
from hloeval.evaluator.runtime.inside import stage, temporary_folder
from hloeval.evaluator.runtime.worker import Worker

# The modules are loaded already, so the tree's configuration must not sweep, refuse or tune them.
_AS_THEY_ARE = (
    *("--entry=main", "--mode=primal", "--tune=false"),
    *("--max-file-bytes=1024T", "--max-tensor-bytes=1024T", "--max-nesting=1000000"),
)


class CannotRun(Exception):
    """The passes of a tree do not run at all, as when it predates them."""


@dataclass(frozen=True)
class Tree:
    """The repository at `root`, as the folder `copy` holds it."""

    ref: str
    root: Path
    copy: Path
    commit: str | None = None

    def rewrite(
        self, worker: Worker, optimizer: Optimizer, texts: Sequence[str], backend: str, jobs: int
    ) -> list[Earlier | None]:
        """What this tree's passes make of each module; None where they fail."""
        with tempfile.TemporaryDirectory(prefix="hloeval-") as scratch:
            given, made, records = (Path(scratch, name) for name in ("in", "out", "records.json"))
            given.mkdir()
            names = [f"{index:06}" for index in range(len(texts))]
            for name, text in zip(names, texts, strict=True):
                (given / f"{name}.mlir").write_text(text, encoding="utf-8")
            words = [
                *(sys.executable, "-P", "-m", "hloeval", "opt", str(given), *_AS_THEY_ARE),
                *(f"--out-dir={made}", f"--json={records}", f"--jobs={jobs}"),
                f"--backend={backend}",
                *(f"--timeout={worker.limits.timeout}", f"--max-memory={worker.limits.memory}"),
                *self._flags(optimizer),
            ]
            here = self._moved(Path.cwd()) or self.copy
            complaint = worker.call(_run, words, here, self._python_path())
            if not records.exists():
                raise CannotRun(complaint.strip().rpartition("\n")[2].removeprefix("evaluate: "))
            return [
                Earlier(
                    (made / f"{result.program}.mlir").read_text(encoding="utf-8"),
                    result.rewrites,
                    result.applied,
                    sum(run.seconds for run in result.passes),
                    result.fired,
                )
                if result.equivalence != "error"
                else None
                for result in read_results(records).results
            ]

    def check_command(self, optimizer: Optimizer) -> None:
        """Raise UserError now if this tree lacks a file that --opt-cmd names."""
        self._flags(optimizer)

    def _flags(self, optimizer: Optimizer) -> list[str]:
        plugins = filter(None, map(self._moved, optimizer.plugins))
        return [*optimizer.flags(self._word), *(f"--plugin={path}" for path in plugins)]

    def _word(self, word: str) -> str:
        flag, equals, name = word.rpartition("=") if word.startswith("-") else ("", "", word)
        if not os.path.isfile(name):  # noqa: PTH113 (any word, however long)
            return word
        path = Path(name).absolute()
        in_environment = any((folder / "pyvenv.cfg").exists() for folder in path.parents)
        if moved := path if in_environment else self._moved(path):
            return f"{flag}{equals}{moved}"
        raise UserError(
            f"--opt-cmd uses {name}, which {self.ref} does not hold, so it cannot run as it was. "
            "Build the old version, run `evaluate gate --save DIR` with it, and use --baseline DIR."
        )

    def _moved(self, path: Path) -> Path | None:
        """Where this tree has a path; None if it lacks it. What is outside it stays in place."""
        path = path.parent.resolve() / path.name
        if not path.is_relative_to(self.root):
            return path
        moved = self.copy / path.relative_to(self.root)
        return moved if moved.exists() else None

    def _python_path(self) -> str:
        """Packages that are installed from the repository come from this tree instead."""
        folders = [Path(entry).absolute() for entry in sys.path if entry]
        for point in entry_points(group="hloeval.plugins"):
            if (spec := find_spec(point.module.partition(".")[0])) and spec.origin:
                folders.append(Path(spec.origin).parents[bool(spec.submodule_search_locations)])
        moved = [self._moved(folder) for folder in folders]
        ours = [str(folder) for folder in moved if folder and folder.is_relative_to(self.copy)]
        inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        return os.pathsep.join(ours + [str(Path(entry).absolute()) for entry in inherited if entry])


def _run(words: list[str], folder: Path, python_path: str) -> str:
    """In a worker, so that it ends with the command. It keeps the time limits itself."""
    with stage("running the baseline's passes", timeout=math.inf), temporary_folder() as scratch:
        return subprocess.run(
            words,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": python_path, "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        ).stderr


@contextmanager
def checked_out(ref: str) -> Iterator[Tree]:
    root = git("rev-parse", "--show-toplevel")
    if root is None:
        raise UserError(f"--baseline {ref}: no such folder, and this is not a git repository.")
    commit = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None:
        raise UserError(
            f"--baseline {ref}: no such folder or git ref. In a shallow clone, fetch it first."
        )
    with tempfile.TemporaryDirectory(prefix="hloeval-") as scratch:
        copy = Path(scratch).resolve() / "tree"
        copy.mkdir()
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        everything = ("--all", "--ignore-skip-worktree-bits", f"--prefix={copy}/")
        for arguments in (("read-tree", commit), ("checkout-index", *everything)):
            if git("-C", root, *arguments, environment=index) is None:
                raise UserError(f"--baseline {ref}: git could not check {commit} out.")
        yield Tree(ref, Path(root).resolve(), copy, commit)
