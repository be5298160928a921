"""Both ways to start the adapter. enzyme-ad itself is not needed to list patterns."""

import subprocess
import sys
from pathlib import Path

import pytest

STARTS = {
    "installed": [sys.executable, "-m", "hloeval.evaluator.optimizers.enzyme.launcher"],
    "checkout": [str(Path(__file__).parents[3] / "scripts/enzyme-opt")],
}
LISTING = ["--list-patterns", "--enzyme-hlo-generate-td=patterns=a<16>;b(1)"]


@pytest.mark.parametrize("start", STARTS)
def test_the_adapter_runs_in_the_named_environment_or_cannot_start(start, tmp_path, monkeypatch):
    monkeypatch.setenv("ENZYME_VENV", str(tmp_path))
    done = subprocess.run([*STARTS[start], *LISTING], capture_output=True, text=True)
    assert (done.returncode, "--install" in done.stderr) == (127, True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(sys.executable)
    assert subprocess.check_output([*STARTS[start], *LISTING], text=True) == "a\nb\n"
