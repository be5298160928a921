"""Modules on which a plausible rewrite goes wrong in a way that ordinary code does not show.

Unlike the other kinds, these may lean on what StableHLO leaves to the backend, such as the order
of ties in an unstable sort.
"""

from collections.abc import Callable
from functools import cache, partial

from jaxlib.mlir import ir

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.elements import identity
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.graphs import branch
from hloeval.evaluator.fuzz.generate.loops.frame import Loop
from hloeval.evaluator.fuzz.generate.rows import Function, count_to, mapped, repeated, row
from hloeval.evaluator.fuzz.generate.scopes import Scope
from hloeval.evaluator.fuzz.generate.siblings import alike
from hloeval.ir import ops
from hloeval.ir.context import context_for
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, F32, F64, I8, I32, I64, Shape, Type, TypeTable

_RAGGED_DOT = """{
    ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1],
        rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>,
    precision_config = [#chlo<precision DEFAULT>, #chlo<precision DEFAULT>]}"""
_QR = """{
    call_target_name = "lapack_sgeqrf_ffi", api_version = 1 : i32, backend_config = "",
    mhlo.backend_config = {}, operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
    result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>]}"""


@cache
def parsed(attributes: str) -> dict[str, ir.Attribute]:
    """For attributes that have no plain form."""
    return {each.name: each.attr for each in ir.Attribute.parse(attributes, context_for(""))}


def hazard(b: Builder) -> list[Value]:
    if b.choose.one_in(3):
        return [_seeing_zero_sign(b, _signed_zeros(b))]
    function, dtype = b.choose.pick(_FUNCTIONS)
    length = b.choose.pick((2, 3, 4, 24) if function is _unstable_sort else (2, 3, 4))
    return _for_each_row(b, partial(function, b), (length,), dtype)


def _for_each_row(b: Builder, function: Function, shape: Shape, dtype: DType) -> list[Value]:
    """In a loop or unrolled, which is what the batching passes look for."""
    trips = b.choose.pick((3, 2, 4, 6))
    if b.choose.one_in(2):
        rows = alike(b, min(trips, 4), shape, dtype, function)
        return [b.concatenate(rows, 0)]
    return [mapped(b, b.argument((trips, *shape), dtype), function)]


def _guarded_loop(b: Builder, x: Value) -> Value:
    """`if 0 <= n <= 8: for i in range(n)`. Without its guard, the loop may never end."""
    n = b.operand((), b.choose.pick((I32, I64)))
    test, is_if = b.choose.pick(("NE", "LT")), b.choose.one_in(2)
    bounds = b.compare("GE", n, b.full(0, n)), b.compare("LE", n, b.full(8, n))
    guard = b.op("and", *bounds)

    def looped() -> Value:
        loop = Loop(b, None, False)

        def body() -> None:
            count_to(loop, lambda: n, test, n.dtype)
            total = loop.carry(lambda: x)
            total.next = b.op("add", b.with_number("multiply", total.value, 3), x)

        return loop.write(body)[0].result

    if is_if:
        return branch(b, guard, [looped, lambda: x], x)
    return branch(b, b.convert(guard, I32), [lambda: x, looped], x)


def _unstable_sort(b: Builder, x: Value) -> Value:
    """An argsort of keys with many ties."""
    operands = [b.with_number("and", x, 3), b.iota(x.shape, I32)]
    direction = b.choose.pick(("LT", "GT"))
    region = b.region([I32] * 4, lambda u, v, *_: [b.compare(direction, u, v)])
    return b.put(ops.sort(operands, region, 0, is_stable=False)[1])


def _float_dot_to_integer(b: Builder, x: Value) -> Value:
    """Its result's type does not show that it sums floats."""
    weights = b.clamp(-4, b.operand((*x.shape, 2), x.dtype), 4)
    return b.dot(b.clamp(-4, x, 4), weights, (0, 0), I32)


def _marked_call(b: Builder, x: Value) -> Value:
    with b.inside(Scope()) as scope:
        y = b.op(b.choose.pick(("sine", "negate", "tanh")), x)
    mark = b.choose.pick(('inlineable = "false"', '_scheduling_group_id = "1"'))
    return b.call(scope, [y], **parsed(f"{{mhlo.frontend_attributes = {{{mark}}}}}"))[0]


def _empty_window(b: Builder, x: Value) -> Value:
    """A collapsed dimension of a gather may have a slice size of 0."""
    table = b.operand((5,), b.choose.pick((F32, I32)))
    return b.look_up(table, x, size=0)


def _rare_type(b: Builder, x: Value) -> Value:
    name = b.choose.pick(("f6E3M2FN", "f4E2M1FN", "f8E8M0FNU", "i2"))
    rare = ir.Type.parse(f"tensor<{x.size}x{name}>", context_for(""))
    (narrow,) = b.create("convert", [x], [TypeTable().read(rare)])
    return b.create("convert", [narrow], [x.type])[0]


def _ragged_dot(b: Builder, x: Value) -> Value:
    """CHLO has attributes of its own under StableHLO's names."""
    rows = b.reshape(x, (1, x.size))
    operands = [rows, b.operand((2, x.size, 2), x.dtype), b.table((1, 0), I32, (2,))]
    (product,) = b.create(
        "chlo.ragged_dot", operands, [Type((1, 2), x.dtype)], **parsed(_RAGGED_DOT)
    )
    return b.op("tanh", product)


