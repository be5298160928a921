"""Runs an optimizer, and notes what each pattern asks and which of its branches it takes.

This needs JAX and the plugins, so it belongs in a worker.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any
from zlib import crc32

from hloeval.evaluator.fuzz.cases import Coverage, FuzzTarget
from hloeval.evaluator.fuzz.hints import Hints, ProducerQuery
from hloeval.evaluator.fuzz.mutate.features import features
from hloeval.evaluator.optimizers.optimizer import Optimizer, rewritten
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.ir.context import context_for
from hloeval.ir.editing import read_main
from hloeval.ir.graph import Op, Value
from hloeval.ir.table import short_name
from hloeval.passes.core.patterns import Pass, Pattern
from hloeval.passes.core.recording import recording
from hloeval.passes.outcome import Outcome
from hloeval.passes.rules.instances import rules_of

_OP_NAME = re.compile(r"(?:stablehlo|chlo)\.\w+")


def patterns_of(optimizer: Optimizer) -> list[Pattern]:
    """Those that could fire."""
    load_plugins(optimizer.plugins)
    patterns = pipeline.patterns if (pipeline := optimizer.passes()) else ()
    return [each for each in patterns if each.name not in optimizer.settings.disabled]


def targets_of(optimizer: Optimizer) -> list[FuzzTarget]:
    targets, lowering = [], _unforced_lowerings(optimizer)
    for pattern in patterns_of(optimizer):
        literals = list(_literals(pattern.function, 2))
        names = (each for each in literals if isinstance(each, str) and _OP_NAME.fullmatch(each))
        hints = Hints(
            roots=tuple(sorted(map(short_name, pattern.op_names))),
            mentioned=tuple(sorted(set(map(short_name, filter(_exists, names))))),
            numbers=tuple(sorted({n for n in literals if type(n) in (int, float) and n == n})),
        )
        is_rule = bool(rules_of(pattern))
        targets.append(
            FuzzTarget(pattern.name, hints, is_rule, pattern.assumes, lowering.get(pattern))
        )
    return targets


def _unforced_lowerings(optimizer: Optimizer) -> dict[Pattern, str]:
    """The patterns that still go by cost under --force, each with the name of its pass."""
    load_plugins(optimizer.plugins)
    if (pipeline := optimizer.passes()) is None or not optimizer.settings.force:
        return {}
    stages = [each.passes for each in pipeline.stages if len(each.passes) > 1 and not each.given]
    lowerings = [own for passes in stages for own in passes if own.is_lowering]
    return {pattern: own.name for own in lowerings for pattern in own.patterns}


def _exists(name: str) -> bool:
    return bool(context_for("").is_registered_operation(name))


def _literals(source: Any, depth: int, names: dict[str, Any] | None = None) -> Iterator[Any]:
    """The constants in a function, and in the globals and the helpers that it names."""
    if isinstance(source, tuple | list | set | frozenset | dict):
        for item in source:
            yield from _literals(item, 0, names)
    elif isinstance(source, CodeType) and names is not None:
        for item in source.co_consts:
            yield from _literals(item, depth, names)
        for item in (names.get(name) for name in source.co_names) if depth else ():
            if getattr(item, "__globals__", names) is names:
                yield from _literals(item, depth - 1, names)
    elif hasattr(source, "__code__") and hasattr(source, "__globals__"):
        yield from _literals(source.__code__, depth, source.__globals__)
    elif isinstance(source, str | int | float):
        yield source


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
    if outcome.fired:
        main = read_main(text)
        for name in outcome.fired:
            recorder.coverage_by_pattern[name].features |= features(main, recorder.rewritten[name])
    return outcome, dict(recorder.coverage_by_pattern)


def _from_outside(before: str, after: str) -> Coverage:
    old, new = (Counter(map(short_name, _OP_NAME.findall(text))) for text in (before, after))
    changes = [*(f"fewer {name}" for name in old - new), *(f"more {name}" for name in new - old)]
    return Coverage({*changes, *features(read_main(before), (old - new) or old)})


class _Recorder:
    def __init__(self) -> None:
        self.coverage_by_pattern: defaultdict[str, Coverage] = defaultdict(Coverage)
        self.rewritten: defaultdict[str, set[str]] = defaultdict(set)
        """For each pattern, the names of the ops that it looked at when it fired."""
        self._name, self._coverage = "", Coverage()
        self._seen: list[Op] = []
        self._folder: Path | None = None
        self._tracer = sys.gettrace()

    def trying(self, pattern: Pattern, op: Op) -> None:
        self._name, self._coverage = pattern.name, self.coverage_by_pattern[pattern.name]
        self._seen = [op, *(value.op for value in op.operands[:4] if value.op)]
        self._trace(pattern.function)

    def editing(self, own: Pass) -> None:
        self._name, self._coverage = own.name, self.coverage_by_pattern[own.name]
        self._trace(own.edit)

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

    def attribute(self, op: Op, name: str) -> None:
        self._coverage.attributes.add(name)

    def tried(self, fired: bool, reason: str | None) -> None:
        sys.settrace(self._tracer)
        self._coverage.features.add((fired, reason and re.sub(r"\d+", "", reason)[:40]))
        if fired:
            self.rewritten[self._name].update(short_name(op.name) for op in self._seen)
        self._coverage, self._seen = Coverage(), []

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
