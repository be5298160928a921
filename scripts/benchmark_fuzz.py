"""How soon `evaluate fuzz` finds planted faults, from a seed module and from none.

    python scripts/benchmark_fuzz.py FOLDER [NAME...] [--sound] [options of evaluate fuzz]

FOLDER holds patterns.py, where BUG=NAME in the environment plants a fault in the pattern NAME, and
seeds/NAME.mlir. Each search has 30 s. A cell gives the modules up to the finding, and the seconds
of the whole command, shrinking included. With --sound no fault is planted.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def search(folder, name, is_seeded, seed, is_sound, options):
    """Whether it found something, and its cell of the table."""
    with tempfile.TemporaryDirectory() as failures:
        words = [
            *(sys.executable, "-m", "hloeval", "fuzz"),
            *[str(folder / "seeds" / f"{name}.mlir")] * is_seeded,
            *(f"--plugin={folder / 'patterns.py'}", f"--pass={name}", f"--seed={seed}"),
            *("--minutes=0.5", "--assume=finite", f"--failures={failures}", *options),
        ]
        start, planted = time.monotonic(), os.environ | {"BUG": "" if is_sound else name}
        run = subprocess.run(words, env=planted, capture_output=True, text=True)
    if (modules := re.search(r"^([\d,]+) modules?, ", run.stdout, re.MULTILINE)) is None:
        sys.exit(run.stderr)
    is_found = run.returncode == 1
    if is_found and is_sound:
        print(run.stdout, file=sys.stderr)
    return (
        is_found,
        f"{'' if is_found else 'none in '}{modules[1]} ({time.monotonic() - start:.0f} s)",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every pattern")
    parser.add_argument("--seeds", type=int, default=3, help="of the generator")
    parser.add_argument("--sound", action="store_true")
    arguments, options = parser.parse_known_args()
    folder, is_sound = arguments.folder, arguments.sound
    names = arguments.names or sorted(path.stem for path in folder.glob("seeds/*.mlir"))
    for is_seeded, title in ((True, "From its seed"), (False, "From no seed")):
        print(title)
        found = 0
        for name in names:
            seeds = range(arguments.seeds)
            row = [search(folder, name, is_seeded, seed, is_sound, options) for seed in seeds]
            found += sum(is_found for is_found, _ in row)
            print(f"  {name:<22}" + "".join(f"{cell:>22}" for _, cell in row), flush=True)
        print(f"  {found} of {len(names) * arguments.seeds} searches found something.")


if __name__ == "__main__":
    main()
