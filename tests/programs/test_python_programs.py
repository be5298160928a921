"""Programs that users declare in Python."""

import jax
import numpy as np
import pytest
from module_files import X, refs_in, run

from hloeval import Input, UserError
from hloeval.programs.find import find
from hloeval.programs.load import load
from hloeval.programs.subject import Domain

HEADER = "import jax, jax.numpy as jnp, numpy as np\nfrom hloeval import Input, program\n"


def declared(folder, source):
    return refs_in(folder, HEADER + source, "mine.py")


def test_derivatives_follow_the_results(tmp_path):
    (ref,) = declared(tmp_path, "@program(Input(4), Input(below=3))\ndef f(x, n): return x * x * n")
    three, seed = np.array(3, np.int32), np.full(4, 10, np.float32)
    assert run(load(ref), X, three) == [[3, 12, 27, 48]]
    for mode in ("forward", "reverse"):
        assert run(load(ref, mode), X, three, seed) == [[3, 12, 27, 48], [60, 120, 180, 240]]


def test_examples_shapes_domains_and_pytrees(tmp_path):
    (ref,) = declared(
        tmp_path,
        "@program({'a': np.ones(2), 'b': Input(3, positive=True)}, Input(2, below=5),\n"
        "         jax.ShapeDtypeStruct((1,), 'bfloat16'))\n"
        "def f(tree, index, unused): return {'sum': tree['a'] + tree['b'][index]}",
    )
    subject = load(ref)
    assert [str(a.type.dtype) for a in subject.arguments] == [
        *("float32", "float32", "int32", "bfloat16")
    ]
    assert subject.domains == (None, Domain(0, positive=True), Domain(0, 4), None)
    assert subject.arguments[0].example.tolist() == [1, 1]


def test_captured_arrays_stay_inside_the_module(tmp_path):
    source = (
        "W = jnp.arange(400.0).reshape(4, 100)\n@program(Input(4))\ndef f(x): return (x @ W)[0]"
    )
    assert run(load(*declared(tmp_path, source)), X) == [2000]


def test_sizes(tmp_path):
    source = "@program(lambda n: [Input(n)], sizes=[2, 4])\ndef f(x, *, size): return x * size"
    (ref,) = declared(tmp_path, source)
    assert load(ref).results[0].shape == (2,)
    assert run(load(ref, size=4), X) == [[4, 8, 12, 16]]


def test_a_function_with_array_defaults_is_chosen_by_name(tmp_path):
    declared(tmp_path, "def f(x=np.ones(4)): return -x\ndef g(x=np.ones(4)): return x + 1")
    assert run(load(*find([f"{tmp_path}/mine.py:g"])), X) == [[2, 3, 4, 5]]


def test_64_bit_mode_stays_with_its_file(tmp_path):
    source = "jax.config.update('jax_enable_x64', True)\ndef f(x=np.ones(4)): return -x"
    assert load(*declared(tmp_path, source)).results[0].dtype == np.float64
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(:", r"mine.py:3: SyntaxError"),
        ("\nimport missing_package", r"mine.py:4: ModuleNotFoundError"),
        ("raise SystemExit(0)", r"mine.py:3: SystemExit"),
        ("def f(x): return x", r"declares no program.*@hloeval.program"),
        ("@program\ndef f(x): return x", r"mine.py:3: @program needs the function's arguments"),
        ("@program(Input(2))\ndef f(x):\n  return x @ jnp.ones(3)", r"mine.py:5: TypeError"),
    ],
)
def test_a_broken_file_is_refused_at_its_line(tmp_path, source, message):
    with pytest.raises(UserError, match=message):
        load(*declared(tmp_path, source))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Input(-1),
        lambda: Input(2, dtype="flaot32"),
        lambda: Input(2, below=0),
        lambda: Input(2, below=3, dtype="float32"),
        lambda: Input(2, positive=True, between=(0, 1)),
    ],
)
def test_impossible_inputs(make):
    with pytest.raises(UserError):
        make()
