import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from hloeval import Input, UserError, define_pass, pattern
from hloeval.passes import registry
from hloeval.testing import assert_equivalent, assert_pass_preserves, expressions


def module(*lines):
    body = "".join(f"%{n} = stablehlo.{line} : tensor<2xf32>\n" for n, line in enumerate(lines))
    return f"""func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {{
    {body} return %{len(lines) - 1} : tensor<2xf32> }}"""


ALWAYS_NAN = module("constant dense<0x7FC00000>", "add %0, %x")
ALSO_NAN = module("constant dense<0x7FC00000>", "atan2 %0, %y")


@pytest.fixture(autouse=True)
def own_registry():
    with registry.scope():
        yield


def test_equivalent_modules_pass():
    assert_equivalent(module("add %x, %y"), module("add %y, %x"))


def test_a_difference_comes_with_its_input():
    with pytest.raises(AssertionError, match=r"(?s)modules differ: output 0.*input 0: \["):
        assert_equivalent(module("subtract %x, %y"), module("subtract %y, %x"))


def test_a_check_that_tests_nothing_fails():
    with pytest.raises(AssertionError, match="could not be compared"):
        assert_equivalent(ALWAYS_NAN, ALSO_NAN)


def test_under_hypothesis_such_an_example_is_discarded():
    @settings(deadline=None, database=None)
    @given(st.just(ALWAYS_NAN))
    def check(text):
        assert_equivalent(text, ALSO_NAN)

    with pytest.raises(Unsatisfiable):
        check()


def test_text_that_is_no_module_is_the_callers_error():
    with pytest.raises(UserError, match="candidate"):
        assert_equivalent(module("add %x, %y"), "func.func @main(")


def test_the_wrong_pattern_of_a_pass_is_named():
    @pattern("stablehlo.maximum")
    def right(op, rewriter):
        if op.operands[0] == op.operands[1]:
            rewriter.replace(op, op.operands[0])

    @pattern("stablehlo.abs")
    def wrong(op, rewriter):
        rewriter.replace(op, op.operands[0])

    define_pass("both", [right, wrong])
    assert assert_pass_preserves("both", module("maximum %x, %x")) == {"right": 1}
    assert not assert_pass_preserves("both", module("maximum %x, %y"))
    with pytest.raises(AssertionError, match="pattern: wrong"):
        assert_pass_preserves("both", module("maximum %x, %x", "abs %0", "maximum %1, %1"))


def test_the_assertions_take_functions_lists_and_tolerances_and_carry_the_result():
    @pattern("stablehlo.multiply")
    def drop_factor(op, rewriter):
        rewriter.replace(op, op.operands[0])

    scaled, args = lambda x: x * 1.001, [Input(2, between=(1, 2))]
    assert assert_pass_preserves([drop_factor, "simplify"], scaled, args=args, rtol=0.01)
    with pytest.raises(AssertionError, match=r"(?s)pattern: drop_factor.*rewritten:") as caught:
        assert_pass_preserves([drop_factor, "simplify"], scaled, args=args)
    assert caught.value.result.counterexample.pattern == "drop_factor"
    with pytest.raises(AssertionError, match="are not proved equal") as caught:
        assert_equivalent(scaled, lambda x: x, args=args, rtol=0.01, require_proof=True)
    assert caught.value.result.equivalence == "equivalent"


def test_a_pass_that_raises_fails_the_test():
    @pattern("stablehlo.add")
    def broken(op, rewriter):
        raise KeyError("oops")

    with pytest.raises(AssertionError, match="pass broken: KeyError") as caught:
        assert_pass_preserves(broken, module("add %x, %y"))
    assert caught.value.result.fault == "pass"


def test_hypothesis_finds_a_fault_and_prints_the_module_as_text():
    @pattern("stablehlo.subtract")
    def to_zero(op, rewriter):
        rewriter.replace(op, rewriter.zeros_like(op.result))

    @settings(deadline=None, database=None, derandomize=True, phases=[Phase.generate])
    @given(expressions())
    def check(text):
        assert_pass_preserves(to_zero, text)

    with pytest.raises(AssertionError, match="pattern: to_zero") as caught:
        check()
    assert "func.func @main" in (notes := "".join(caught.value.__notes__))
    assert "\\n" not in notes
