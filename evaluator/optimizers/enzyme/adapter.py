"""Stands in for enzymexlamlir-opt, which the package enzyme-ad lacks.

launcher.py starts it in Enzyme's own environment, which lacks hloeval. It takes an MLIR tool's
arguments: a file, passes as flags or as --pass-pipeline, --split-input-file and -o. Without passes
it runs Enzyme-JAX's default pipeline. --list-patterns prints the patterns that they would apply.

It offers those patterns to hloeval for blame, as docs/optimizers.md describes.
"""

import os
import re
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

PACKAGE = Path(sysconfig.get_path("platlib"), "enzyme_ad", "jax")
LIBRARY = PACKAGE / "enzyme_call.so"
# These two turn what Enzyme leaves of other dialects back into StableHLO.
CLEAN_UP = "tensor-empty-raise,drop-unsupported-attributes"
SEPARATOR = "// -----"
NO_PASSES = re.compile(r"allow-unregistered-dialects?|verify-.*|mlir-.*|split-input-file")
PATTERN_LIST = re.compile(r"(?<=enzyme-hlo-generate-td\{patterns=)[^}\s]*")
PATTERN_IN_MODULE = re.compile(r"^\s*transform\.apply_patterns\.enzyme_hlo\.(\w+).*", re.MULTILINE)
BUILT_IN_PATTERNS = re.compile(r"enzyme-hlo-opt(?:\{[^}]*\})?")


@cache
def library() -> ModuleType:
    """Loaded by its path, because importing the package imports JAX, which takes a second."""
    spec = spec_from_file_location("enzyme_call", LIBRARY)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def default_pipeline() -> str:
    """Only the package knows it, so it is kept in the environment after the first run."""
    kept = Path(sys.prefix, f"default-pipeline-{LIBRARY.stat().st_mtime_ns}.txt")
    if kept.is_file():
        return kept.read_text()
    import subprocess

    ask = "import enzyme_ad.jax as e; print(e.full_optimization_pass_pipeline())"
    pipeline = subprocess.check_output([sys.executable, "-I", "-c", ask], text=True).strip()
    with suppress(OSError):
        (part := kept.with_suffix(f".{os.getpid()}")).write_text(pipeline)
        part.replace(kept)
    return pipeline


def passes_of(flags: list[str]) -> list[str]:
    passes = []
    for name, _, value in (flag.lstrip("-").partition("=") for flag in flags):
        if name in ("pass-pipeline", "p"):
            passes.append(re.sub(r"(?s)^\s*(?:builtin\.module|any)\((.*)\)\s*$", r"\1", value))
        elif not NO_PASSES.fullmatch(name) and name != "list-patterns":
            passes.append(f"{name}{{{value}}}" if value else name)
    return passes


def with_pattern_lists(pipeline: str) -> str:
    """enzyme-hlo-opt cannot switch a pattern off, so the default list of patterns stands in."""

    def stand_in(_: re.Match[str]) -> str:
        patterns = PATTERN_LIST.findall(default_pipeline())[0]
        generate = f"enzyme-hlo-generate-td{{patterns={patterns}}}"
        return f"{generate},transform-interpreter,enzyme-hlo-remove-transform"

    return BUILT_IN_PATTERNS.sub(stand_in, pipeline)


def name_of(pattern: str) -> str:
    """Without its benefit and its parameters, as in `pad_simplify<16>(1024)`."""
    return re.split(r"[<(]", pattern)[0]


def patterns_of(pipeline: str, text: str) -> list[str]:
    listed = ";".join(PATTERN_LIST.findall(with_pattern_lists(pipeline))).split(";")
    names = [*map(name_of, listed), *PATTERN_IN_MODULE.findall(text)]
    return list(dict.fromkeys(filter(None, names)))


def without(disabled: set[str], pipeline: str, text: str) -> tuple[str, str]:
    def kept(found: re.Match[str]) -> str:
        return ";".join(each for each in found[0].split(";") if name_of(each) not in disabled)

    return (
        PATTERN_LIST.sub(kept, with_pattern_lists(pipeline)),
        PATTERN_IN_MODULE.sub(lambda found: "" if found[1] in disabled else found[0], text),
    )


def main(arguments: list[str]) -> int:
    flags, source, target = [], "-", "-"
    for argument in (remaining := iter(arguments)):
        if argument == "-o":
            target = next(remaining)
        elif argument.lstrip("-") == "pass-pipeline":
            flags.append(f"{argument}={next(remaining)}")
        elif argument.startswith("-") and argument != "-":
            flags.append(argument)
        else:
            source = argument
    pipeline = ",".join(passes_of(flags) or [default_pipeline(), CLEAN_UP])
    if "--list-patterns" in flags:
        print(*patterns_of(pipeline, ""), sep="\n")
        return 0
    text = sys.stdin.read() if source == "-" else Path(source).read_text(errors="replace")
    if offer := os.environ.get("HLOEVAL_PATTERNS"):
        with Path(offer).open("a") as file:
            print(*patterns_of(pipeline, text), sep="\n", file=file)
    if (disabled := os.environ.get("HLOEVAL_DISABLED")) is not None:
        pipeline, text = without(set(disabled.split(",")), pipeline, text)
    is_split = any(flag.lstrip("-") == "split-input-file" for flag in flags)
    parts = re.split(rf"{SEPARATOR}(?!-).*", text) if is_split else [text]
    try:
        printed = [library().run_pass_pipeline([], part, pipeline)[1] for part in parts]
    except ValueError as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 1
    with sys.stdout if target == "-" else Path(target).open("w") as output:
        print(*printed, sep=f"\n{SEPARATOR}\n", file=output)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
