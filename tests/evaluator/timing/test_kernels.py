import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hloeval.common.errors import UserError
from hloeval.evaluator.report.kernels import kernel_tables
from hloeval.evaluator.report.terminal import print_table
from hloeval.evaluator.results.records import Kernel, Result
from hloeval.evaluator.timing.kernel_groups import Grouping, Launch, kernel_rows, parse_grouping
from hloeval.evaluator.timing.kernels import profile_kernels

LAUNCHES = [
    *(Launch("dot.1", 0, 4), Launch("dot.1", 0, 1), Launch("dot.12", 0, 1), Launch("a::add", 0, 1)),
    *(Launch("dot.1", 1, 1), Launch("dot.12", 1, 2), Launch("a::add", 1, 9)),
]


def rows(*patterns, group=False):
    found = kernel_rows("baseline", LAUNCHES, parse_grouping(patterns, group))
    return [(kernel.name, kernel.samples, kernel.count) for kernel in found]


def test_the_total_is_summed_within_each_iteration():
    assert rows() == [
        ("a::add", (1, 9), 2),
        ("dot.1", (5, 1), 3),
        ("dot.12", (1, 2), 2),
        ("(total)", (7, 12), 7),
    ]


@pytest.mark.parametrize(
    ("pattern", "kernels"),
    [
        ("g=t.1", ["dot.1", "dot.12"]),
        ("g=d.t", []),
        ("g=dot.1:exact", ["dot.1"]),
        ("g=a:startswith", ["a::add"]),
        ("g=add:startswith", []),
        (r"g=\d\d$|^a:regex", ["a::add", "dot.12"]),
        ("g=a::add", ["a::add"]),
    ],
)
def test_patterns_select_kernels(pattern, kernels):
    assert [name for name, *_ in rows(pattern)] == kernels + ["(total)"] * bool(kernels)


def test_groups_count_a_kernel_once_and_leave_out_what_never_ran():
    assert rows("one=dot.1:exact", "dots=dot", "none=conv", "one=add", group=True) == [
        ("one", (6, 10), 5),
        ("dots", (1, 2), 2),
        ("(total)", (7, 12), 7),
    ]


@pytest.mark.parametrize("patterns", [[], ["dot"], ["=dot"], ["g="], ["(total)=a"], ["g=(:regex"]])
def test_bad_patterns(patterns):
    with pytest.raises(UserError, match="--kernel-pattern"):
        parse_grouping(patterns, True)


def test_the_profiler_sees_each_trip_and_not_the_loop_around_them():
    x = np.ones((64, 64), np.float32)
    looped = jax.jit(lambda x: jax.lax.fori_loop(0, 7, lambda _, y: jnp.tanh(y @ x), x))
    texts = (looped.lower(x).as_text(), jax.jit(jnp.tanh).lower(x).as_text())
    kernels = profile_kernels(texts, [x], "cpu", Grouping())
    launches = {(k.side, k.name): k.count / len(k.samples) for k in kernels}
    assert max(n for (side, name), n in launches.items() if name != "(total)") in (7, 8)
    assert not any(name.startswith("while") for _, name in launches)
    assert launches["candidate", "(total)"] == 1
    assert all(min(kernel.samples) > 0 for kernel in kernels)


def test_the_table_shows_one_call(capsys):
    kernels = (Kernel("candidate", "[bold]\x1b", (1e-3, 2e-3, 6e-3), 21),)
    results = [Result("p", "default", "cpu", "primal", kernels=k) for k in (kernels, ())]
    (table,) = kernel_tables(results)
    print_table(table)
    title, _, row = capsys.readouterr().out.splitlines()
    assert title == "kernels of p / default / cpu / primal"
    assert " ".join(row.split()) == r"after [bold]\x1b 7 2.00 ms 1.00 ms 6.00 ms"
