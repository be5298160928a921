"""Sends the module passes of a caller's pipeline to the worker.

MLIR's bindings segfault on an op that was erased. That must be a finding, and not the end of the
caller's notebook or test session.
"""

from dataclasses import replace
from functools import update_wrapper

import cloudpickle
from jaxlib.mlir import ir

from hloeval.evaluator.api.worker import borrowed_worker
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.stages import REWRITING
from hloeval.evaluator.runtime.worker import Limits
from hloeval.ir.context import context_for
from hloeval.passes.core.module_passes import edited
from hloeval.passes.core.patterns import Pass
from hloeval.passes.outcome import PassError
from hloeval.passes.pipeline import Stage


class _NotPortable(Exception):
    """The function needs something that only the caller's process has."""


def isolated(passes: Passes, limits: Limits) -> Passes:
    if not (pipeline := passes.passes()).module_passes:
        return passes
    stages = (
        Stage(each.passes[0].name, given=_sent(each.passes[0], limits))
        if each.passes[0].edit
        else each
        for each in pipeline.one_by_one()
    )
    return replace(passes, given=replace(pipeline, stages=tuple(stages)))


def pass_error(name: str, pattern: str | None, failure: WorkerFailure) -> PassError:
    return PassError(name, pattern, failure.cause, failure.kind)


def _sent(own: Pass, limits: Limits) -> Pass:
    """A function that cannot be sent, such as one that holds an `ir.Context`, runs here."""
    function = own.edit
    assert function is not None
    try:
        pickled = cloudpickle.dumps(own)
    except Exception:
        return own

    def edit(module: ir.Module) -> object:
        text = module.operation.get_asm(enable_debug_info=True)
        try:
            with borrowed_worker("cpu", limits) as worker:
                text = worker.call(_edited, pickled, text)
        except _NotPortable:
            return function(module)
        except WorkerFailure as failure:
            raise pass_error(own.name, own.name, failure) from None
        return None if text is None else ir.Module.parse(text)

    return replace(own, edit=update_wrapper(edit, function))


def _edited(pickled: bytes, text: str) -> str | None:
    try:
        own = cloudpickle.loads(pickled)
    except Exception:
        raise _NotPortable from None
    with stage(REWRITING), context_for(text), ir.Location.unknown():
        return edited(own, text)
