"""Modules that hold the left side of a rule, for the fuzzer."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from random import Random
from typing import Any

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import DType
from hloeval.ir import ops
from hloeval.ir.context import context_for
from hloeval.ir.errors import Declined, OperandError
from hloeval.ir.expressions import Expr
from hloeval.ir.graph import Value
from hloeval.ir.module import Module
from hloeval.ir.types import BOOL, Shape, Type
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.rules.evaluation import Bindings, evaluate, number_as
from hloeval.passes.rules.matching import ATTRIBUTES, is_op, is_variable, operands_of
from hloeval.passes.rules.rule import Rule, RuleSet

_ATTEMPTS = 60
_NUMBERS = (0, 1, 2, 3, 4, 7, 8, 100, -1, -2, -5, 0.5, -0.0)
_DTYPES = tuple(map(np.dtype, ("bool", "i1", "u1", "i4", "u4", "i8", "f2", "f4", "f8")))


def rules_of(pattern: Pattern) -> Sequence[Rule]:
    """Empty for a pattern that is no rule."""
    return pattern.rewrite.rules if isinstance(pattern.rewrite, RuleSet) else ()


def instance(rule: Rule, shape: Shape, dtype: DType, random: Random) -> str | None:
    """A module whose @main returns the left side, and on which the rule fires.

    The result has this shape, and the variables this element type, unless the rule needs some of
    them otherwise. `random` draws the rest: inner sizes, attributes, and constants that satisfy the
    guard. None if no such module was found, as for a rule on integers and a float type.
    """
    with context_for(""), ir.Location.unknown():
        for attempt in range(_ATTEMPTS):
            choices = _Choices(random, dtype, freedom=attempt / _ATTEMPTS)
            try:
                choices.choose(rule.left, shape)
                if (text := _module(rule, choices)) is not None:
                    return text
            except (OperandError, Declined, ir.MLIRError):
                continue
    return None


class _Choices:
    """Passes the wanted shape down the left side, and so finds a type for each variable."""

    def __init__(self, random: Random, dtype: DType, freedom: float) -> None:
        """`freedom` is the chance to stray from the plainest choice. It grows as attempts fail."""
        self.random, self.dtype, self.freedom = random, dtype, freedom
        self.types: dict[str, Type] = {}
        self.numbers: dict[str, np.generic] = {}
        self.clamped: dict[str, list[np.generic]] = {}
        """The bounds of variables that are given a range, for a guard such as `x >= 0`."""
        self.attributes: Bindings = {}
        self._depth = random.randint(1, 4)

    def choose(self, node: Any, shape: Shape, is_predicate: bool = False) -> None:
        if is_variable(node):
            self._variable(node.arguments[0], shape, is_predicate)
        elif is_op(node) and node.head == "matmul":
            self._matmul(node, shape)
        elif is_op(node):
            shape = self._operand_shape(node, shape)
            for index, operand in enumerate(operands_of(node)):
                is_logical = is_predicate and node.head in ("and", "or", "xor", "not")
                self.choose(operand, shape, is_logical or (node.head, index) == ("select", 0))

    def _strays(self) -> bool:
        return self.random.random() < self.freedom

    def _variable(self, name: str, shape: Shape, is_predicate: bool) -> None:
        if name not in self.types:
            is_bool = is_predicate or (bool(self.types) and self._strays() and self._strays())
            self.types[name] = Type(shape, BOOL if is_bool else self.dtype)
            dtype = self.types[name].dtype
            if self._strays():
                self.numbers[name] = self._number(dtype)
            elif self._strays() and dtype.kind in "iu":
                self.clamped[name] = sorted((self._number(dtype), self._number(dtype)), key=int)

    def _number(self, dtype: DType) -> np.generic:
        fitting = []
        for number in _NUMBERS:
            with suppress(OperandError):
                fitting.append(number_as(number, dtype))
        return self.random.choice(fitting)

    def _matmul(self, node: Expr, shape: Shape) -> None:
        sizes = (self._depth, self.random.randint(1, 4), *shape[-1:])
        depth = self.random.choice(sizes) if self._strays() else self._depth
        is_batched = len(shape) > 2 and self._depth % 2
        self.choose(node.arguments[0], (*shape[:-1], depth))
        self.choose(node.arguments[1], (*(shape[:-2] if is_batched else ()), depth, *shape[-1:]))

    def _operand_shape(self, node: Expr, shape: Shape) -> Shape:
        given = dict(zip(ATTRIBUTES.get(node.head, ()), node.arguments[1:], strict=False))
        for key, argument in given.items():
            if is_variable(argument):
                given[key] = self.attributes.setdefault(
                    argument.arguments[0], self._draw(key, shape)
                )
        order = given.get("permutation")
        if isinstance(order, tuple | list) and len(order) == len(shape):
            return tuple(shape[order.index(dim)] for dim in range(len(shape)))
        if node.head == "reshape":
            return self.random.choice([(prod(shape),), shape[::-1], (1, *shape), shape])
        return shape[::-1] if node.head == "T" else shape

    def _draw(self, key: str, shape: Shape) -> Any:
        dims = tuple(self.random.sample(range(len(shape)), len(shape)))
        return {
            "shape": shape,
            "dtype": self.random.choice((self.dtype, *_DTYPES)),
            "permutation": dims,
            "dimensions": tuple(sorted(dims[: self.random.randint(1, len(dims) or 1)])),
        }.get(key, self.random.randint(1, 8))


def _module(rule: Rule, choices: _Choices) -> str | None:
    names = [name for name in choices.types if name not in choices.numbers]
    types = [choices.types[name] for name in names]

    def left(*arguments: Value) -> list[Value]:
        bindings = choices.attributes | dict(zip(names, arguments, strict=True))
        for name, (low, high) in choices.clamped.items():
            bindings[name] = ops.clamp(int(low), bindings[name], int(high))
        for name, number in choices.numbers.items():
            bindings[name] = ops.constant(number, shape=choices.types[name].shape)
        return [evaluate(rule.left, bindings)]

    if not names:
        return None
    module = Module.of_function(types, left)
    try:
        module.verify()
        (result,) = module.functions["main"].blocks[0].returns
        matches = rule.bindings(result)
        return str(module) if matches and rule.draft(matches[0], result) else None
    finally:
        module.close()
