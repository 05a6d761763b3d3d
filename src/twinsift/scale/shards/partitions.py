"""The partitions of a Dask DataFrame as shards."""

from __future__ import annotations

import os
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from dask.local import get_sync
from dask.optimization import cull
from dask.task_spec import DataNode, TaskRef

from twinsift.errors import InputError
from twinsift.io import Source
from twinsift.io.frames import adapt, is_future, partitions_of
from twinsift.io.table import Origin
from twinsift.settings import Settings


@dataclass(frozen=True)
class Partition:
    """The tasks that make one partition. They run in the task that reads it."""

    name: str
    number: int
    version: str
    graph: dict[Any, Any]
    key: Any
    futures: dict[Any, Any]
    """The inputs of those tasks that a cluster holds, if the frame was persisted."""
    scheduler: str | None
    reference: bool
    kind = "partition"
    stored_size = 2**27  # Only computing it would tell.

    @property
    def origin(self) -> Origin:
        return Origin(0, Path("/"), Path(f"/part-{self.number:05}.parquet"))

    def measure(self) -> tuple[int, int]:
        frame = self._compute()
        return len(frame), _size(frame)

    def sources(self, settings: Settings, size: int) -> Iterator[Source]:
        frame = self._compute()
        step = max(size * len(frame) // max(_size(frame), 1), 1)
        for start in range(0, max(len(frame), 1), step):
            table, take = adapt(frame.iloc[start : start + step], self.name)
            tables = [replace(table, start=start)]
            yield Source(self.name, (), tables, settings.column("text"), self.reference, take)

    def _compute(self) -> Any:
        held = {key: DataNode(key, self._fetch(future)) for key, future in self.futures.items()}
        return get_sync(self.graph | held, self.key)

    def _fetch(self, future: Any) -> Any:
        if future.client:
            return future.result()
        from distributed import worker_client

        # This frees the task's thread, in case a lost partition has to be made again.
        with worker_client() as client:
            if client.scheduler_info()["id"] != self.scheduler:
                raise InputError(
                    "The Dask DataFrame is persisted on another cluster. Pass that one as dask."
                )
            return client.submit(copy, TaskRef(future.key), pure=False).result()


def dask_shards(data: Any, name: str, reference: bool) -> tuple[list[Any], list[Partition]]:
    """Dask's own delayed partitions, and a shard for each."""
    # A frame is a recipe, and nothing tells whether what it reads has changed.
    parts, version = partitions_of(data), os.urandom(16).hex()
    graph = dict(parts[0].dask)  # They all have the whole graph.
    futures = {key: task for key, task in graph.items() if is_future(task)}
    scheduler = next(iter(futures.values())).client.scheduler_info()["id"] if futures else None
    shards = []
    for at, part in enumerate(parts):
        tasks = cull(graph, [part.key])[0]
        held = {key: tasks.pop(key) for key in tasks.keys() & futures.keys()}
        shards.append(Partition(name, at, version, tasks, part.key, held, scheduler, reference))
    return parts, shards


def _size(frame: Any) -> int:
    return int(np.sum(frame.memory_usage(index=False, deep=True)))
