"""Starts the adapter in Enzyme's own environment, or makes that environment with --install.

enzyme-ad is large and installs on Python 3.11 only, so it is no dependency. This file imports
nothing of hloeval, so that scripts/enzyme-opt can run it in a checkout that is not installed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

_REQUIREMENT = "enzyme-ad==0.0.16"
_CANNOT_START = 127
"""As from a shell. hloeval takes it for a usage error, and any other status for a finding."""


def main() -> int:
    folder = _environment()
    python = folder / "bin" / "python"
    if sys.argv[1:] == ["--install"]:
        return _install(folder, python)
    adapter = Path(__file__).with_name("adapter.py")
    try:
        os.execv(python, [str(python), "-I", str(adapter), *sys.argv[1:]])
    except OSError:
        command = Path(sys.argv[0]).name
        print(f"error: enzyme-ad is not in {folder}. Run: {command} --install", file=sys.stderr)
    return _CANNOT_START


def _environment() -> Path:
    if given := os.environ.get("ENZYME_VENV"):
        return Path(given)
    import platformdirs

    return platformdirs.user_data_path("hloeval") / "enzyme"


def _install(folder: Path, python: Path) -> int:
    base = sys.executable if sys.version_info[:2] == (3, 11) else shutil.which("python3.11")
    if base is None:
        print("error: enzyme-ad needs python3.11, which is not on the PATH.", file=sys.stderr)
        return 2
    return subprocess.call([base, "-m", "venv", folder]) or subprocess.call(
        [python, "-m", "pip", "install", "--quiet", _REQUIREMENT]
    )


if __name__ == "__main__":
    sys.exit(main())
