import jax.numpy as jnp
import numpy as np
import pytest
from jax_pairs import of
from jax_pairs import verdict as verdict_on

from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.options import ASSUMPTIONS, CheckOptions, assumptions
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.equivalence.reference.graph import read_graph
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter, Settings
from hloeval.programs.load import load_text

F, I, B = "tensor<4xf32>", "tensor<i32>", "tensor<i1>"  # noqa: E741


def module(arguments, result, *lines):
    """The last line gives the result. Arguments are %a, %b and %c."""
    named = ", ".join(f"%{name}: {type_}" for name, type_ in zip("abc", arguments, strict=False))
    *others, last = lines
    body = "\n".join([*others, f"%r = {last}", f"return %r : {result}"])
    return f"func.func @main({named}) -> {result} {{\n{body}\n}}".replace("hlo.", "stablehlo.")


def number(name, value, type_=I):
    return f"%{name} = hlo.constant dense<{value}> : {type_}"


def read(x, at, length, size):
    types = f"(tensor<{length}xf32>, {I}) -> tensor<{size}xf32>"
    return f"hlo.dynamic_slice %{x}, %{at}, sizes = [{size}] : {types}"


def verdict(pair, assume=()):
    subject, candidate = (load_text(text, "module") for text in pair)
    return check(subject, candidate.text, CheckOptions(assume=assumptions(assume)))


def merged_slices(offset):
    signature = ["tensor<8xf32>", I], "tensor<2xf32>"
    inner = "%s = hlo.slice %a [2:6] : (tensor<8xf32>) -> tensor<4xf32>"
    moved = number("k", offset), f"%i = hlo.add %b, %k : {I}", read("a", "i", 8, 2)
    return module(*signature, inner, read("s", "b", 4, 2)), module(*signature, *moved)


def reciprocal(*lines):
    return module([F, F], F, number("one", 1.0, F), *lines, f"hlo.divide %one, %d : {F}")


def compared(left, right):
    return f"hlo.compare LT, %{left}, %{right} : ({I}, {I}) -> {B}"


def dot(x, y):
    return f"hlo.dot_general %{x}, %{y}, contracting_dims = [0] x [0] : ({F}, {F}) -> tensor<f32>"


RIGHT_UNDER = {
    "finite": (
        module([F], F, f"hlo.subtract %a, %a : {F}"),
        module([F], F, f"hlo.constant dense<0.0> : {F}"),
    ),
    "in-bounds": merged_slices(2),
    "no-wrap": (
        module([I, I], B, number("z", 0), f"%d = hlo.subtract %a, %b : {I}", compared("d", "z")),
        module([I, I], B, compared("a", "b")),
    ),
    "no-signed-zeros": (
        reciprocal(f"%s = hlo.subtract %a, %b : {F}", f"%d = hlo.negate %s : {F}"),
        reciprocal(f"%d = hlo.subtract %b, %a : {F}"),
    ),
}


@pytest.mark.parametrize("name", ASSUMPTIONS)
def test_a_difference_says_what_it_needs(name):
    found = verdict(RIGHT_UNDER[name])
    assert (found.equivalence, found.needs) == ("different", (name,))


@pytest.mark.parametrize("name", ASSUMPTIONS)
def test_only_its_own_assumption_proves_a_rewrite(name):
    found = verdict(RIGHT_UNDER[name], name)
    assert found.passed and found.proof == "exact"
    assert "the proof holds only under the assumptions" in found.notices
    assert not prove(*RIGHT_UNDER[name], assume=set(ASSUMPTIONS) - {name}).holds


def test_factored_dots_pass_their_tests_on_finite_inputs():
    signature = [F] * 3, "tensor<f32>"
    products = f"%x = {dot('a', 'b')}", f"%y = {dot('a', 'c')}", "hlo.add %x, %y : tensor<f32>"
    factored = f"%s = hlo.add %b, %c : {F}", dot("a", "s")
    found = verdict((module(*signature, *products), module(*signature, *factored)), "finite")
    assert (found.equivalence, found.proof) == ("equivalent", "real")


def test_the_plainest_input_is_reported():
    """The first draw is out of range, and shows this fault too."""
    found = verdict(merged_slices(3))
    assert (found.equivalence, found.needs) == ("different", ())
    assert 0 <= found.witness.inputs[1] <= 2
    assert verdict(merged_slices(3), ASSUMPTIONS).equivalence == "different"


def test_without_an_input_left_the_verdict_is_inconclusive():
    infinite = module([F], F, number("z", 0.0, F), f"hlo.divide %a, %z : {F}")
    pair = infinite, module([F], F, f"hlo.abs %a : {F}")
    found = verdict(pair, "finite")
    assert found.equivalence == "inconclusive" and "breaks an assumption" in found.message
    assert verdict(pair).needs == ()


