"""A question that every piece asks, answered where all the rows with one key meet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from twinsift.scale.engine.stages import Spill, Stages
from twinsift.work import Part


@dataclass(frozen=True)
class Replies:
    spill: Spill
    files: int

    def to(self, number: int) -> pl.DataFrame:
        return self.spill.bucket(number, self.files)

    def scan(self) -> pl.LazyFrame:
        return self.spill.scan(*range(self.files))


def shuffle(
    stages: Stages,
    name: str,
    parts: Sequence[Part],
    ask: Callable[[Part], pl.DataFrame],
    key: str,
    answer: Callable[[pl.DataFrame], pl.DataFrame],
    buckets: int,
) -> Replies:
    """`answer` gets rows in the parts' order, each with its part's number as `to`.

    The same column of the answer says whom each of its rows is for.
    """
    asked, answered = (stages.spill / "pieces" / name / each for each in ("asked", "answered"))
    stages.run(f"{name}-asked", partial(_ask, asked, ask, key, buckets), [*enumerate(parts)], None)
    job = partial(_answer, asked, len(parts), answer, answered)
    stages.run(f"{name}-answered", job, range(buckets), None)
    asked.discard()
    return Replies(answered, buckets)


def _ask(
    spill: Spill, ask: Callable[[Any], pl.DataFrame], key: str, buckets: int, task: tuple[int, Any]
) -> None:
    number, part = task
    sender = pl.lit(number, pl.Int64)
    spill.write(number, ask(part).with_columns(to=sender, bucket=pl.col(key).hash() % buckets))


def _answer(
    asked: Spill, files: int, answer: Callable[[pl.DataFrame], pl.DataFrame], to: Spill, bucket: int
) -> None:
    to.write(bucket, answer(asked.bucket(bucket, files)).rename({"to": "bucket"}))
