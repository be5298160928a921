"""Who may use the machine: many workers together, or one alone."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from filelock import ReadWriteLock


class Turns(Protocol):
    """A readers-writer lock in which those waiting to be alone go first."""

    def join(self, who: object) -> None: ...

    def be_alone(self, who: object) -> None: ...

    def leave(self, who: object) -> None: ...


class ProcessTurns:
    """Among the workers that one process steers."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """For a forked process, which has none of the threads that hold a turn."""
        self._changed = threading.Condition()
        self._together: set[object] = set()
        self._queue: list[object] = []  # its head is alone once `_together` is empty

    def join(self, who: object) -> None:
        with self._changed:
            self.leave(who)
            self._changed.wait_for(lambda: not self._queue)
            self._together.add(who)

    def be_alone(self, who: object) -> None:
        with self._changed:
            self.leave(who)
            self._queue.append(who)
            self._changed.wait_for(lambda: not self._together and self._queue[0] is who)

    def leave(self, who: object) -> None:
        with self._changed:
            self._together.discard(who)
            if who in self._queue:
                self._queue.remove(who)
            self._changed.notify_all()


class MachineTurns:
    """Among all processes that name the same folder. One that dies gives up its turn.

    A turn ends in the thread in which it began.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[object, ReadWriteLock] = {}

    def join(self, who: object) -> None:
        self._take(who, is_alone=False)

    def be_alone(self, who: object) -> None:
        self._take(who, is_alone=True)

    def leave(self, who: object) -> None:
        if held := self._held.pop(who, None):
            held.close()

    def _take(self, who: object, is_alone: bool) -> None:
        from filelock import FileLock, ReadWriteLock  # slow to import, and only for a cluster

        self.leave(who)
        with FileLock(self._folder / "door"):  # whoever waits keeps later ones out
            room = self._held[who] = ReadWriteLock(self._folder / "room.db", is_singleton=False)
            (room.acquire_write if is_alone else room.acquire_read)()