def _row_update(b: Builder, x: Value) -> Value:
    """`x.at[i].set(y)`, with JAX's wrapping of a negative index."""
    i = b.operand((), I32)
    wrapped = b.select(b.compare("LT", i, b.full(0, i)), b.with_number("add", i, x.size), i)
    return b.dynamic_update_slice(x, b.operand((1,), x.dtype), [wrapped])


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
    zeros = (parsed(f"{{value = {zero} : f32}}") for zero in b.choose.shuffled(("0.0", "-0.0")))
    divisors = [b.create("chlo.constant_like", [x], [x.type], **zero)[0] for zero in zeros]
    return b.concatenate([b.op("divide", x, divisor) for divisor in divisors], 0)


def _bits_of_remainder(b: Builder, x: Value) -> Value:
    """A small integer's bits are those of a subnormal float, which arithmetic would flush."""
    tiny = b.put(ops.bitcast_convert(b.with_number("and", x, 0xFFFF), F32))
    return b.put(ops.bitcast_convert(b.with_number("remainder", tiny, 6), I32))


def _factorized(b: Builder, x: Value) -> Value:
    """LAPACK's QR decomposition, as JAX calls it."""
    column = b.reshape(b.op("tanh", x), (x.size, 1))
    types = [column.type, Type((1,), x.dtype)]
    return b.reshape(b.create("custom_call", [column], types, **parsed(_QR))[0], x.shape)


def _read_at_abs(b: Builder, x: Value) -> Value:
    """The `abs` of the least integer is negative, which XLA overlooks."""
    return b.look_up(b.operand((5,), I32), b.op("abs", x))


def _write_at_narrow_index(b: Builder, x: Value) -> Value:
    """The table's length does not fit an i8, which XLA overlooks."""
    start = b.reshape(b.slice(x, [range(1)]), ())
    return b.dynamic_update_slice(b.operand((139,), I8), x, [start])


_FUNCTIONS: list[tuple[Callable[[Builder, Value], Value], DType]] = [
    (_guarded_loop, I32),
    (_guarded_loop, F32),
    (_unstable_sort, I32),
    (_float_dot_to_integer, F32),
    (_marked_call, F32),
    (_empty_window, I32),
    (_rare_type, F32),
    (_ragged_dot, F32),
    (_row_update, F32),
    (_until_small, I32),
    (_from_a_start_past_the_limit, I32),
    (_zeros_of_both_signs, F32),
    (_bits_of_remainder, I32),
    (_factorized, F32),
    (_read_at_abs, I32),
    (_write_at_narrow_index, I8),
]


def _signed_zeros(b: Builder) -> Value:
    """A sum or maximum that can be -0.0. In a long one, XLA can lose the sign."""
    combiner = b.choose.pick(("add", "add", "maximum", "minimum"))
    trips, width = b.choose.pick(((3, 4), (4, 2), (128, 64)))
    table = b.argument((trips, width), b.choose.pick((F32, F32, F64)))
    weights = b.argument((trips, 1), table.dtype) if b.choose.one_in(2) else None

    def term(i: Value | int) -> Value:
        x = row(b, table, i)
        return b.op("multiply", x, b.broadcast(row(b, weights, i), x.shape, [0])) if weights else x

    if trips < 8 and b.choose.one_in(2):
        total = term(0)
        for i in range(1, trips):
            total = b.op(combiner, total, term(i))
        return total
    init = b.constant(identity(combiner, table.dtype) or -0.0, table.dtype, (width,))
    return repeated(b, trips, [init], lambda i, total: [b.op(combiner, total, term(i))])[0]


def _seeing_zero_sign(b: Builder, x: Value) -> Value:
    zero, one = b.full(0, x), b.full(1, x)
    x = b.select(b.compare("EQ", x, x), x, one)  # IEEE 754 leaves the sign of a computed NaN open
    match b.choose.pick(("divide", "top_k", "compare", "chlo", "chlo_compare", "atan2", "bits")):
        case "divide":
            return b.op("divide", one, x)
        case "top_k":
            return b.create("chlo.top_k", [x], [Type((1,), x.dtype), Type((1,), I32)], k=1)[1]
        case "compare":
            return b.compare("LT", x, zero, "TOTALORDER")
        case "chlo":
            name = b.choose.pick(("chlo.broadcast_divide", "chlo.broadcast_atan2"))
            sides = [one, x] if name.endswith("divide") else [x, b.full(-1, x)]
            return b.create(name, sides, [x.type])[0]
        case "chlo_compare":
            order = {"comparison_direction": "LT", "compare_type": "TOTALORDER"}
            return b.create("chlo.broadcast_compare", [x, zero], [Type(x.shape, BOOL)], **order)[0]
        case "atan2":
            return b.op("atan2", x, b.full(-1, x))
    bits = b.put(ops.bitcast_convert(x, f"i{x.dtype.itemsize}"))
    return b.compare("LT", bits, b.full(0, bits))
