"""Where tasks run: on this machine's threads, or on a Dask cluster."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, Protocol

from twinsift.errors import SettingError, import_extra
from twinsift.scale.engine import memory
from twinsift.settings import Settings
from twinsift.work import Answer, Part, Work

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60


class Workers(Protocol):
    """Jobs, parts and answers are pickled, and a job may be run twice."""

    work: Work
    slots: int
    """How many tasks run at once."""
    piece_size: int
    """How many bytes of input one task may hold."""

    def map(
        self, job: Callable[[Part], Answer], parts: Sequence[Part], label: str | None = None
    ) -> list[Answer]:
        """The job's answer for each part, in order."""

    def on_each(self, job: Callable[[], Answer]) -> dict[str, Answer]:
        """The job's answer on every other process, or what it raised there, by address."""


class Threads:
    """This process. Kernels and polars release the GIL."""

    def __init__(self, settings: Settings) -> None:
        self.work, allowed = Work(settings.threads, settings.progress), memory.allowed(settings)
        self.slots = self.work.threads
        while self.slots > 1 and memory.piece_size(allowed, self.slots, settings) < memory.CRAMPED:
            self.slots -= 1
        self.piece_size = memory.piece_size(allowed, self.slots, settings)

    def map(
        self, job: Callable[[Part], Answer], parts: Sequence[Part], label: str | None = None
    ) -> list[Answer]:
        # Not the pool of `Work`: a task that waited for that pool's own threads could hang.
        pool = ThreadPoolExecutor(self.slots)
        try:
            return self.work.collect(pool.map(partial(_task, job), parts), len(parts), label)
        finally:
            pool.shutdown(cancel_futures=True)

    def on_each(self, job: Callable[[], Answer]) -> dict[str, Answer]:
        return {}


class Cluster:
    """Dask places the tasks, and runs those of a lost worker again."""

    def __init__(self, client: Any, settings: Settings) -> None:
        self._client, self.work = client, Work(1, settings.progress)
        if not client.nthreads():
            print("twinsift: waiting for a Dask worker...", file=sys.stderr)
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise SettingError("The Dask scheduler has no workers. Start one.") from None
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self.slots = sum(worker["nthreads"] for worker in workers)
        share = memory.allowed(settings) // (len(workers) + 1)
        # Dask pauses a worker at four fifths of its limit.
        limits = [int(0.8 * worker["memory_limit"]) or share for worker in workers]
        self.piece_size = min(
            memory.piece_size(min(limit, share) if settings.memory else limit, threads, settings)
            for limit, threads in zip(limits, (w["nthreads"] for w in workers), strict=True)
        )

    def map(
        self, job: Callable[[Part], Answer], parts: Sequence[Part], label: str | None = None
    ) -> list[Answer]:
        from distributed import KilledWorker

        with warnings.catch_warnings():
            # A task may carry its rows, so that a lost worker loses nothing.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.map(partial(_task, job), parts, pure=False, key="twinsift")
        try:
            return self.work.collect((each.result() for each in futures), len(parts), label)
        except KilledWorker:
            raise MemoryError(
                "A task killed every Dask worker that ran it. Give the workers more memory, or "
                "pass a smaller --memory."
            ) from None
        except CancelledError:
            raise ConnectionError("The Dask scheduler is lost. Run again to go on.") from None
        finally:
            if self._client.status == "running":
                self._client.cancel(futures)

    def on_each(self, job: Callable[[], Answer]) -> dict[str, Answer]:
        return dict(self._client.run(job, on_error="return"))


def _task(job: Callable[[Part], Answer], part: Part) -> Answer:
    answer = job(part)
    memory.give_back()
    return answer


def current_client() -> Any:
    """The client on which Dask itself would compute a frame, or None."""
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].default_client()
    return None


@contextmanager
def workers_for(settings: Settings) -> Iterator[Workers]:
    """A client that was passed in stays open."""
    if settings.dask is None:
        yield Threads(settings)
        return
    distributed = import_extra("distributed", "dask", "--dask")
    try:
        connection = nullcontext(settings.dask)
        if isinstance(settings.dask, str):
            connection = distributed.Client(
                settings.dask, timeout=_CONNECT_SECONDS, set_as_default=False
            )
    except (OSError, ValueError) as fault:
        raise SettingError(
            f"No Dask scheduler answers at {settings.dask} ({fault}). Check the address."
        ) from None
    with connection as client:
        yield Cluster(client, settings)
