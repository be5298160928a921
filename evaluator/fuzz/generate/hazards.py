"""Modules on which a plausible rewrite goes wrong in a way that ordinary code does not show.

Unlike the other kinds, these may lean on what StableHLO leaves to the backend, such as the order
of ties in an unstable sort.
"""

from collections.abc import Callable
from functools import partial

from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.graphs import branch
from hloeval.evaluator.fuzz.generate.indexed import gather
from hloeval.evaluator.fuzz.generate.loops.frame import Loop
from hloeval.evaluator.fuzz.generate.rows import Function, count_to, mapped, repeated, row
from hloeval.evaluator.fuzz.generate.siblings import alike
from hloeval.evaluator.fuzz.generate.values import Shape, Value, identity
from hloeval.evaluator.fuzz.generate.writer import Block

_RAGGED = (
    "ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], "
    "rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>, "
    "precision_config = [#chlo<precision DEFAULT>, #chlo<precision DEFAULT>]"
)


def hazard(b: Builder) -> list[Value]:
    if b.choose.one_in(3):
        return [_seeing_zero_sign(b, _signed_zeros(b))]
    function, element = b.choose.pick(_FUNCTIONS)
    length = b.choose.pick((2, 3, 4, 24) if function is _unstable_sort else (2, 3, 4))
    return _for_each_row(b, partial(function, b), (length,), element)


def _for_each_row(b: Builder, function: Function, shape: Shape, element: str) -> list[Value]:
    """In a loop or unrolled, which is what the batching passes look for."""
    trips = b.choose.pick((3, 2, 4, 6))
    if b.choose.one_in(2):
        rows = alike(b, min(trips, 4), shape, element, function)
        return [b.concatenate(rows, 0)]
    return [mapped(b, b.argument((trips, *shape), element), function)]


def _guarded_loop(b: Builder, x: Value) -> Value:
    """`if 0 <= n <= 8: for i in range(n)`. Without its guard, the loop may never end."""
    n = b.operand((), b.choose.pick(("i32", "i64")))
    test, is_if = b.choose.pick(("NE", "LT")), b.choose.one_in(2)
    bounds = b.compare("GE", n, b.full(0, n)), b.compare("LE", n, b.full(8, n))
    guard = b.op("and", *bounds)

    def looped() -> Value:
        loop = Loop(b, None, False)

        def body() -> None:
            count_to(loop, lambda: n, test, n.element)
            total = loop.carry(lambda: x)
            total.next = b.op("add", b.with_number("multiply", total.value, 3), x)

        return loop.write(body)[0].result

    if is_if:
        return branch(b, guard, [looped, lambda: x], x)
    return branch(b, b.convert(guard, "i32"), [lambda: x, looped], x)


def _unstable_sort(b: Builder, x: Value) -> Value:
    """An argsort of keys with many ties."""
    operands = [b.with_number("and", x, 3), b.iota(x.shape, "i32")]
    direction = b.choose.pick(("LT", "GT"))
    parameters = [b.fresh((), "i32") for _ in range(4)]
    region = b.region(parameters, lambda u, v, *_: [b.compare(direction, u, v)])
    results = [b.like(operand) for operand in operands]
    b.generic("sort", operands, results, "dimension = 0 : i64, is_stable = false", [region])
    return results[1]


def _float_dot_to_integer(b: Builder, x: Value) -> Value:
    """Its result's type does not show that it sums floats."""
    weights = b.clamp(-4, b.operand((*x.shape, 2), x.element), 4)
    syntax = "{}, contracting_dims = [0] x [0]"
    return b.op("dot_general", b.clamp(-4, x, 4), weights, syntax=syntax, shape=(2,), element="i32")


def _marked_call(b: Builder, x: Value) -> Value:
    with b.inside(Block()) as block:
        y = b.op(b.choose.pick(("sine", "negate", "tanh")), x)
    mark = b.choose.pick(('inlineable = "false"', '_scheduling_group_id = "1"'))
    return b.call(block, [y], f"mhlo.frontend_attributes = {{{mark}}}")[0]


