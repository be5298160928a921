"""From a JAX function to StableHLO, as written or differentiated."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
from jax.extend.core import jaxpr_as_fun, subjaxprs

from hloeval.common import backends
from hloeval.common.dtypes import DType, kind_of
from hloeval.common.errors import UserError
from hloeval.ir.raw import parsed
from hloeval.programs.declare import Program
from hloeval.programs.signature import signature
from hloeval.programs.subject import Argument, Mode, Step, Subject, TensorType

Flat = Callable[..., list[Any]]

_EMBEDDED_BYTES = "jax_embedded_constants_max_bytes"
PLATFORMS = {"gpu": "cuda"}


def lower(
    program: Program, name: str, mode: Mode, size: int | None, locations: bool, backend: str
) -> Subject:
    """Forward mode takes tangents after the arguments, and reverse mode cotangents.

    Both return the derivatives after the results. Only real and complex values have any.
    """
    size = program.size if size is None or program.size is None else size
    device = _device(backend)
    platforms = None if device else (PLATFORMS.get(backend, backend),)
    function, arguments = program.at_size(size)
    wide = any(_is_wide(argument.type.dtype) for argument in arguments)
    with jax.enable_x64(program.x64 or wide), _constants_embedded(), jax.default_device(device):
        start = time.perf_counter()
        traced = _trace(function, arguments)
        steps = [Step("trace", time.perf_counter() - start, _equations(traced.jaxpr.jaxpr))]
        if mode != "primal":
            start = time.perf_counter()
            function, seeds = _differentiate(traced, arguments, mode)
            arguments += map(Argument, seeds)
            traced = _trace(function, arguments)
            seconds = time.perf_counter() - start
            steps.append(Step("gradient", seconds, _equations(traced.jaxpr.jaxpr)))
        start = time.perf_counter()
        text = traced.lower(lowering_platforms=platforms).as_text(debug_info=locations)
        steps.append(Step("lower", time.perf_counter() - start))
    tokens = _tokens(text)
    arguments, results = [*map(Argument, tokens), *arguments], (*tokens, *_result_types(traced))
    return Subject(name, text, tuple(arguments), results, mode, size, phases=tuple(steps))


def _device(backend: str) -> Any:
    """None if this machine has none. JAX can lower for it all the same."""
    try:
        return backends.start(backend).devices()[0]
    except RuntimeError:
        return None


def _tokens(text: str) -> list[TensorType]:
    """Each ordered effect puts one before the arguments, and one before the results."""
    if "!stablehlo.token" not in text:
        return []
    with parsed(text) as module:
        return [type_ for type_ in signature(module)[0] if type_.token]


@contextmanager
def _constants_embedded() -> Iterator[None]:
    """Newer versions of JAX would turn large captured arrays into extra arguments."""
    before = jax.config.values[_EMBEDDED_BYTES]
    jax.config.update(_EMBEDDED_BYTES, sys.maxsize)
    try:
        yield
    finally:
        jax.config.update(_EMBEDDED_BYTES, before)


def is_differentiable(dtype: DType) -> bool:
    return kind_of(dtype) in ("float", "complex")


def _is_wide(dtype: DType) -> bool:
    return dtype.itemsize == (16 if kind_of(dtype) == "complex" else 8)


def _equations(jaxpr: Any) -> int:
    """Those of loop bodies and callees too, each body once."""
    seen, pending = {id(jaxpr): jaxpr}, [jaxpr]
    while pending:
        inner = {id(each): each for each in subjaxprs(pending.pop()) if id(each) not in seen}
        seen |= inner
        pending += inner.values()
    return sum(len(each.eqns) for each in seen.values())


def _trace(function: Flat, arguments: Sequence[Argument]) -> Any:
    shapes = [jax.ShapeDtypeStruct(each.type.shape, each.type.dtype) for each in arguments]
    return jax.jit(function, keep_unused=True).trace(*shapes)


def _result_types(traced: Any) -> list[TensorType]:
    return [TensorType(tuple(out.shape), out.dtype) for out in traced.jaxpr.out_avals]


def _differentiate(
    traced: Any, arguments: Sequence[Argument], mode: Mode
) -> tuple[Flat, list[TensorType]]:
    """The derivative of a traced function, and the types of the arguments that it adds."""
    primal = jaxpr_as_fun(traced.jaxpr)
    inputs, outputs = [argument.type for argument in arguments], _result_types(traced)
    moving = [k for k, type_ in enumerate(inputs) if is_differentiable(type_.dtype)]
    moved = [k for k, type_ in enumerate(outputs) if is_differentiable(type_.dtype)]
    if not moving or not moved:
        raise UserError(
            f"mode {mode} needs a floating-point argument and result. Declare modes='primal'."
        )

    def derivative(*values: Any) -> list[Any]:
        point, seeds = values[: len(inputs)], list(values[len(inputs) :])

        def of_moving(*free: Any) -> tuple[list[Any], list[Any]]:
            replaced = dict(zip(moving, free, strict=True))
            results = primal(*(replaced.get(k, value) for k, value in enumerate(point)))
            return [results[k] for k in moved], results

        start = [point[k] for k in moving]
        if mode == "forward":
            _, tangents, results = jax.jvp(of_moving, start, seeds, has_aux=True)
            return [*results, *tangents]
        _, pull_back, results = jax.vjp(of_moving, *start, has_aux=True)
        return [*results, *pull_back(seeds)]

    if mode == "forward":
        return derivative, [inputs[k] for k in moving]
    return derivative, [outputs[k] for k in moved]
