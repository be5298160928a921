"""Brings the arguments of a call to its lowering, where JAX has only their types.

JAX drops static and unused arguments on the way, but it keeps the names of the others.
"""

from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.api_util import debug_info
from jax.extend.core.primitives import jit_p
from jax.interpreters.partial_eval import dce_jaxpr

from hloeval.common.dtypes import Array
from hloeval.common.errors import UserError


class DirectCall(NamedTuple):
    function: Callable[..., Any]
    jitted: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


DIRECT_CALL = ContextVar[DirectCall | None]("direct_call", default=None)
"""The call of an optimized function that is under way outside any transformation."""


def concrete_arguments(call: DirectCall | None, jaxpr: Any) -> list[Array | None]:
    """One for each input of the jaxpr that the call was traced to."""
    avals = jaxpr.in_avals
    if call is None or not avals:
        return [None] * len(avals)
    function, _, arguments, keywords = call
    names = debug_info("jit", function, arguments, keywords).arg_names or ()
    leaves = jax.tree.leaves((arguments, keywords))
    wanted = jaxpr.jaxpr.debug_info.arg_names or _names_as_traced(call, len(avals))
    given = defaultdict(list)
    for name, leaf in zip(names, leaves, strict=False):
        given[name].append(leaf)
    if (
        wanted is None
        or len(names) != len(leaves)
        or any(name and len(given[name]) != wanted.count(name) for name in set(wanted))
    ):
        raise UserError("its arguments cannot be matched to those of its module.")
    return [  # what the function has captured has no name
        _on_host(given[name].pop(0), aval) if name else None
        for name, aval in zip(wanted, avals, strict=True)
    ]


def _names_as_traced(call: DirectCall, count: int) -> tuple[str, ...] | None:
    """JAX forgets the names when it turns references into arrays, but its trace still has them."""
    whole = call.jitted.trace(*call.arguments, **call.keywords).jaxpr.jaxpr
    for jaxpr in (whole, dce_jaxpr(whole, [True] * len(whole.outvars))[0]):
        for equation in jaxpr.eqns:
            if equation.primitive is jit_p and len(equation.invars) == count:
                names: tuple[str, ...] | None = equation.params["jaxpr"].jaxpr.debug_info.arg_names
                return names
    return None


def _on_host(leaf: Any, aval: Any) -> Array | None:
    if isinstance(leaf, jax.ShapeDtypeStruct | jax.core.Tracer):
        return None
    if isinstance(leaf, jax.Ref):
        leaf = leaf[...]
    if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable:
        return None
    if jax.numpy.issubdtype(aval.dtype, jax.dtypes.prng_key):
        return np.array(jax.random.key_data(leaf))
    if aval.dtype == jax.dtypes.float0:
        return np.zeros(aval.shape, np.bool_)
    with np.errstate(all="ignore"):
        # A copy, since JAX cannot reuse a donated buffer while NumPy has a view of it.
        return np.array(leaf).astype(aval.dtype, copy=False)
