"""Follows docs/tutorial.md: writes its files, runs its commands and compares what they print."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from hloeval.evaluator.cli.main import evaluate

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def run(command, last_status, capsys):
    name, *arguments = shlex.split(command)
    if name == "evaluate":
        return evaluate(arguments), capsys.readouterr().out
    if name == "pytest":
        words = [sys.executable, "-m", "pytest", *arguments]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout
    assert command == "echo $?"
    return 0, str(last_status)


def shows(printed, documented):
    """Spacing aside, and with ... for anything."""
    parts = ["".join(part.split()) for part in documented.split("...")]
    return re.fullmatch(".*".join(map(re.escape, parts)), "".join(printed.split()))


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    statuses = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language != "console":
            Path(block.split()[1]).write_text(block)
            continue
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, documented = step.partition("\n")
            status, printed = run(command, statuses[-1] if statuses else None, capsys)
            assert shows(printed, documented), f"$ {command}\n{printed}"
            statuses.append(status)
    assert statuses == [0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0]
