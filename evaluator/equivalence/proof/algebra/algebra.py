"""Computes with tensors: by their values where those are known, else by their fingerprints."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType, kind_of
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra import tensors
from hloeval.evaluator.equivalence.proof.algebra.family import Booleans, Family
from hloeval.evaluator.equivalence.proof.algebra.field import fields_for
from hloeval.evaluator.equivalence.proof.algebra.floats import Floats, UnsignedZeros, is_blind
from hloeval.evaluator.equivalence.proof.algebra.folding import fold, is_exact, rounds
from hloeval.evaluator.equivalence.proof.algebra.integers import Integers
from hloeval.evaluator.equivalence.proof.algebra.reals import Reals
from hloeval.evaluator.equivalence.proof.algebra.tensors import Parts, Shape, Tensor, extent_of
from hloeval.evaluator.equivalence.proof.algebra.terms import CONSTANT, UNKNOWN_TERM, Terms
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE
from hloeval.evaluator.results.records import Grade

_COMPARISONS = frozenset({"lt", "le", "eq", "total_lt", "total_eq"})


@dataclass(frozen=True)
class Laws:
    """Which formulas get the same fingerprint."""

    grade: Grade = "reordered"
    rounds_constants: bool = True
    """A sum or product of constants is folded even if it rounds, as an optimizer would fold it.
    Otherwise it stays a formula, which the same terms in another order match."""
    tracks_signs: bool = False
    has_signed_zeros: bool = True


@dataclass
class Usage:
    """Which of the laws have mattered so far."""

    rounding: bool = False
    rounded_constants: bool = False


class Algebra:
    def __init__(self, laws: Laws, seed: int, budget: Budget, terms: Terms | None = None) -> None:
        self.laws, self.budget, self.terms = laws, budget, terms
        self.field, self._exponents = fields_for(seed)
        self._families: dict[DType, Family] = {}
        self._names: dict[Hashable, int] = {}
        self.used = Usage()
        self.unordered = copy.copy(self)
        """For the inside of a reduction, where StableHLO leaves the order open."""
        grade: Grade = "real" if laws.grade == "real" else "reordered"
        self.unordered.laws = replace(laws, grade=grade, rounds_constants=False)
        self.unordered.unordered = self.unordered

    def family(self, dtype: DType) -> Family:
        if (family := self._families.get(dtype)) is None:
            kind = None if dtype == OPAQUE else kind_of(dtype)
            if kind not in ("float", "complex"):
                family = {None: Family, "bool": Booleans}.get(kind, Integers)(self.field, dtype)
            elif self.laws.grade == "real":
                family = Reals(self.field, self._exponents, dtype)
            else:
                floats = Floats if self.laws.has_signed_zeros else UnsignedZeros
                family = floats(self.field, dtype, self.laws.tracks_signs)
            self._families[dtype] = family
        return family

    def name(self, thing: Hashable) -> Array:
        """The same number for equal things."""
        return np.asarray(np.int64(self._names.setdefault(thing, len(self._names))))

    def is_associative(self, name: str, dtype: DType) -> bool:
        return self.laws.grade != "exact" or not rounds(name, dtype)

    def parts(self, x: Tensor) -> Parts:
        """The fingerprint alone, without the numbers of terms."""
        parts = self.fingerprinted(x).parts
        return parts if self.terms is None else parts[:-1]

    def fingerprinted(self, x: Tensor) -> Tensor:
        if x.is_known and x.fingerprinted is None:
            self.budget.spend(x.values.size)
            parts = self.family(x.dtype).constant(x.values)
            x.fingerprinted = self.made((CONSTANT,), x.shape, x.dtype, parts, table=x.values)
        return x.fingerprinted or x

    def made(
        self,
        function: tuple[Any, ...],
        shape: Shape,
        dtype: DType,
        parts: Parts,
        operands: Sequence[Array] = (),
        table: Array | None = None,
    ) -> Tensor:
        """A new tensor. If terms are kept, `operands` are the numbers of those it comes from."""
        if self.terms is not None:
            family = self.family(dtype)
            loose, strict = (
                family.hash("term", *family.key(parts, each)) for each in (False, True)
            )
            parts = *parts, self.terms.record(function, dtype, (loose, strict), operands, table)
        return Tensor(shape, dtype, parts)

    def symbols(
        self,
        name: Array,
        shape: Shape,
        dtype: DType,
        function: tuple[Any, ...] = (UNKNOWN_TERM,),
        batch: int = 0,
    ) -> Tensor:
        """Unknown values. `name` broadcasts to the lanes and the `batch` leading dimensions."""
        rest = shape[batch:]
        self.budget.spend(name.size * prod(rest))
        places = np.arange(prod(rest)).reshape(rest)
        hashed = self.field.hash("element", name.reshape(name.shape + (1,) * len(rest)), places)
        return self.made(function, shape, dtype, self.family(dtype).symbol(hashed))

    def key(self, x: Tensor, is_strict: bool = True) -> Array:
        return self.field.hash("key", *self.family(x.dtype).key(self.parts(x), is_strict))

    def digest(self, x: Tensor, batch: int = 0, is_strict: bool = True) -> Array:
        """One hash for each lane, and each row of the `batch` leading dimensions."""
        rest = x.shape[batch:]
        self.budget.spend(prod(x.lanes) * prod(x.shape))
        keys = self.field.hash("place", self.key(x, is_strict), np.arange(prod(rest)).reshape(rest))
        return np.asarray(np.sum(keys, tuple(range(-len(rest), 0))))

    def differs(self, a: Tensor, b: Tensor, is_strict: bool) -> Array:
        if self.terms is None and not (a.is_known or b.is_known):
            if isinstance(family := self.family(a.dtype), Integers):
                return ~family.same(a.parts, b.parts)
        return np.asarray(self.key(a, is_strict) != self.key(b, is_strict))

    def settled(self, x: Tensor) -> Tensor:
        """As a known tensor, if every element has turned out to be a constant."""
        if not x.is_known and (found := self.family(x.dtype).known(self.parts(x))):
            if found[0].all():
                return Tensor.known(np.asarray(found[1]), x.shape)
        return x

    def bounds(self, x: Tensor) -> tuple[int, int]:
        """The least and the greatest value that any element of an integer tensor can have."""
        family = self.family(x.dtype)
        assert isinstance(family, Integers)
        _, low, high = family.wrapped(self.parts(x))
        return int(low.min()), int(high.max())

    def within(self, x: Tensor, low: int, high: int) -> Tensor:
        """Integers of which this much is known. Bounds beyond their type say nothing."""
        family = self.family(x.dtype)
        assert isinstance(family, Integers)
        return x.with_parts([*family.within(family.wrapped(x.parts[:3]), low, high), *x.parts[3:]])

    def alike(self, operands: Sequence[Tensor]) -> Sequence[Tensor]:
        """All known, or all fingerprints."""
        if all(each.is_known for each in operands):
            return operands
        return [self.fingerprinted(each) for each in operands]

    def concatenate(self, operands: Sequence[Tensor], axis: int = 0) -> Tensor:
        return tensors.concatenate(self.alike(operands), axis)

    def where(self, mask: Array, a: Tensor, b: Tensor) -> Tensor:
        if mask.all() or not mask.any():
            return a if mask.all() else b
        a, b = self.alike([a, b])
        return a.with_parts(tensors.where(mask, a.parts, b.parts))

    def call(self, name: str, *operands: Tensor, dtype: DType | None = None) -> Tensor:
        return self.apply((name,), operands, operands[-1].dtype if dtype is None else dtype)

    def apply(self, function: tuple[Any, ...], operands: Sequence[Tensor], dtype: DType) -> Tensor:
        """An elementwise function, on tensors of one shape."""
        name, first = function[0], operands[0]
        self.budget.spend(prod(extent_of([part for each in operands for part in each.parts])))
        self.used.rounding |= rounds(name, dtype)
        if name == "select" and first.is_known:
            return self.where(first.values, *operands[1:])
        folded = self._folded(function, operands, dtype)
        if folded is not None and folded[0].all():
            return Tensor.known(folded[1], first.shape)
        parts = self._rule(function, operands, dtype)
        terms = [self.fingerprinted(each).parts[-1] for each in operands] if self.terms else ()
        result = self.made(function, first.shape, dtype, parts, terms)
        if name == "select" and (decided := self.constants(first)):
            result = self.where(decided[0], self.where(decided[1], *operands[1:]), result)
        elif name == "divide":
            result = self._scaled(result, *operands)
        if folded is not None:
            result = self.where(folded[0], Tensor.known(folded[1], first.shape), result)
        return result if dtype.kind == "f" else self.settled(result)

    def at_precision(self, x: Tensor, precision: str) -> Tensor:
        """As a dot reads its operand: an unknown rounding, which 0, 1 and -1 survive."""
        result = self.apply(("at precision", precision), [x], x.dtype)
        if (found := self.constants(x)) is None:
            return result
        return self.where(found[0] & np.isin(exact(found[1]), (-1, 0, 1)), x, result)

    def constants(self, x: Tensor) -> tuple[Array, Array] | None:
        """Which elements are constants, and their values; None if none is."""
        if x.is_known:
            return np.asarray(True), x.values
        return self.family(x.dtype).known(self.parts(x))

    def _folded(
        self, function: tuple[Any, ...], operands: Sequence[Tensor], dtype: DType
    ) -> tuple[Array, Array] | None:
        """Which elements of the result are constants, and their values."""
        mask, values = np.asarray(True), []
        for operand in operands:
            if (found := self.constants(operand)) is None:
                return None
            mask = mask & found[0]
            values.append(found[1])
        if (result := fold(function, values, dtype)) is None:
            return None
        name = function[0]
        if (
            rounds(name, dtype)
            and not (is_true := is_exact(name, values[0], values[1], result)).all()
        ):
            if not self.laws.rounds_constants:
                return mask & is_true, result
            if (mask & ~is_true).any():
                self.used.rounded_constants = True
        return mask, result

    def _scaled(self, quotient: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """Dividing by a power of two is multiplying by its inverse."""
        if kind_of(b.dtype) != "float" or (found := self.constants(b)) is None:
            return quotient
        divisor = exact(found[1])
        inverse = np.asarray(1 / divisor).astype(b.dtype)
        is_power = found[0] & (abs(np.frexp(divisor)[0]) == 0.5) & (exact(inverse) * divisor == 1)
        if not is_power.any():
            return quotient
        return self.where(
            is_power, self.call("multiply", a, Tensor.known(inverse, b.shape)), quotient
        )

    def _rule(self, function: tuple[Any, ...], operands: Sequence[Tensor], dtype: DType) -> Parts:
        name, parts = function[0], [self.parts(each) for each in operands]
        source, target = self.family(operands[-1].dtype), self.family(dtype)
        result: Parts | None = None
        if name == "select":
            result = target.select(parts[0][0], *parts[1:])
        elif name == "convert":
            result = target.convert(parts[0], source)
        elif name == "barrier":
            result = target.rounded(name, parts[0])
        elif name in _COMPARISONS:
            result = None if (truth := source.compare(name, *parts)) is None else (truth,)
        elif isinstance(target, Floats) and not self.is_associative(name, dtype):
            result = target.round_pair(name, *parts)
        elif source is target:
            result = target.apply(name, *parts)
        return result or self._uninterpreted(function, operands, dtype)

    def _uninterpreted(
        self, function: tuple[Any, ...], operands: Sequence[Tensor], dtype: DType
    ) -> Parts:
        source, target = self.family(operands[-1].dtype), self.family(dtype)
        name = " ".join(map(str, function))
        is_loose = isinstance(source, Floats) and is_blind(function[0], source.dtype)

        def hashed(is_strict: bool) -> Array:
            keys = (part for each in operands for part in source.key(self.parts(each), is_strict))
            return target.hash(name, source.hash(name, *keys))

        value = hashed(not is_loose)
        is_signed = is_loose and self.laws.tracks_signs
        return target.symbol_with_sign(value, hashed(True) if is_signed else value)
