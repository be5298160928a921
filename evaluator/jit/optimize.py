"""`hloeval.optimize`: run a JAX function through the passes."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec, TypeVar, overload

import jax

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.jit.jitted import Jitted
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.runtime.errors import BackendError
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.tuning import TUNE_SECONDS
from hloeval.evaluator.tuning.tuned import tuned
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import PassError
from hloeval.passes.pipeline import Pipeline, parse_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text
from hloeval.programs.ref import LoadOptions

P = ParamSpec("P")
R = TypeVar("R")

_JIT_OPTIONS = tuple(inspect.signature(jax.jit).parameters)[1:]


@overload
def optimize(
    function: Callable[P, R],
    /,
    pipeline: str = ...,
    *,
    tune: bool = ...,
    force: bool = ...,
    strict_fp: bool = ...,
    check: bool = ...,
    **jit_options: Any,
) -> Callable[P, R]: ...
@overload
def optimize(
    *,
    pipeline: str = ...,
    tune: bool = ...,
    force: bool = ...,
    strict_fp: bool = ...,
    check: bool = ...,
    **jit_options: Any,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def optimize(
    function: Callable[..., Any] | None = None,
    /,
    pipeline: str = "default",
    *,
    tune: bool = False,
    force: bool = False,
    strict_fp: bool = False,
    check: bool = False,
    **jit_options: Any,
) -> Callable[..., Any]:
    """Like `jax.jit`, whose arguments it takes, with `pipeline` applied before compiling.

    Under `grad`, `vmap` and the like, the transformed function is what gets rewritten. With
    `check`, a rewrite that is neither proved nor passes its tests is dropped with a warning.
    `tune`, `force` and `strict_fp` mean what the flags of those names do.
    """
    parsed = parse_pipeline(pipeline)
    if tune and force:
        raise UserError("optimize takes tune or force, not both: tuning chooses for itself.")
    own: dict[str, Any] = {"tune": tune, "force": force, "strict_fp": strict_fp, "check": check}
    for option in jit_options:
        if option not in _JIT_OPTIONS:
            raise unknown_name("argument", option, ["pipeline", *own, *_JIT_OPTIONS])
    if function is None:
        return partial(optimize, pipeline=pipeline, **own, **jit_options)
    if not callable(function):
        raise UserError(f"optimize takes a function first. Write optimize(pipeline={function!r}).")
    optimizer = Optimizer(pipeline, Settings(force=force, strict_fp=strict_fp))
    return Jitted(function, _Rewrite(optimizer, parsed, tune, check), jit_options)


@dataclass(frozen=True)
class _Rewrite:
    optimizer: Optimizer
    pipeline: Pipeline
    tune: bool
    check: bool

    def __call__(self, text: str, name: str, platforms: Sequence[str]) -> str:
        if not self.check:
            return self._candidate(text, name, platforms[0])
        try:
            candidate = self._candidate(text, name, platforms[0])
            objection = candidate != text and self._objection(text, candidate, name, platforms[0])
        except (PassError, UserError) as error:
            objection = str(error)
        if not objection:
            return candidate
        warnings.warn(f"{name} runs without its rewrite: {objection}", RuntimeWarning, stacklevel=1)
        return text

    def _candidate(self, text: str, name: str, backend: str) -> str:
        if self.tune:
            try:
                return self._tuned(text, name, backend)
            except (BackendError, UserError) as error:
                warnings.warn(f"{name} is not tuned: {error}", RuntimeWarning, stacklevel=1)
        return run_pipeline(text, self.pipeline, self.optimizer.on(backend).priced_settings()).text

    def _tuned(self, text: str, name: str, backend: str) -> str:
        if "sdy.sharding_constraint" in text:  # loading would drop them
            raise UserError("it is sharded, and tuning measures on one device.")
        subject = load_text(text, name, LoadOptions(backend=backend))
        optimizer = self.optimizer.on(backend)
        with jax.ensure_compile_time_eval():  # the measurements are no part of a trace
            return tuned(subject, optimizer, self._options(backend), TUNE_SECONDS).text

    def _objection(self, text: str, candidate: str, name: str, backend: str) -> str | None:
        before, after = (
            load_text(each, name, LoadOptions(backend=backend)) for each in (text, candidate)
        )
        with Worker() as worker:  # a wrong rewrite can crash XLA or never end
            verdict = check_in(worker, before, after.text, self._options(backend))
        if verdict.passed:
            return None
        return f"the check says {verdict.equivalence}: {verdict.message}"

    def _options(self, backend: str) -> CheckOptions:
        return CheckOptions(backend=backend, strict_fp=self.optimizer.settings.strict_fp)
