"""Decides which module runs for a call: its rewrite, or else the original."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import replace

import jax
from jax.interpreters.mlir import merge_mlir_modules
from jaxlib.mlir import ir, passmanager

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.jit import checking
from hloeval.evaluator.jit.call import Call
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.report.text import duration
from hloeval.evaluator.results.cache import Cache, key_of
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.timing.brief import BriefTiming
from hloeval.evaluator.tuning import TUNE_SECONDS
from hloeval.passes import registry
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

PARTITIONS = "mhlo.num_partitions"

_LOG = logging.getLogger("hloeval")
_REWRITES = Cache("rewrites", str)
"""What the shipped passes made of a module; empty if they left it alone. It is not yet checked."""


def rewritten(call: Call) -> ir.Module | None:
    """In the current MLIR context. None keeps the original.

    Passes and XLA see through calls, so `strict_fp`, `check` or `force` on any of several nested
    functions decides how they all are judged.
    """
    is_strict = any(each.options.strict_fp for each in call.with_nested())
    if not any(each.options.check for each in call.with_nested()):
        text = _candidate(call, is_strict, is_checked=False)
        return None if text == call.located else ir.Module.parse(text)
    try:
        if (text := _candidate(call, is_strict, is_checked=True)) == call.located:
            return None
        module = ir.Module.parse(text)
        is_chosen = call.options.tune or any(each.options.force for each in call.with_nested())
        is_timed = not (is_chosen or _is_sharded(module, text))
        ruling = checking.ruling_on(call, str(module), is_strict, is_timed)
        objection = ruling.objection
        if ruling.miscompile:
            _warn(f"in {call.name}, {ruling.miscompile}")
        if ruling.timing:
            _log(call.name, ruling.timing)
        if ruling.is_slower:
            return None
    except Exception as error:  # whatever fails, the original can still run
        objection = str(error) or type(error).__name__
    if objection is None:
        return module
    _warn(f"{call.name} runs without its rewrite: {objection}")
    return None


def _candidate(call: Call, is_strict: bool, is_checked: bool) -> str:
    """With locations. It is `call.located` if nothing was rewritten."""
    callees = {
        symbol: text
        for symbol, inner in call.nested.items()
        if (text := _candidate(inner, is_strict, is_checked)) != inner.located
    }
    text = _with_callees(call.located, callees) if callees else call.located
    settings = Settings(force=call.options.force, strict_fp=is_strict, backend=call.platform)
    optimizer = Passes(call.options.pipeline, settings=settings)
    if call.options.tune:
        try:
            return _tuned(call, text, optimizer)
        except (BackendError, UserError) as error:
            _warn(f"{call.name} is not tuned: {error}")
    pipeline, settings = optimizer.passes(), optimizer.priced_settings()
    settings = replace(settings, keeps_locations=True)
    passes = {own for stage in pipeline.stages for own in stage.passes}
    # No key covers a user's own passes, and what the disk holds never runs unchecked.
    if not is_checked or not passes <= set(registry.shipped()):
        return run_pipeline(text, pipeline, settings).text
    key = key_of(text, str(pipeline), settings)
    if (known := _REWRITES.load(key)) is not None:
        return known or text
    checking.start_workers()
    candidate = run_pipeline(text, pipeline, settings).text
    _REWRITES.save(key, "" if candidate == text else candidate)
    return candidate


def _with_callees(text: str, callees: Mapping[str, str]) -> str:
    """Each of these functions is replaced by the `@main` of a module."""
    module = ir.Module.parse(text)
    for old, callee in callees.items():
        new = merge_mlir_modules(module, "rewritten", ir.Module.parse(callee))
        for function in module.body.operations:
            ir.SymbolTable.replace_all_symbol_uses(old, new, function)
    passmanager.PassManager.parse("builtin.module(symbol-dce)").run(module.operation)
    return str(module.operation.get_asm(enable_debug_info=True))


def _tuned(call: Call, text: str, optimizer: Passes) -> str:
    from hloeval.evaluator.tuning.tuned import tuned  # slow to import
    from hloeval.programs.load import load_text
    from hloeval.programs.ref import LoadOptions

    module = ir.Module.parse(text)
    if _is_sharded(module, text):  # loading would drop the sharding
        raise UserError("it is sharded or exported, and tuning measures on one device.")
    subject = load_text(str(module), call.name, LoadOptions(backend=call.platform))
    options = CheckOptions(backend=call.platform, strict_fp=optimizer.settings.strict_fp)
    with jax.ensure_compile_time_eval():  # the measurements are no part of a trace
        winner = tuned(subject, optimizer, options, TUNE_SECONDS).text
    return text if winner == subject.text else winner


def _is_sharded(module: ir.Module, text: str) -> bool:
    """Or exported. A timing on one device then says little."""
    attributes = module.operation.attributes
    is_partitioned = PARTITIONS in attributes and attributes[PARTITIONS].value > 1
    return is_partitioned or "sdy.sharding_constraint" in text


def _log(name: str, timing: BriefTiming) -> None:
    _LOG.info(
        "%s runs %s its rewrite: a call takes %s as written, and %s rewritten.",
        name,
        "without" if timing.is_slower else "with",
        duration(timing.baseline),
        duration(timing.candidate),
    )


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=1)
