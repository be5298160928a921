"""Bad input gets one message with the file, the line, the cause and the remedy."""

import gzip
import io
import zipfile

import pytest
from module_files import CLEAN, SQUARE, T, calling, function, load_one, module, refs_in

from hloeval.common.errors import UserError
from hloeval.programs.load import load, load_text

HUGE = "tensor<1000000x1000000xf32>"


def with_op(op):
    return function(body=f"%0 = {op}")


def nested_regions(depth):
    opening = '%0 = "stablehlo.case"(%x) ({\n'
    closing = "stablehlo.return %0 : tensor<i32> }) : (tensor<i32>) -> tensor<i32>\n"
    body = opening * depth + "%0 = stablehlo.abs %x : tensor<i32>\n" + closing * depth
    return function(body=body, type_="tensor<i32>")


def zipped(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, bytes(2000))
    return data.getvalue()


REFUSED = {
    "empty": ("", ":1:", "empty", "func.func"),
    "comments": ("// RUN: true\n", ":1:", "empty", "func.func"),
    "no function": ("module {\n}\n", ":1:", "no function", "func.func"),
    "truncated": (CLEAN[: CLEAN.index("multiply") + 12], ":7:", "truncated", "all of it"),
    "ill-typed": (with_op(f"stablehlo.reshape %x : ({T}) -> tensor<3xf32>").replace(f"%0 : {T}", f"%x : {T}"), ":2:", "number of output elements", "Mend"),
    "ill-typed, with a location": (with_op(f'stablehlo.dot %x, %x : ({T}, {T}) -> {T} loc("model.py":77:1)'), ":2:", "inferred shape", "Mend"),
    "defined twice": (module(function(), function()), ":6:", "redefinition", "Mend"),
    "prose": ("Dear all,\nhere it is.\n", ":1:", "invalid IR", "Mend"),
    "unknown dialect": (with_op(f"enzymexla.wrap %x : {T}"), ":2:", "enzymexla.wrap", "Lower it"),
    "unknown generic op": (with_op(f'"enzyme.autodiff"(%x) : ({T}) -> {T}'), ":2:", "enzyme.autodiff", "Lower it"),
    "known to MLIR only": (with_op(f"arith.addf %x, %x : {T}"), ":2:", "arith.addf", "Lower it"),
    "unknown op": (with_op(f"stablehlo.future %x : {T}"), ":2:", "stablehlo.future", "upgrade jax"),
    "unknown custom call": (with_op(f"stablehlo.custom_call @my_kernel(%x) : ({T}) -> {T}"), ":2:", "'my_kernel'", "--plugin"),
    "per device": (with_op(f"stablehlo.custom_call @SPMDFullToShardShape(%x) : ({T}) -> {T}"), ":2:", "each device", "one device"),
    "elided resource": (with_op(f"stablehlo.constant dense_resource<__elided__> : {T}"), ":2:", "elided", "Print it again"),
    "elided by hand": (with_op(f"stablehlo.constant dense<...> : {T}"), ":2:", "elided", "Print it again"),
    "no body": (calling("main", "f") + f"func.func private @f({T}) -> {T}", ":5:", "@f has no body", "Add"),
    "recursion": (calling("main", "main"), ":2:", "recursion (@main calls @main)", "while"),
    "mutual recursion": (calling("f", "g") + calling("g", "f"), ":", "recursion", "while"),
    "no tensor": ("func.func @main(%x: f32) -> f32 { return %x : f32 }", ":1:", "type f32", "plain tensor"),
    "dynamic": (function(body="%0 = stablehlo.abs %x : tensor<?x4xf32>", type_="tensor<?x4xf32>"), ":1:", "dynamic", "--shape 0=8x4"),
    "bad hlo": ("HloModule f\n\nENTRY main.2 {\n ROOT a = f32[] paramter(0)\n}", ":4:", "invalid HLO", "Mend"),
    "elided hlo": ("HloModule f\nENTRY e {\n ROOT a = f32[20] constant({...})\n}", ":3:", "elided", "Dump it again"),
    "jaxpr": ("{ lambda ; a:f32[]. let b:f32[] = sin a in (b,) }", ":1:", "jaxpr", "as_text()"),
    "python": ("# model\nimport jax\n", ":2:", "Python", ".py"),
    "json": ('{"format": 1}', ":1:", "JSON", "as_text()"),
    "archive": (gzip.compress(CLEAN.encode(), mtime=0), ":", "archive", "Unpack"),
    "pt2": (zipped("m/data/weights/weight_0", "m/archive_format"), ":", "PyTorch", "docs/programs.md"),
    "pickled by torch": (zipped("m/data.pkl", "m/data/0"), ":", "PyTorch", "docs/programs.md"),
    "another zip": (zipped("case.mlir"), ":", "archive", "Unpack"),
    "onnx": (b"\x08\x0a\x12\x07pytorch\x3a\x03\x12\x01g", ":", "ONNX", "docs/programs.md"),
    "binary": (bytes(range(256)), ":", "binary data", "as_text()"),
    "damaged bytecode": (b"ML\xefR\x01\0main\0", ":", "cannot read the bytecode", "upgrade jax"),
    "damaged export": (b"\xff\0\0\0ML\xefR\0main\0", ":", "jax.export", "upgrade jax"),
    "nested regions": (nested_regions(20_000), ":501:", "limit of 500", "--max-nesting"),
    "nested modules": ("module {\n" * 20_000 + function() + "}" * 20_000, ":501:", "limit of 500", "--max-nesting"),
    "nested attributes": (with_op(f"stablehlo.abs %x {{a = {'[' * 100_000}{']' * 100_000}}} : {T}"), ":2:", "limit of 500", "--max-nesting"),
    "nested calls": ("".join(calling(f"f{k}", f"f{k + 1}") for k in range(600)) + function("f600"), ":", "calls nest", "--max-nesting"),
    "a 4 TB splat": (function(body=f"%c = stablehlo.constant dense<1.0> : {HUGE}\n{SQUARE}"), ":2:", "4,000,000,000,000 bytes", "--max-tensor-bytes"),
    "more elements than 64 bits count": (f"func.func @f(%x: tensor<{2**32}x{2**32}xi8>) {{ return }}", ":1:", "bytes", "--max-tensor-bytes"),
}  # fmt: skip


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_file_line_cause_and_remedy(tmp_path, capfd, case):
    content, line, cause, remedy = REFUSED[case]
    with pytest.raises(UserError) as raised:
        load_one(tmp_path, content)
    place, _, message = str(raised.value).partition(" ")
    assert place.startswith(f"{tmp_path / 'case.mlir'}{line}")
    assert cause in message
    assert remedy in message
    assert "\n" not in message
    assert "error" not in capfd.readouterr().err


