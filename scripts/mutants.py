"""Plants each fault of tests/support/mutants.py in turn, and lets the fuzzer find it.

    python scripts/mutants.py [NAME...] [--seed N] [--save]

Prints how many are caught and rightly blamed, and the sizes of the shrunk reproducers. To save
time, a module is checked only if the fault changes what the pass makes of it.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.fuzz.cases import FuzzCase
from hloeval.evaluator.fuzz.findings import shrunk
from hloeval.evaluator.fuzz.generate.kinds import sample
from hloeval.evaluator.fuzz.trials import attempt
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Method
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import PassError
from hloeval.passes.settings import Settings

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS / "support"))

from mutants import MUTANTS  # noqa: E402
from pass_kinds import KINDS_FOR  # noqa: E402
from planting import planted  # noqa: E402

MOST_MODULES = 3000
CALLERS = {"batch_loop": frozenset({"hoist_independent", "sink_dependent"})}
"""These run that pattern as a step of their own rewrite, and so would rightly get the blame."""
PLUGIN = """\
from mutants import MUTANTS
from planting import planted

fault = planted(*MUTANTS[{!r}])
fault.__enter__()  # for the life of the worker
"""


def shows_fault(text, optimizer, mutant):
    """Whether the fault changes the pass's output. One that makes it raise is too easy."""
    rewrite = partial(run_pipeline, text, optimizer.pipeline, optimizer.settings)
    try:
        with planted(optimizer.pipeline, mutant):
            faulty = rewrite()
    except PassError:
        return False
    return mutant.pattern in faulty.fired and faulty.text != rewrite().text


def hunt(name, seed, folder):
    """How many modules it took, and the explained finding; None if the mutant survives."""
    pass_name, mutant = MUTANTS[name]
    plugin = folder / f"{name}.py"
    plugin.write_text(PLUGIN.format(name))
    settings = Settings(force=True, disabled=CALLERS.get(mutant.pattern, frozenset()))
    optimizer = Passes(pass_name, settings=settings, plugins=(plugin,))
    method, kinds = Method(check=CheckOptions(seed)), mutant.kinds or KINDS_FOR[pass_name]
    with Worker() as worker:
        for count in range(MOST_MODULES):
            number, position = divmod(count, len(kinds))
            text = sample(kinds[position], seed, number)
            if shows_fault(text, optimizer, mutant):
                case = FuzzCase(name, kinds[position], optimizer, method)
                trial = attempt(worker, replace(case, seed=case.job(text)))
                if trial.result.equivalence == "different":
                    return count + 1, shrunk(worker, trial)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every mutant")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", action="store_true", help="keep the reproducers for the tests")
    arguments = parser.parse_args()
    names, sizes, named = arguments.names or list(MUTANTS), [], 0
    if unknown := set(names) - set(MUTANTS):
        parser.error(f"no such mutant: {', '.join(sorted(unknown))}")
    print(f"{'mutant':<24}{'modules':>8}{'ops':>5}  blamed")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            found = hunt(name, arguments.seed, Path(folder))
        if found is None:
            print(f"{name:<24}SURVIVED", flush=True)
            continue
        count, result = found
        blamed = result.counterexample.pattern
        is_right = blamed == MUTANTS[name][1].pattern
        sizes.append(result.baseline.ops)
        named += is_right
        print(
            f"{name:<24}{count:>8}{sizes[-1]:>5}  {blamed}{'' if is_right else ' (WRONG)'}",
            flush=True,
        )
        if arguments.save:
            (TESTS / "mutants" / "reproducers" / f"{name}.mlir").write_text(result.baseline.ir)
    median = statistics.median(sizes) if sizes else float("nan")
    print(f"\n{len(sizes)} of {len(names)} caught, {named} rightly blamed; median {median:g} ops.")
    return 0 if named == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
