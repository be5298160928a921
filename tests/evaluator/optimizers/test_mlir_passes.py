"""Native passes, module passes and the generic form, from the command line and from Python."""

from pathlib import Path

import pytest
from command_line import chain, write
from jaxlib.mlir import ir

import hloeval
from hloeval.evaluator.optimizers.command import Command
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.ir.context import new_context
from hloeval.passes import registry
from hloeval.passes.outcome import PassError
from hloeval.testing import assert_pass_preserves

PLUGIN = """\
import ctypes, hloeval
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

def body(module):
    return list(module.body.operations[0].regions[0].blocks[0].operations)

@hloeval.module_pass
def drop_reversals(module):
    for op in body(module):
        if isinstance(op, stablehlo.ReverseOp) and isinstance(op.operand.owner, stablehlo.ReverseOp):
            op.result.replace_all_uses_with(op.operand.owner.operand)
            op.erase()

@hloeval.module_pass
def segfault(module):
    if "reverse" in str(module):
        ctypes.string_at(0)

@hloeval.module_pass
def to_arith(module):
    op = body(module)[0]
    new = ir.Operation.create("arith.negf", [op.result.type], [op.operands[0]], ip=ir.InsertionPoint(op))
    op.result.replace_all_uses_with(new.result)
"""
REVERSALS = """
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %a = stablehlo.reverse %x, dims = [0] : tensor<2x2xf32>
  %unused = stablehlo.abs %x : tensor<2x2xf32>
  %b = stablehlo.reverse %a, dims = [1] : tensor<2x2xf32>
  return %b : tensor<2x2xf32>
}
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(program=REVERSALS)
    Path("edits.py").write_text(PLUGIN)
    with registry.scope():
        yield Path("edits.py")


def test_a_native_pipeline_is_judged(cli, plugin):
    done = cli("program.mlir --mlir-pipeline symbol-dce,cse --proof-only -j 1 --json -")
    result = done.results["program"]
    assert (done.status, result["equivalence"], result["fired"]) == (0, "equivalent", {"cse": 1})
    assert result["pipeline"] == "builtin.module(symbol-dce,cse)"
    mixed = cli("program.mlir --mlir-pipeline cse --pass simplify")
    assert (mixed.status, "To mix" in mixed.err) == (2, True)


def test_a_wrong_module_pass_is_blamed_and_shown_on_counting_inputs(cli, plugin):
    line = "--plugin edits.py --pipeline builtin.module(cse),drop_reversals,simplify"
    done = cli(f"program.mlir {line} --no-timing -j 1 --json -")
    result = done.results["program"]
    found = result["counterexample"]
    assert (done.status, result["blamed"]) == (1, ["drop_reversals"])
    assert result["defined_at"] == "edits.py:8"
    assert found["inputs"] == ["[[0.0, 1.0], [2.0, 3.0]]"]
    assert "[0.0, 1.0]" in found["module"]
    assert "return %1" in found["before"]
    assert "return %arg0" in found["after"]
    assert cli("shrink --seconds 0.1", found["folder"]).status == 1


def test_a_crash_is_blamed_on_its_pass(cli, plugin):
    line = "--plugin edits.py --pipeline builtin.module(cse,sccp),segfault,drop_reversals"
    done = cli(f"shrink program.mlir {line} --seconds 0.01")
    assert (done.status, "Patterns to blame: segfault\n" in done.err) == (1, True)


def test_ops_of_another_dialect_are_the_fault_of_the_pass_that_made_them(plugin):
    load_plugins([plugin])
    with pytest.raises(PassError, match=r"arith\.negf") as caught:
        Passes("to_arith,builtin.module(cse)").rewrite(chain("negate"))
    assert (caught.value.pass_name, caught.value.kind) == ("to_arith", "other dialect")


def test_the_fuzzer_builds_chains_of_the_ops_that_a_module_pass_names(cli, plugin):
    line = "fuzz --plugin edits.py --pass drop_reversals --examples 12 -j 1 --json -"
    results = cli(line).results
    assert any(result["blamed"] == ["drop_reversals"] for result in results.values())


def test_a_crash_of_a_module_pass_spares_the_python_caller(plugin):
    load_plugins([plugin])
    with pytest.raises(AssertionError, match="pass segfault") as caught:
        assert_pass_preserves("builtin.module(cse),segfault", REVERSALS)
    result = caught.value.result
    assert (result.failure.kind, result.defined_at) == ("crash", "edits.py:15")


def test_a_module_pass_that_cannot_be_pickled_runs_in_the_caller(plugin):
    context, calls = new_context(), []

    @hloeval.module_pass
    def holds_a_context(module):
        calls.append(context)

    assert not assert_pass_preserves(holds_a_context, REVERSALS)
    assert calls == [context]


def test_python_takes_an_ir_module_and_a_command():
    module = ir.Module.parse(chain("abs"), new_context())
    assert "negate" in hloeval.rewrite(module, opt_cmd="sed s/abs/negate/")
    with pytest.raises(AssertionError, match="differ"):
        assert_pass_preserves(module=module, opt_cmd="sed s/abs/negate/")
    with pytest.raises(hloeval.UserError, match="only one"):
        hloeval.evaluate(module, "simplify", opt_cmd="cat")


def test_a_command_can_ask_for_the_generic_form():
    script = """'s/"stablehlo.abs"/"stablehlo.negate"/'"""
    assert Command.parse(f"sed {script} {{}}").rewrite(chain("abs")).rewrites == 0
    generic = Command.parse(f"sed {script} {{generic}}")
    assert "stablehlo.negate %" in generic.rewrite(chain("abs")).text
    assert Command.parse(generic.command_line()).steps == generic.steps
