"""StableHLO's own test files."""

import numpy as np
import pytest
from module_files import T, function, load_one, run

from hloeval.common.errors import UserError

C = "tensor<2xcomplex<f32>>"
TESTDATA = f"""
func.func public @main() -> {C} {{
  %0 = call @inputs() : () -> {C}
  %1 = call @expected() : () -> {C}
  %2 = stablehlo.multiply %0, %0 : {C}
  stablehlo.custom_call @check.expect_close(%2, %1) {{has_side_effect = true}} : ({C}, {C}) -> ()
  return %2 : {C}
}}
func.func private @inputs() -> {C} {{
  %c = stablehlo.constant dense<[(0.0, 1.0), (2.0, 0.0)]> : {C}
  return %c : {C}
}}
func.func private @expected() -> {C} {{
  %c = stablehlo.constant dense<[(-1.0, 0.0), (4.0, 0.0)]> : {C}
  return %c : {C}
}}
"""


def described(subject):
    return [(e.result, e.value.tolist(), e.check, e.tolerance) for e in subject.expected]


def test_inputs_become_arguments_and_checks_expectations(tmp_path):
    subject = load_one(tmp_path, TESTDATA)
    assert [argument.example.tolist() for argument in subject.arguments] == [[1j, 2]]
    assert described(subject) == [(0, [-1, 4], "close", 3)]
    assert "constant" not in subject.text
    assert run(subject, np.array([3, 2j], np.complex64)) == [[9, -4]]


def test_unlifted_checks_leave_the_signature_alone(tmp_path):
    subject = load_one(tmp_path, TESTDATA, runnable=False)
    assert (subject.arguments, subject.expected) == ((), ())
    assert described(load_one(tmp_path, subject.text)) == [(0, [-1, 4], "close", 3)]


@pytest.mark.parametrize(
    ("op", "check", "tolerance"),
    [
        (f"check.expect_eq_const %1, dense<[-2.0, -2.0,\n -2.0, -2.0]> : {T}", "eq", 0),
        (f"check.expect_almost_eq_const %1, dense<-2.0> : {T} {{tolerance = 0.1 : f64}}", "almost_eq", 0.1),
        (f"check.expect_almost_eq %1, %e : {T}", "almost_eq", 1e-4),
        (f"check.expect_close %1, %e, max_ulp_difference = 7 : {T}, {T}", "close", 7),
        (f'"check.expect_eq_const"(%1) <{{value = dense<-2.0> : {T}}}> : ({T}) -> ()', "eq", 0),
        (f"check.expect_eq_const(\n %1, // twice\n dense<-2.0> : {T}\n ) : {T}", "eq", 0),
        (f"check.expect_almost_eq_const(%1, dense<-2.0> : {T}, atol 0.5, rtol 0.25) : {T}", "almost_eq", 1),
        (f"%u = util.unfoldable_constant dense<-2.0> : {T}\n check.expect_eq(%1, %u) : {T}", "eq", 0),
        (f"%ok = stablehlo.custom_call @check.eq(%1, %e) : ({T}, {T}) -> tensor<i1>", "almost_eq", 1e-4),
    ],
)  # fmt: skip
def test_each_spelling_of_a_check(tmp_path, op, check, tolerance):
    text = f"""
    func.func @main() {{
      call @negate_test() : () -> ()
      return
    }}
    func.func @negate_test() {{
      %0 = stablehlo.constant dense<2.0> : {T}
      %e = stablehlo.constant dense<-2.0> : {T}
      %1 = stablehlo.negate %0 : {T}
      {op}
      return
    }}"""
    subject = load_one(tmp_path, text)
    assert described(subject) == [(0, [-2] * 4, check, tolerance)]
    assert run(subject, *(argument.example for argument in subject.arguments)) == [[-2] * 4]
    assert "dense<2.0" not in subject.text


def test_checks_that_depend_on_unknown_arguments_are_dropped(tmp_path):
    body = f"%0 = stablehlo.abs %x : {T}\ncheck.expect_eq %0, %x : {T}"
    subject = load_one(tmp_path, function(body=body))
    assert not subject.expected
    assert "checks were dropped" in subject.notices[0]


def test_an_unknown_check_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"case.mlir:6: unknown check 'check.expect_near'"):
        load_one(tmp_path, TESTDATA.replace("expect_close", "expect_near"))


def test_a_check_that_all_is_true_behind_a_barrier(tmp_path):
    text = """func.func @test() {
      %c = util.unfoldable_constant dense<[true, false]> : tensor<2xi1>
      %b = util.optimization_barrier %c : tensor<2xi1>
      check.expect_all_true(%b) : tensor<2xi1>
      return
    }"""
    assert described(load_one(tmp_path, text)) == [(0, [True, True], "eq", 0)]
