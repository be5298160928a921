"""What the fuzzer can tell of a pattern or a module pass before it runs: the ops that it names.

This needs JAX and the plugins, so it belongs in a worker.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import CodeType
from typing import Any

from jaxlib.mlir.dialects import chlo, stablehlo

from hloeval.evaluator.fuzz.cases import FuzzTarget
from hloeval.evaluator.fuzz.hints import Hints, ProducerQuery
from hloeval.evaluator.fuzz.rules.elementwise import SAME_TYPE
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.ir.context import context_for
from hloeval.ir.table import short_name
from hloeval.passes.core.patterns import Pass, Pattern
from hloeval.passes.registry import canonical
from hloeval.passes.rules import rules_of

OP_NAME = re.compile(r"(?:stablehlo|chlo)\.\w+")
_TWO_ARRAYS = {
    *(name for name, (count, _, _) in SAME_TYPE.items() if count == 2),
    *("compare", "concatenate", "convolution", "dot_general", "dynamic_update_slice", "select"),
}


def patterns_of(optimizer: Optimizer) -> list[Pattern]:
    """Those that could fire."""
    load_plugins(optimizer.plugins)
    patterns = pipeline.patterns if (pipeline := optimizer.passes()) else ()
    return [each for each in patterns if each.name not in optimizer.settings.disabled]


def targets_of(optimizer: Optimizer) -> list[FuzzTarget]:
    targets, lowering = [], _unforced_lowerings(optimizer)
    for pattern in patterns_of(optimizer):
        hints = _hints(pattern.function, pattern.op_names)
        is_rule = bool(rules_of(pattern))
        targets.append(
            FuzzTarget(pattern.name, hints, is_rule, pattern.assumes, lowering.get(pattern))
        )
    return [*targets, *(FuzzTarget(own.name, _chained(own)) for own in _edits(optimizer))]


def _edits(optimizer: Optimizer) -> list[Pass]:
    """The module passes that could fire, one of each name."""
    passes = pipeline.module_passes if (pipeline := optimizer.passes()) else ()
    off = optimizer.settings.disabled
    return list({own.name: own for own in passes if canonical(own.name) not in off}.values())


def _chained(own: Pass) -> Hints:
    """What a module pass asks cannot be watched, so any op that it names may feed any other."""
    hints = _hints(own.edit)
    named = [name for name in hints.mentioned if name != "return"]
    roots = tuple(name for name in named if name != "constant")
    queries = {
        ProducerQuery(user, position, producer)
        for user in roots
        for position in range(2 if user in _TWO_ARRAYS else 1)
        for producer in named
    }
    return replace(hints, roots=roots).updated(queries, set())


def _hints(function: object, roots: Iterable[str] = ()) -> Hints:
    literals = list(_literals(function, 2))
    names = (each for each in literals if isinstance(each, str) and OP_NAME.fullmatch(each))
    return Hints(
        roots=tuple(sorted(map(short_name, roots))),
        mentioned=tuple(sorted(set(map(short_name, filter(_exists, names))))),
        numbers=tuple(sorted({n for n in literals if type(n) in (int, float) and n == n})),
    )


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
        # A module pass names its ops by their classes, such as `stablehlo.AddOp`.
        classes = (getattr(d, name, None) for name in source.co_names for d in (stablehlo, chlo))
        yield from filter(None, (getattr(each, "OPERATION_NAME", None) for each in classes))
        for item in (names.get(name) for name in source.co_names) if depth else ():
            if getattr(item, "__globals__", names) is names:
                yield from _literals(item, depth - 1, names)
    elif hasattr(source, "__code__") and hasattr(source, "__globals__"):
        yield from _literals(source.__code__, depth, source.__globals__)
    elif isinstance(source, str | int | float):
        yield source