def _empty_window(b: Builder, x: Value) -> Value:
    """A collapsed dimension of a gather may have a slice size of 0."""
    table = b.operand((5,), b.choose.pick(("f32", "i32")))
    numbers = {"collapsed_slice_dims": [0], "start_index_map": [0]}
    return gather(b, table, x, (0,), x.shape, index_vector_dim=1, **numbers)


def _rare_type(b: Builder, x: Value) -> Value:
    element = b.choose.pick(("f6E3M2FN", "f4E2M1FN", "f8E8M0FNU", "i2"))
    narrow = b.generic("convert", [x], [b.fresh(x.shape, element)])
    return b.op("convert", narrow, element=x.element)


def _ragged_dot(b: Builder, x: Value) -> Value:
    """CHLO has attributes of its own under StableHLO's names."""
    rows = b.reshape(x, (1, x.size))
    operands = [rows, b.operand((2, x.size, 2), x.element), b.table((1, 0), "i32", (2,))]
    product = b.generic("chlo.ragged_dot", operands, [b.fresh((1, 2), x.element, True)], _RAGGED)
    return b.op("tanh", product)


def _row_update(b: Builder, x: Value) -> Value:
    """`x.at[i].set(y)`, with JAX's wrapping of a negative index."""
    i = b.operand((), "i32")
    wrapped = b.select(b.compare("LT", i, b.full(0, i)), b.with_number("add", i, x.size), i)
    return b.dynamic_update_slice(x, b.operand((1,), x.element), [wrapped])


def _until_small(b: Builder, x: Value) -> Value:
    """A loop whose trips depend on the data. It ends, since a shift to the right reaches 0."""
    loop = Loop(b, None, False)

    def body() -> None:
        rest = loop.carry(lambda: b.reshape(b.slice(x, [range(1)]), ()))
        rest.next = b.with_number("shift_right_logical", rest.value, b.choose.pick((1, 3)))
        rest.wanted = False
        loop.condition = lambda: b.compare("NE", rest.value, b.full(0, rest.value))
        total = loop.carry(lambda: x)
        total.next = b.op("add", total.value, b.splat(rest.value, x.shape))

    return loop.write(body)[-1].result


def _from_a_start_past_the_limit(b: Builder, x: Value) -> Value:
    """`for i in range(x[0], 8): for j in range(i)`. Only the outer test keeps the inner short."""
    outer = Loop(b, None, False)
    first = b.with_number("maximum", b.reshape(b.slice(x, [range(1)]), ()), 0)

    def body() -> None:
        i, total = outer.carry(lambda: first), outer.carry(lambda: x)
        i.next, i.wanted = b.with_number("add", i.value, 1), False
        outer.condition = lambda: b.compare("LT", i.value, b.full(8, i.value))
        inner = Loop(b, None, False)

        def inner_body() -> None:
            j, mixed = count_to(inner, lambda: i.value), inner.carry(lambda: total.value)
            mixed.next = b.op("xor", b.with_number("multiply", mixed.value, 3), b.splat(j, x.shape))

        total.next = inner.write(inner_body)[0].result

    return outer.write(body)[0].result


def _zeros_of_both_signs(b: Builder, x: Value) -> Value:
    """The two attributes compare equal."""
    zeros = (f"value = {zero} : {x.element}" for zero in b.choose.shuffled(("0.0", "-0.0")))
    divisors = [b.generic("chlo.constant_like", [x], [b.like(x)], zero) for zero in zeros]
    return b.concatenate([b.op("divide", x, divisor) for divisor in divisors], 0)


def _bits_of_remainder(b: Builder, x: Value) -> Value:
    """A small integer's bits are those of a subnormal float, which arithmetic would flush."""
    tiny = b.op("bitcast_convert", b.with_number("and", x, 0xFFFF), element="f32")
    return b.op("bitcast_convert", b.with_number("remainder", tiny, 6), element="i32")


def _factorized(b: Builder, x: Value) -> Value:
    """LAPACK's QR decomposition, as JAX calls it."""
    column = b.reshape(b.op("tanh", x), (x.size, 1))
    matrix, vector = "dense<[0, 1]> : tensor<2xindex>", "dense<0> : tensor<1xindex>"
    attributes = (
        'call_target_name = "lapack_sgeqrf_ffi", api_version = 1 : i32, backend_config = "", '
        f"mhlo.backend_config = {{}}, operand_layouts = [{matrix}], "
        f"result_layouts = [{matrix}, {vector}]"
    )
    results = [b.fresh(column.shape, x.element, True), b.fresh((1,), x.element, True)]
    return b.reshape(b.generic("custom_call", [column], results, attributes), x.shape)


