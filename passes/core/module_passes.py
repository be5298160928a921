"""Runs a pass that edits MLIR's own objects: a user's function, or a native pass."""

import time

from jaxlib.mlir import ir

from hloeval.ir.module import Module
from hloeval.passes.core.driver import Driver, LimitReached, describe_error
from hloeval.passes.core.patterns import Pass
from hloeval.passes.core.recording import RECORDERS
from hloeval.passes.outcome import PassError, PassRun, Remark, Rewrite


def run_module_pass(driver: Driver, own: Pass) -> None:
    """It runs once, and a changed module counts as one rewrite."""
    settings, start = driver.settings, time.perf_counter()
    if len(driver.trace) == settings.rewrite_limit:
        raise LimitReached
    if own.name.replace("-", "_") in settings.disabled:
        return
    if (text := edited(own, driver.module.text(with_locations=True))) is not None:
        try:
            driver.continue_with(Module(text))
        except ir.MLIRError as error:
            raise _invalid(own, error) from None
        driver.trace.append(Rewrite(own.name, own.name, "", supporting=False))
        driver.stages.offer(driver.module)
        if settings.explain:
            driver.remarks[len(driver.trace)] = Remark("fired", own.name, own.name, "", own.summary)
    text = str(driver.module) if settings.print_ir_after & {own.name, "all"} else None
    driver.runs.append(PassRun(own.name, time.perf_counter() - start, driver.module.op_count, text))


def edited(own: Pass, text: str) -> str | None:
    """None if nothing changed. The pass gets a copy, since it may erase ops that have handles."""
    given = ir.Module.parse(text)
    before = str(given)
    result = _called(own, given)
    try:
        result.operation.verify()
    except ir.MLIRError as error:
        raise _invalid(own, error) from None
    after = None if str(result) == before else str(result.operation.get_asm(enable_debug_info=True))
    if RECORDERS:
        RECORDERS[-1].edited(before, after)
    return after


def _called(own: Pass, module: ir.Module) -> ir.Module:
    assert own.edit is not None
    context = module.context
    allowed = context.allow_unregistered_dialects
    if RECORDERS:
        RECORDERS[-1].editing(own)
    try:
        returned = own.edit(module)
    except PassError:
        raise
    except (Exception, SystemExit) as error:
        raise PassError(own.name, own.name, describe_error(error, own.edit)) from error
    finally:
        context.allow_unregistered_dialects = allowed  # later modules share the context
    return returned if isinstance(returned, ir.Module) else module


def _invalid(own: Pass, error: Exception) -> PassError:
    cause = "it produced invalid IR: " + " ".join(str(error).split())[:600]
    return PassError(own.name, own.name, cause, "invalid IR")
