import re
import shlex
from pathlib import Path

from hloeval.evaluator.cli.main import evaluate

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def test_the_commands_of_the_readme_succeed(tmp_path, monkeypatch):
    """They run in order, without timing, whose verdict would depend on the machine's load.

    The declined rewrites are left out too: they would double the time of the first command.
    """
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^scripts/evaluate (.*)$", PAGES[0].read_text(), re.MULTILINE)
    assert len(commands) >= 5
    for command in commands:
        words = shlex.split(command, comments=True)
        is_timed = words[0] not in ("opt", "fuzz", "report") and "--no-timing" not in words
        words += ["--no-timing"] * is_timed + ["--no-declined"] * (words[0] == "--pass")
        assert evaluate(words) == 0, command
    assert "gemm" in (tmp_path / "report.html").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_of_the_manual_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