def _read_at_abs(b: Builder, x: Value) -> Value:
    """The `abs` of the least integer is negative, which XLA overlooks."""
    numbers = {"collapsed_slice_dims": [0], "start_index_map": [0]}
    table, indices = b.operand((5,), "i32"), b.op("abs", x)
    return gather(b, table, indices, (1,), x.shape, index_vector_dim=1, **numbers)


def _write_at_narrow_index(b: Builder, x: Value) -> Value:
    """The table's length does not fit an i8, which XLA overlooks."""
    start = b.reshape(b.slice(x, [range(1)]), ())
    return b.dynamic_update_slice(b.operand((139,), "i8"), x, [start])


_FUNCTIONS: list[tuple[Callable[[Builder, Value], Value], str]] = [
    (_guarded_loop, "i32"),
    (_guarded_loop, "f32"),
    (_unstable_sort, "i32"),
    (_float_dot_to_integer, "f32"),
    (_marked_call, "f32"),
    (_empty_window, "i32"),
    (_rare_type, "f32"),
    (_ragged_dot, "f32"),
    (_row_update, "f32"),
    (_until_small, "i32"),
    (_from_a_start_past_the_limit, "i32"),
    (_zeros_of_both_signs, "f32"),
    (_bits_of_remainder, "i32"),
    (_factorized, "f32"),
    (_read_at_abs, "i32"),
    (_write_at_narrow_index, "i8"),
]


def _signed_zeros(b: Builder) -> Value:
    """A sum or maximum that can be -0.0. In a long one, XLA can lose the sign."""
    combiner = b.choose.pick(("add", "add", "maximum", "minimum"))
    trips, width = b.choose.pick(((3, 4), (4, 2), (128, 64)))
    table = b.argument((trips, width), b.choose.pick(("f32", "f32", "f64")))
    weights = b.argument((trips, 1), table.element) if b.choose.one_in(2) else None

    def term(i: Value | int) -> Value:
        x = row(b, table, i)
        return b.op("multiply", x, b.broadcast(row(b, weights, i), x.shape, [0])) if weights else x

    if trips < 8 and b.choose.one_in(2):
        total = term(0)
        for i in range(1, trips):
            total = b.op(combiner, total, term(i))
        return total
    init = b.constant(identity(combiner, table.element) or -0.0, table.element, (width,))
    return repeated(b, trips, [init], lambda i, total: [b.op(combiner, total, term(i))])[0]


def _seeing_zero_sign(b: Builder, x: Value) -> Value:
    zero, one = b.full(0, x), b.full(1, x)
    x = b.select(b.compare("EQ", x, x), x, one)  # IEEE 754 leaves the sign of a computed NaN open
    match b.choose.pick(("divide", "top_k", "compare", "chlo", "chlo_compare", "atan2", "bits")):
        case "divide":
            return b.op("divide", one, x)
        case "top_k":
            results = [b.fresh((1,), x.element), b.fresh((1,), "i32")]
            b.generic("chlo.top_k", [x], results, "k = 1 : i64")
            return results[1]
        case "compare":
            return b.compare("LT", x, zero, "TOTALORDER")
        case "chlo":
            name = b.choose.pick(("chlo.broadcast_divide", "chlo.broadcast_atan2"))
            sides = [one, x] if name.endswith("divide") else [x, b.full(-1, x)]
            return b.generic(name, sides, [b.like(x)])
        case "chlo_compare":
            attributes = "comparison_direction = #chlo<comparison_direction LT>, "
            attributes += "compare_type = #chlo<comparison_type TOTALORDER>"
            result = b.fresh(x.shape, "i1")
            return b.generic("chlo.broadcast_compare", [x, zero], [result], attributes)
        case "atan2":
            return b.op("atan2", x, b.full(-1, x))
    bits = b.op("bitcast_convert", x, element=x.element.replace("f", "i"))
    return b.compare("LT", bits, b.full(0, bits))