def test_a_module_cut_anywhere_is_called_truncated():
    for end in range(len("module {"), len(CLEAN) - 1, 3):
        with pytest.raises(UserError, match=r"cut:\d+: the text is truncated"):
            load_text(CLEAN[:end], "cut")


def test_lines_count_from_the_top_of_the_file(tmp_path):
    text = f"Title\r\n```\r\n{CLEAN}// -----\n{with_op('foo.bar')}```"
    good, bad = refs_in(tmp_path, text.encode("utf-16"))
    assert load(good).name == "case.1"
    with pytest.raises(UserError, match=r"case\.mlir:15: the op foo\.bar"):
        load(bad)


@pytest.mark.parametrize(
    ("limit", "low", "high"),
    [("max_file_bytes", 100, 1000), ("max_nesting", 2, 4), ("max_tensor_bytes", 15, 16)],
)
def test_limits_can_be_changed(tmp_path, limit, low, high):
    with pytest.raises(UserError, match="--" + limit.replace("_", "-")):
        load_one(tmp_path, CLEAN, **{limit: low})
    assert load_one(tmp_path, CLEAN, **{limit: high}).name == "case"


def test_nesting_just_under_the_limit_loads(tmp_path):
    assert load_one(tmp_path, nested_regions(240)).text.count("stablehlo.case") == 240


def test_custom_calls_of_other_backends_are_left_to_them(tmp_path):
    text = with_op(f"stablehlo.custom_call @cusolver_getrf_ffi(%x) : ({T}) -> {T}")
    assert "cusolver" in load_one(tmp_path, text, backend="gpu").text


def test_a_text_in_memory_must_have_one_entry():
    with pytest.raises(UserError, match="output: there are several programs, @f, @g"):
        load_text(function("f") + function("g"), "output")
    assert load_text(function() + function("g"), "output").notices == (
        "left out @g; --entry chooses another function",
    )
