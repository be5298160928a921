import threading

import pytest
from github_runner import TOKEN, Api, commands, environment, pull_request

from hloeval.evaluator.action.__main__ import main

INPUTS = {
    "command": "gate",
    "args": "",
    "baseline": "none",
    "fail_on_undecided": "true",
    "comment": "true",
    "token": TOKEN,
    "name": "hloeval",
}


@pytest.fixture
def api():
    with Api() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def step(api, tmp_path, monkeypatch, capsys):
    """Runs a step in this process, and returns its status and its workflow commands."""

    def step(which, event=None, **inputs):
        given = {f"INPUT_{name.upper()}": str(value) for name, value in (INPUTS | inputs).items()}
        given |= environment(tmp_path, api, pull_request() if event is None else event)
        for name, value in (given | {"GITHUB_WORKSPACE": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        status, log = main(which), "".join(capsys.readouterr())
        assert TOKEN not in log
        return status, commands(log)

    monkeypatch.chdir(tmp_path)
    return step
