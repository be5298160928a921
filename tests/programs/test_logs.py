"""Modules within logs, and within the file of graphs that PyTorch/XLA saves."""

import pytest
from module_files import CLEAN, X, load_all, load_one, refs_in, run

from hloeval.common.errors import UserError

HLO = """\
HloModule m, entry_computation_layout={(f32[4]{0})->f32[4]{0}}

%square (a: f32[4]) -> f32[4] {
  %a = f32[4]{0} parameter(0)
  ROOT %s = f32[4]{0} multiply(%a, %a)
}

ENTRY %e (x: f32[4]) -> f32[4] {
  %x = f32[4]{0} parameter(0)
  ROOT %y = f32[4]{0} call(%x), to_apply=%square
}
"""
SQUARES, DOUBLES = [[1, 4, 9, 16]], [[2, 4, 6, 8]]
STAMPED = [
    "E0302 09:14:07.12{n:04}   41877 xla_util.cc:90] ",
    "I0000 00:00:1709370847.{n} 7 dump.cc:12] ",
    "2024-03-02 09:14:{n:02}.120533: I tensorflow/compiler/xla/util.cc:90] ",
    "2024-03-02T09:14:07.{n}Z ",
    "[rank0]: ",
    "INFO:root:",
]
OTHERS = ["(Trainer pid=77) ", "E       ", "worker-1  | ", "{n:6}\t"]
either = pytest.mark.parametrize("module", [HLO, CLEAN], ids=["hlo", "mlir"])


def logged(prefix, text):
    return "".join(f"{prefix.format(n=n)}{line}\n" for n, line in enumerate(text.split("\n")))


@either
@pytest.mark.parametrize("prefix", STAMPED + OTHERS)
def test_a_prefix_on_every_line(tmp_path, module, prefix):
    text = f"start {{\nCompiling {module}then\n{module.replace('multiply', 'add')}done {{}}"
    subjects = load_all(tmp_path, logged(prefix, text))
    assert [run(subject, X) for subject in subjects] == [SQUARES, DOUBLES]


@either
@pytest.mark.parametrize("prefix", STAMPED)
def test_a_prefix_on_the_first_line(tmp_path, module, prefix):
    start = prefix.format(n=1)
    assert len(load_all(tmp_path, f"{start}Graph: {module}{start}{module}{start}done")) == 2


def test_lines_keep_their_numbers_and_other_writers_are_skipped(tmp_path):
    lines = logged(STAMPED[0], HLO.replace("call(", "cal(")).splitlines(keepends=True)
    lines.insert(4, "W0302 09:14:07.120533   41900 other.cc:5] slow }\n")
    with pytest.raises(UserError, match=r":11: invalid HLO.*cal\b"):
        load_one(tmp_path, "".join(lines))


@either
def test_a_module_in_comments_stays_there(tmp_path, module):
    text = logged("// CHECK: ", module.replace("multiply", "add")) + module
    assert run(load_one(tmp_path, text), X) == SQUARES


def saved(graph):
    return (
        "[ScheduleSyncTensorsGraph]\nTensorsGraphInfo:\n  <module> (fit.py:72)\n\n"
        f"Root Hashes: (0f3c)\n\n## BEGIN_GRAPH\n{graph}\n\nGraph Hash: 7be2\n\n"
        "#OUTPUT_SHARDING_BEGIN\nf32[4] {replicated}\n#OUTPUT_SHARDING_END\n\n## END_GRAPH\n\n"
    )


@either
def test_each_saved_graph_is_a_program(tmp_path, module):
    text = saved(module) + saved(module.replace("multiply", "add"))
    assert [ref.name for ref in refs_in(tmp_path, text)] == ["case.1", "case.2"]
    assert [run(subject, X) for subject in load_all(tmp_path, text)] == [SQUARES, DOUBLES]


def test_a_graph_saved_as_lazy_ir_names_the_setting(tmp_path):
    with pytest.raises(UserError, match="XLA_SAVE_TENSORS_FMT=hlo"):
        load_one(tmp_path, saved("IR {\n  %0 = f32[4] xla::device_data(), ROOT=0\n}"))
