"""The analyses, against what running the code gives."""

from contextlib import contextmanager
from itertools import product

import numpy as np
import pytest
from jaxlib.mlir import ir

from hloeval import Loop, Ranges, ops
from hloeval.ir.context import context_for
from hloeval.ir.graph import Value
from hloeval.ir.module import Module
from hloeval.passes.analysis.accesses import Windows, as_write, read_windows
from hloeval.passes.analysis.arithmetic import DIRECTIONS, compute
from hloeval.passes.analysis.indices import Affine, affine, known
from hloeval.passes.analysis.placement import are_disjoint, may_precede, place
from hloeval.passes.analysis.rounding import rounding_compounds
from hloeval.passes.analysis.trips import draft_trip_count
from hloeval.passes.analysis.zero_signs import ZeroSigns


@pytest.fixture(autouse=True)
def context():
    with context_for(""), ir.Location.unknown():
        yield


def unknown(shape=(), dtype="i1"):
    return Value(ops.tensor(shape, dtype))


def number(value, dtype="i1"):
    return ops.constant(value, dtype)


def counted(first, direction, limit, step, inner=lambda i: i):
    """for (i = first; i direction limit; i += step) x = inner(i)"""
    results = ops.while_(
        [first, first],
        lambda i, x: ops.compare(direction, i, limit),
        lambda i, x: [ops.add(i, step), inner(i)],
    )
    return results[0].op


def simulated(first, direction, limit, step):
    """The values of an i8 induction variable; None if the loop never ends."""
    values = []
    while DIRECTIONS[direction](first, limit):
        if len(values) > 256:
            return None
        values.append(first)
        first = (first + step + 128) % 256 - 128
    return values


@pytest.mark.parametrize("direction", ["LT", "LE", "GT", "GE", "NE"])
def test_trip_counts_and_ranges_agree_with_running_the_loop(direction):
    for first, limit, step in product([-128, 0, 120], [-128, 7, 127], [1, -1, 5, -100]):
        values = simulated(first, direction, limit, step)
        loop = Loop(counted(number(first), direction, number(limit), step))
        assert loop.trip_count == (None if values is None else len(values))
        if values:
            low, high = Ranges().of(loop.body.arguments[0])
            assert low <= min(values) and max(values) <= high


def test_a_limit_known_only_at_run_time_still_bounds_the_loop():
    ranges, limit = Ranges(), ops.clamp(0, unknown(), 9)
    loop = Loop(counted(number(2), "LT", limit, 3))
    assert (loop.trip_count, ranges.max_trip_count(loop)) == (None, 3)
    assert ranges.of(loop.body.arguments[0]) == (2, 8)
    assert ranges.holds("LT", loop.body.arguments[0], limit)
    assert ranges.of(draft_trip_count(loop, ranges))[0] == 0


def test_a_loop_that_can_wrap_past_its_limit_is_not_proved_to_end():
    assert Ranges().max_trip_count(Loop(counted(number(0), "LE", unknown(), 1))) is None


def test_only_loops_with_a_small_static_bound_are_speculated():
    def nest(outer, inner):
        zero = number(0, "i4")
        body = lambda i: counted(zero, "LT", inner, 1).results[1]
        return counted(zero, "LT", outer, 1, body)

    assert Ranges().is_speculatable(nest(4, 8))
    assert not Ranges().is_speculatable(nest(100, 100))
    assert not Ranges().is_speculatable(nest(2, unknown((), "i4")))
    assert Ranges().is_removable(nest(2, unknown((), "i4")))


BINARY = """add subtract multiply divide remainder maximum minimum and_ or_ xor shift_left
shift_right_logical shift_right_arithmetic"""


@pytest.mark.parametrize("name", BINARY.split())
def test_a_range_holds_every_result(name):
    spans = [(-128, -120), (-3, 4), (1, 5), (100, 127)]
    for a, b in product(spans, repeat=2):
        result = getattr(ops, name)(*(ops.clamp(low, unknown(), high) for low, high in (a, b)))
        operands = np.meshgrid(*(np.arange(low, high + 1).astype("i1") for low, high in (a, b)))
        if (found := compute(result.op, operands)) is not None:
            low, high = Ranges().of(result)
            assert low <= found.min() and found.max() <= high, (a, b)


@pytest.mark.parametrize(
    ("builder", "a", "b", "expected"),
    [
        (ops.divide, -7, 2, -3),
        (ops.remainder, -7, 2, -1),
        (ops.add, 127, 1, -128),
        (ops.shift_right_logical, -128, 7, 1),
        (ops.divide, 1, 0, None),
        (ops.divide, -128, -1, None),
        (ops.shift_left, 1, 8, None),
    ],
)
def test_constants_fold_as_stablehlo_defines_or_not_at_all(builder, a, b, expected):
    assert known(builder(number(a), number(b))) == expected


def test_an_index_is_affine_unless_it_wraps():
    def indices(count):
        return ops.add(ops.multiply(ops.iota([count], 0, "i1"), 3), 5)

    assert affine(indices(41)) == Affine(5, (3,))
    assert affine(indices(42)) is None
    assert known(indices(42))[-1] == -128


