"""Runs a pipeline on a module's text."""

import gc
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from jaxlib.mlir import ir

from hloeval.common.errors import UserError
from hloeval.ir.context import context_for
from hloeval.ir.module import Module
from hloeval.passes import barriers, registry, simplify, workarounds
from hloeval.passes.core.driver import Driver, LimitReached
from hloeval.passes.core.module_passes import run_module_pass
from hloeval.passes.core.patterns import Pass
from hloeval.passes.outcome import Outcome
from hloeval.passes.pipeline import Pipeline, PipelineLike, Stage, as_pipeline, check_settings
from hloeval.passes.settings import Settings
from hloeval.passes.targets import target_for

_sets_thresholds = threading.Lock()


def run_pipeline(text: str, pipeline: PipelineLike, settings: Settings | None = None) -> Outcome:
    """Raises PassError if a pass fails, and UserError if the text or the settings are bad."""
    settings, pipeline = settings or Settings(), as_pipeline(pipeline)
    check_settings(settings, pipeline)
    with context_for(text), ir.Location.unknown(), _rare_collections():
        try:
            module = Module(text)
        except ir.MLIRError as error:
            raise UserError(" ".join(str(error).split())[:1000]) from None
        try:
            target = target_for(settings.backend, settings.prices)
            driver = Driver(module, _canonical(settings, pipeline), target)
            ops_before = module.op_count
            with suppress(LimitReached):
                _run(driver, pipeline)
            return _outcome(driver, text, ops_before)
        finally:
            module.close()


def _run(driver: Driver, pipeline: Pipeline) -> None:
    """The workarounds follow a pipeline that holds shipped passes, all of which need simplify."""

    def run(stage: Stage, passes: Sequence[Pass]) -> bool:
        needed = (each for own in passes for each in own.with_needs()[:-1])
        setups = {own: pipeline.setup_of(own, stage, driver.settings) for own in (*needed, *passes)}
        count = len(driver.trace)
        driver.run(setups, pipeline.pass_names)
        return len(driver.trace) > count

    def run_stage(stage: Stage, is_lowered: bool = False) -> None:
        if stage.passes[0].edit is not None:
            for own in stage.passes:
                run_module_pass(driver, own)
            return
        early = [own for own in stage.passes if not own.is_lowering]
        if early and not is_lowered:  # these would undo the lowerings
            run(stage, early)
        if lowerings := [own for own in stage.passes if own.is_lowering]:
            run(stage, lowerings)

    for stage in pipeline.stages:
        run_stage(stage)
    shipped = [
        stage
        for stage in pipeline.stages
        if any(simplify.PASS in own.with_needs() for own in stage.passes)
    ]
    last = Stage(workarounds.PASS.name)
    if not shipped or not _has_rewritten(driver):
        return
    if run(last, last.passes):
        run_stage(shipped[-1], _is_lowered(driver, shipped[-1]))  # to clean up after them
        run(last, last.passes)
    run(Stage(barriers.PASS.name), [barriers.PASS])


def _is_lowered(driver: Driver, stage: Stage) -> bool:
    lowerings = {own.name for own in stage.passes if own.is_lowering}
    return any(rewrite.pass_name in lowerings for rewrite in driver.trace)


def _has_rewritten(driver: Driver) -> bool:
    return any(not rewrite.supporting for rewrite in driver.trace)


def _outcome(driver: Driver, text: str, ops_before: int) -> Outcome:
    is_cut_short = driver.settings.rewrite_limit is not None and driver.trace
    changed, notice = is_cut_short or _has_rewritten(driver), driver.target.notice
    return Outcome(
        driver.module.text(driver.settings.keeps_locations) if changed else text,
        ops_before,
        driver.module.op_count if changed else ops_before,
        tuple(driver.trace),
        tuple(driver.remarks.values()),
        tuple(driver.runs),
        tuple(driver.decisions.values()),
        (notice,) if notice and driver.decisions else (),
        driver.declines,
        tuple(driver.stages.texts),
    )


def _canonical(settings: Settings, pipeline: Pipeline) -> Settings:
    printed = (_pass_name(name, pipeline) for name in settings.print_ir_after)
    disabled = frozenset(map(registry.canonical, settings.disabled))
    return replace(settings, disabled=disabled, print_ir_after=frozenset(printed))


def _pass_name(name: str, pipeline: Pipeline) -> str:
    known = {registry.canonical(each): each for each in ("all", *pipeline.pass_names)}
    return known.get(registry.canonical(name)) or registry.find_pass(name).name


@contextmanager
def _rare_collections() -> Iterator[None]:
    """The handles are many and long-lived; at its usual pace the collector doubles the time."""
    if not _sets_thresholds.acquire(blocking=False):  # another thread will restore them
        yield
        return
    thresholds = gc.get_threshold()
    gc.set_threshold(700_000, 20, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        _sets_thresholds.release()
