"""Expressions as formulas over bit-vectors and IEEE floats.

What has no exact encoding is an uninterpreted function. That can only add behaviours, so a proof
stays sound, and a counterexample may be spurious: only a run confirms it.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from bitwuzla import Kind, RoundingMode, TermManager

from hloeval.common.dtypes import Array, DType, integer_limits, kind_of
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra.folding import width_of
from hloeval.evaluator.equivalence.proof.algebra.formats import has_negative_zero
from hloeval.evaluator.equivalence.proof.algebra.terms import READ
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE

Term: TypeAlias = Any
"""The solver's; for a complex number, a pair of them."""

_F32 = np.dtype(np.float32)
_BF16 = np.dtype(ml_dtypes.bfloat16)
_BOOLEAN = {"and": Kind.AND, "or": Kind.OR, "xor": Kind.XOR, "not": Kind.NOT}
_WRAPPING = {
    "add": Kind.BV_ADD,
    "multiply": Kind.BV_MUL,
    "negate": Kind.BV_NEG,
    "and": Kind.BV_AND,
    "or": Kind.BV_OR,
    "xor": Kind.BV_XOR,
    "not": Kind.BV_NOT,
    "eq": Kind.EQUAL,
    "shift_left": Kind.BV_SHL,
    "shift_right_logical": Kind.BV_SHR,
    "shift_right_arithmetic": Kind.BV_ASHR,
}
_ROUNDED = {
    "add": Kind.FP_ADD,
    "multiply": Kind.FP_MUL,
    "divide": Kind.FP_DIV,
    "sqrt": Kind.FP_SQRT,
}
_TESTS = {"lt": Kind.FP_LT, "le": Kind.FP_LEQ, "eq": Kind.FP_EQUAL}
_TO_INTEGRAL = {
    "floor": RoundingMode.RTN,
    "ceil": RoundingMode.RTP,
    "round_nearest_even": RoundingMode.RNE,
    "round_nearest_afz": RoundingMode.RNA,
}
_NOT_NEGATIVE = frozenset({"exponential", "logistic", "cosh"})


def carrier_of(dtype: DType) -> DType:
    """The solver knows f16, f32 and f64. Any other float is an f32 that holds its value."""
    return dtype if dtype in (np.float16, np.float32, np.float64) else _F32