def windows(starts, size=1, extent=20):
    return Windows((extent,), (len(starts),), (ops.constant(starts, "i4"),), (size,))


@pytest.mark.parametrize(
    ("starts", "size", "form", "is_disjoint"),
    [
        ([1, 4, 7], 3, Affine(1, (3,)), True),
        ([7, 4, 1], 4, Affine(7, (-3,)), False),
        ([10, 16, 22], 1, None, False),  # the last is clamped to 19
        ([30, 40, 50], 2, Affine(18, (0,)), False),
    ],
)
def test_windows_are_placed_after_clamping(starts, size, form, is_disjoint):
    placement = place(windows(starts, size), 0, Ranges())
    assert (placement and placement.form) == form
    assert are_disjoint(windows(starts, size), [placement]) == is_disjoint


def test_a_dependence_is_found_just_where_an_earlier_write_reaches_a_read():
    random = np.random.default_rng(0)
    for same_trip in [False, True] * 30:
        writes, reads = random.integers(0, 12, (2, 3)).tolist()
        pairs = ((w, r) for w in range(3) for r in range(3) if w < r + same_trip)
        expected = any(0 <= reads[r] - writes[w] < 2 for w, r in pairs)
        assert may_precede(windows(writes, 2), windows(reads), same_trip) == expected


def test_a_gather_clamps_and_a_scatter_drops():
    x, indices, rows = unknown((5, 3), "f4"), unknown((4, 1), "i4"), unknown((4, 3), "f4")
    gather = ops.gather(x, indices, ops.GatherDims((1,), (0,), (), (), (0,), 1), (1, 3))
    scatter = ops.scatter(x, indices, rows, ops.ScatterDims((1,), (0,), (), (), (0,), 1), ops.add)
    read, write = read_windows(gather.op), as_write(scatter.op)
    assert (read.grid, read.sizes) == (write.windows.grid, write.windows.sizes) == ((4,), (1, 3))
    assert read.clamps and not write.windows.clamps and write.combiner == "stablehlo.add"


@contextmanager
def live(body, dtype="f4"):
    """The arguments of a function that returns `body(x, y)`."""
    module = Module.of_function([ops.tensor([4], dtype)] * 2, lambda x, y: [body(x, y)])
    module.verify()
    yield module.functions["main"].blocks[0].arguments
    module.close()


def chlo(name, *operands, **attributes):
    return ops.create(f"chlo.{name}", operands, [operands[0].type], **attributes).result


def far(x):
    for _ in range(1000):
        x = ops.negate(x)
    return x


SEES = {
    "a divisor": lambda x, y: ops.divide(y, ops.tanh(x)),
    "a divisor far away": lambda x, y: ops.divide(y, far(x)),
    "a total order": lambda x, y: ops.compare("LT", x, y, "TOTALORDER"),
    "a comparator": lambda x, y: ops.sort([x, y], lambda a, b, *_: ops.compare("LT", a, b, "TOTALORDER"))[1],
    "a broadcasting op": lambda x, y: chlo("broadcast_atan2", y, x),
    "bits": lambda x, y: ops.bitcast_convert(x, "i4"),
    "an odd negative power": lambda x, y: ops.power(x, -3),
    "a branch cut": lambda x, y: ops.sqrt(ops.complex(y, x)),
    "an unknown op": lambda x, y: ops.custom_call("f", [x], [x.type])[0],
    "a later trip": lambda x, y: ops.while_([x, y, y], lambda *_: number(True, bool), lambda a, b, c: [a, a, ops.rsqrt(b)])[2],
    "a branch": lambda x, y: ops.rsqrt(ops.case(number(0, "i4"), [lambda: x, lambda: y])[0]),
}  # fmt: skip
BLIND = {
    "an output": lambda x, y: ops.multiply(x, y),
    "a dividend": lambda x, y: ops.divide(x, y),
    "an exponential": lambda x, y: ops.divide(y, ops.exponential(x)),
    "a square": lambda x, y: ops.rsqrt(ops.multiply(x, x)),
    "an epsilon": lambda x, y: ops.rsqrt(ops.add(x, 1e-6)),
    "a comparison": lambda x, y: ops.divide(y, ops.convert(ops.compare("LT", x, y), "f4")),
    "a sum": lambda x, y: ops.reduce(x, 0, [0], ops.add),
}


@pytest.mark.parametrize("name", [*SEES, *BLIND])
def test_the_sign_of_a_zero_matters_unless_all_that_it_reaches_is_blind(name):
    with live((SEES | BLIND)[name]) as (x, _):
        assert ZeroSigns().matter(x) == (name in SEES)


@pytest.mark.parametrize(("pivot", "compounds"), [(ops.subtract, True), (ops.add, False)])
def test_rounding_compounds_in_an_elimination(pivot, compounds):
    forever, totals = lambda *_: number(True, bool), []

    def eliminate(x):
        totals.extend(ops.while_([x], forever, lambda s: ops.add(s, x)))
        return ops.divide(x, pivot(x, totals[0]))

    with live(lambda x, y: ops.while_([x], forever, eliminate)[0]):
        assert rounding_compounds(totals[0]) == compounds
