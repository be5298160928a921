import pytest

from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.xla_options import Compiler, without_passes
from hloeval.evaluator.xla.option_syntax import parse_options
from hloeval.evaluator.xla.probes import compiler_with


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["a_b=1"], {"a_b": "1"}),
        (["--a-b=x=y"], {"a_b": "x=y"}),
        (["--a"], {"a": "true"}),
        (["a=", 'b=""', "c='x y'", '"d=1"'], {"a": "", "b": "", "c": "x y", "d": "1"}),
        (["--b=2 --a='x y'"], {"a": "x y", "b": "2"}),
        (
            ["xla_disable_hlo_passes=cse, dce", "xla_disable_hlo_passes=fusion,cse"],
            {"xla_disable_hlo_passes": "cse,dce,fusion"},
        ),
    ],
)
def test_options_are_read_as_people_paste_them(values, options):
    assert parse_options(values) == options


@pytest.mark.parametrize("values", [["a"], ["=1"], [""], ["a=1", "a=2"], ["--a='1 --b=2"]])
def test_what_is_no_option_is_refused(values):
    with pytest.raises(UserError, match="--option"):
        parse_options(values)


@pytest.mark.parametrize(
    ("name", "value", "typed"),
    [
        ("xla_cpu_enable_fast_math", "True", True),
        ("xla_cpu_enable_fast_math", "0", False),
        ("xla_backend_optimization_level", "0", 0),
        ("xla_cpu_scheduler_type", "CPU_SCHEDULER_TYPE_DEFAULT", "CPU_SCHEDULER_TYPE_DEFAULT"),
        ("xla_cpu_experimental_ynn_fusion_type", "", ""),
    ],
)
def test_a_value_gets_the_type_that_xla_wants(name, value, typed):
    ((_, found),) = compiler_with({name: value}, "cpu").options
    assert (found, type(found)) == (typed, type(typed))


def test_a_misspelt_pass_is_refused_although_xla_would_ignore_it():
    with pytest.raises(UserError, match="Did you mean algsimp"):
        compiler_with({"xla_disable_hlo_passes": "cse,algsimpl"}, "cpu")


def test_passes_that_xla_flags_switches_off_stay_off(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_disable_hlo_passes=cse,dce --xla_cpu_ftz=true")
    assert without_passes(Compiler(), ["fusion"]).options == (
        ("xla_disable_hlo_passes", "cse,dce,fusion"),
    )
