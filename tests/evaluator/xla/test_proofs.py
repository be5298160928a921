"""Which steps of a compilation are proved, on steps written by hand."""

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.xla.dump import Step
from hloeval.evaluator.xla.proofs import as_module, prove_steps
from hloeval.programs.load import load_text


def loop(update="add(v, v)", count=None):
    config = f', backend_config={{"known_trip_count":{{"n":"{count}"}}}}' if count else ""
    return f"""HloModule m
body {{
  s = (s32[], f32[4]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  v = f32[4] get-tuple-element(s), index=1
  one = s32[] constant(1)
  twos = f32[4] constant({{2, 2, 2, 2}})
  j = s32[] add(i, one)
  w = f32[4] {update}
  ROOT t = (s32[], f32[4]) tuple(j, w)
}}
test {{
  s = (s32[], f32[4]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] constant(9)
  ROOT p = pred[] compare(i, n), direction=LT
}}
ENTRY main {{
  x = f32[4] parameter(0)
  zero = s32[] constant(0)
  s = (s32[], f32[4]) tuple(zero, x)
  r = (s32[], f32[4]) while(s), condition=test, body=body{config}
  ROOT y = f32[4] get-tuple-element(r), index=1
}}"""


def proofs_of(folder, *modules):
    steps = [Step(f"pass-{number}", folder / f"{number}.txt") for number in range(len(modules))]
    for step, module in zip(steps, modules, strict=True):
        step.path.write_text(module)
    subject = load_text(as_module(steps[0]), "source")
    return prove_steps(subject, subject.text, steps, CheckOptions())


def test_only_the_wrong_step_is_left(tmp_path):
    right, wrong = loop("multiply(v, twos)"), loop("multiply(v, v)")
    found = proofs_of(tmp_path, loop(), right, loop(), wrong, loop("power(v, twos)"))
    assert [each.proof.grade for each in found] == ["exact", "exact", "exact", None, "exact"]
    assert [each.before is not None for each in found] == [False, False, False, True, False]
    assert (found[3].before, found[3].after) == (as_module(found[2].step), as_module(found[3].step))
    assert found[3].proof.hints


def test_an_unreadable_step_is_bridged(tmp_path):
    found = proofs_of(tmp_path, loop(), "HloModule", loop("multiply(v, v)"), "HloModule")
    unreadable, wrong = Obstacle.UNSUPPORTED, Obstacle.MISMATCH
    assert [each.proof.obstacle for each in found] == [None, unreadable, wrong, unreadable]
    assert (found[1].before, found[2].before) == (None, as_module(found[0].step))


def test_a_false_trip_count_is_not_covered_by_the_proof_of_the_whole(tmp_path):
    for count, holds in ((9, True), (8, False)):
        found = proofs_of(
            tmp_path, loop(), loop(count=count), loop("multiply(v, twos)", count), loop()
        )
        assert [each.proof.holds for each in found] == [True, holds, True, True]
