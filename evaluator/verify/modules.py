"""The two modules of a rule on one instance."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from random import Random
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.verify.instances import Instance
from hloeval.evaluator.verify.typings import Typing
from hloeval.ir import ops
from hloeval.ir.context import context_for
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import Expr, parts_of
from hloeval.ir.graph import Value
from hloeval.ir.module import Module
from hloeval.ir.types import I32, I64, Type
from hloeval.passes.rules.attributes import NumberError, Start
from hloeval.passes.rules.building import number_as
from hloeval.passes.rules.evaluation import Bindings, evaluate
from hloeval.passes.rules.rule import Rule
from hloeval.passes.rules.slots import Kind, is_tensor, kinds_in

_NUMBERS = (1, 2, 0, -1, 3, 4, 7, 8, 100, -2, -5, 0.5, -0.0, np.inf, -np.inf, np.nan)
_MOST_CHOICES, _MOST_ELEMENTS = 400, 2**22


@dataclass(frozen=True)
class Pair:
    baseline: str
    candidate: str | None
    """None if the right side is invalid."""
    starts: tuple[int | None, ...] = ()
    """For each argument, its value in the instance if it is an index."""
    problem: str = ""
    """Why the right side is invalid."""
    has_constants: bool = False
    """Numbers or ranges were chosen for the guard, so it stands for only a part of the instance."""


def text_of(types: Sequence[Type], body: Callable[..., Sequence[Value]]) -> str:
    """Raises OperandError or MLIRError."""
    with context_for(""), ir.Location.unknown():
        module = Module.of_function(types, body)
        try:
            module.verify()
            return str(module)
        finally:
            module.close()


def with_zero_signs(value: Value) -> list[Value]:
    """And where it is -0.0, which does not count in a module's output."""
    kind = kind_of(value.dtype)
    parts = [ops.real(value), ops.imag(value)] if kind == "complex" else [value] * (kind == "float")
    wide = (x if x.dtype.itemsize >= 4 else ops.convert(x, np.float32) for x in parts)
    zeros = (ops.select(ops.compare("EQ", x, 0), x, 0) for x in wide)
    return [value, *(ops.compare("LT", zero, 0, "TOTALORDER") for zero in zeros)]


def pairs_of(
    rule: Rule,
    instance: Instance,
    typing: Typing,
    shows_signs: bool = False,
    random: Random | None = None,
) -> Iterator[Pair]:
    """Those on which the rule fires. Where its guard speaks of elements, they differ in the
    numbers or ranges that stand for those variables."""
    values = dict(instance.values)
    if any(
        prod(values[n]) > _MOST_ELEMENTS for n, kind in rule.kinds.items() if kind is Kind.TENSOR
    ):
        return
    for chosen in islice(_choices(rule, typing, random), _MOST_CHOICES):
        with suppress(OperandError, ir.MLIRError):
            if pair := _pair(rule, values, typing, chosen, shows_signs):
                yield pair
                if not chosen:
                    return


def _choices(rule: Rule, typing: Typing, random: Random | None) -> Iterator[dict[str, Any]]:
    guard = rule.guard
    named = inspect.signature(guard).parameters if callable(guard) else _on_elements(guard)
    names = [
        n
        for n, kind in rule.kinds.items()
        if kind is Kind.TENSOR and n in (*named, *typing.constants)
    ]
    pools = [_pool(typing.dtypes[name], name in typing.constants, random) for name in names]
    # The plainest choices of all variables come before the odd ones of any.
    places = sorted(islice(product(*(range(len(pool)) for pool in pools)), 40_000), key=sum)
    for each in places:
        chosen = zip(names, (pool[n] for pool, n in zip(pools, each, strict=True)), strict=True)
        yield {name: choice for name, choice in chosen if choice is not None}


def _on_elements(guard: Any) -> set[str]:
    if is_tensor(guard):
        return set(kinds_in(guard))
    is_junction = isinstance(guard, Expr) and guard.head in ("and", "or")
    return set[str]().union(*map(_on_elements, parts_of(guard))) if is_junction else set()


def _pool(dtype: DType, is_constant: bool, random: Random | None) -> list[Any]:
    """None for any value, a number, or a range of integers."""
    pool: list[Any] = []
    for number in _NUMBERS:
        with suppress(NumberError):
            pool.append(number_as(number, dtype))
    if not is_constant and kind_of(dtype) in ("signed", "unsigned"):
        ends = sorted({int(each) for each in pool})
        pool = [(0, ends[-1]), (1, ends[-1]), (ends[0], -1), *pool]
        pool = [each for each in pool if not isinstance(each, tuple) or each[0] < each[1]]
    if random is not None:
        random.shuffle(pool)
    return pool if is_constant else [None, *pool]


def _pair(
    rule: Rule, values: dict[str, Any], typing: Typing, chosen: dict[str, Any], shows_signs: bool
) -> Pair | None:
    tensors = [n for n, kind in rule.kinds.items() if kind is Kind.TENSOR]
    opened = [name for name in tensors if not isinstance(chosen.get(name), np.generic)]
    indices = [name for name, kind in rule.kinds.items() if kind is Kind.STARTS]
    # A guard can know two indices to be equal only if they are one value.
    is_guarded = not kinds_in(rule.guard).keys().isdisjoint(indices)
    owners = {
        n: next(m for m in indices if values[m] == values[n]) if is_guarded else n for n in indices
    }
    indices = list(dict.fromkeys(owners.values()))
    starts = [start for name in indices for start in values[name]]
    index_type = I32 if all(abs(start) < 2**31 for start in starts) else I64
    types = [Type(values[name], typing.dtypes[name]) for name in opened] + [
        Type((), index_type)
    ] * len(starts)

    def left(arguments: Sequence[Value]) -> Value:
        given = iter(arguments)
        bindings: Bindings = typing.dtypes | values | {name: next(given) for name in opened}
        bindings |= {name: tuple(Start(next(given)) for _ in values[name]) for name in indices}
        bindings |= {name: bindings[owner] for name, owner in owners.items()}
        for name, choice in chosen.items():
            if isinstance(choice, tuple):
                bindings[name] = ops.clamp(choice[0], bindings[name], choice[1])
            else:
                bindings[name] = ops.constant(choice, shape=values[name])
        value: Value = evaluate(rule.left, bindings)
        return value

    def outputs(value: Value) -> list[Value]:
        return with_zero_signs(value) if shows_signs else [value]

    def right(*arguments: Value) -> list[Value]:
        value = left(arguments)
        if not (matches := rule.bindings(value)):
            raise NumberError("the guard does not hold")
        return outputs(rule.right_for(matches[0], value))

    candidate, problem = None, ""
    try:
        candidate = text_of(types, right)
    except NumberError:
        return None
    except (OperandError, ir.MLIRError) as error:
        problem = " ".join(str(error).split())
    baseline = text_of(types, lambda *arguments: outputs(left(arguments)))
    return Pair(baseline, candidate, (*[None] * len(opened), *starts), problem, bool(chosen))
