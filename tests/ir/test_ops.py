"""Each builder of `hloeval.ops`. MLIR's verifier infers the types anew, and so checks ours."""

import numpy as np
import pytest
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval import ops
from hloeval.ir.context import context_for
from hloeval.ir.module import Module

TYPES = {"x": ([4, 6], "f4"), "i": ([4, 6], "i4"), "k": ([], "i4"), "v": ([6], "f4")}
ON_FLOATS = """abs cbrt ceil cosine exponential exponential_minus_one floor imag is_finite log
log_plus_one logistic negate real round_nearest_afz round_nearest_even rsqrt sign sine sqrt tan tanh"""
ON_TWO_FLOATS = "add atan2 complex divide maximum minimum multiply power remainder subtract"
ON_TWO_INTEGERS = "and_ or_ xor shift_left shift_right_arithmetic shift_right_logical"
CONV = ops.ConvDims(0, 2, (1,), 1, 2, (0,), 0, 2, (1,))
LESS = lambda a, b, *_: ops.compare("LT", a, b)
square = lambda x: ops.slice(x, [0, 0], [4, 4])

# fmt: off
CASES = {
    **{n: lambda x, i, k, v, n=n: getattr(ops, n)(x) for n in ON_FLOATS.split()},
    **{n: lambda x, i, k, v, n=n: getattr(ops, n)(2, x) for n in ON_TWO_FLOATS.split()},
    **{n: lambda x, i, k, v, n=n: getattr(ops, n)(i, 3) for n in ON_TWO_INTEGERS.split()},
    **{n: lambda x, i, k, v, n=n: getattr(ops, n)(i) for n in ("not_", "popcnt", "count_leading_zeros")},
    "batch_norm_grad": lambda x, i, k, v: ops.batch_norm_grad(x, v, v, v, x, 0.5, 1),
    "batch_norm_inference": lambda x, i, k, v: ops.batch_norm_inference(x, v, v, v, v, 0.5, 1),
    "batch_norm_training": lambda x, i, k, v: ops.batch_norm_training(x, v, v, 0.5, 1),
    "bitcast_convert": lambda x, i, k, v: ops.bitcast_convert(ops.bitcast_convert(x, "u1"), "i4"),
    "broadcast_in_dim": lambda x, i, k, v: ops.broadcast_in_dim(v, [2, 6, 3], [1]),
    "case": lambda x, i, k, v: ops.case(k, [lambda: x, lambda: ops.sine(x)]),
    "cholesky": lambda x, i, k, v: ops.cholesky(square(x), lower=True),
    "clamp": lambda x, i, k, v: ops.clamp(0, i, k),
    "compare": lambda x, i, k, v: ops.compare("GE", x, 0, "TOTALORDER"),
    "composite": lambda x, i, k, v: ops.composite("my.op", "main", [x, i, k, v], [x.type], {"a": 1.5}, 2),
    "concatenate": lambda x, i, k, v: ops.concatenate([x, square(x)], 1),
    "constant": lambda x, i, k, v: ops.constant([1, 2], "bfloat16", [3, 2]),
    "convert": lambda x, i, k, v: ops.convert(x, bool),
    "convolution": lambda x, i, k, v: ops.convolution(ops.reshape(x, [2, 6, 2]), ops.reshape(v, [3, 1, 2]), CONV, [2], [(1, -1)], [2], [3], [True], 2, 1, ["HIGH", "HIGH"]),
    "custom_call": lambda x, i, k, v: ops.custom_call("f", [x], [v.type, k.type], api_version=4, backend_config={"n": 3}),
    "dot_general": lambda x, i, k, v: ops.dot_general(x, v, ops.DotDims((), (), (1,), (0,)), ["HIGHEST"] * 2, "f8"),
    "dynamic_slice": lambda x, i, k, v: ops.dynamic_slice(x, [k, 1], [2, 3]),
    "dynamic_update_slice": lambda x, i, k, v: ops.dynamic_update_slice(x, square(x), [0, k]),
    "fft": lambda x, i, k, v: ops.fft(ops.fft(ops.fft(x, "RFFT", [6]), "IFFT", [4]), "IRFFT", [6]),
    "gather": lambda x, i, k, v: ops.gather(x, i, ops.GatherDims((1,), (0,), (), (), (0,), 2), [1, 5], True),
    "get_dimension_size": lambda x, i, k, v: ops.get_dimension_size(x, 1),
    "if_": lambda x, i, k, v: ops.if_(ops.convert(k, bool), lambda: [x, k], lambda: [ops.sine(x), k]),
    "iota": lambda x, i, k, v: ops.iota([2, 3], 1, "f4"),
    "map": lambda x, i, k, v: ops.map([x, x], LESS),
    "optimization_barrier": lambda x, i, k, v: ops.optimization_barrier([x, k]),
    "pad": lambda x, i, k, v: ops.pad(x, 0, [1, -2], [0, 3], [2, 0]),
    "reduce": lambda x, i, k, v: ops.reduce([x, i], [0, k], [0], lambda a, b, c, d: [ops.add(a, c), ops.maximum(b, d)]),
    "reduce_precision": lambda x, i, k, v: ops.reduce_precision(x, 5, 2),
    "reduce_window": lambda x, i, k, v: ops.reduce_window(x, 0, ops.add, [2, 9], [2, 1], [(1, 0), (0, 0)], [3, 1], [2, 1]),
    "reshape": lambda x, i, k, v: ops.reshape(x, [3, 8]),
    "reverse": lambda x, i, k, v: ops.reverse(x, [1]),
    "rng": lambda x, i, k, v: ops.rng(k, k, [2, 3], "UNIFORM"),
    "rng_bit_generator": lambda x, i, k, v: ops.rng_bit_generator(ops.constant([1, 2], "u8"), [5], "u4", "THREE_FRY"),
    "scatter": lambda x, i, k, v: ops.scatter(v, i, x, ops.ScatterDims((), (0,), (), (), (0,), 2), ops.add, unique_indices=False),
    "select": lambda x, i, k, v: ops.select(ops.convert(k, bool), x, 0),
    "select_and_scatter": lambda x, i, k, v: ops.select_and_scatter(v, ops.slice(v, [0], [3]), 0, LESS, ops.add, [2], [2], [(0, 0)]),
    "slice": lambda x, i, k, v: ops.slice(x, [1, 0], [4, 6], [2, 4]),
    "sort": lambda x, i, k, v: ops.sort([x, i], LESS, 0, is_stable=True),
    "transpose": lambda x, i, k, v: ops.transpose(x, np.array([1, 0])),
    "triangular_solve": lambda x, i, k, v: ops.triangular_solve(square(x), x, True, False, transpose_a="ADJOINT"),
    "while_": lambda x, i, k, v: ops.while_([k, x], lambda n, y: ops.compare("LT", n, 9), lambda n, y: [ops.add(n, 1), ops.add(x, y)]),
}
LEFT_TO_CREATE = {
    "communication": "all_gather all_reduce all_to_all async_done async_start collective_broadcast collective_permute collective_reduce infeed outfeed partition_id recv reduce_scatter replica_id send",
    "tokens, tuples and quantized types": "after_all create_token get_tuple_element tuple uniform_dequantize uniform_quantize",
    "dynamic shapes": "dynamic_broadcast_in_dim dynamic_conv dynamic_gather dynamic_iota dynamic_pad dynamic_reshape real_dynamic_slice set_dimension_size",
    "deprecated": "broadcast cross-replica-sum dot einsum torch_index_select unary_einsum",
    "made by blocks": "return",
}
# fmt: on
if hasattr(stablehlo, "FmaOp"):
    CASES["exp2"], CASES["log2"] = (lambda x, *_, f=f: f(x) for f in (ops.exp2, ops.log2))
    CASES["fma"] = lambda x, *_: ops.fma(x, 2, x)


