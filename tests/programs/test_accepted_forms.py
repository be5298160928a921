"""Files that give the same result as a clean one."""

import io
import re

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from module_files import CLEAN, SQUARE, T, X, function, load_all, load_one, module, run

from hloeval.ir.context import new_context
from hloeval.programs.load import load_text

SQUARES = [[1, 4, 9, 16]]


def printed(**flags):
    with new_context():
        return ir.Module.parse(CLEAN).operation.get_asm(**flags)


def bytecode(text=CLEAN):
    with new_context():
        stream = io.BytesIO()
        ir.Module.parse(text).operation.write_bytecode(stream)
        return stream.getvalue()


def portable(version):
    with new_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(CLEAN), version)


def vhlo_text():
    with new_context():
        return str(ir.Module.parse(portable(stablehlo.get_current_version())))


FORMS = {
    "bom": lambda: CLEAN.encode("utf-8-sig"),
    "crlf": lambda: CLEAN.replace("\n", "\r\n"),
    "cr": lambda: ("// note\n" + CLEAN).replace("\n", "\r"),
    "utf-16": lambda: CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a mark": lambda: CLEAN.encode("utf-16-be"),
    "utf-16-le without a mark": lambda: CLEAN.encode("utf-16-le"),
    "utf-32": lambda: CLEAN.encode("utf-32"),
    "latin-1": lambda: ("// café\n" + CLEAN).encode("latin-1"),
    "shift-jis": lambda: ("// 計算、\n" + CLEAN).encode("shift_jis"),
    "joined files": lambda: "\ufeff" + CLEAN.replace("}\nfunc", "}\n\ufefffunc") + "\x1a",
    "no-break spaces in latin-1": lambda: CLEAN.replace("  ", "\xa0\xa0").encode("latin-1"),
    "no-break spaces": lambda: CLEAN.replace("  ", "\xa0\xa0"),
    "a julia prompt": lambda: f"julia> @code_hlo f(x,\n           y)\n{CLEAN}\njulia> ",
    "a python prompt": lambda: f">>> print(f.lower({{}}).as_text())\n{CLEAN}>>>",
    "a notebook's cell": lambda: f"In [3]: lowered\nOut[3]: {CLEAN}",
    "a shell prompt": lambda: f"(env) me@box:~/src$ opt a.mlir\n{CLEAN}[me@box src]$ ",
    "a log line": lambda: CLEAN.replace("}\nfunc", "}\nW0102 10:11:12.1 a.cc:3] slow {\nfunc"),
    "colour codes": lambda: re.sub(r"\w+\.\w+|%\w+", "\x1b[1;32m\\g<0>\x1b[0m", CLEAN),
    "lit": lambda: f'// RUN: opt %s "\n{CLEAN}// CHECK: func.func @other({{{{.*}}}} {{\n',
    "a rule between functions": lambda: CLEAN.replace("}\nfunc", "}\n// -----\nfunc"),
    "a leading separator": lambda: f"// RUN: opt\n// -----\n{CLEAN}// -----\n",
    "locations": lambda: printed(enable_debug_info=True),
    "inline locations": lambda: printed(enable_debug_info=True, use_local_scope=True),
    "undefined locations": lambda: CLEAN.replace(SQUARE, SQUARE + ' loc("f(}"(#loc9))'),
    "generic": lambda: printed(print_generic_op_form=True, enable_debug_info=True),
    "markdown": lambda: f"# It's {{ here\n```sh\nopt a\n```\n```mlir\n{CLEAN}```\nThanks.\n",
    "an unclosed fence": lambda: f"~~~\n{CLEAN}",
    "banner": lambda: f"// -----// IR Dump After CSE (cse) //----- //\n{CLEAN}",
    "old banner": lambda: f"*** IR Dump After CSE ***\n{CLEAN}",
    "bare functions": lambda: CLEAN.removeprefix("module {\n").removesuffix("}\n"),
    "wrapped in a module": lambda: module(CLEAN),
    "one line": lambda: CLEAN.replace("\n", " "),
    "another entry": lambda: CLEAN.replace("@main", '@"my entry"'),
    "dead code": lambda: CLEAN[:-2] + function("dead", "foo.bar", visibility="private ") + "}",
    "an unused kernel": lambda: CLEAN[:-2] + "  llvm.func internal @k() {\n  llvm.return\n}\n}",
    "a type alias": lambda: f"!t = {T}\n" + CLEAN.replace(T, "!t"),
    "mhlo": lambda: CLEAN.replace("stablehlo.", "mhlo."),
    "bytecode": bytecode,
    "oldest artifact": lambda: portable(stablehlo.get_minimum_version()),
    "newest artifact": lambda: portable(stablehlo.get_current_version()),
    "vhlo text": vhlo_text,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_loads_as_the_clean_file_does(tmp_path, form):
    subject = load_one(tmp_path, FORMS[form]())
    assert (subject.name, subject.text, subject.notices) == ("case", printed(), ())


def test_a_private_entry_becomes_main_and_a_called_main_gives_way(tmp_path):
    text = CLEAN.replace("func.func @main", "func.func private @outer").replace("@square", "@main")
    subject = load_one(tmp_path, text)
    assert "func.func public @main" in subject.text
    assert run(subject, X) == SQUARES


def test_foreign_attributes_are_dropped_with_a_notice(tmp_path):
    text = "#fact = #other.fact<1>\n" + (
        CLEAN.replace("%x, %x :", "%x, %x {enzymexla.finite = [#enzymexla<guaranteed YES>], a = #fact} :")
        .replace(f"@main(%x: {T})", f"@main(%x: {T} {{enzymexla.memory_effects = []}})")
    )  # fmt: skip
    subject = load_one(tmp_path, text)
    assert subject.text == printed()
    assert subject.notices == (
        "dropped attributes of foreign dialects: a, enzymexla.finite, enzymexla.memory_effects",
    )


@pytest.mark.parametrize(
    ("mesh", "annotated"),
    [
        ("", f'stablehlo.custom_call @Sharding(%s) {{mhlo.sharding = "{{replicated}}"}} : ({T}) -> {T}'),
        ('sdy.mesh @mesh = <["a"=1]>\n', f'sdy.sharding_constraint %s <@mesh, [{{"a"}}]> : {T}'),
    ],
)  # fmt: skip
def test_sharding_annotations_do_not_stand_between_ops(tmp_path, mesh, annotated):
    body = f"{SQUARE.replace('%0', '%s')}\n%0 = {annotated}"
    subject = load_one(tmp_path, module(mesh, function(body=body)))
    assert subject.text == load_text(function(body=SQUARE), "clean").text


def test_a_module_for_several_devices_runs_on_one(tmp_path):
    text = CLEAN.replace("module", "module attributes {mhlo.num_partitions = 2 : i32}").replace(
        f"@main(%x: {T})", f'@main(%x: {T} {{mhlo.sharding = "{{devices=[2]<=[2]}}"}})'
    )
    subject = load_one(tmp_path, text)
    assert run(subject, X) == SQUARES
    assert "over 2 devices" in subject.notices[0]


def test_tuples_in_the_signature_are_flattened(tmp_path):
    pair = f"tuple<{T}, tuple<tensor<i32>>>"
    subject = load_one(tmp_path, f"func.func @f(%x: {pair}) -> {pair} {{ return %x : {pair} }}")
    assert run(subject, X, np.array(7, np.int32)) == [X.tolist(), 7]
    assert "tuples" in subject.notices[0]


@pytest.mark.parametrize(
    ("constant", "tail"),
    [
        ("arith.constant dense<[1.0, 2.0, 1.0, 2.0]>", ""),
        (
            "stablehlo.constant dense_resource<w.1>",
            '{-#\n dialect_resources: { builtin: {\n w.1: "0x04000000' + "0000803F00000040" * 2 + '" } }\n#-}',
        ),
    ],
)  # fmt: skip
def test_other_spellings_of_a_constant(tmp_path, constant, tail):
    body = f"%c = {constant} : {T}\n%0 = stablehlo.add %x, %c : {T}"
    subject = load_one(tmp_path, module(function(body=body)) + tail)
    assert "stablehlo.constant dense<[" in subject.text
    assert run(subject, X) == [[2, 4, 4, 6]]


@pytest.mark.parametrize(
    ("element", "dtype", "size"),
    [
        ("f64", np.float64, 2),
        ("i64", np.int64, 2),
        ("bf16", ml_dtypes.bfloat16, 2),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn, 2),
        ("i4", ml_dtypes.int4, 2),
        ("complex<f32>", np.complex64, 2),
        ("f32", np.float32, 0),
    ],
)
def test_element_types(tmp_path, element, dtype, size):
    type_ = f"tensor<{size}x{element}>"
    subject = load_one(tmp_path, function(body=f"%0 = stablehlo.add %x, %x : {type_}", type_=type_))
    assert subject.arguments[0].type.dtype == dtype
    assert run(subject, np.ones(size, dtype)) == [[2] * size]


