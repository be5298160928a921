"""Lists and applies edits. A careless edit can crash MLIR, so this belongs in a worker."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import prod

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.passmanager import PassManager

from hloeval.common.errors import UserError
from hloeval.evaluator.explain.shrink import edits, sizes
from hloeval.evaluator.explain.shrink.edits import Edit
from hloeval.ir.raw import (
    CONSTANTS,
    body,
    count_ops,
    flattened,
    is_used,
    parsed,
    statements,
    text_of,
)
from hloeval.programs.signature import signature
from hloeval.programs.subject import Argument, Subject, TensorType

Size = tuple[int, int, int, int]


@lru_cache(maxsize=1)
def edits_for(text: str) -> list[Edit]:
    """The most promising first."""
    with flattened(text) as main:
        isolating, loops = list(edits.isolating_edits(main)), list(edits.loop_edits(main))
        # Where there is a loop, the failure mostly needs it, and no op shows it alone.
        early = 2 if loops else len(isolating)
        # The verifier does not hold a dynamic size to its bound.
        resizes = "#stablehlo.bounds" not in text
        return [
            *isolating[:early],
            *edits.result_edits(main),
            *loops,
            *edits.prefix_edits(main),
            *(sizes.coarse_resizes(main) if resizes else ()),
            *edits.op_edits(main),
            *isolating[early:],
            *(sizes.fine_resizes(main) if resizes else ()),
        ]


def size_of(text: str) -> Size:
    """Every accepted edit lowers this, so the search ends."""
    with parsed(text) as module:
        lengths, integers = (
            sizes.dimensions_of(module.operation),
            sizes.integers_of(module.operation),
        )
    return count_ops(text), sum(lengths), sum(map(abs, integers)), len(text)


def edited(subject: Subject, edit: Edit | None, keep_arguments: bool = False) -> Subject | None:
    """After the edit and a clean-up, or None if that is invalid. Arguments keep their examples."""
    with suppress(ir.MLIRError, UserError):
        with flattened(subject.text) as main:
            if edit is not None:
                edit(main)
            if text_of(main) is None:
                return None
            _tidy(main)
            kept = list(range(len(body(main).arguments)))
            for position in [] if keep_arguments else reversed(list(kept)):
                if not is_used(body(main).arguments[position]):
                    body(main).erase_argument(kept.pop(position))
            smaller = text_of(main)
        return None if smaller is None else _subject(subject, smaller, kept)
    return None


def _tidy(main: ir.Operation) -> None:
    for op in reversed(statements(main)):
        if op.results and not any(map(is_used, op.results)):
            op.erase()
    # In the entry block, equal constants merge.
    for op in reversed(statements(main)):
        if op.name in CONSTANTS and op != (first := body(main).operations[0].operation):
            op.move_before(first)
    module = main.parent
    for name in list(module.attributes):
        del module.attributes[name]
    if "sym_visibility" in main.attributes:
        del main.attributes["sym_visibility"]
    text_of(main)
    PassManager.parse("builtin.module(cse)").run(module)


def _subject(old: Subject, text: str, kept: list[int]) -> Subject:
    with parsed(text) as module:
        types, results = signature(module)
    arguments = tuple(
        _cropped(old.arguments[position], type_)
        if position < len(old.arguments)
        else Argument(type_)
        for position, type_ in zip(kept, types, strict=True)
    )
    return replace(old, text=text, arguments=arguments, results=results, expected=())


def _cropped(argument: Argument, type_: TensorType) -> Argument:
    example = argument.example
    if example is not None and example.size:
        corner = tuple(map(slice, type_.shape)) if type_.shape else (slice(1),) * example.ndim
        example = np.asarray(example[corner])
    if example is None or example.size != prod(type_.shape):
        return Argument(type_, argument.domain)
    return Argument(type_, argument.domain, example.reshape(type_.shape).copy())
