"""Who may use the machine: many workers together, or one alone."""

import threading


class Turns:
    """A readers-writer lock in which those waiting to be alone go first."""

    def __init__(self) -> None:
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
