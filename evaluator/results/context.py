"""Where and when results were made."""

import os
import platform
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import platformdirs
import psutil

from hloeval.evaluator.results.records import Context, Hardware


def current_context(
    command: str, seed: int, settings: Mapping[str, object] | None = None
) -> Context:
    commit = git("rev-parse", "--verify", "--quiet", "HEAD")
    return Context(
        commit=commit,
        ref=_ref() if commit else None,
        dirty=bool(git("status", "--porcelain", "--untracked-files=no")) if commit else None,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=seed,
        versions=versions(),
        hardware=hardware(),
        command=command,
        settings=dict(settings or {}),
        xla_flags=os.environ.get("XLA_FLAGS", "").strip(),
    )


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("hloeval", "jax", "jaxlib", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def hardware() -> Hardware:
    system = f"{platform.system()} {platform.machine()}"
    return Hardware(_cpu_name(), usable_cores(), psutil.virtual_memory().total, system)


def cache_folder() -> Path:
    return Path(os.environ.get("HLOEVAL_CACHE") or platformdirs.user_cache_dir("hloeval"))


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def git(*arguments: str, environment: Mapping[str, str] | None = None) -> str | None:
    """What git prints; None if it fails or is not installed."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).removesuffix("\n")


def _ref() -> str:
    # GitHub Actions checks a pull request out as a detached commit.
    return (
        git("symbolic-ref", "--short", "--quiet", "HEAD")
        or git("describe", "--tags", "--exact-match")
        or os.environ.get("GITHUB_HEAD_REF")
        or "HEAD"
    )


def _cpu_name() -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "darwin":
            asked = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(asked, text=True).strip()
        if name := cpu_name_in(Path("/proc/cpuinfo").read_text()):
            return name
    return platform.processor() or platform.machine()


def cpu_name_in(cpuinfo: str) -> str:
    """Arm has no telling model name. Its cores are known by number, and one chip may mix kinds."""
    values: dict[str, list[str]] = defaultdict(list)
    for line in cpuinfo.splitlines():
        name, _, value = line.partition(":")
        values[name.strip()].append(value.strip())
    cores = sorted(set(zip(values["CPU implementer"], values["CPU part"], strict=False)))
    if cores:
        return "Arm " + " + ".join(f"implementer {maker} part {part}" for maker, part in cores)
    return next(iter(values["model name"] or values["cpu"]), "")
