"""Small formulas over one type, dense in what algebraic identities match: x - x, x * 0, -(-x)."""

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.elementwise import divide_integers
from hloeval.evaluator.fuzz.generate.steps import integer
from hloeval.ir.attributes import DIRECTIONS
from hloeval.ir.graph import Value
from hloeval.ir.types import F32

_UNARY = {
    "bool": ("not",),
    "unsigned": ("not", "negate"),
    "signed": ("negate", "abs", "not"),
    "float": ("negate", "abs", "exponential", "log", "sqrt", "rsqrt", "tanh"),
    "complex": ("negate",),
}
_OF_POSITIVE = ("log", "sqrt", "rsqrt", "divide", "power")
_LOWERING = ("negate", "subtract", "log")
_ARITHMETIC = ("subtract", "add", "multiply")
_BITWISE = ("and", "or", "xor")
_BINARY = {
    "bool": _BITWISE,
    "unsigned": (*_ARITHMETIC * 2, "maximum", "minimum", *_BITWISE),
    "signed": (*_ARITHMETIC * 2, "maximum", "minimum", *_BITWISE),
    "float": (*_ARITHMETIC * 2, "maximum", "minimum", "divide", "divide", "power"),
    "complex": _ARITHMETIC,
}


def expression(b: Builder) -> list[Value]:
    formula = _Formula(b)
    b.choose.repeat(formula.grow, 1, 10)
    return formula.unused


class _Formula:
    def __init__(self, b: Builder) -> None:
        self.b = b
        self.values = [b.argument(b.any_shape(), b.choose.pick((F32, b.any_dtype())))]
        self.unused: list[Value] = []
        self._positive: set[Value] = set()

    def grow(self) -> None:
        b, choose = self.b, self.b.choose
        x = self._operand() if choose.one_in(4) else self.values[-1]
        form = choose.pick(("binary", "binary", "binary", "binary", "unary", "unary", "other"))
        operands = [x] if form == "unary" else choose.shuffled([x, self._operand()])
        is_exact = x.kind != "complex" and b.rounded.isdisjoint(operands)
        if form == "other" and integer(x) and choose.one_in(2):
            operands, result = [x], divide_integers(b, x)
        elif form == "other" and is_exact:
            test = b.compare(choose.pick(DIRECTIONS), operands[0], operands[1])
            result = b.select(test, self._operand(), self._operand())
        else:
            result = self._apply(operands)
        self.unused = [*(value for value in self.unused if value not in operands), result]
        self.values.append(result)

    def _operand(self) -> Value:
        b, newest = self.b, self.values[-1]
        match b.choose.pick(("newest", "newest", "earlier", "constant", "argument")):
            case "newest":
                return newest
            case "earlier":
                return b.choose.pick(self.values)
            case "constant":
                return b.any_constant(newest.shape, newest.dtype)
        return b.argument(newest.shape, newest.dtype)

    def _apply(self, operands: list[Value]) -> Value:
        """Tracks roughly what can be positive, to keep out formulas that are always NaN."""
        b = self.b
        positive = [x in self._positive or x in b.arguments for x in operands]
        names = (_UNARY if len(operands) == 1 else _BINARY)[operands[0].kind]
        name = b.choose.pick([name for name in names if positive[0] or name not in _OF_POSITIVE])
        result = b.op(name, *operands)
        if name in ("abs", "exponential") or (all(positive) and name not in _LOWERING):
            self._positive.add(result)
        return result
