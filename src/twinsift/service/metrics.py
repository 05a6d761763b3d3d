"""What the service tells Prometheus."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

import polars as pl
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twinsift.live import Batch, Index
from twinsift.service.buffer import Buffer
from twinsift.service.chores import Chores

Storing = Callable[[list[Batch]], list[pl.DataFrame]]
_METHODS = ("GET", "HEAD", "POST", "DELETE")


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._requests = Counter(
            "twinsift_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        self._seconds = Histogram(
            "twinsift_request_seconds", "Time to answer.", ["method", "route"], registry=own
        )
        self._items = Counter("twinsift_items", "Items written.", ["verdict"], registry=own)
        self._writes = Histogram("twinsift_write_seconds", "Time of a transaction.", registry=own)
        self._kept, self._duplicates = map(self._items.labels, ("kept", "duplicate"))

    def counting(self, store: Storing) -> Storing:
        def counted(batches: list[Batch]) -> list[pl.DataFrame]:
            with self._writes.time():
                tables = store(batches)
            kept = sum(int(table["keep"].sum()) for table in tables)
            self._kept.inc(kept)
            self._duplicates.inc(sum(map(len, tables)) - kept)
            return tables

        return counted

    def watch(self, index: Index, buffer: Buffer, chores: Chores) -> None:
        """These are asked at each scrape."""

        class Gauges:
            def collect(self) -> Iterator[GaugeMetricFamily]:
                yield GaugeMetricFamily("twinsift_live_items", "Items in the index.", len(index))
                yield GaugeMetricFamily("twinsift_buffered_items", "Unwritten items.", len(buffer))
                about = "Background jobs whose last try failed."
                failing = GaugeMetricFamily("twinsift_failing_jobs", about, labels=["kind"])
                for kind, count in chores.failing().items():
                    failing.add_metric([kind], count)
                yield failing

        self.registry.register(Gauges())

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            began, status = time.perf_counter(), 500

            async def noted(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, noted)
            finally:
                # Labels come from fixed lists, or a caller could make series without end.
                method = scope["method"] if scope["method"] in _METHODS else "other"
                route = getattr(scope.get("route"), "path_format", "other")
                self._requests.labels(method, route, status).inc()
                self._seconds.labels(method, route).observe(time.perf_counter() - began)

        return measured
