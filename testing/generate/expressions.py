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
            result = b.op(choose.pick(_UNARY[x.kind]), x)
        elif form == "other" and x.kind in ("signed", "unsigned") and choose.one_in(2):
            result = divide_integers(b, y := x)
        elif form == "other" and x.kind != "complex" and not (x.rounded or y.rounded):
            result = b.select(b.compare(choose.pick(DIRECTIONS), x, y), operand(), operand())
        else:
            result = b.op(choose.pick(_BINARY[x.kind]), x, y)
        unused[:] = [*(value for value in unused if value not in (x, y)), result]
        values.append(result)

    choose.repeat(grow, 1, 10)
    return unused
