from functools import partial

import command_line
import pytest


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return partial(command_line.run, capsys)
