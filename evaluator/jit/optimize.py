"""`hloeval.optimize`: run a JAX function through the passes."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar, overload

import jax

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.jit.call import Options
from hloeval.evaluator.jit.jitted import Jitted
from hloeval.passes.pipeline import parse_pipeline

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
    check: bool = True,
    **jit_options: Any,
) -> Callable[..., Any]:
    """Like `jax.jit`, whose arguments it takes, with `pipeline` applied before compiling.

    Under `grad`, `vmap` and the like, the transformed function is what gets rewritten. A rewrite
    that does not pass its check is dropped with a warning; `check=False` uses it unchecked.
    The check also times both sides briefly, and keeps a faster original unless `force` is set.
    `tune`, `force` and `strict_fp` mean what the flags of those names do.
    """
    parse_pipeline(pipeline)  # a misspelt name is refused now, not at the first call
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
    for_xla = tuple(sorted((jit_options.get("compiler_options") or {}).items()))
    return Jitted(function, Options(pipeline, **own, compiler_options=for_xla), jit_options)
