import time

from hloeval.evaluator.report import progress


def test_a_long_step_is_logged_where_there_is_no_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    logged = []

    def slow():
        yield "first"
        for _ in range(3000):
            if "Checking: 1 of 2 done after" in "".join(logged):
                break
            time.sleep(0.01)
            logged.append(capsys.readouterr().err)
        yield "second"

    assert list(progress.tracked(slow(), 2, "Checking")) == ["first", "second"]
    assert "Checking: 1 of 2 done after" in "".join(logged)


def test_a_short_step_logs_nothing(capsys):
    assert list(progress.tracked([1], 1, "Checking")) == [1]
    assert capsys.readouterr().err == ""