def test_an_untaken_branch_says_nothing_of_an_index():
    def guarded(start):
        first = f"%x = {read('a', 'b', 8, 2)}\nhlo.return %x : tensor<2xf32>"
        other = f"%y = {read('a', start, 8, 2)}\nhlo.return %y : tensor<2xf32>"
        lines = number("k", 7), number("z", 0), f"%p = {compared('b', 'k')}"
        lines += (f"%i = hlo.select %p, %b, %z : {B}, {I}", f"%j = hlo.minimum %b, %k : {I}")
        branch = f'"hlo.if"(%p) ({{\n{first}\n}}, {{\n{other}\n}}) : ({B}) -> tensor<2xf32>'
        return module(["tensor<8xf32>", I], "tensor<2xf32>", *lines, branch)

    assert not prove(guarded("i"), guarded("j"), assume=ASSUMPTIONS).holds


V = "tensor<2xi32>"
GATHER = '"hlo.gather"(%a, %b) <{dimension_numbers = #hlo.gather<offset_dims = [1], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 2>}> : (tensor<4xf32>, tensor<2xi32>) -> tensor<2x2xf32>'
SCATTER = f'"hlo.scatter"(%a, %b, %a) <{{scatter_dimension_numbers = #hlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> ({{\n^bb0(%x: {I}, %y: {I}):\n%s = hlo.add %x, %y : {I}\nhlo.return %s : {I}\n}}) : ({V}, {V}, {V}) -> {V}'
MAXIMUM = f"hlo.reduce(%e init: %low) applies hlo.maximum across dimensions = [0] : ({F}, tensor<f32>) -> tensor<f32>"
DOUBLING = f"%w:2 = hlo.while(%i = %z, %x = %a) : {I}, {I}\ncond {{\n%p = {compared('i', 'n')}\nhlo.return %p : {B}\n}} do {{\n%j = hlo.add %i, %one : {I}\n%y = hlo.add %x, %x : {I}\nhlo.return %j, %y : {I}, {I}\n}}"


def floats(*values):
    return np.array(values, np.float32)


def integers(values):
    return np.array(values, np.int32)


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        (
            module([F, V], "tensor<2x2xf32>", GATHER),
            [
                ([floats(1, 2, 3, 4), integers([0, 2])], set()),
                ([floats(1, 2, 3, 4), integers([0, 3])], {"in-bounds"}),
                ([floats(1, 2, 3, np.nan), integers([-1, 0])], {"in-bounds", "finite"}),
            ],
        ),
        (
            module([V, V], V, SCATTER),
            [
                ([integers([2**30 - 1, 1]), integers([0, 1])], set()),
                ([integers([2**30 - 1, 2]), integers([0, 0])], {"no-wrap"}),
                ([integers([1, 1]), integers([0, 2])], {"in-bounds"}),
            ],
        ),
        (
            module(
                [F],
                "tensor<f32>",
                number("low", "0xFF800000", "tensor<f32>"),
                f"%l = hlo.log %a : {F}",
                f"%e = hlo.exponential %l : {F}",
                MAXIMUM,
            ),
            [([floats(1, 2, 3, 4)], set()), ([floats(0, 2, 3, 4)], {"finite"})],
        ),
        (
            module(
                [I],
                I,
                number("z", 0),
                number("one", 1),
                number("n", 8),
                DOUBLING,
                f"hlo.abs %w#1 : {I}",
            ),
            [([integers(2**22)], set()), ([integers(2**23)], {"no-wrap"})],
        ),
    ],
)
def test_the_interpreter_sees_each_violation(text, runs):
    interpreter = Interpreter(read_graph(load_text(text, "module").text))
    seen = [interpreter.run(inputs, Settings(watches=True)).events for inputs, _ in runs]
    assert [events & set(ASSUMPTIONS) for events in seen] == [broken for _, broken in runs]


@pytest.mark.parametrize(
    ("baseline", "candidate", "types"),
    [
        (lambda y, v: jnp.maximum(y, 0) / jnp.sqrt(v), lambda y, v: y / jnp.sqrt(v), [of(64)] * 2),
        (
            lambda x: jnp.maximum(x[0], 0) / jnp.sqrt(x[1]),
            lambda x: x[0] / jnp.sqrt(x[1]),
            [of(2, 64)],
        ),
    ],
    ids=["arguments", "rows"],
)
def test_each_part_of_an_input_is_drawn_within_the_assumptions(baseline, candidate, types):
    """The missing ReLU needs a negative number beside one that must be positive."""
    assert (
        verdict_on(
            baseline, candidate, *types, proves=False, assume=frozenset({"finite"})
        ).equivalence
        == "different"
    )
    found = verdict_on(baseline, candidate, *types, proves=False)
    assert (found.equivalence, found.needs) == ("different", ())


def test_special_floats_meet_valid_indices():
    """Few draws have unique indices, and only a NaN beside those shows that `x * 0` is not 0."""
    types = of(200), of(30, dtype=np.int32)
    doubled = lambda x, i: jnp.zeros_like(x).at[i].set(2, unique_indices=True) * x
    picked = lambda x, i: jnp.zeros_like(x).at[i].set(2 * x[i], unique_indices=True)
    found = verdict_on(doubled, picked, *types, proves=False, assume=frozenset({"in-bounds"}))
    assert (found.equivalence, found.needs) == ("different", ("finite",))
