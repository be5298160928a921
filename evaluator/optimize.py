"""`hloeval.optimize`: run a JAX function through the passes."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, overload

import jax

from hloeval.common.errors import UserError
from hloeval.evaluator.embedding import Embedded
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.tuning import TUNE_SECONDS
from hloeval.evaluator.tuning.tuned import tuned
from hloeval.passes.driver import run_pipeline
from hloeval.passes.pipeline import parse_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.callbacks import calls_back
from hloeval.programs.load import load_text
from hloeval.programs.lower import constants_embedded

P = ParamSpec("P")
R = TypeVar("R")


@overload
def optimize(
    function: Callable[P, R],
    /,
    pipeline: str = ...,
    *,
    tune: bool = ...,
    force: bool = ...,
    strict_fp: bool = ...,
) -> Callable[P, R]: ...
@overload
def optimize(
    *, pipeline: str = ..., tune: bool = ..., force: bool = ..., strict_fp: bool = ...
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def optimize(
    function: Callable[..., Any] | None = None,
    /,
    pipeline: str = "default",
    *,
    tune: bool = False,
    force: bool = False,
    strict_fp: bool = False,
) -> Callable[..., Any]:
    """Like `jax.jit`, with `pipeline` applied between lowering and compiling.

    It rewrites once for each signature, and works as a decorator and inside `jax.jit`.
    Differentiate and vectorize before optimizing: `optimize(jax.grad(f))`. `tune`, `force` and
    `strict_fp` mean what the flags of those names do.
    """
    parsed = parse_pipeline(pipeline)
    if tune and force:
        raise UserError("optimize takes tune or force, not both: tuning chooses for itself.")
    if function is None:
        return partial(optimize, pipeline=pipeline, tune=tune, force=force, strict_fp=strict_fp)
    if not callable(function):
        raise UserError(f"optimize takes a function first. Write optimize(pipeline={function!r}).")
    settings, name = Settings(force=force, strict_fp=strict_fp), getattr(function, "__name__", "f")

    def rewrite(text: str) -> str:
        if not tune:
            return run_pipeline(text, parsed, settings).text
        options = CheckOptions(backend=jax.default_backend(), strict_fp=strict_fp)
        with jax.ensure_compile_time_eval():  # the measurements are no part of the trace
            return tuned(
                load_text(text, name), Optimizer(pipeline, settings), options, TUNE_SECONDS
            ).text

    # The work is done while jax.jit traces, so its cache and its fast dispatch serve every call.
    @wraps(function)
    def optimized(*arguments: Any, **keywords: Any) -> Any:
        return _call_rewritten(partial(function, *arguments, **keywords), name, rewrite)

    return jax.jit(optimized)


def _call_rewritten(thunk: Callable[[], Any], name: str, rewrite: Callable[[str], str]) -> Any:
    """The thunk has captured its arguments, and perhaps tracers of an outer transformation."""
    traced, shapes = jax.make_jaxpr(thunk, return_shape=True)()
    operands = [value for value in traced.consts if isinstance(value, jax.core.Tracer)]

    def flat(*values: Any) -> Any:
        given = iter(values)
        consts = [next(given) if isinstance(c, jax.core.Tracer) else c for c in traced.consts]
        return jax.core.eval_jaxpr(traced.jaxpr, consts)

    types = [jax.typeof(operand) for operand in operands]
    if not all(isinstance(size, int) for type_ in types for size in type_.shape):
        raise UserError(f"{name} has symbolic shapes, and optimize needs sizes. Give it arrays.")
    with jax.disable_jit(False), constants_embedded():
        text = jax.jit(flat, keep_unused=True).trace(*types).lower().as_text()
    if traced.effects or calls_back(text):
        raise UserError(
            f"{name} has side effects or calls back into Python, which optimize does not "
            "support. Move callbacks, jax.debug.print and collectives out of it."
        )
    results = Embedded(name, rewrite(text), tuple(traced.out_avals))(*operands)
    return jax.tree.unflatten(jax.tree.structure(shapes), results)
