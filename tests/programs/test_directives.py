"""Assumptions and domains for one module, from its comments and from pyproject.toml."""

from pathlib import Path

import pytest

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.listed import configured
from hloeval.evaluator.task.job import Job
from hloeval.programs.find import find
from hloeval.programs.load import as_written, load
from hloeval.programs.ref import LoadOptions
from hloeval.programs.subject import Domain


def function(name, comment=""):
    return f"""func.func @{name}(%x: tensor<2xf32>, %i: tensor<i32>) -> tensor<2xf32> {{ {comment}
  return %x : tensor<2xf32>  // CHECK: }}
}}
"""


@pytest.fixture
def refs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refs(text):
        Path("a.mlir").write_text(text)
        return configured(find(["a.mlir"]))

    return refs


def test_a_comment_holds_for_its_function_module_or_section(refs):
    text = (
        "// hloeval: assume finite\n"
        f"module {{\n{function('f', '// hloeval: assume no-wrap, in_bounds')}// CHECK: }}\n"
        f"{function('g')}}}\n"
        f"module {{\n// HLOEVAL: assume no-signed-zeros\n{function('h')}}}\n"
        f"// -----\n{function('k')}// see hloeval: assume finite\n"
    )
    assert [sorted(Job(ref).method.check.assume) for ref in refs(text)] == [
        ["finite", "in-bounds", "no-wrap"],
        ["finite"],
        ["finite", "no-signed-zeros"],
        [],
    ]


@pytest.mark.parametrize(
    ("words", "domains"),
    [
        ("%x positive", (Domain(0, positive=True), None)),
        ("1 below 10", (None, Domain(0, 9))),
        ("* below 4", (None, Domain(0, 3))),
        ("* between -0.5 and inf", (Domain(-0.5), Domain(0, 2**31 - 1))),
    ],
)
def test_domains(refs, words, domains):
    (ref,) = refs(f"// hloeval: domain {words}\n{function('f')}")
    assert load(ref).domains == domains


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("assume finit", "Did you mean finite"),
        ("asume finite", "Did you mean assume"),
        ("assume", "needs more"),
        ("domain %x between 0,5 and 1", "is no domain"),
        ("domain %x between 2 and 1", "lower bound first"),
        ("domain %x below 3", "cannot have that domain"),
    ],
)
def test_a_comment_that_cannot_be_obeyed_is_an_error_at_its_line(refs, words, message):
    with pytest.raises(UserError, match=f"a.mlir:2: .*{message}"):
        load(*refs(f"\n// hloeval: {words}\n{function('f')}"))


def test_the_configuration_adds_to_the_comments(refs):
    Path("pyproject.toml").write_text(
        '[tool.hloeval.modules."*.mlir"]\ndomains = { x = "positive", i = "below 3" }\n'
        '[tool.hloeval.modules."a.mlir:g"]\nassume = "finite"\ndomains = { y = "positive" }\n'
    )
    f, g = refs(function("f", "// hloeval: domain %i below 2") + function("g"))
    assert (f.assume, g.assume) == (set(), {"finite"})
    assert [load(ref).domains[1] for ref in (f, g)] == [Domain(0, 1), Domain(0, 2)]
    assert "no argument y" in load(g).notices[0]
    Path("pyproject.toml").write_text("[tool.hloeval.modules.a.mlir]\nassume = 'finite'\n")
    with pytest.raises(UserError, match="Quote the glob"):
        refs(function("f"))


def test_an_optimizer_gets_one_program_as_it_is_written(refs):
    text = f"// RUN: my-opt %s\nmodule {{\n{function('f')}}}\n"
    assert as_written(*refs(text), LoadOptions()) == text
    script = "transform.named_sequence @script() {\n}\n"
    first, _ = refs(function("f") + function("g") + script)
    assert as_written(first, LoadOptions()) == function("f") + "\n" * 3 + script


def test_a_folder_says_how_many_files_it_leaves_out(refs, capsys):
    for name in ("d/a.mlir", "d/e/b.mlir", "d/e/f/c.mlir", "d/.hidden/d.mlir"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(function("f"))
    assert [ref.name for ref in find(["d"])] == ["a"]
    assert "2 files in subfolders left out" in capsys.readouterr().err
    Path("d/a.mlir").unlink()
    with pytest.raises(UserError, match=r"2 files in subfolders .* 'd/\*\*/\*\.mlir'"):
        find(["d"])
