"""Runs an optimizer, and notes what each pattern asks and which of its branches it takes.

This needs JAX and the plugins, so it belongs in a worker.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any
from zlib import crc32

from jaxlib.mlir import ir

from hloeval.evaluator.fuzz.cases import Coverage
from hloeval.evaluator.fuzz.fired_on import Fact
from hloeval.evaluator.fuzz.hints import ProducerQuery
from hloeval.evaluator.fuzz.mutate.features import features
from hloeval.evaluator.fuzz.snapshots import snapshot, snapshots
from hloeval.evaluator.fuzz.targets import OP_NAME
from hloeval.evaluator.optimizers.optimizer import Optimizer, rewritten
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.ir.editing import attributes_of, read_main
from hloeval.ir.graph import CONSTANT, Op, Value
from hloeval.ir.table import short_name
from hloeval.passes.core.patterns import Pass, Pattern
from hloeval.passes.core.recording import recording
from hloeval.passes.outcome import Outcome


def watched(optimizer: Optimizer, text: str) -> tuple[Outcome, dict[str, Coverage]]:
    """An outside optimizer shows only what it changed, and counts as one pattern."""
    load_plugins(optimizer.plugins)
    if optimizer.passes() is None:
        outcome = rewritten(optimizer, text)
        return outcome, {name: _from_outside(text, outcome.text) for name in outcome.fired}
    recorder, tracer = _Recorder(), sys.gettrace()
    try:
        with recording(recorder):
            outcome = rewritten(optimizer, text)
    finally:
        sys.settrace(tracer)
    if names := outcome.fired.keys() & recorder.rewritten.keys():
        main = read_main(text)
        for name in names:
            recorder.coverage_by_pattern[name].features |= features(main, recorder.rewritten[name])
    for name, before, after in recorder.edits:
        coverage, seen = recorder.coverage_by_pattern[name], _from_outside(before, after)
        coverage.features |= seen.features
        coverage.fired_on |= seen.fired_on
    return outcome, dict(recorder.coverage_by_pattern)


def _from_outside(before: str, after: str) -> Coverage:
    old, new = (Counter(map(short_name, OP_NAME.findall(text))) for text in (before, after))
    changes = [*(f"fewer {name}" for name in old - new), *(f"more {name}" for name in new - old)]
    try:
        first, second = read_main(before), read_main(after)
    except (ir.MLIRError, KeyError):  # between two passes, a module need not be one that could run
        return Coverage({*changes})
    gone = snapshots(first) - snapshots(second)
    fired_on = {fact for each in gone for fact in each.facts()}
    return Coverage({*changes, *features(first, (old - new) or old)}, fired_on=fired_on)


class _Recorder:
    def __init__(self) -> None:
        self.coverage_by_pattern: defaultdict[str, Coverage] = defaultdict(Coverage)
        self.rewritten: defaultdict[str, set[str]] = defaultdict(set)
        """For each pattern, the names of the ops that it looked at when it fired."""
        self.edits: list[tuple[str, str, str]] = []
        """Each module pass that fired, with the module before and after."""
        self._name, self._coverage = "", Coverage()
        self._matched: list[Op] = []
        """The op that is being tried, and the producers that the pattern has asked about."""
        self._seen: list[Op] = []
        self._folder: Path | None = None
        self._tracer = sys.gettrace()

    def trying(self, pattern: Pattern, op: Op) -> None:
        self._name, self._coverage = pattern.name, self.coverage_by_pattern[pattern.name]
        self._seen = [op, *(value.op for value in op.operands[:4] if value.op)]
        self._matched = []
        self._note(op)
        self._trace(pattern.function)

    def _note(self, op: Op) -> None:
        is_new = len(self._matched) < 12 and op not in self._matched
        if is_new and not (op.name == CONSTANT or op.is_draft or op.erased):
            attributes_of(op)  # once it is erased, they can no longer be read
            self._matched.append(op)

    def editing(self, own: Pass) -> None:
        self._name, self._coverage = own.name, self.coverage_by_pattern[own.name]
        self._trace(own.edit)

    def edited(self, before: str, after: str | None) -> None:
        if after is not None:
            self.edits.append((self._name, before, after))
        self.tried(False, None)

    def _trace(self, function: object) -> None:
        code = getattr(function, "__code__", None)
        self._folder = _folder(code.co_filename) if code else None
        sys.settrace(self._enter)

    def made_by(self, value: Value, names: Sequence[str]) -> None:
        for user in self._seen[:12]:
            for position, operand in enumerate(user.operands[:4]):
                if operand is value:
                    queries = (
                        ProducerQuery(short_name(user.name), position, short_name(n)) for n in names
                    )
                    self._coverage.queries.update(queries)
        if value.op is not None and value.op.name in names and value.op not in self._seen[:12]:
            self._seen.append(value.op)
        if value.op is not None and value.op.name in names and self._matched:
            self._note(value.op)

    def attribute(self, op: Op, name: str) -> None:
        self._coverage.attributes.add(name)
        if self._matched:
            self._note(op)

    def tried(self, fired: bool, reason: str | None) -> None:
        sys.settrace(self._tracer)
        self._coverage.features.add((fired, reason and re.sub(r"\d+", "", reason)[:40]))
        if reason:
            self._coverage.declines.add(reason)
        if fired:
            self._coverage.fired_on.update(self._facts())
            self.rewritten[self._name].update(short_name(op.name) for op in self._seen)
        self._coverage, self._seen, self._matched = Coverage(), [], []

    def _facts(self) -> Iterator[Fact]:
        for number, op in enumerate(self._matched):
            is_inner = number and op.name == self._matched[0].name
            yield from snapshot(op, f"inner {op.short_name}" if is_inner else op.short_name).facts()

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        """Branch coverage, as pairs of consecutive lines, of the code beside the pattern."""
        file = frame.f_code.co_filename
        if _folder(file) != self._folder:
            return None
        branches, key, last = self._coverage.features, _key(file), 0

        def step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal last
            line = frame.f_lineno if event == "line" else 0
            branches.add((key, last, line))
            last = line
            return step

        return step


@cache
def _folder(file: str) -> Path:
    return Path(file).absolute().parent if not file.startswith("<") else Path(file)


@cache
def _key(file: str) -> int:
    """Alike on every machine of a cluster."""
    return crc32(Path(file).name.encode(errors="replace"))
