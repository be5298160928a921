"""`evaluate calibrate`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hloeval.evaluator.cli.options import Backend, FileFlags, Programs, WorkerFlags
from hloeval.evaluator.cli.values import POSITIVE
from hloeval.evaluator.results.records import Status

if TYPE_CHECKING:
    from hloeval.evaluator.calibration.fit import Quality
    from hloeval.evaluator.calibration.places import Place

_FEWEST_PLACES = 4


def command(
    *programs: Programs,
    minutes: Annotated[float, POSITIVE, Parameter(metavar="N")] = 8.0,
    reset: bool = False,
    files: FileFlags = FileFlags(),
    backend: Backend = "cpu",
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Fit the cost model's prices for this machine and backend. Keep the machine quiet meanwhile.

    It times the alternatives at each place of PROGRAMS, and then of random programs. A trial fit
    on half of the programs must beat the present prices on the other half. The prices then go
    into the cache, where every command and `hloeval.optimize` find them.

    Args:
        minutes: Begin no random program after this long.
        reset: Delete the fitted prices, so that the shipped ones hold again.
    """
    from hloeval.evaluator.calibration.places import measured
    from hloeval.evaluator.cli.session import open_session
    from hloeval.evaluator.optimizers import prices
    from hloeval.evaluator.optimizers.passes import Passes
    from hloeval.evaluator.results.files import check_writable_folder
    from hloeval.evaluator.task.job import Method
    from hloeval.evaluator.task.sweep import Sweep

    path = prices.path_for(backend)
    if reset:
        path.unlink(missing_ok=True)
        print(f"The shipped prices hold for {backend}.")
        return Status.OK
    check_writable_folder(path.parent)
    with open_session(workers) as session:
        sweep, method = Sweep(backends=(backend,)), Method(files.load_options())
        jobs = session.jobs(programs, [Passes()], method, sweep)
        places = list(measured(session.local, jobs if programs else [], backend, minutes, seed=0))
        if len(places) < _FEWEST_PLACES or len({place.program for place in places}) < 2:
            print("Too few programs were measured, so nothing is stored. Raise --minutes.")
            return Status.UNDECIDED
        with session.local.borrowed() as worker:
            fitted, old, new = worker.call(_fit, places, backend, prices.stored(backend))
    print(f"{len(places):,} places measured. The fastest alternatives give {old.possible:.2f}x.")
    for name, quality in (("present", old), ("fitted", new)):
        print(
            f"The {name} prices give {quality.speedup:.2f}x on the programs that a trial fit left "
            f"out; {quality.losses} of their places are below 0.9."
        )
    if new.speedup <= old.speedup:
        print("The fitted prices do no better, so nothing is stored.")
        return Status.OK
    prices.store(backend, fitted)
    print(f"The fitted prices are in {path}. `evaluate calibrate --reset` deletes them.")
    return Status.OK


def _fit(
    places: list["Place"], backend: str, present: dict[str, float]
) -> tuple[dict[str, float], "Quality", "Quality"]:
    """Runs in a worker. The prices, and how the present and fitted ones do on unseen programs."""
    from hloeval.evaluator.calibration.fit import Measurements, halves
    from hloeval.evaluator.runtime.inside import stage

    with stage("fitting", timeout=600):
        seen, unseen = (Measurements(half, backend) for half in halves(places))
        fitted = Measurements(places, backend).fitted()
        return fitted, unseen.quality(present), unseen.quality(seen.fitted())
