"""Work that recurs beside the requests, and goes on after a failure."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from twinsift.errors import Error

log = logging.getLogger("twinsift")
_GRACE_SECONDS = 5


@dataclass
class Chore:
    kind: str
    step: Callable[[], object]
    every: float
    """Seconds between two steps."""
    retry: float = 1
    """Seconds after a step that failed."""
    at_exit: bool = False
    """Whether it takes a last step once the buffer is drained."""
    rest: Callable[[], float] = lambda: 0
    """The seconds to wait at least, which the last step may have learnt."""
    fault: str | None = None

    def attempt(self) -> None:
        """Log a fault when it starts or changes, and not at every try."""
        try:
            self.step()
        except BaseException as fault:  # A panic in polars is no Exception.
            if repr(fault) != self.fault:
                log.warning("%s: %s", self.kind, fault, exc_info=not isinstance(fault, Error))
            self.fault = repr(fault)
        else:
            if self.fault:
                log.info("%s: working again.", self.kind)
            self.fault = None


class Chores:
    """Inside a `with`, each has a thread, so that one that hangs holds up no other."""

    def __init__(self, chores: list[Chore]) -> None:
        self._chores, self._stop = chores, threading.Event()
        self._threads = [threading.Thread(target=self._run, args=[c], daemon=True) for c in chores]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        # What a step leaves undone is not acknowledged, and is done at the next start.
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for chore, thread in zip(self._chores, self._threads, strict=True):
            if chore.at_exit:
                thread.join()
                chore.attempt()

    def stop(self) -> None:
        """Start no further step."""
        self._stop.set()

    def failing(self) -> dict[str, int]:
        """Of each kind, how many failed at their last step."""
        counts = {chore.kind: 0 for chore in self._chores}
        for chore in self._chores:
            counts[chore.kind] += bool(chore.fault)
        return counts

    def _run(self, chore: Chore) -> None:
        while not self._stop.is_set():
            chore.attempt()
            wait = max(chore.retry if chore.fault else chore.every, chore.rest())
            self._stop.wait(min(wait, threading.TIMEOUT_MAX))
