"""Stages of tasks that leave Parquet files behind, from which a later stage or run goes on.

A task writes each of its frames as one file. Frames that the next stage regroups are sorted by a
`bucket` column, so polars reads only the row groups of the bucket that it is asked for.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from twinsift.errors import InputError
from twinsift.scale.engine.workers import Workers
from twinsift.settings import Settings
from twinsift.work import Answer, Part

_FEWEST_ROWS, _MOST_GROUPS = 2048, 256


@dataclass(frozen=True)
class Spill:
    """A folder of frames, each known by a name or a number. It is cheap to send to a worker."""

    folder: Path

    def __truediv__(self, name: str) -> Spill:
        return Spill(self.folder / name)

    def path(self, name: int | str) -> Path:
        return self.folder / f"{name}.parquet"

    def write(self, name: int | str, frame: pl.DataFrame) -> None:
        """The file appears whole or not at all."""
        rows = None
        if "bucket" in frame.columns:
            frame = (
                frame if frame["bucket"].is_sorted() else frame.sort("bucket", maintain_order=True)
            )
            rows = max(_FEWEST_ROWS, len(frame) // _MOST_GROUPS)
        with whole_file(self.path(name)) as file:
            frame.write_parquet(file, compression="lz4", row_group_size=rows)

    def scan(self, *names: int | str) -> pl.LazyFrame:
        return pl.scan_parquet([*map(self.path, names)], glob=False, hive_partitioning=False)

    def read(self, name: int | str) -> pl.DataFrame:
        return self.scan(name).collect()

    def bucket(self, bucket: int, files: int) -> pl.DataFrame:
        """One bucket's rows from the files 0, 1, ..., in that order."""
        return self.between(bucket, bucket + 1, range(files)).drop("bucket")

    def between(self, low: int, high: int, names: Iterable[int | str]) -> pl.DataFrame:
        """The rows of a range of buckets, file by file."""
        return self.scan(*names).filter(pl.col("bucket").is_between(low, high - 1)).collect()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class Stages:
    """One run's workers and scratch folder. It stays with the caller, and goes to no worker."""

    workers: Workers
    spill: Spill

    def run(
        self, name: str, job: Callable[[Part], Answer], parts: Sequence[Part], label: str | None
    ) -> list[Answer]:
        """Each part's answer, which must be JSON. What an earlier run finished is skipped."""
        notes = [self.spill.folder / "done" / name / f"{at}.json" for at in range(len(parts))]
        left = [(note, part) for note, part in zip(notes, parts, strict=True) if not note.exists()]
        _make(self.spill.folder / "done" / name)
        self.workers.map(partial(_noting, job), left, label)
        return [json.loads(note.read_bytes()) for note in notes]

    def once(self, name: str, job: Callable[[], Answer]) -> Answer:
        """Likewise for one job, run by the caller."""
        note = self.spill.folder / "done" / f"{name}.json"
        if not note.exists():
            _make(note.parent)
            _noting(lambda _: job(), (note, None))
        return json.loads(note.read_bytes())

    def used(self, name: str) -> None:
        """Free the disk of frames that no unfinished stage reads."""
        (self.spill / name).discard()


def for_tasks(settings: Settings) -> Settings:
    """The settings for one thread's work, without the data and the client that they may hold."""
    return replace(
        settings,
        against=None if settings.against is None else True,
        vectors=settings.vectors if isinstance(settings.vectors, str | None) else True,
        decisions=None,
        dask=None,
        threads=1,
        progress=False,
    )


def _noting(job: Callable[[Part], Any], task: tuple[Path, Part]) -> None:
    answer = json.dumps(job(task[1]))
    # If the run was removed meanwhile, so were this task's files, and its note must not appear.
    with whole_file(task[0], make=False) as file:
        file.write(answer.encode())


@contextmanager
def whole_file(path: Path, *, make: bool = True) -> Iterator[IO[bytes]]:
    """It appears only once it is written. With `make`, so does its folder."""
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    if make:
        _make(path.parent)
    try:
        with _spilling(path.parent):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())  # After a power cut, no finished task may lack its files.
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _make(folder: Path) -> None:
    with _spilling(folder):
        folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def _spilling(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as fault:
        reason = getattr(fault, "strerror", None) or str(fault).partition("\n")[0]
        raise InputError(
            f"Cannot spill to {folder}: {reason}. Pass --scratch DIR, on a disk with room."
        ) from None
