"""What `evaluate xla --assume finite` costs against compiling, and how many steps it proves.

python scripts/benchmark_xla.py PROGRAM...

All runs in this process, and the times are CPU times.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from statistics import geometric_mean
from typing import ParamSpec, TypeVar

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.optimizers.xla import Xla
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Method
from hloeval.evaluator.task.sweep import Sweep
from hloeval.evaluator.task.work import load_subject
from hloeval.evaluator.xla.validation import validated
from hloeval.programs.find import find

P = ParamSpec("P")
T = TypeVar("T")


class ThisProcess(Worker):
    def call(self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return function(*arguments, **keywords)


def main() -> None:
    method = Method(check=CheckOptions(assume=frozenset({"finite"})))
    ratios, grades = [], Counter[str | None]()
    for job in Sweep().jobs(find(sys.argv[1:]), [Xla()], method):
        subject = load_subject(job)
        start = time.process_time()
        Executable(subject.text)
        compiled = time.process_time()
        found = validated(ThisProcess(), subject, job.method.check)
        ratio = (time.process_time() - compiled) / (compiled - start)
        verdict, proved = found.verdict, sum(step.proof is not None for step in found.steps)
        print(
            f"{job.ref.name:28} {compiled - start:5.1f} s {ratio:5.1f}x  {verdict.equivalence}",
            f"on {verdict.compared} inputs, {proved} of {len(found.steps)} steps",
            *found.blamed,
            verdict.message,
            flush=True,
        )
        if verdict.passed:
            ratios.append(ratio)
            grades.update(step.proof for step in found.steps)
    print(f"clean: {geometric_mean(ratios):.2f} times the compilation; steps {dict(grades)}")


if __name__ == "__main__":
    main()
