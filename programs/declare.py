"""How a user declares a JAX function to be a program."""

import inspect
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
from numpy.typing import DTypeLike

from hloeval.common.dtypes import DTYPES, MLIR_NAMES, DType
from hloeval.common.errors import UserError, unknown_name
from hloeval.programs import registry
from hloeval.programs.domains import domain_of
from hloeval.programs.subject import MODES, Argument, Mode, TensorType

Function = TypeVar("Function", bound=Callable[..., Any])


class Input:
    """An argument given by its shape, its element type and the values that it may take.

    `Input(64, 8)`, `Input(64, positive=True)`, `Input(64, below=10)`, `Input(between=(0, 1))`.
    The type is float32 by default, and int32 for an index (`below`).
    """

    def __init__(
        self,
        *shape: int,
        dtype: DTypeLike | None = None,
        positive: bool = False,
        below: int | None = None,
        between: tuple[float, float] | None = None,
    ) -> None:
        default = "float32" if below is None else "int32"
        type_ = TensorType(_shape(shape), _dtype(default if dtype is None else dtype))
        self._argument = Argument(type_, domain_of(type_.dtype, positive, below, between))


def _shape(sizes: Sequence[Any]) -> tuple[int, ...]:
    if len(sizes) == 1 and isinstance(sizes[0], tuple | list):
        sizes = sizes[0]
    if not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
        raise UserError(f"{sizes!r} is no shape. Write, for example, Input(4, 8, dtype='int32').")
    return tuple(map(operator.index, sizes))


def _dtype(given: Any) -> DType:
    if isinstance(given, str) and given in DTYPES:  # NumPy would read "i8" as eight bytes
        return DTYPES[given]
    try:
        return DTYPES[MLIR_NAMES[np.dtype(given)]]
    except (TypeError, KeyError):
        raise unknown_name("element type", str(given), map(str, MLIR_NAMES)) from None


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    """A pytree of descriptions an argument, or one function from the size to those."""
    size: int | None = None
    sizes: tuple[int, ...] = ()
    passes: tuple[str, ...] = ()
    family: str = ""
    modes: tuple[Mode, ...] = MODES
    x64: bool = False
    """Whether JAX's 64-bit mode was on where the program was declared."""

    @property
    def summary(self) -> str:
        written = None if isinstance(self.function, partial) else inspect.getdoc(self.function)
        return (written or "").partition("\n")[0]

    def at_size(self, size: int | None) -> tuple[Callable[..., Any], list[Argument]]:
        """The function from flat arguments to flat results, and those arguments."""
        inputs, keywords = self.inputs, {}
        if size is not None:
            if _is_sized(inputs):
                made = inputs[0](size)
                inputs = tuple(made) if isinstance(made, list | tuple) else (made,)
            if _takes_size(self.function):
                keywords["size"] = size
        leaves, tree = jax.tree.flatten(inputs)

        def flat(*arrays: Any) -> list[Any]:
            return jax.tree.leaves(self.function(*jax.tree.unflatten(tree, arrays), **keywords))

        with jax.enable_x64(self.x64):
            return flat, [_argument(leaf) for leaf in leaves]


def _is_sized(inputs: tuple[Any, ...]) -> bool:
    return len(inputs) == 1 and inspect.isfunction(inputs[0])


def _takes_size(function: Callable[..., Any]) -> bool:
    parameter = inspect.signature(function).parameters.get("size")
    return parameter is not None and parameter.kind is parameter.KEYWORD_ONLY


def _argument(leaf: Any) -> Argument:
    if isinstance(leaf, Input):
        return leaf._argument
    if isinstance(leaf, jax.ShapeDtypeStruct):
        return Argument(TensorType(_shape(leaf.shape), _dtype(leaf.dtype)))
    if not isinstance(leaf, jax.Array | np.ndarray | np.generic | int | float | complex):
        raise UserError(
            f"a {type(leaf).__name__} cannot be an argument. "
            "Give an array, a number, a jax.ShapeDtypeStruct or a hloeval.Input."
        )
    example = np.asarray(leaf)
    if not isinstance(leaf, jax.Array):  # narrowed as a call of the function would narrow it
        example = example.astype(jax.dtypes.canonicalize_dtype(example.dtype))
    return Argument(TensorType(example.shape, _dtype(example.dtype)), example=example)


def program(
    *inputs: Any,
    name: str | None = None,
    sizes: Iterable[int] = (),
    size: int | None = None,
    passes: str | Iterable[str] = (),
    family: str | None = None,
    modes: Mode | Iterable[Mode] = MODES,
) -> Callable[[Function], Function]:
    """Register the decorated JAX function as a program. The function itself is left as it is.

    Each of `inputs` describes one argument: an example array, a `jax.ShapeDtypeStruct`, an
    `Input`, or a pytree of those. With `sizes`, give instead one function from a size to that
    list; a keyword-only parameter `size` of the decorated function receives it too. `size` is
    the default, else the first of `sizes`. The program runs by default with the `passes` that
    it names; naming none means all.
    """
    swept = tuple(sizes)
    default = size if size is not None else next(iter(swept), None)
    if default is None and _is_sized(inputs):
        raise UserError(
            "@program needs the function's arguments, as in @program(Input(4, 8)), "
            "or sizes, as in @program(lambda n: [Input(n, 8)], sizes=[4, 64])."
        )
    chosen = (modes,) if isinstance(modes, str) else tuple(modes)
    for mode in chosen:
        if mode not in MODES:
            raise unknown_name("mode", mode, MODES)

    def register(function: Function) -> Function:
        title = name or getattr(function, "__name__", "")
        if not title or title == "<lambda>":
            raise UserError("the program's function has no name. Give one with name=.")
        declared = Program(
            name=title,
            function=function,
            inputs=inputs,
            size=default,
            sizes=swept or (() if default is None else (default,)),
            passes=(passes,) if isinstance(passes, str) else tuple(passes),
            family=family or title,
            modes=tuple(mode for mode in MODES if mode in chosen),
            x64=bool(getattr(jax.config, "jax_enable_x64", False)),
        )
        registry.add(declared)
        return function

    return register
