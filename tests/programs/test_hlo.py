"""The HLO of XLA's later stages, of other backends and of other versions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jaxlib import _hlo
from module_files import X, load_all, load_one, run

from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.files.hlo import as_stablehlo
from hloeval.programs.files.proto import fields
from hloeval.programs.ref import LoadOptions

PLUS = "plus {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT s = f32[] add(a, b)\n}\n"
SQUARE = "square {\n a = f32[4] parameter(0)\n ROOT s = f32[4] multiply(a, a)\n}\n"


def entry(*lines, shape="f32[4]", before="", header="HloModule m"):
    body = "".join(f"  {line}\n" for line in (f"x = {shape} parameter(0)", *lines))
    return f"{header}\n\n{before}ENTRY e {{\n{body}}}\n"


DOUBLE = entry("ROOT y = f32[4]{0} add(x, x)")


def result_of(text, *arrays, **options):
    converted = as_stablehlo(text, "case", LoadOptions(), **options)
    assert not any(word in converted for word in ("= mhlo.", "xla_shape", "tuple<"))
    return [output.tolist() for output in Executable(converted)(arrays)]


def test_what_xla_makes_of_sorts_special_functions_and_lapack():
    def program(x):
        factor = jnp.linalg.cholesky(x @ x.T + jnp.eye(3))
        return jnp.sort(x), *jax.lax.top_k(x, 2), jax.lax.erf(x), factor, jnp.argmax(x, 1)

    x = np.random.default_rng(0).normal(size=(3, 20)).astype(np.float32)
    compiled = jax.jit(program).lower(x).compile()
    for got, wanted in zip(result_of(compiled.as_text(), x), compiled(x), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5)


def in_memory(x, minor_to_major, *tiles):
    """Each element by the offset that XLA's documentation of tiled layouts gives it."""
    memory = {}
    for place, value in np.ndenumerate(x.transpose(minor_to_major[::-1])):
        place, sizes = list(place), [x.shape[k] for k in minor_to_major[::-1]]
        for tile in tiles:
            for axis, edge in enumerate(tile, len(sizes) - len(tile)):
                place[axis], within = divmod(place[axis], edge)
                sizes[axis] = -(-sizes[axis] // edge)
                place, sizes = [*place, within], [*sizes, edge]
        memory[np.ravel_multi_index(place, sizes)] = value
    return memory


def spelt(sizes, layout, *tiles):
    tiling = ":T" + "".join(f"({','.join(map(str, tile))})" for tile in tiles) if tiles else ""
    return f"f32{list(sizes)}{{{','.join(map(str, layout))}{tiling}}}"


@pytest.mark.parametrize(
    ("source", "result"),
    [
        (((4, 8), (1, 0), (2, 4)), ((32,), (0,))),
        (((32,), (0,)), ((8, 4), (0, 1), (2, 4))),
        (((4, 8), (1, 0), (4, 4), (2, 1)), ((2, 16), (1, 0), (2, 4))),
        (((3, 5), (1, 0), (2, 4)), ((5, 3), (0, 1), (2, 4))),
        (((2, 3, 5), (2, 1, 0), (4, 8)), ((2, 1, 3, 5), (3, 2, 1, 0), (1, 4, 8))),
        (((5,), (0,), (8,)), ((1, 5), (1, 0), (1, 8))),
    ],
)
def test_a_bitcast_keeps_each_element_where_it_is_in_tiled_memory(source, result):
    x = np.arange(1, 1 + np.prod(source[0]), dtype=np.float32).reshape(source[0])
    (y,) = result_of(entry(f"ROOT y = {spelt(*result)} bitcast(x)", shape=spelt(*source)), x)
    assert in_memory(np.array(y), *result[1:]) == in_memory(x, *source[1:])


@pytest.mark.parametrize(
    ("shape", "wanted"),
    [
        ("s32[2,2]{0,1}", X.view(np.int32).reshape(2, 2).T),
        ("u8[16]{0}", X.view(np.uint8)),
        ("u64[2]{0}", X.view(np.uint64)),
    ],
)
def test_a_bitcast_to_another_type(shape, wanted):
    assert result_of(entry(f"ROOT y = {shape} bitcast(x)"), X) == [wanted.tolist()]


GEMM = (
    'g = (f32[2,2]{1,0}, s8[64]{0}) custom-call(m, m, m), custom_call_target="__cublas$gemm", '
    'backend_config={"gemm_backend_config":{"alpha_real":2,"beta":3,"epilogue":"DEFAULT",'
    '"dot_dimension_numbers":{"lhs_contracting_dimensions":["1"],'
    '"rhs_contracting_dimensions":["1"]}}}'
)
FORMS = {
    "copy-start": ([1, 2, 3, 4], entry(
        "s = (f32[4]{0:S(1)}, f32[4], u32[]) copy-start(x)", "ROOT d = f32[4]{0:S(1)} copy-done(s)",
    )),
    "slice-start": ([2, 3], entry(
        "s = ((f32[4]), f32[2], s32[]) slice-start(x), slice={[1:3]}",
        "ROOT d = f32[2] slice-done(s)",
    )),
    "async-start": ([1, 4, 9, 16], entry(
        "s = ((f32[4]), f32[4], s32[]) async-start(x), calls=square",
        "u = ((f32[4]), f32[4], s32[]) async-update(s)", "ROOT d = f32[4] async-done(u)",
        before=SQUARE,
    )),
    "a library's fusion": ([1, 4, 9, 16], entry(
        'ROOT f = f32[4] fusion(x), kind=kCustom, calls=square, backend_config={"kind":"func.func"}',
        before=SQUARE,
    )),
    "a slice of a scalar": (7, entry(
        "c = f32[] constant(7)", "ROOT d = f32[] dynamic-slice(c), dynamic_slice_sizes={}",
    )),
    "cuBLAS": ([[13, 28], [31, 62]], entry(
        "m = f32[2,2] reshape(x)", GEMM, "ROOT y = f32[2,2] get-tuple-element(g), index=0",
    )),
    "elements by number": ([0, 2, 6, 12], entry(
        "s = f32[4] multiply(x, x)", "t = (f32[4], f32[4]) tuple(x, s)",
        "%u = ((f32[4], f32[4])) tuple(t)", "ROOT y = f32[4] subtract(%u#0#1, t#0)",
    )),
    "total order": ([True] * 4, entry(
        "b = f32[4] subtract(x, x)", "a = f32[4] negate(b)",
        "ROOT y = pred[4] compare(a, b), direction=LT, order=TOTAL",
    )),
    "mixed precision": ([1, 2, 3, 4], entry(
        "h = bf16[4] copy(x)", "c = f32[4] constant({1e-3, 1e-3, 1e-3, 1e-3})",
        "ROOT y = bf16[4] add(h, c)",
    )),
    "nested tuples": ([4, 3, 2, 1], entry(
        "c = (c64[], (f32[4], pred[])) constant(((1, 2), ({5, 5, 5, 5}, true)))",
        "t = tuple(x, c)", "b = (f32[4], (c64[], (f32[4], pred[]))) opt-barrier(t)", "ROOT y = f32[4] subtract(b#1#1#0, b#0)",
    )),
    "fma": ([2, 6, 12, 20], entry("ROOT y = f32[4] fma(x, x, x)")),
    "an unknown hint in the header": ([1, 2, 3, 4], entry(header="HloModule m, future={1, 2}")),
}  # fmt: skip


@pytest.mark.parametrize(("wanted", "text"), FORMS.values(), ids=FORMS)
def test_forms_of_other_backends_and_versions(tmp_path, wanted, text):
    assert run(load_one(tmp_path, text), X) == [wanted]


@pytest.mark.parametrize(("mask", "is_total"), [(2**31 - 1, True), (2**30 - 1, False)])
def test_only_the_right_keys_are_read_as_the_total_order(mask, is_total):
    def key(x):
        return (
            f"{x}b = s32[] bitcast({x})  {x}n = pred[] compare({x}b, zero), direction=LT",
            f"{x}f = s32[] xor(mask, {x}b)  {x}k = s32[] select({x}n, {x}f, {x}b)",
        )

    text = entry(
        f"y = f32[] parameter(1)  zero = s32[] constant(0)  mask = s32[] constant({mask})",
        *key("x"), *key("y"), "ROOT less = pred[] compare(xk, yk), direction=LT", shape="f32[]",
    )  # fmt: skip
    assert ("TOTALORDER" in as_stablehlo(text, "case", LoadOptions())) == is_total
    assert result_of(text, np.float32(-4), np.float32(-1)) == [is_total]


def test_an_unknown_call_keeps_its_layouts():
    text = entry('ROOT y = f32[2,3]{0,1} custom-call(x), custom_call_target="mine"')
    assert "result_layouts = [dense<[0, 1]>" in as_stablehlo(text, "case", LoadOptions())


def test_a_constant_keeps_the_sign_of_its_zeros():
    text = entry("c = f32[4] constant({-0, 0, -0, -0.5})", "ROOT y = f32[4] divide(x, c)")
    assert result_of(text, X) == [[-np.inf, np.inf, -np.inf, -8]]


@pytest.mark.parametrize(("known", "trips"), [('{"n":"3"}', 3), ("{}", 0)])
def test_a_known_trip_count_holds_only_if_it_is_trusted(known, trips):
    test = """test {
      a = f32[4] parameter(0)  first = f32[1] slice(a), slice={[0:1]}  s = f32[] reshape(first)
      two = f32[] constant(2)  ROOT less = pred[] compare(s, two), direction=LT\n}\n"""
    twice = SQUARE.replace("square", "twice").replace("multiply", "add")
    loop = "ROOT w = f32[4] while(x), condition=test, body=twice"
    text = entry(f'{loop}, backend_config={{"known_trip_count":{known}}}', before=test + twice)
    assert result_of(text, X) == [(X * 2).tolist()]
    assert result_of(text, X, trusts_trip_counts=True) == [(X * 2**trips).tolist()]


REFUSED = {
    "all-reduce": entry(
        "ROOT y = f32[4] all-reduce(x), replica_groups={{0,1}}, to_apply=plus", before=PLUS
    ),
    "partition-id": entry("ROOT y = u32[] partition-id()", header="HloModule m, num_partitions=2"),
    "changes the size": entry("ROOT y = f32[8] bitcast(x)"),
    "how the device stores": entry("ROOT y = c64[2] bitcast(x)"),
    "copy-start": entry("ROOT s = (f32[4], f32[4], u32[]) copy-start(x)"),
    "cublas": entry("m = f32[2,2] reshape(x)", GEMM.replace("DEFAULT", "GELU")),
    "upgrade jax": entry("ROOT y = f32[4] future-op(x)"),
    "truncated": DOUBLE + f"HloModule n, entry_computation_layout={{(f32[4])->f32[4]}}\n\n{SQUARE}",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_would_mean_something_else_is_refused(tmp_path, cause):
    with pytest.raises(UserError, match=f": .*{cause}"):
        load_all(tmp_path, REFUSED[cause])


def field(number, payload):
    def varint(n):
        return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)

    return varint(number * 8 + 2) + varint(len(payload)) + payload


def proto_of(text, added=b""):
    """`added` goes at the end of the last instruction, as a newer XLA's field would."""
    module = _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    computation = bytes(dict(fields(memoryview(module)))[3])
    last = bytes(dict(fields(memoryview(computation)))[2])
    changed = computation.replace(field(2, last), field(2, last + added))
    return module.replace(field(3, computation), field(3, changed))


@pytest.mark.parametrize("wrappers", [0, 1, 2], ids=["module", "HloProto", "HloSnapshot"])
def test_binary_protos(tmp_path, wrappers):
    data = proto_of(DOUBLE)
    for _ in range(wrappers):
        data = field(1, data) + field(3, b"")
    assert run(load_one(tmp_path, data, "m.hlo.pb"), X) == [[2, 4, 6, 8]]
    with pytest.raises(UserError, match="no whole HLO proto"):
        load_one(tmp_path, data[:-30], "m.hlo.pb")


def test_the_fields_of_a_newer_proto_are_not_skipped(tmp_path):
    text = entry("n = f32[4] negate(x)", "ROOT y = pred[4] compare(n, x), direction=LT")
    subject = load_one(tmp_path, proto_of(text, field(102, b"TOTAL")))
    assert run(subject, np.zeros(4, np.float32)) == [[True] * 4]
    with pytest.raises(UserError, match="a newer XLA wrote %y"):
        load_one(tmp_path, proto_of(text, field(900, b"new")))