def test_attributes_as_older_versions_wrote_them(tmp_path):
    body = f"""
      %c = stablehlo.constant dense<0.0> : tensor<f32>
      %z = "stablehlo.broadcast_in_dim"(%c) {{broadcast_dimensions = dense<> : tensor<0xi64>}} : (tensor<f32>) -> {T}
      %r = "stablehlo.reverse"(%x) {{dimensions = dense<0> : tensor<1xi64>}} : ({T}) -> {T}
      %0 = "stablehlo.pad"(%r, %c) {{edge_padding_low = dense<[-1]> : tensor<1xi64>, edge_padding_high = dense<1> : tensor<1xi64>, interior_padding = dense<0> : tensor<1xi64>}} : ({T}, tensor<f32>) -> {T}"""
    assert run(load_one(tmp_path, function(body=body)), X) == [[3, 2, 1, 0]]


def test_tokens(tmp_path):
    token = "!stablehlo.token"
    text = function(body=f"%0 = stablehlo.after_all %x : {token}", type_=token)
    subject = load_one(tmp_path, text)
    assert subject.arguments[0].type.token
    assert run(subject, np.zeros(0, bool)) == [[]]


def test_composites_chlo_and_donation(tmp_path):
    text = module(
        function(
            body=f'%0 = stablehlo.composite "my.square" %x {{decomposition = @impl}} : ({T}) -> {T}'
        ).replace(f"%x: {T}", f"%x: {T} {{tf.aliasing_output = 0 : i32}}"),
        function("impl", f"%0 = chlo.square %x : {T} -> {T}"),
    )
    assert run(load_one(tmp_path, text), X) == SQUARES


