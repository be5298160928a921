"""Passes that edit MLIR's own objects: functions of an `ir.Module`, and native passes."""

import pytest
from jaxlib.mlir import ir

import hloeval
from hloeval.passes import registry
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import PassError
from hloeval.passes.pipeline import parse_pipeline
from hloeval.passes.settings import Settings

TWICE = """
func.func @main(%x: tensor<3xi32>) -> tensor<3xi32> {
  %a = stablehlo.negate %x : tensor<3xi32>
  %b = stablehlo.negate %x : tensor<3xi32>
  %c = stablehlo.maximum %a, %b : tensor<3xi32>
  return %c : tensor<3xi32>
}
"""


@pytest.fixture(autouse=True)
def own_names():
    with registry.scope():
        yield


def body(module):
    return list(module.body.operations[0].regions[0].blocks[0].operations)


def maximum_of_itself(module):
    for op in body(module):
        if op.operation.name == "stablehlo.maximum" and op.operands[0] == op.operands[1]:
            op.result.replace_all_uses_with(op.operands[0])
            op.erase()


def test_the_three_kinds_of_pass_see_each_others_work():
    hloeval.module_pass(maximum_of_itself)

    @hloeval.pattern("stablehlo.negate")
    def sole_negation(op, rewriter):
        if op.result.users[0].name == "func.return":
            rewriter.replace(op, rewriter.create("stablehlo.abs", op.operands[0]))

    spec = "sole_negation,maximum_of_itself,builtin.module(symbol-dce,func.func(cse))"
    assert list(run_pipeline(TWICE, spec).fired) == ["cse"]
    outcome = run_pipeline(TWICE, f"{spec},maximum_of_itself,sole_negation")
    assert list(outcome.fired) == ["cse", "maximum_of_itself", "sole_negation"]
    assert (outcome.ops_before, outcome.ops_after) == (3, 1)
    assert outcome.trace[-1].location == "line 3"


def test_a_module_pass_obeys_the_settings():
    spec = ["builtin.module(cse)", hloeval.module_pass(maximum_of_itself)]
    assert run_pipeline(TWICE, spec, Settings(rewrite_limit=1)).ops_after == 2
    assert run_pipeline(TWICE, spec, Settings(disabled=frozenset({"cse"}))).text == TWICE
    runs = run_pipeline(TWICE, spec, Settings(print_ir_after=frozenset({"cse"}))).passes
    assert [run.ir and run.ir.count("negate") for run in runs] == [1, None]


def raises(module):
    raise KeyError("x")


def uses_too_early(module):
    body(module)[2].move_before(body(module)[0])


def makes_an_unknown_op(module):
    module.context.allow_unregistered_dialects = True
    ir.Operation.create("mine.op", ip=ir.InsertionPoint(body(module)[0]))


@pytest.mark.parametrize(
    ("function", "kind", "cause"),
    [
        (raises, "error", r"KeyError: 'x' \(test_module_passes.py:\d+\)"),
        (uses_too_early, "invalid IR", "does not dominate"),
        (makes_an_unknown_op, "invalid IR", "unregistered dialect"),
    ],
)
def test_what_goes_wrong_is_the_fault_of_that_pass(function, kind, cause):
    with pytest.raises(PassError, match=cause) as caught:
        run_pipeline(TWICE, [hloeval.module_pass(function), "builtin.module(cse)"])
    assert (caught.value.pass_name, caught.value.kind) == (function.__name__, kind)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("builtin.module(nope)", "jaxlib has no pass 'nope'"),
        ("builtin.module(cse{a=1})", "no such option a"),
        ("builtin.module(chlo-legalize-to-stablehlo)", r"Write func.func\(chlo"),
        ("builtin.module(func.fun(cse))", "no op 'func.fun'"),
        ("builtin.module(func.func(cse) sccp)", "lacks a comma"),
        ("builtin.module(cse", "closing bracket"),
        ("builtin.module()", "lacks a pass"),
        ("builtin.module(cse) simplify", "character 20"),
    ],
)
def test_a_bad_mlir_pipeline_is_refused(spec, cause):
    with pytest.raises(hloeval.UserError, match=cause):
        parse_pipeline(spec)


def test_options_of_a_native_pass_are_kept_whole():
    spec = "simplify,builtin.module(canonicalize{max-iterations=2 top-down=false},cse)"
    assert str(parse_pipeline(spec)) == spec
    assert parse_pipeline(spec).pass_names == ("simplify", "canonicalize", "cse")
