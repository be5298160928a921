"""Which programs a file holds, with the splitter fuzzed."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jaxlib.mlir import ir
from module_files import CLEAN, SQUARE, T, X, calling, function, load_all, module, refs_in, run

from hloeval.common.errors import UserError
from hloeval.ir.context import new_context
from hloeval.programs.files.contents import module_refs
from hloeval.programs.files.lexical import excerpt
from hloeval.programs.load import load
from hloeval.programs.ref import LoadOptions, ProgramRef

fuzz = settings(max_examples=80, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (function("f") + function("g", visibility="private "), ["case.f", "case.g"]),
        (function("main2") + function(), ["case", "case.main2"]),
        (calling("f", "g") + function("g"), ["case"]),
        (calling("f", "main") + function(), ["case", "case.f"]),
        (function() + function(), ["case.1", "case.2"]),
        (CLEAN + CLEAN, ["case.1", "case.2"]),
        (module(CLEAN, CLEAN), ["case.1", "case.2"]),
        (CLEAN + "// -----\n" + function("f") + function("g"), ["case.1", "case.2.f", "case.2.g"]),
        (function('"../a"') + function("g"), ["case..._a", "case.g"]),
    ],
    ids=range(9),
)
def test_names(tmp_path, text, names):
    assert [subject.name for subject in load_all(tmp_path, text)] == names
    assert [ref.file_name for ref in refs_in(tmp_path, text)] == [f"{n}.mlir" for n in names]


def test_entry_chooses_even_a_called_function(tmp_path):
    (subject,) = load_all(tmp_path, module(function("f")) + CLEAN, entry="square")
    assert (subject.name, run(subject, X)) == ("case", [[1, 4, 9, 16]])
    with pytest.raises(UserError, match=r"unknown function 'sqare'. Did you mean square"):
        load_all(tmp_path, CLEAN, entry="sqare")


@pytest.mark.parametrize(
    "text",
    [
        module(function("bad", "%0 = foo.bar"), function("good", SQUARE)),
        CLEAN[:60] + "\n// -----\n" + CLEAN,
        "Here it is:\n" + CLEAN,
    ],
    ids=["function", "truncated part", "stray text"],
)
def test_a_bad_part_spares_the_others(tmp_path, text):
    bad, good = refs_in(tmp_path, text)
    with pytest.raises(UserError, match=r"case\.mlir:\d"):
        load(bad)
    assert run(load(good), X) == [[1, 4, 9, 16]]


def test_joined_dumps_keep_their_own_aliases(tmp_path):
    text = "".join(f"!t = tensor<{n}xf32>\n" + CLEAN.replace(T, "!t") for n in (2, 3))
    assert [s.results[0].shape for s in load_all(tmp_path, text)] == [(2,), (3,)]


def test_a_program_takes_only_the_text_that_it_needs(tmp_path):
    text = module(*(function(f"f{k}") for k in range(300)))
    ref = refs_in(tmp_path, text)[123]
    assert excerpt(text, ref.part).split() == module(function("f123")).split()


FRAGMENTS = [
    *("module", "func.func", '"builtin.module"(', '"func.func"(', "attributes", "return", "@main"),
    *("@", "{", "}", "(", ")", "<", ">", '"', "\\", "//", "// -----", "```", "{-#", "#-}", "#a ="),
    *("loc(", "dense_resource<", "check.expect_eq %a, %b", "\n", "\r", " ", "é", "\0", "a.b"),
]
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def refs_of(data):
    return module_refs(ProgramRef("case", "module", data=data), LoadOptions())


@st.composite
def files(draw):
    """A text in any style, and the constant that marks each of its programs."""
    text, marks = "", []
    for _ in range(draw(st.integers(1, 3))):
        functions = []
        for name in draw(st.lists(st.sampled_from(["f", "g.1", '"a {b"', "module"]), min_size=1, unique=True)):  # fmt: skip
            marks.append(7000 + len(marks))
            op = f"%0 = stablehlo.constant dense<{marks[-1]}.0> : {T}"
            functions.append(function(name, op))
            if draw(st.booleans()):
                functions.append(calling(f"caller{marks[-1]}", name))
        with new_context() as context:
            parsed = ir.Module.parse(module(*functions))
            for op in parsed.body:
                op.attributes["note"] = ir.StringAttr.get(draw(noise), context)
            part = parsed.operation.get_asm(
                print_generic_op_form=draw(st.booleans()), enable_debug_info=draw(st.booleans())
            )
        comments = noise.map(lambda n: "// note " + " ".join(n.replace("\0", "").split()) + "\n")
        lines = part.splitlines(keepends=True)
        lines.insert(draw(st.integers(0, len(lines) - 1)), draw(comments))
        text += "".join(lines) + draw(st.sampled_from(["\n", "\n// -----\n", "\n*** IR Dump After X ***\n"]))  # fmt: skip
    text = draw(st.sampled_from(["{}", "It's here:\n```mlir\n{}```\n"])).format(text)
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))), marks


@fuzz
@given(files())
def test_every_program_is_found_once_in_any_style(file):
    data, marks = file
    texts = [load(ref).text for ref in refs_of(data)]
    assert [[m for m in marks if f"<{m / 1000:.6f}e+03>" in text] for text in texts] == [
        [mark] for mark in marks
    ]


@settings(fuzz, max_examples=200)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 30), noise), max_size=3))
def test_damaged_text_loads_as_a_valid_module_or_is_refused(edits):
    text = CLEAN
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    refs = refs_of(text.encode())
    assert refs
    for ref in refs:
        with suppress(UserError), new_context():
            assert "main" in ir.SymbolTable(ir.Module.parse(load(ref).text).operation)