def test_lapack_calls(tmp_path):
    matrix = np.diag(X * X)
    text = jax.jit(jnp.linalg.cholesky).lower(matrix).as_text()
    assert "lapack_" in text
    assert run(load_one(tmp_path, text), matrix) == [np.diag(X).tolist()]


@pytest.mark.parametrize("platforms", [["cpu"], ["tpu", "cpu"]])
def test_jax_export_files(tmp_path, platforms):
    def squared_on_cpu(x):
        return jax.lax.platform_dependent(x, cpu=lambda x: x * x, default=lambda x: x)

    exported = jax.export.export(jax.jit(squared_on_cpu), platforms=platforms)(X)
    assert run(load_one(tmp_path, bytes(exported.serialize()), "f.jaxexport"), X) == SQUARES


def test_bytecode_with_several_entries(tmp_path):
    subjects = load_all(tmp_path, bytecode(function("double") + function("square", SQUARE)))
    assert [subject.name for subject in subjects] == ["case.double", "case.square"]
    assert run(subjects[1], X) == SQUARES


def test_locations_name_the_line_of_the_users_file(tmp_path):
    subject = load_one(tmp_path, f"Text\n```\n{CLEAN}```\n", locations=True)
    alias = re.search(r"multiply.* loc\((#\w+)\)", subject.text)[1]
    assert f'{alias} = loc("{tmp_path}/case.mlir":9:' in subject.text
