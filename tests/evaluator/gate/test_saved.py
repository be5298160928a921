"""Each program is paired with its own saved module, whatever other files come and go."""

import json
from pathlib import Path

import pytest
from command_line import chain

from hloeval.common.errors import UserError
from hloeval.evaluator.gate.saved import read_baseline, read_index, save_baseline
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.job import Job
from hloeval.programs.find import find
from hloeval.programs.subject import Subject

KEPT = Path("kept")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jobs_of(folders):
    for folder in folders:
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "model.mlir").write_text(chain("abs"))
    return [Job(ref) for ref in find([f"{folder}/model.mlir" for folder in folders])]


def save(folders, commit=None):
    """Each saved module is the name of its program's folder."""
    done = [
        (job, Evaluation(job.blank_result(), Subject("", "", (), ()), folder))
        for job, folder in zip(jobs_of(folders), folders, strict=True)
    ]
    save_baseline(KEPT, done, commit)


def paired(folders):
    jobs = jobs_of(folders)
    found = read_baseline(KEPT, jobs)
    return "".join(found[job.key].text if job.key in found else "-" for job in jobs)


@pytest.mark.parametrize(
    ("saved", "given", "expected"),
    [("bc", "abc", "-bc"), ("b", "ab", "-b"), ("b", ".b", "-b"), ("ab", "b", "b")],
)
def test_namesakes_keep_their_own_baselines(saved, given, expected):
    save(saved)
    assert paired(given) == expected
    save(given)
    assert paired(given) == given
    assert len(read_index(KEPT).modules) == len({*saved, *given})


def test_a_baseline_of_numbered_namesakes_pairs_up_unless_their_number_changed():
    KEPT.mkdir()
    same = {"size": None, "pipeline": "default", "backend": "cpu", "mode": "primal", "rewrites": 0}
    modules = []
    for name, text in (("model", "b"), ("model.2", "c")):
        (KEPT / f"{name}.mlir").write_text(text)
        modules.append({"program": name, "file": f"{name}.mlir", "applied": [], **same})
    (KEPT / "baseline.json").write_text(json.dumps({"format": 1, "modules": modules}))
    assert paired("bc") == "bc"
    with pytest.raises(UserError, match="only by their order"):
        paired("abc")
    save("abc")
    assert paired("abc") == "abc"


def test_a_baseline_names_a_commit_only_if_all_of_it_is_from_there():
    save("ab", "1234")
    assert read_index(KEPT).commit == "1234"
    save("a", "5678")
    assert read_index(KEPT).commit is None