class Encoder:
    def __init__(self) -> None:
        self.manager = TermManager()
        self.axioms: list[Term] = []
        self._nearest = self.manager.mk_rm_value(RoundingMode.RNE)
        self._bits: dict[Term, Term] = {}
        """Of a float whose NaNs keep their bits. To the solver all NaNs are one."""
        self._functions: dict[object, Term] = {}

    def make(self, kind: Kind, *operands: Term, indices: Sequence[int] = ()) -> Term:
        return self.manager.mk_term(kind, list(operands), list(indices))

    def integer(self, number: int, width: int) -> Term:
        return self.manager.mk_bv_value(self.manager.mk_bv_sort(width), str(number % 2**width), 10)

    def _sort(self, dtype: DType) -> Any:
        kind = "signed" if dtype == OPAQUE else kind_of(dtype)
        if kind == "float":
            return self.manager.mk_fp_sort(*_format(dtype))
        width = 64 if dtype == OPAQUE else width_of(dtype)
        return self.manager.mk_bool_sort() if kind == "bool" else self.manager.mk_bv_sort(width)

    def variable(self, dtype: DType) -> Term:
        kind = None if dtype == OPAQUE else kind_of(dtype)
        if kind == "complex":
            return tuple(self.variable(np.finfo(dtype).dtype) for _ in range(2))
        if kind != "float":
            return self.manager.mk_const(self._sort(dtype))
        bits = self.manager.mk_const(
            self.manager.mk_bv_sort(16 if dtype == _BF16 else sum(_format(dtype)))
        )
        return self._from_bits(
            self.make(Kind.BV_CONCAT, bits, self.integer(0, 16)) if dtype == _BF16 else bits, dtype
        )

    def constant(self, value: Any, dtype: DType) -> Term:
        array, kind = np.asarray(value).astype(dtype).reshape(()), kind_of(dtype)
        if kind == "complex":
            return tuple(self.constant(x, np.finfo(dtype).dtype) for x in (array.real, array.imag))
        if kind == "bool":
            return self.manager.mk_true() if array else self.manager.mk_false()
        if kind != "float":
            return self.integer(int(exact(array)), width_of(dtype))
        array = array.astype(carrier_of(dtype))
        return self._from_bits(
            self.integer(int(array.view(f"u{array.itemsize}")), 8 * array.itemsize), dtype
        )

    def value_of(self, solver: Any, term: Term, dtype: DType) -> Array:
        """In the solver's model."""
        kind = kind_of(dtype)
        if kind == "complex":
            parts = [self.value_of(solver, part, np.finfo(dtype).dtype) for part in term]
            return np.array(parts).view(dtype).reshape(())
        if kind == "bool":
            return np.asarray(solver.get_value(term).value())
        number = np.asarray(
            int(solver.get_value(self._bits.get(term, term)).value(2), 2), np.uint64
        )
        if kind == "float":
            number = number.astype(f"u{carrier_of(dtype).itemsize}").view(carrier_of(dtype))
        return number.astype(dtype)

    def _from_bits(self, bits: Term, dtype: DType) -> Term:
        term = self.make(Kind.FP_TO_FP_FROM_BV, bits, indices=_format(dtype))
        self._bits[term] = bits
        return term

    def bits_of(self, term: Term, dtype: DType) -> Term:
        """A NaN that arithmetic made may have any bits."""
        if term not in self._bits:
            bits = self._bits[term] = self.manager.mk_const(
                self.manager.mk_bv_sort(sum(_format(dtype)))
            )
            self.axioms.append(self.make(Kind.EQUAL, self._from_bits(bits, dtype), term))
        return self._bits[term]

    def choose(self, test: Term, a: Term, b: Term) -> Term:
        if isinstance(a, tuple):
            return tuple(self.choose(test, x, y) for x, y in zip(a, b, strict=True))
        term = self.make(Kind.ITE, test, a, b)
        if a in self._bits and b in self._bits:
            self._bits[term] = self.make(Kind.ITE, test, self._bits[a], self._bits[b])
        return term

    def apply(
        self, function: tuple[Any, ...], operands: Sequence[Term], source: DType, dtype: DType
    ) -> Term:
        """`source` is the type of the last operand."""
        name, result = function[0], None
        if name == "select":
            return self.choose(*operands)
        if name == "barrier":
            return operands[0]
        if name == "complex":
            return tuple(operands)
        if name == READ:
            return self._read(operands[0], operands[1:])
        if name == "convert":
            result = self._convert(operands[0], source, dtype)
        elif name == "bitcast":
            result = self._bitcast(operands[0], source, dtype)
        elif name == "reduce_precision" and carrier_of(dtype) == dtype:
            result = self._reduce_precision(operands[0], dtype, *function[1:])
        elif kind_of(source) == "bool":
            result = self.make(_BOOLEAN[name], *operands) if name in _BOOLEAN else None
        else:
            by_kind = {"float": self._float, "complex": self._complex}
            result = by_kind.get(kind_of(source), self._integer)(name, operands, source)
        if result is None:
            result = self._uninterpreted((function, source), operands, source, dtype)
        if name in _NOT_NEGATIVE and kind_of(dtype) == "float":
            self.axioms.append(self.make(Kind.NOT, self.make(Kind.FP_IS_NEG, result)))
        return result

    def _uninterpreted(
        self, name: object, operands: Sequence[Term], source: DType, dtype: DType
    ) -> Term:
        if kind_of(dtype) == "complex":
            part = np.finfo(dtype).dtype
            return tuple(self._uninterpreted((name, n), operands, source, part) for n in range(2))
        flat = [x for each in operands for x in (each if isinstance(each, tuple) else (each,))]
        if (key := (name, dtype)) not in self._functions:
            sort = self.manager.mk_fun_sort([each.sort() for each in flat], self._sort(dtype))
            self._functions[key] = self.manager.mk_const(sort)
        return self.make(Kind.APPLY, self._functions[key], *flat)

    def _read(self, choice: Term, options: Sequence[Term]) -> Term:
        """A tree of choices, one level for each bit of the index."""
        for bit in range((len(options) - 1).bit_length()):
            is_set = self.make(
                Kind.EQUAL,
                self.make(Kind.BV_EXTRACT, choice, indices=(bit, bit)),
                self.integer(1, 1),
            )
            pairs = [options[at : at + 2] for at in range(0, len(options), 2)]
            options = [self.choose(is_set, pair[-1], pair[0]) for pair in pairs]
        return options[0]

    def _integer(self, name: str, operands: Sequence[Term], dtype: DType) -> Term | None:
        if name in _WRAPPING:
            return self.make(_WRAPPING[name], *operands)
        is_signed, width = kind_of(dtype) == "signed", width_of(dtype)
        a, b, zero = operands[0], operands[-1], self.integer(0, width)
        less = Kind.BV_SLT if is_signed else Kind.BV_ULT
        match name:
            case "lt":
                return self.make(less, a, b)
            case "maximum" | "minimum":
                return self.choose(
                    self.make(less, a, b), *((b, a) if name == "maximum" else (a, b))
                )
            case "abs":
                return self.choose(self.make(less, a, zero), self.make(Kind.BV_NEG, a), a)
            case "sign":
                size = self.choose(self.make(Kind.EQUAL, a, zero), zero, self.integer(1, width))
                return self.choose(self.make(less, a, zero), self.integer(-1, width), size)
            case "divide":  # XLA gives all ones for a division by zero
                quotient = self.make(Kind.BV_SDIV if is_signed else Kind.BV_UDIV, a, b)
                return self.choose(
                    self.make(Kind.EQUAL, b, zero), self.integer(-1, width), quotient
                )
            case "remainder":
                return self.make(Kind.BV_SREM if is_signed else Kind.BV_UREM, a, b)
        return None

    def _float(self, name: str, operands: Sequence[Term], dtype: DType) -> Term | None:
        make, a, b = self.make, operands[0], operands[-1]
        if not has_negative_zero(dtype):
            return make(_TESTS[name], a, b) if name in _TESTS else None
        if name in _ROUNDED:
            return self._narrowed(make(_ROUNDED[name], self._nearest, *operands), dtype)
        if name in _TO_INTEGRAL:  # if a type's largest number is a fraction, this can overflow
            whole = make(Kind.FP_RTI, self.manager.mk_rm_value(_TO_INTEGRAL[name]), a)
            is_safe = float(ml_dtypes.finfo(dtype).max).is_integer()
            return whole if is_safe else self._narrowed(whole, dtype)
        if name in _TESTS:
            return make(_TESTS[name], a, b)
        width = sum(_format(dtype))
        match name:
            case "negate" | "abs" if a in self._bits:
                kind, mask = (
                    (Kind.BV_XOR, 2 ** (width - 1))
                    if name == "negate"
                    else (Kind.BV_AND, 2 ** (width - 1) - 1)
                )
                return self._from_bits(make(kind, self._bits[a], self.integer(mask, width)), dtype)
            case "negate" | "abs":
                return make(Kind.FP_NEG if name == "negate" else Kind.FP_ABS, a)
            case "is_finite":
                return make(
                    Kind.NOT, make(Kind.OR, make(Kind.FP_IS_NAN, a), make(Kind.FP_IS_INF, a))
                )
            case "maximum" | "minimum":  # NaN wins, and -0.0 is below 0.0
                low, high = (a, b) if name == "maximum" else (b, a)
                zeros = make(Kind.AND, make(Kind.FP_EQUAL, low, high), make(Kind.FP_IS_NEG, low))
                takes_b = make(Kind.OR, make(Kind.FP_IS_NAN, b), make(Kind.FP_LT, low, high), zeros)
                return make(Kind.ITE, takes_b, b, a)
            case "sign":
                unit = self.choose(
                    make(Kind.FP_IS_NEG, a), *(self.constant(n, dtype) for n in (-1, 1))
                )
                return self.choose(
                    make(Kind.OR, make(Kind.FP_IS_NAN, a), make(Kind.FP_IS_ZERO, a)), a, unit
                )
            case "total_eq":
                return make(Kind.EQUAL, self.bits_of(a, dtype), self.bits_of(b, dtype))
            case "total_lt":
                return make(Kind.BV_SLT, self._ordered(a, dtype), self._ordered(b, dtype))
        return None

    def _ordered(self, x: Term, dtype: DType) -> Term:
        """An integer that sorts as the float does in the total order."""
        bits, width = self.bits_of(x, dtype), sum(_format(dtype))
        flipped = self.make(Kind.BV_XOR, bits, self.integer(2 ** (width - 1) - 1, width))
        return self.choose(self.make(Kind.BV_SLT, bits, self.integer(0, width)), flipped, bits)

    def _complex(self, name: str, operands: Sequence[Term], dtype: DType) -> Term | None:
        part, (real, imaginary) = np.finfo(dtype).dtype, operands[0]
        if name in ("add", "negate", "eq"):
            parts = tuple(self._float(name, each, part) for each in zip(*operands, strict=True))
            return self.make(Kind.AND, *parts) if name == "eq" else parts
        if name == "conj":
            return real, self._float("negate", [imaginary], part)
        return {"real": real, "imag": imaginary}.get(name)

    def _narrowed(self, x: Term, dtype: DType) -> Term:
        """Rounded from its carrier. Twice the digits and two more make double rounding harmless."""
        if carrier_of(dtype) == dtype:
            return x
        if dtype == _BF16:
            return self._reduce_precision(x, _F32, 8, 7)
        return self._uninterpreted("rounded", [x], _F32, dtype)

    def _reduce_precision(self, x: Term, dtype: DType, exponent: int, mantissa: int) -> Term | None:
        make, (own_exponent, digits) = self.make, _format(dtype)
        if exponent < own_exponent:
            return None
        if (dropped := digits - 1 - mantissa) <= 0:
            return x
        bits, width = self.bits_of(x, dtype), own_exponent + digits
        last = make(
            Kind.BV_AND,
            make(Kind.BV_SHR, bits, self.integer(dropped, width)),
            self.integer(1, width),
        )
        bits = make(Kind.BV_ADD, bits, last, self.integer(2 ** (dropped - 1) - 1, width))
        rounded = self._from_bits(
            make(Kind.BV_AND, bits, self.integer(-(2**dropped), width)), dtype
        )
        return make(Kind.ITE, make(Kind.FP_IS_NAN, x), x, rounded)

    def _bitcast(self, x: Term, source: DType, dtype: DType) -> Term | None:
        floats = [each for each in (source, dtype) if kind_of(each) not in ("signed", "unsigned")]
        if len(floats) != 1 or carrier_of(floats[0]) != floats[0]:
            return self.variable(dtype)  # a function of the value could not tell NaNs apart
        return self._from_bits(x, dtype) if floats[0] == dtype else self.bits_of(x, source)

    def _convert(self, x: Term, source: DType, dtype: DType) -> Term | None:
        was, becomes = kind_of(source), kind_of(dtype)
        if becomes == "complex":
            part = np.finfo(dtype).dtype
            if was != "complex":
                return self.apply(("convert",), [x], source, part), self.constant(0, part)
            return tuple(self._convert(each, np.finfo(source).dtype, part) for each in x)
        if was == "complex":
            return None
        if becomes == "float":
            kinds = {"float": Kind.FP_TO_FP_FROM_FP, "signed": Kind.FP_TO_FP_FROM_SBV}
            kind = kinds.get(was, Kind.FP_TO_FP_FROM_UBV)
            is_twice = carrier_of(dtype) != dtype and source.itemsize > (4 if was == "float" else 2)
            carried = self.make(kind, self._nearest, x, indices=_format(dtype))
            return None if is_twice else self._narrowed(carried, dtype)
        if was == "float":
            return self._saturated(x, source, dtype)
        extra = width_of(dtype) - width_of(source)
        if extra < 0:
            return self.make(Kind.BV_EXTRACT, x, indices=(width_of(dtype) - 1, 0))
        return self.make(
            Kind.BV_SIGN_EXTEND if was == "signed" else Kind.BV_ZERO_EXTEND, x, indices=[extra]
        )

    def _saturated(self, x: Term, source: DType, dtype: DType) -> Term:
        """A float as an integer, as XLA makes it: NaN gives 0, and the rest saturates."""
        make, (low, high), width = self.make, integer_limits(dtype), width_of(dtype)
        double = np.dtype(np.float64)
        wide = make(Kind.FP_TO_FP_FROM_FP, self._nearest, x, indices=_format(double))
        toward_zero = self.manager.mk_rm_value(RoundingMode.RTZ)
        result = make(Kind.FP_TO_SBV if low else Kind.FP_TO_UBV, toward_zero, x, indices=[width])
        for kind, limit in ((Kind.FP_LEQ, low), (Kind.FP_GEQ, high)):
            is_beyond = make(kind, wide, self.constant(float(limit), double))
            result = self.choose(is_beyond, self.integer(limit, width), result)
        return self.choose(make(Kind.FP_IS_NAN, x), self.integer(0, width), result)


def _format(dtype: DType) -> tuple[int, int]:
    """The carrier's bits of exponent, and its digits."""
    info = np.finfo(carrier_of(dtype))
    return int(info.nexp), int(info.nmant) + 1
