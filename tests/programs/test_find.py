import io
import os
import sys

import pytest
from module_files import CLEAN

from hloeval.common.errors import UserError
from hloeval.programs.find import find
from hloeval.programs.load import load


def test_a_folder_gives_its_modules_whatever_their_names(tmp_path):
    folder = tmp_path / "mes modèles [1]"
    folder.mkdir()
    for name in ("a b.MLIR", "é.mlir", "notes.txt", "._a.mlir"):
        (folder / name).write_text(CLEAN)
    refs = find([str(folder)])
    assert [(load(ref).name, ref.file_name) for ref in refs] == [
        *(("a b", "a b.MLIR"), ("é", "é.mlir"))
    ]


def test_namesakes_are_told_apart(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "m.mlir").write_text(CLEAN)
    assert [ref.file_name for ref in find([f"{tmp_path}/*/m.mlir"])] == ["a_m.mlir", "b_m.mlir"]
    (tmp_path / "a/m.txt").write_text(CLEAN)
    for specs in (["*/m.*"], ["b", "a/m.txt", "a"]):
        names = {ref.name for ref in find([f"{tmp_path}/{spec}" for spec in specs])}
        assert names == {"a/m.mlir", "a/m.txt", "b/m"}


def test_a_glob_that_matches_a_folder_keeps_its_other_matches(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "m.mlir").write_text(CLEAN)
    assert [(ref.name, ref.error) for ref in find([f"{tmp_path}/*"])] == [("m", None)]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert "multiply" in load(*find(["-"])).text


def test_a_pipe_is_read_once():
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    refs = find([f"/dev/fd/{reading}"])
    os.close(reading)
    assert "multiply" in load(*refs).text


def test_a_missing_program_spares_the_others():
    missing, found = find(["gemn", "nbody"])
    assert found.error is None
    with pytest.raises(UserError, match="Did you mean gemm"):
        load(missing)


def test_a_misspelt_path_gets_the_nearest(tmp_path):
    (tmp_path / "model.mlir").write_text(CLEAN)
    with pytest.raises(UserError, match=r"no such file.*Did you mean .*model\.mlir"):
        find([f"{tmp_path}/modle.mlir"])
