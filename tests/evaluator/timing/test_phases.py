import numpy as np

from hloeval.evaluator.report.phases import phase_tables
from hloeval.evaluator.report.terminal import print_table
from hloeval.evaluator.results.records import Phase, Result
from hloeval.evaluator.timing.phases import DEFAULT_PROGRAMS, measure_phases
from hloeval.passes.outcome import Outcome, PassRun
from hloeval.programs.find import find
from hloeval.programs.load import load


def test_every_step_is_measured_with_its_ops():
    (ref,) = find(["unary_chain"])
    runs = (PassRun("a", 1.0, 9, None), PassRun("b", 5.0, 8, None), PassRun("a", 2.0, 7, None))
    phases = measure_phases(
        lambda: load(ref, "reverse", 4),
        lambda text: Outcome(text + "\n", 10, 7, passes=runs),
        [np.ones(20_000, np.float32)] * 2,
        "cpu",
    )
    trace, gradient, *rest = phases
    assert (trace.name, trace.ops, gradient.name) == ("trace", 4, "gradient")
    assert gradient.ops > trace.ops
    assert [(phase.name, phase.ops) for phase in rest] == [
        *(("lower", 10), ("pass a", 7), ("pass b", 8)),
        *(("compile before", 10), ("compile after", 7), ("run before", None), ("run after", None)),
    ]
    assert [phase.seconds for phase in rest[1:3]] == [3.0, 5.0]
    assert all(phase.seconds > 0 for phase in phases)


def test_the_default_programs_have_sizes_and_gradients():
    assert all(len(ref.sizes) > 2 and "reverse" in ref.modes for ref in find(DEFAULT_PROGRAMS))


def test_a_family_gets_one_table_over_its_sizes(capsys):
    def result(family, size, mode, *names):
        phases = tuple(Phase(name, 0.002, size) for name in names)
        return Result("p", "default", "cpu", mode, size=size, family=family, phases=phases)

    chains, _ = phase_tables(
        [
            result("chains", 16, "primal", "trace", "run before"),
            result("models", 1, "primal", "trace"),
            result("chains", 4, "primal", "trace", "pass a", "run before"),
            result("chains", 4, "reverse", "gradient"),
            result("unmeasured", 4, "primal"),
        ]
    )
    print_table(chains)
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "phases of chains: time (ops)",
        "program mode phase size 4 size 16",
        "p primal trace 2.00 ms (4) 2.00 ms (16)",
        "p primal pass a 2.00 ms (4) -",
        "p primal run before 2.00 ms (4) 2.00 ms (16)",
        "p reverse gradient 2.00 ms (4) -",
    ]
