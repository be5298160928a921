"""The steps of action.yml as they are written, on a pull request that breaks a pattern."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml
from command_line import PLUGIN, chain, write
from github_runner import TOKEN, commands, environment, outputs, pull_request

ACTION = yaml.safe_load((Path(__file__).parents[3] / "action.yml").read_text())
SCRIPTS = [step for step in ACTION["runs"]["steps"] if "run" in step]
PRYING = """
import os
print("\\n::warning::from the plugin", os.environ.get("INPUT_TOKEN"), flush=True)
"""


def test_no_expression_is_expanded_within_a_script():
    assert not [step["name"] for step in SCRIPTS if "${{" in step["run"]]


def test_a_wrong_rewrite_fails_is_annotated_and_gets_a_comment(api, tmp_path, monkeypatch):
    (workspace := tmp_path / "workspace").mkdir()
    monkeypatch.chdir(workspace)
    write(a=chain("exponential", "negate", "negate"))
    identity = "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false"
    script = f"git init -q && git add . && git {identity} commit -qm base && git rev-parse HEAD"
    base = subprocess.check_output(script, shell=True, text=True).strip()
    Path("mine.py").write_text(PLUGIN.replace("inner.operands[0]", "op.operands[0]") + PRYING)

    values = {f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()}
    values |= {"inputs.python": sys.executable, "inputs.token": TOKEN}
    values["inputs.args"] = "a.mlir --plugin mine.py --pass double_negation -j 1"
    runner = os.environ | environment(tmp_path, api, pull_request(base))
    runner["GITHUB_WORKSPACE"] = str(workspace)

    def run(step):
        own = {
            k: re.sub(r"\${{ (.*) }}", lambda m: values[m[1]], v) for k, v in step["env"].items()
        }
        words = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(words, env=runner | own, capture_output=True, encoding="utf-8")

    _, evaluating, commenting = SCRIPTS
    evaluated = run(evaluating)
    assert evaluated.returncode == 1, evaluated.stdout + evaluated.stderr
    assert "from the plugin None" in evaluated.stdout
    pattern, annotation = commands(evaluated.stdout + evaluated.stderr)
    assert pattern.properties["file"] == "mine.py"
    line = int(pattern.properties["line"])
    assert "def double_negation" in "".join(PLUGIN.splitlines()[line - 1 : line + 1])
    assert annotation.properties == {"file": "a.mlir", "line": "4", "title": "a: different"}
    assert "pattern: double_negation" in annotation.message

    folder = values["steps.evaluate.outputs.folder"] = outputs(tmp_path)["folder"]
    assert run(commenting).returncode == 0
    (comment,) = api.comments
    assert comment["body"].endswith((tmp_path / "summary.md").read_text(encoding="utf-8"))
    assert "gate failed, 1 different" in comment["body"]
    assert f"against the baseline `{base[:7]}`" in comment["body"]
    assert list(Path(folder).glob("hloeval-failures/*/baseline.mlir"))