@pytest.fixture(autouse=True)
def context():
    with context_for(""), ir.Location.unknown():
        yield


def built(body):
    """The op that gives the first result: as it was drafted, and as it is read from the text."""

    def results(*arguments):
        found = body(*arguments)
        return found if isinstance(found, tuple) else [found]

    module = Module.of_function([ops.tensor(*type_) for type_ in TYPES.values()], results)
    module.verify()
    return [
        each.functions["main"].blocks[0].returns[0].op for each in (module, Module(str(module)))
    ]


@pytest.mark.parametrize("name", CASES)
def test_the_op_is_valid_and_its_attributes_read_back(name):
    drafted, read = built(CASES[name])
    assert read.name == f"stablehlo.{name.rstrip('_')}"
    assert drafted.attributes == {key: read[key] for key in drafted.attributes}


def test_every_op_on_static_tensors_has_a_builder():
    dialect = {getattr(each, "OPERATION_NAME", None) for each in vars(stablehlo).values()} - {None}
    covered = [*(name.rstrip("_") for name in CASES), *" ".join(LEFT_TO_CREATE.values()).split()]
    assert dialect - {f"stablehlo.{name}" for name in covered} == set()


def test_attributes_go_by_the_names_that_the_ir_prints():
    assert built(CASES["transpose"])[1]["dims"] == (1, 0)
    assert built(CASES["pad"])[1]["low"] == (1, -2)
    assert built(CASES["scatter"])[1]["scatter_dimension_numbers"].scatter_dims_to_operand_dims == (
        0,
    )
    assert built(CASES["custom_call"])[1]["backend_config"] == {"n": 3}


def test_a_branch_holds_what_its_function_drafts_and_no_more():
    def branches(x, i, k, v):
        before = ops.cosine(x)
        return ops.case(k, [lambda: before, lambda: ops.sine(before)])

    assert [[op.name for op in block.ops] for block in built(branches)[1].blocks] == [
        [],
        ["stablehlo.sine"],
    ]


def test_a_constant_keeps_its_value_when_the_array_changes():
    array = np.arange(3)
    value = ops.constant(array)
    array[0] = 7
    assert value.constant.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x, i, k, v: ops.add(x, v), "operands of one type"),
        (lambda x, i, k, v: ops.and_(x, x), "does not take float32"),
        (lambda x, i, k, v: ops.multiply(i, 0.5), "int32 cannot hold 0.5"),
        (lambda x, i, k, v: ops.transpose(x, [0, 0]), "not distinct"),
        (lambda x, i, k, v: ops.slice(v, [2], [7]), "does not lie within"),
        (
            lambda x, i, k, v: ops.dot_general(x, v, ops.DotDims((), (), (0,), (0,))),
            "differ in size",
        ),
        (lambda x, i, k, v: ops.case(k, [lambda: x, lambda: v]), "different types"),
    ],
)
def test_a_mistake_is_named_where_it_is_made(body, message):
    with pytest.raises(TypeError, match=message):
        built(body)
