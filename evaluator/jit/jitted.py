"""The function that `hloeval.optimize` returns, and how it takes the objects of NNX and Equinox."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, update_wrapper, wraps
from types import MethodType
from typing import Any

import jax
import numpy as np
from jax._src.core import trace_state_clean

from hloeval.evaluator.jit.arguments import DIRECT_CALL, DirectCall
from hloeval.evaluator.jit.call import Options
from hloeval.evaluator.jit.checking import expect_check
from hloeval.evaluator.jit.embedding import marked


class Jitted:
    """Called directly, this is a `jax.jit` function.

    Inside a transformation it also takes what `eqx.filter_jit` and `nnx.jit` hand to a plain
    function: leaves that are no arrays, and objects that are updated in place.
    """

    def __init__(
        self, function: Callable[..., Any], options: Options, jit_options: dict[str, Any]
    ) -> None:
        update_wrapper(self, function, updated=())
        self._function, self._options, self._jit_options = function, options, jit_options
        self._jitted = _jit(function, options, jit_options)

    def __reduce__(self) -> tuple[Any, ...]:
        """The receiving process marks the function anew, and so learns its options."""
        return Jitted, (self._function, self._options, self._jit_options)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if trace_state_clean():
            return self._directly(self._jitted, arguments, keywords)
        given = arguments, keywords
        if not (variables := _nnx_variables(given)):
            try:
                return self._jitted(*arguments, **keywords)
            except TypeError:  # a leaf cannot be traced, or the function needs its value
                if all(map(_is_array, jax.tree.leaves(given))):
                    raise
        arguments, keywords = _hide(given)
        result, updates = self._filtered(*arguments, **keywords)
        for index, update in updates.items():
            # An object from outside the transformation stays as it is, as under jax.jit.
            with suppress(sys.modules["flax.errors"].TraceContextError):
                variables[index].update_from_state(update)
        return _reveal(result)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def lower(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._directly(self._jitted.lower, arguments, keywords)

    def trace(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._jitted.trace(*arguments, **keywords)

    def eval_shape(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._jitted.eval_shape(*arguments, **keywords)

    def clear_cache(self) -> None:
        self._jitted = _jit(self._function, self._options, self._jit_options)
        vars(self).pop("_filtered", None)

    def _directly(self, use: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """If this makes JAX lower the function, the check gets these arguments."""
        token = DIRECT_CALL.set(DirectCall(self._function, self._jitted, arguments, keywords))
        try:
            return use(*arguments, **keywords)
        finally:
            DIRECT_CALL.reset(token)

    @cached_property
    def _filtered(self) -> Any:
        """Takes and gives hidden leaves, and also gives the NNX variables that changed."""

        @wraps(self._function)
        def call(*hidden: Any, **hidden_keywords: Any) -> tuple[Any, dict[int, Any]]:
            arguments, keywords = _reveal((hidden, hidden_keywords))
            variables = _nnx_variables((arguments, keywords))
            before = list(map(jax.tree.leaves, variables))
            result = self._function(*arguments, **keywords)
            return _hide(result), {
                index: variable
                for index, variable in enumerate(variables)
                if list(map(id, jax.tree.leaves(variable))) != list(map(id, before[index]))
            }

        jit_options = dict(self._jit_options)
        if "out_shardings" in jit_options:
            jit_options["out_shardings"] = jit_options["out_shardings"], None
        return _jit(call, self._options, jit_options)


def _jit(function: Callable[..., Any], options: Options, jit_options: dict[str, Any]) -> Any:
    static = {name: value for name, value in jit_options.items() if name.startswith("static_")}
    inner = marked(function, options, **static)

    @wraps(function, updated=())
    def outer(*arguments: Any, **keywords: Any) -> Any:
        if options.check:
            expect_check(function)
        return inner(*arguments, **keywords)

    return jax.jit(outer, **jit_options)


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static:
    value: Any
    kind: type
    """Tells 1 from 1.0 and True in jit's cache."""


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | jax.core.Tracer | np.ndarray | np.generic | jax.Ref)


def _hide(tree: Any) -> Any:
    """Make the leaves that are no arrays a part of the tree's structure."""
    return jax.tree.map(lambda leaf: leaf if _is_array(leaf) else _Static(leaf, type(leaf)), tree)


def _reveal(tree: Any) -> Any:
    return jax.tree.map(
        lambda leaf: leaf.value if isinstance(leaf, _Static) else leaf,
        tree,
        is_leaf=lambda node: isinstance(node, _Static),
    )


def _nnx_variables(tree: Any) -> list[Any]:
    """Those of modules, optimizers and the like. A split-off `State` is a value, and has none."""
    if (nnx := sys.modules.get("flax.nnx")) is None:
        return []
    return _nodes(_nodes(tree, nnx.Pytree), nnx.Variable)


def _nodes(tree: Any, kind: type) -> list[Any]:
    leaves = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, kind))
    return [leaf for leaf in leaves if isinstance(leaf, kind)]
