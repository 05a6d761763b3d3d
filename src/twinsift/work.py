"""Threads and progress bars."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

Part = TypeVar("Part")
Answer = TypeVar("Answer")

_DELAY = 0.2
_BAR = "{desc}: {percentage:3.0f}% |{bar}| {elapsed}, about {remaining} left"


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix="twinsift")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Work:
    """How one run uses the machine. Kernels release the GIL, so plain threads run them at once."""

    def __init__(self, threads: int | None = None, progress: bool = True) -> None:
        self.threads = threads or _cores()
        self._shown = progress and sys.stderr is not None and sys.stderr.isatty()

    def map(
        self, job: Callable[[Part], Answer], parts: Sequence[Part], label: str | None = None
    ) -> list[Answer]:
        """The job's answer for each part, in order."""
        alone = self.threads == 1 or len(parts) < 2
        answers = (map if alone else _pool(self.threads, os.getpid()).map)(job, parts)
        return self.collect(answers, len(parts), label)

    def collect(self, answers: Iterable[Answer], total: int, label: str | None) -> list[Answer]:
        """Answers that take a while to come, under a progress bar."""
        collected = []
        with self.bar(label, total) as advance:
            for answer in answers:
                collected.append(answer)
                advance(1)
        return collected

    @contextmanager
    def bar(self, label: str | None, total: int) -> Iterator[Callable[[int], object]]:
        """A progress bar that appears only on a terminal, once the stage proves slow."""
        if not self._shown or label is None:
            yield lambda steps: None
            return
        from tqdm import tqdm

        with tqdm(total=total, desc=label, delay=_DELAY, leave=False, bar_format=_BAR) as bar:
            yield bar.update
