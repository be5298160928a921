"""Is a StableHLO rewrite right, and is it worth it?

The names exported here, by `hloeval.ops` and by `hloeval.testing` are the public API.
All else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hloeval import ops as ops
    from hloeval.common.errors import UserError as UserError
    from hloeval.evaluator.api.functions import check_xla as check_xla
    from hloeval.evaluator.api.functions import compare as compare
    from hloeval.evaluator.api.functions import evaluate as evaluate
    from hloeval.evaluator.api.functions import rewrite as rewrite
    from hloeval.evaluator.api.result import Result as Result
    from hloeval.evaluator.jit.optimize import optimize as optimize
    from hloeval.ir.expressions import Axes as Axes
    from hloeval.ir.expressions import Axis as Axis
    from hloeval.ir.expressions import PerAxis as PerAxis
    from hloeval.ir.expressions import Permutation as Permutation
    from hloeval.ir.graph import Block as Block
    from hloeval.ir.graph import Op as Op
    from hloeval.ir.graph import Value as Value
    from hloeval.passes.analysis.loops import Loop as Loop
    from hloeval.passes.analysis.ranges import Ranges as Ranges
    from hloeval.passes.core.patterns import Pass as Pass
    from hloeval.passes.core.patterns import Pattern as Pattern
    from hloeval.passes.core.rewriter import Rewriter as Rewriter
    from hloeval.passes.registry import define_pass as define_pass
    from hloeval.passes.registry import module_pass as module_pass
    from hloeval.passes.registry import pattern as pattern
    from hloeval.passes.registry import rule as rule
    from hloeval.programs.declare import Input as Input
    from hloeval.programs.declare import program as program

# Loaded on first use, so that commands that need no JAX start at once.
_HOMES = {
    "optimize": "hloeval.evaluator.jit.optimize",
    "rewrite": "hloeval.evaluator.api.functions",
    "compare": "hloeval.evaluator.api.functions",
    "evaluate": "hloeval.evaluator.api.functions",
    "check_xla": "hloeval.evaluator.api.functions",
    "Result": "hloeval.evaluator.api.result",
    **dict.fromkeys(("Axes", "Axis", "PerAxis", "Permutation"), "hloeval.ir.expressions"),
    "Block": "hloeval.ir.graph",
    "Loop": "hloeval.passes.analysis.loops",
    "Ranges": "hloeval.passes.analysis.ranges",
    "rule": "hloeval.passes.registry",
    "Op": "hloeval.ir.graph",
    "Value": "hloeval.ir.graph",
    "Pass": "hloeval.passes.core.patterns",
    "Pattern": "hloeval.passes.core.patterns",
    "Rewriter": "hloeval.passes.core.rewriter",
    "define_pass": "hloeval.passes.registry",
    "module_pass": "hloeval.passes.registry",
    "pattern": "hloeval.passes.registry",
    "Input": "hloeval.programs.declare",
    "program": "hloeval.programs.declare",
    "UserError": "hloeval.common.errors",
}
__all__ = [*_HOMES, "ops"]


def __getattr__(name: str) -> Any:
    if name == "ops":
        return import_module("hloeval.ops")
    if name not in _HOMES:
        raise AttributeError(f"module 'hloeval' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
