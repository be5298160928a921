"""Remembers the verdict on each pair. An entry that cannot be read or written is judged again."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import msgspec

from hloeval.common.errors import UserError
from hloeval.evaluator.audit.pairing import Case
from hloeval.evaluator.results.context import cache_folder, hardware, versions
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.results.store import encode
from hloeval.evaluator.task.resume import met_a_limit

_PACKAGES = ("hloeval.common", "hloeval.evaluator", "hloeval.programs")


class Cache:
    def __init__(self) -> None:
        self._folder = cache_folder() / "audit"
        self._setting = repr((versions(), hardware(), _own_code()))
        self.hits: list[str] = []
        """The programs whose verdicts came from here."""

    def load(self, case: Case) -> Result | None:
        with suppress(OSError, msgspec.DecodeError):
            stored = msgspec.json.decode(self._path(case).read_bytes(), type=Result)
            self.hits.append(stored.program)
            now = case.result  # an edit above the function moves it, and changes no verdict
            return replace(stored, file=now.file, line=now.line, passes=now.passes)
        return None

    def store(self, case: Case, result: Result) -> None:
        """A check that a limit or a fault of ours cut short may end otherwise the next time."""
        is_cut_short = met_a_limit(result) or result.fault == "run"
        if case.candidate is None or not is_cut_short:
            with suppress(OSError, UserError):
                write_file(self._path(case), encode(result))

    def _path(self, case: Case) -> Path:
        assert case.subject is not None
        subject, job = case.subject, case.job
        check = replace(job.method.check, assume=frozenset())  # a set prints in any order
        key = (
            self._setting,
            (subject.text, subject.domains, subject.notices, case.candidate),
            [(each.value.tobytes(), each.check, each.tolerance) for each in subject.expected],
            (job.key, job.optimizer.steps, job.method.failures, case.result.message),
            (check, case.result.assumed),
        )
        digest = hashlib.sha256(repr(key).encode(errors="backslashreplace")).hexdigest()
        return self._folder / f"{digest}.json"


def _own_code() -> str:
    """A checkout changes under one version."""
    digest = hashlib.sha256()
    for spec in filter(None, map(find_spec, _PACKAGES)):
        for folder in spec.submodule_search_locations or ():
            for path in sorted(Path(folder).rglob("*.py")):
                digest.update(path.read_bytes())
    return digest.hexdigest()
