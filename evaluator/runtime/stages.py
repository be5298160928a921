"""What a worker is busy with. It decides who answers for a crash or a hang. Imports no JAX."""

from dataclasses import dataclass
from enum import Enum


class Role(Enum):
    BASELINE = "baseline"
    CANDIDATE = "candidate"


class Activity(Enum):
    READING = "reading"
    COMPILING = "compiling"
    RUNNING = "running"
    PROFILING = "profiling"


@dataclass(frozen=True)
class Work:
    """On one of the two modules, as it is. Any other stage is only a description."""

    activity: Activity
    role: Role

    def __str__(self) -> str:
        return f"{self.activity.value} the {self.role.value}"


Stage = Work | str
REWRITING = "rewriting"
