"""Where a pattern or a module pass is written. Call it in a worker, as it loads plugins."""

import inspect
from pathlib import Path

import hloeval
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.optimizers.plugins import load_plugins


def defined_at(optimizer: Optimizer, pass_name: str | None, pattern: str) -> str | None:
    """FILE:LINE. None for a native pass."""
    from hloeval.passes import registry

    load_plugins(optimizer.plugins)
    stages = pipeline.stages if (pipeline := optimizer.passes()) else ()
    chosen = [each for stage in stages for own in stage.passes for each in own.with_needs()]
    # The workarounds run without being chosen.
    own = next((each for each in (*chosen, *registry.shipped()) if each.name == pass_name), None)
    functions = (
        (each.function for each in own.patterns if each.name == pattern) if own else iter(())
    )
    function = next(functions, own.edit if own else None)
    code = function and getattr(inspect.unwrap(function), "__code__", None)
    return f"{_short(Path(code.co_filename))}:{code.co_firstlineno}" if code else None


def _short(path: Path) -> Path:
    """Results get published, so they do not show this machine's folders."""
    package = Path(hloeval.__file__).parent
    if path.is_relative_to(package):
        return path.relative_to(package.parent)
    if path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd())
    return Path(path.name) if path.is_absolute() else path
