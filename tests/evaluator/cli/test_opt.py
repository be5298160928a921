import io
import json
from pathlib import Path

from command_line import chain, write

MINE = "--plugin mine.py --pass double_negation -j 1"


def test_it_filters_standard_input_and_explains_on_standard_error(cli, monkeypatch):
    write()
    module = chain("negate", "negate", "abs").encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(module)))
    done = cli(f"opt - {MINE} --explain --print-ir-after double-negation")
    assert done.status == 0
    assert "@main" in done.out
    assert "stablehlo.abs" in done.out
    assert "negate" not in done.out
    assert "IR Dump After double_negation" in done.err
    assert "fired: double_negation" in done.err


def test_a_folder_keeps_its_file_names_and_a_bad_file_stops_nothing(cli):
    write(a=chain("negate", "negate"), b="nonsense", c=chain("abs"))
    done = cli(f"opt . {MINE} --out-dir new/out")
    assert sorted(path.name for path in Path("new/out").iterdir()) == ["a.mlir", "c.mlir"]
    assert "negate" not in Path("new/out/a.mlir").read_text()
    assert (done.status, done.out) == (2, "")
    assert "b.mlir" in done.err


def test_a_file_is_not_replaced_by_a_part_of_its_modules(cli):
    both = chain("abs") + "// -----\n" + chain("tanh")
    write(both=both, earlier=both)
    done = cli("opt both.mlir -o earlier.mlir --plugin mine.py --pass complain -j 1")
    assert done.status == 1
    assert Path("earlier.mlir").read_text() == both


def test_list_shows_a_plugins_passes_beside_the_built_in_ones(cli):
    write()
    done = cli("list --plugin mine.py --json all.json")
    listed = json.loads(Path("all.json").read_text())
    assert {"simplify", "subtract_self"} <= {entry["name"] for entry in listed["passes"]}
    assert "default" in listed["pipelines"]
    assert "scatter_sum" in {entry["name"] for entry in listed["programs"]}
    assert all(text in done.out for text in ("x - x -> 0", "{max_ops=", "scatter_sum"))
