"""Writes wait here, so that many share one transaction."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import NamedTuple, Self

import polars as pl

from twinsift.live import Batch, StoreError
from twinsift.service.options import Options


class Full(Exception):
    """The buffer has no room just now."""


class _Write(NamedTuple):
    batch: Batch
    table: Future[pl.DataFrame]


class Buffer:
    """Inside a `with`, its own thread hands what waits to `store`. Leaving drains it."""

    def __init__(self, store: Callable[[list[Batch]], list[pl.DataFrame]], options: Options):
        self._store, self._options, self._interval = store, options, options.buffer_interval
        self._changed = threading.Condition()
        self._unwritten: list[_Write] = []
        self._waiting = self._reserved = 0
        self._due, self._closed = 0.0, False
        self._thread = threading.Thread(target=self._run, name="twinsift-buffer")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self.hurry()
        self._thread.join()

    def __len__(self) -> int:
        with self._changed:
            return sum(len(write.batch) for write in self._unwritten)

    @contextmanager
    def room(self, items: int) -> Iterator[None]:
        """Hold places from before a request is checked, so that a refusal costs little."""
        with self._changed:
            # Alone, a request of any size is let in, for no wait would make room for it.
            if self._reserved and self._reserved + items > self._options.buffer_limit:
                raise Full("The buffer is full. Nothing was stored; try again shortly.")
            self._reserved += items
        try:
            yield
        finally:
            with self._changed:
                self._reserved -= items

    def put(self, batch: Batch) -> Future[pl.DataFrame]:
        """The batch's table, once it is on disk."""
        write = _Write(batch, Future())
        write.table.set_running_or_notify_cancel()  # A caller that leaves cannot take it back.
        with self._changed:
            if self._closed:
                raise StoreError("The service is stopping. Try again once it is back.")
            if not self._waiting:
                self._due = time.monotonic() + self._interval
            self._waiting += len(batch)
            self._unwritten.append(write)
            self._changed.notify()
        return write.table

    def holding(self, item_id: str) -> list[_Write]:
        """The unwritten batches that have this id."""
        with self._changed:
            writes = [*self._unwritten]
        return [write for write in writes if (write.batch.rows["id"] == item_id).any()]

    def settle(self, item_id: str) -> None:
        """If this item waits, write it now."""
        if writes := self.holding(item_id):
            with self._changed:
                self._due = 0
                self._changed.notify()
            wait([write.table for write in writes])

    def hurry(self) -> None:
        """From now on, nothing waits for company."""
        with self._changed:
            self._interval = self._due = 0
            self._changed.notify()

    def _run(self) -> None:
        while writes := self._next():
            outcomes = self._outcomes([write.batch for write in writes])
            with self._changed:
                del self._unwritten[: len(writes)]
            for write, outcome in zip(writes, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    write.table.set_exception(outcome)
                else:
                    write.table.set_result(outcome)

    def _next(self) -> list[_Write]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            size = self._options.buffer_size
            while 0 < self._waiting < size and (left := self._due - time.monotonic()) > 0:
                self._changed.wait(min(left, threading.TIMEOUT_MAX))
            self._waiting = 0
            return [*self._unwritten]

    def _outcomes(self, batches: list[Batch]) -> list[pl.DataFrame | Exception]:
        try:
            return [*self._store(batches)]
        except StoreError as fault:
            return [fault] * len(batches)
        except BaseException as fault:  # A panic in polars is no Exception.
            if len(batches) == 1:
                return [fault if isinstance(fault, Exception) else RuntimeError(fault)]
        # Nothing was stored, and alone only the batch that is at fault fails.
        return [outcome for batch in batches for outcome in self._outcomes([batch])]
