"""Small formulas over one type, dense in what algebraic identities match: x - x, x * 0, -(-x)."""

from hloeval.testing.generate.builder import DIRECTIONS, Builder
from hloeval.testing.generate.elementwise import divide_integers
from hloeval.testing.generate.values import Value

_UNARY = {
    "bool": ("not",),
    "unsigned": ("not", "negate"),
    "signed": ("negate", "abs", "not"),
    "float": ("negate", "abs", "exponential", "log", "sqrt", "rsqrt", "tanh"),
    "complex": ("negate",),
}
_OF_POSITIVE = ("log", "sqrt", "rsqrt")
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
    choose = b.choose
    values = [b.argument(b.any_shape(), choose.pick(("f32", b.any_element())))]
    unused: list[Value] = []
    like = values[0]

    positive: set[Value] = set()

    def can_be_positive(x: Value) -> bool:
        """Roughly. It keeps out most formulas that are NaN on every input."""
        return x in positive or x in b.arguments

    def operand() -> Value:
        match choose.pick(("newest", "newest", "earlier", "constant", "argument")):
            case "newest":
                return values[-1]
            case "earlier":
                return choose.pick(values)
            case "constant":
                return b.any_constant(like.shape, like.element)
        return b.argument(like.shape, like.element)

    def grow() -> None:
        x, y = choose.shuffled([values[-1] if not choose.one_in(4) else operand(), operand()])
        form = choose.pick(("binary", "binary", "binary", "binary", "unary", "unary", "other"))
        if form == "unary":
            x = y = values[-1]
            name = choose.pick(_UNARY[x.kind])
            result = b.op("abs" if name in _OF_POSITIVE and not can_be_positive(x) else name, x)
        elif form == "other" and x.kind in ("signed", "unsigned") and choose.one_in(2):
            result = divide_integers(b, y := x)
        elif form == "other" and x.kind != "complex" and not (x.rounded or y.rounded):
            result = b.select(b.compare(choose.pick(DIRECTIONS), x, y), operand(), operand())
        else:
            name = choose.pick(_BINARY[x.kind])
            is_risky = name in ("divide", "power") and not can_be_positive(x)
            result = b.op("add" if is_risky else name, x, y)
        if form != "other" and (
            name in ("abs", "exponential")
            or (name not in _LOWERING and all(map(can_be_positive, (x, y))))
        ):
            positive.add(result)
        unused[:] = [*(value for value in unused if value not in (x, y)), result]
        values.append(result)

    choose.repeat(grow, 1, 10)
    return unused
