from dataclasses import replace

import pytest

from hloeval.common.errors import UserError
from hloeval.evaluator.gate.case import GateCase, stopped_firing
from hloeval.evaluator.gate.checkout import Tree
from hloeval.evaluator.gate.decision import CostLimit
from hloeval.evaluator.gate.pass_time import judge_pass_time
from hloeval.evaluator.gate.saved import Earlier, read_baseline, save_baseline
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.results.records import Phase, Side
from hloeval.evaluator.task.evaluation import Evaluation, LoadedPair
from hloeval.evaluator.task.job import Job
from hloeval.programs.ref import ProgramRef
from hloeval.programs.subject import Subject

JOB = Job(ProgramRef("p", "module"))
PAIR = LoadedPair(Subject("p", "original", (), ()), "new")
RESULT = replace(
    JOB.blank_result(),
    equivalence="identical",
    rewrites=1,
    applied=("a",),
    baseline=Side(ops=5),
    candidate=Side(ops=5),
)


@pytest.mark.parametrize(
    ("earlier", "changes", "fails"),
    [
        (Earlier("old", 2, ("a", "b")), {}, True),
        (Earlier("old", 2, ("a", "b")), {"speed": "faster"}, False),
        (Earlier("old", 2, ("a", "b")), {"candidate": Side(ops=4)}, False),
        (Earlier("new", 1, ("renamed",)), {}, False),
        (Earlier("old", 9, ("a",)), {}, False),
        (Earlier("old"), {"rewrites": 0}, True),
        (Earlier("original"), {"rewrites": 0}, False),
    ],
)
def test_when_a_rewrite_counts_as_stopped(earlier, changes, fails):
    assert bool(stopped_firing(GateCase(JOB, PAIR, replace(RESULT, **changes), earlier))) == fails


@pytest.mark.parametrize(("seconds_now", "kinds"), [(0.1, []), (0.5, ["pass_time"])])
def test_a_slow_pass_fails_only_if_it_is_slow_again(seconds_now, kinds, monkeypatch, tmp_path):
    def rewrite(tree, *_, **__):
        return [Earlier("", pass_seconds=seconds_now if tree.copy == tree.root else 0.1)]

    monkeypatch.setattr(Tree, "rewrite", rewrite)
    result = replace(RESULT, passes=(Phase("a", 0.5),))
    case = GateCase(JOB, PAIR, result, Earlier("old", pass_seconds=0.1))
    old = Tree("HEAD", tmp_path, tmp_path / "copy")
    (judged,) = judge_pass_time(None, old, [case], CostLimit("pass_time", 0.2))
    assert [found.kind for found in judged.result.regressions] == kinds
    assert not judged.result.unsettled


def test_saving_overwrites_only_its_own_files_and_keeps_other_programs(tmp_path):
    (tmp_path / "p.mlir").write_text("the user's")
    other = Job(ProgramRef("../q", "module"))
    save_baseline(
        tmp_path,
        [
            (JOB, Evaluation(RESULT, PAIR.subject, PAIR.candidate)),
            (other, Evaluation(RESULT, PAIR.subject, PAIR.candidate)),
        ],
    )
    save_baseline(tmp_path, [(JOB, Evaluation(RESULT, PAIR.subject, "newer"))])
    assert (tmp_path / "p.mlir").read_text() == "the user's"
    assert len(list(tmp_path.glob("*.mlir"))) == 3
    assert [each.text for each in read_baseline(tmp_path, [JOB, other]).values()] == [
        "newer",
        "new",
    ]


def test_a_lone_pipeline_may_be_renamed_but_other_programs_are_refused(tmp_path):
    save_baseline(tmp_path, [(JOB, Evaluation(RESULT, PAIR.subject, PAIR.candidate))])
    renamed = replace(JOB, optimizer=Passes("other"))
    assert read_baseline(tmp_path, [renamed])[renamed.key].applied == ("a",)
    with pytest.raises(UserError, match="holds no module"):
        read_baseline(tmp_path, [Job(ProgramRef("q", "module"))])


def test_an_index_of_a_newer_format_says_so(tmp_path):
    (tmp_path / "baseline.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="upgrade"):
        read_baseline(tmp_path, [JOB])
